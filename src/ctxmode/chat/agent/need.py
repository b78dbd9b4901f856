"""How likely the agent is to copy from a body soon."""

from math import exp, log1p
from typing import NamedTuple

from ctxmode.chat.agent.activity import Activity, Body, FileActivity
from ctxmode.chat.agent.tools import Kind

_LONGEST_IDLE = 100  # requests. Longer is no different from never
_MOST_COUNTED = 500  # lines or names


class Features(NamedTuple):
    """What is known of a body. Counts are logarithms, and times are the logarithms of requests since."""

    age: float
    since_used: float
    since_file_called: float
    since_file_edited: float
    since_file_mentioned: float
    turns_since: float
    lines: float
    share_of_lines: float
    names: float


# A logistic regression. benchmarks/agent_weights.py fits one to any transcripts.
BIASES: dict[Kind, float] = {
    "read": -2.59,
    "search": -3.06,
    "command": -3.23,
    "other": -2.29,
    "written": -2.19,
    "replaced": -2.77,
}
WEIGHTS = Features(
    age=-0.59,
    since_used=-0.11,
    since_file_called=-0.21,
    since_file_edited=0.14,
    since_file_mentioned=-0.16,
    turns_since=-0.25,
    lines=0.46,
    share_of_lines=1.22,
    names=0.18,
)


def features_of(body: Body, activity: Activity) -> Features:
    """A body's features at the present request."""

    def since(request: int) -> float:
        return log1p(min(activity.request - request, _LONGEST_IDLE))

    files = [activity.files[name] for name in body.files] or [FileActivity()]
    return Features(
        age=since(body.entered),
        since_used=since(body.used),
        since_file_called=since(max(file.called for file in files)),
        since_file_edited=since(max(file.edited for file in files)),
        since_file_mentioned=since(max(file.mentioned for file in files)),
        turns_since=log1p(activity.turn - body.turn),
        lines=log1p(min(len(body.lines), _MOST_COUNTED)),
        share_of_lines=len(body.lines) / (body.line_count or 1),
        names=log1p(min(len(body.names), _MOST_COUNTED)),
    )


def chance_of_need(body: Body, activity: Activity) -> float:
    """From 0 to 1."""
    pairs = zip(WEIGHTS, features_of(body, activity), strict=True)
    score = BIASES[body.kind] + sum(weight * value for weight, value in pairs)
    return 1 / (1 + exp(-score))
