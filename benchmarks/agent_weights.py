"""Fits the weights with which the agent mode guesses whether a long text will be copied from.

usage: agent_weights.py PATH... [--every N]     PATH holds Claude Code's, Codex's or Pi's transcripts
"""

import argparse
import json
from collections import defaultdict

import numpy as np

from ctxmode import ContextManager
from ctxmode.agents.transcripts.files import find, read
from ctxmode.chat.agent.activity import Activity
from ctxmode.chat.agent.entry import Entry
from ctxmode.chat.agent.need import BIASES, Features, features_of

HORIZON = 12  # requests
OLDEST = 60  # requests
SAMPLED_EVERY = 3  # requests
EDIT_WEIGHT = 1.5  # an edit that lacks its text fails, where another call may do without
OTHER_WEIGHT = 0.5
NEWTON_STEPS = 10


def messages_of(transcript):
    for number, request in enumerate(transcript.requests):
        yield from ({"role": "user", "content": text} for text in request.prompts)
        calls = {f"c{number}_{index}": call for index, call in enumerate(request.calls)}
        said = [{"type": "text", "text": text} for text in request.reply]
        said += [{"type": "tool_use", "id": id, "name": c.name, "input": c.input} for id, c in calls.items()]
        yield {"role": "assistant", "content": said}
        results = [{"type": "tool_result", "tool_use_id": id, "content": c.result} for id, c in calls.items()]
        if results:
            yield {"role": "user", "content": results}


class Recorder(Activity):
    """Also notes every call that copies from a body."""

    def __init__(self):
        super().__init__()
        self.uses = defaultdict(list)

    def note_call(self, call):
        for body in self.copied_by(call):
            self.uses[body].append((self.request, call.is_edit))
        super().note_call(call)


def examples_of(transcript):
    """Each is a body's features, whether it was copied from within the horizon, and the example's weight."""
    chat = ContextManager(summarizer=False, semantic=False)
    chat.add_messages(messages_of(transcript), "anthropic")
    history = chat.state.current()
    activity = Recorder()
    entry = Entry(activity, None, history.count)
    bodies = []
    samples = []
    for position, message in enumerate(history.messages):
        if message.role == "user":
            activity.begin_turn()
        elif message.role == "assistant":
            bodies = [body for body in bodies if activity.request - body.entered < OLDEST]
            if activity.request % SAMPLED_EVERY == 0:
                older = [body for body in bodies if body.entered < activity.request]
                samples += [(body, activity.request, features_of(body, activity)) for body in older]
            activity.request += 1
        bodies += entry.admit(message, position)[1]
    for body, now, features in samples:
        uses = [is_edit for request, is_edit in activity.uses[body] if now < request <= now + HORIZON]
        weight = 1.0
        if uses:
            weight = EDIT_WEIGHT if uses[0] else OTHER_WEIGHT
        yield [*(kind == body.kind for kind in BIASES), *features], bool(uses), weight


def fit(features, labels, weights):
    """A logistic regression with a slight ridge."""
    fitted = np.zeros(features.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-features @ fitted))
        slope = features.T @ (weights * (chance - labels)) + fitted
        curvature = (features.T * (weights * chance * (1 - chance))) @ features + np.eye(len(fitted))
        fitted -= np.linalg.solve(curvature, slope)
    return fitted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    examples = []
    for transcript in read(sorted(find(args.paths))[:: args.every]):
        examples += examples_of(transcript)
    fitted = fit(*(np.array(column, float) for column in zip(*examples, strict=True)))
    print(json.dumps(dict(zip([*BIASES, *Features._fields], fitted.round(2).tolist(), strict=True))))


if __name__ == "__main__":
    main()
