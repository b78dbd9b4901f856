"""Conversations, and coding agents' sessions, made from an `Inputs`."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

from features.inputs import QUESTION

AGENT_TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("Read", "Bash")]
_MESSAGES_A_SESSION = 20
_REQUESTS_A_TRANSCRIPT = 50
_LINES_A_READ = 20
_STANDING_TOKENS = 20_000
_TOKENS_A_STEP = 300


def messages(inputs, length=None):
    """It ends with the user's message."""
    length = (length or inputs.size) | 1
    roles = ("user", "assistant")
    return [{"role": roles[number % 2], "content": inputs.said(16)} for number in range(length)]


def sessions(inputs):
    """One user's short conversations."""
    return [messages(inputs, _MESSAGES_A_SESSION) for _ in range(inputs.size // _MESSAGES_A_SESSION)]


def turns(history):
    """A whole history, and then a turn at a time."""
    yield history
    for number in count():
        yield [
            {"role": "assistant", "content": "Noted."},
            {"role": "user", "content": f"Was refund {number} paid?"},
        ]


def first_question():
    """The turns of a conversation that has just begun."""
    return turns([{"role": "user", "content": QUESTION}])


def agent_steps(inputs):
    """A whole history of tool calls in Anthropic's format, and then a step at a time."""
    steps = inputs.size // 10
    history = [{"role": "user", "content": inputs.said()}]
    for number in range(steps):
        history += _step(inputs, number)
    yield history
    for number in count(steps):
        yield _step(inputs, number)


def transcripts(inputs):
    """Writes a folder as Claude Code does, and returns its path. A size of 1,000 makes 2 MB."""
    for session in range(inputs.size // _REQUESTS_A_TRANSCRIPT):
        inputs.save(f"claude/projects/shop/{session}.jsonl", map(json.dumps, _transcript_rows(inputs)))
    return inputs.folder / "claude"


def _transcript_rows(inputs):
    at = datetime.now(UTC) - timedelta(days=inputs.chance.randrange(1, 30))
    common = {"cwd": "/shop", "version": "2.1.0"}
    yield common | {"type": "user", "timestamp": at.isoformat(), "message": {"content": inputs.said()}}
    for number in range(_REQUESTS_A_TRANSCRIPT):
        at += timedelta(seconds=20)
        reply, result = _step(inputs, number)
        reply["id"] = f"msg_{inputs.chance.getrandbits(64):x}"
        reply["model"] = "claude-sonnet-4-5"
        reply["usage"] = {
            "cache_creation_input_tokens": _TOKENS_A_STEP,
            "cache_read_input_tokens": _STANDING_TOKENS + number * _TOKENS_A_STEP,
            "output_tokens": 50,
        }
        for message in (reply, result):
            yield common | {"type": message["role"], "timestamp": at.isoformat(), "message": message}


def _step(inputs, number):
    """A tool call and its result: reads and commands in turn."""
    lines = [f"{inputs.name()}_{number} = {inputs.said(6)!r}" for _ in range(_LINES_A_READ)]
    if number % 2:
        tool = {"name": "Bash", "input": {"command": f"cd /shop && pytest -q -k {inputs.name()} | tail -20"}}
    else:
        tool = {"name": "Read", "input": {"file_path": f"/shop/{inputs.name()}.py"}}
        lines = [f"{line_number:>6}\t{line}" for line_number, line in enumerate(lines, 1)]
    call = {"type": "tool_use", "id": f"call{number}", **tool}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "\n".join(lines)}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
