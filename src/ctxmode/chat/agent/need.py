"""How likely the agent is to copy from a body soon."""

from math import exp, log1p
from typing import NamedTuple

from ctxmode.chat.agent.activity import Activity, Body, FileActivity
from ctxmode.chat.agent.tools import Kind

_LONGEST_IDLE = 100  # requests. Longer is no different from never


class Features(NamedTuple):
    """What is known of a body. Counts are logarithms, and times are the logarithms of requests since."""

    constant: float
    age: float
    since_used: float
    since_file_called: float
    since_file_edited: float
    since_file_mentioned: float
    turns_since: float
    lines: float
    share_of_lines: float
    names: float


# `benchmarks/agent_weights.py` fits these.
WEIGHTS: dict[Kind, Features] = dict.fromkeys(
    ["read", "search", "command", "other", "written", "replaced"],
    Features(0.0, -0.4, -0.2, -0.4, -0.1, -0.1, -0.2, 0.3, 0.0, 0.2),
)


def features_of(body: Body, activity: Activity) -> Features:
    """A body's features at the present request."""

    def since(request: int) -> float:
        return log1p(min(activity.request - request, _LONGEST_IDLE))

    files = [activity.files[name] for name in body.files] or [FileActivity()]
    return Features(
        constant=1.0,
        age=since(body.entered),
        since_used=since(body.used),
        since_file_called=since(max(file.called for file in files)),
        since_file_edited=since(max(file.edited for file in files)),
        since_file_mentioned=since(max(file.mentioned for file in files)),
        turns_since=log1p(activity.turn - body.turn),
        lines=log1p(len(body.lines)),
        share_of_lines=len(body.lines) / (body.line_count or 1),
        names=log1p(len(body.names)),
    )


def chance_of_need(body: Body, activity: Activity) -> float:
    """From 0 to 1."""
    pairs = zip(WEIGHTS[body.kind], features_of(body, activity), strict=True)
    return 1 / (1 + exp(-sum(weight * value for weight, value in pairs)))
