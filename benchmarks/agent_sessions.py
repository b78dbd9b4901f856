"""Claude Code's and Pi's transcripts as Anthropic messages, for agent_bill.py.

It reads the rows itself: ctxmode's own reader does not tell thinking from words, which a replay must.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

_IMAGE = "[image]"


class Usage(NamedTuple):
    """The input tokens that a provider reported, and how many of them its cache served."""

    context: int
    cached: int


@dataclass
class Message:
    """A reply, or all that came between two replies."""

    role: str
    at: datetime
    usage: Usage | None = None
    content: list[dict] = field(default_factory=list)


def conversations(path):
    """The main agent's history between compactions, each as a list of messages."""
    messages = []
    for row in _main_rows(path):
        if row.get("subtype") == "microcompact_boundary":
            break  # the host edited its history, in ways that the transcript does not show
        if row.get("subtype") == "compact_boundary" or row.get("type") == "compaction":
            yield messages
            messages = []
            continue
        message = _pi_message(row) if row.get("type") == "message" else _claude_code_message(row)
        if message is None:
            continue
        if messages and messages[-1].role == message.role:
            messages[-1].content += message.content
            messages[-1].at = message.at
        else:
            messages.append(message)
    yield messages


def _main_rows(path):
    """Without damaged rows, subagents' rows, and those that a resumed session wrote again."""
    seen = set()
    for line in path.read_text(encoding="utf-8", errors="replace").split("\n"):
        row = None
        with suppress(ValueError):
            row = json.loads(line)
        if not isinstance(row, dict) or row.get("isSidechain") or row.get("uuid") in seen:
            continue
        if "uuid" in row:
            seen.add(row["uuid"])
        yield row


def _claude_code_message(row):
    raw = row.get("message")
    if row.get("type") not in ("user", "assistant") or not raw or raw.get("model") == "<synthetic>":
        return None
    message = Message(row["type"], datetime.fromisoformat(row["timestamp"]), content=_blocks(raw["content"]))
    usage = raw.get("usage")
    if usage:
        cached = usage.get("cache_read_input_tokens", 0)
        message.usage = Usage(
            usage["input_tokens"] + usage.get("cache_creation_input_tokens", 0) + cached, cached
        )
    return message


def _pi_message(row):
    raw = row["message"]
    at = datetime.fromisoformat(row["timestamp"])
    if raw["role"] == "toolResult":
        return Message("user", at, content=[_result(raw["toolCallId"], raw["content"])])
    if not raw.get("content"):  # an aborted reply, or a command of the user's own
        return None
    message = Message(raw["role"], at, content=_blocks(raw["content"]))
    usage = raw.get("usage")
    if usage:
        message.usage = Usage(usage["input"] + usage["cacheWrite"] + usage["cacheRead"], usage["cacheRead"])
    return message


def _blocks(content):
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return list(map(_block, content))


def _block(raw):
    match raw["type"]:
        case "tool_use" | "toolCall":
            arguments = raw.get("input") or raw.get("arguments") or {}
            return {"type": "tool_use", "id": raw["id"], "name": raw["name"], "input": arguments}
        case "tool_result":
            return _result(raw["tool_use_id"], raw.get("content") or "")
        case "thinking":
            return {"type": "thinking", "thinking": raw["thinking"], "signature": "recorded"}
    return {"type": "text", "text": raw.get("text") or _IMAGE}


def _result(call_id, content):
    if not isinstance(content, str):
        content = "\n".join(part.get("text", _IMAGE) for part in content)
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}
