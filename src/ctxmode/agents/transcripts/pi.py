"""Pi's sessions. A reply is one row, with its usage."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from ctxmode.agents.hosts.host import path_at
from ctxmode.agents.transcripts.model import Builder, Call, Count, Transcript, Usage
from ctxmode.agents.transcripts.rows import Rows
from ctxmode.text.times import seconds

HOST = "pi"
MARKS = frozenset({"session", "message"})
_BOOKKEEPING = frozenset({"model_change", "thinking_level_change", "custom", "label", "session_info"})


class _Usage(Struct, rename="camel"):
    """Pi makes every provider's figures not overlap."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0


class _Block(Struct):
    """Text, thinking or a tool call."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


class _Message(Struct, rename="camel"):
    """From the user, the model, a tool, or a command that the user ran."""

    role: str
    content: str | list[_Block] = ""
    output: str = ""
    model: str = ""
    usage: _Usage | None = None
    tool_call_id: str = ""


class _Row(Struct):
    """A line of the file."""

    type: str
    timestamp: str | float | None = None
    cwd: str = ""
    message: _Message | None = None
    summary: str = ""
    content: str | list[_Block] = ""


def folders() -> list[Path]:
    return [path_at("~/.pi/agent", "PI_CODING_AGENT_DIR") / "sessions"]


def read(path: Path) -> list[Transcript]:
    builder = Builder(path, HOST)
    transcript = builder.transcript
    rows = Rows(path, _Row)
    for row in rows:
        at = seconds(row.timestamp)
        if row.type == "message" and row.message:
            _add_message(builder, row.message, at)
        elif row.type == "session":
            transcript.project = row.cwd
        elif row.type == "compaction":
            builder.add_compaction()
            builder.add_prompt(row.summary, at)
        elif row.type in ("branch_summary", "custom_message"):
            builder.add_prompt(row.summary or _text(row.content), at)
        elif row.type not in _BOOKKEEPING:
            transcript.skipped += 1
    transcript.skipped += rows.damaged
    return [transcript]


def _add_message(builder: Builder, message: _Message, at: float | None) -> None:
    if message.role == "toolResult":
        builder.add_result(message.tool_call_id, _text(message.content), at)
    elif message.role != "assistant":
        builder.add_prompt(message.output or _text(message.content), at)
    elif message.usage and message.usage != _Usage():  # one that was aborted at once has none
        _add_reply(builder, message, message.usage, at)


def _add_reply(builder: Builder, message: _Message, reported: _Usage, at: float | None) -> None:
    # Early versions give a row no id, and a fork keeps its copies' times.
    request = builder.add_request(f"{at}/{reported}", message.model, at)
    request.usage = Usage(
        input=reported.input,
        cache_write=reported.cache_write,
        cache_read=reported.cache_read,
        output=reported.output,
    )
    request.reply.append(_text(message.content))
    if isinstance(message.content, str):
        return
    for block in message.content:
        if block.type == "toolCall":
            arguments = block.arguments if isinstance(block.arguments, dict) else {}
            builder.add_call(request, block.id, Call(block.name, arguments))


def _text(content: str | list[_Block]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, [block.text or block.thinking for block in content]))
