"""Claude Code's transcripts. A reply is a row for each of its blocks, and each row repeats its usage."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from ctxmode.agents.hosts.host import path_at
from ctxmode.agents.transcripts.model import Builder, Call, Count, Request, Transcript, Usage
from ctxmode.agents.transcripts.rows import Part, Rows, text_of
from ctxmode.text.times import seconds

HOST = "claude-code"
MARKS = frozenset({"user", "assistant", "system", "attachment", "progress"})
_BOOKKEEPING = frozenset(
    {
        *("agent-color", "agent-name", "agent-setting", "ai-title", "custom-title", "summary", "tag"),
        *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch"),
        *("attribution-snapshot", "file-history-snapshot", "content-replacement", "worktree-state"),
        *("cost-state", "last-prompt", "mode", "permission-mode", "pr-link", "queue-operation", "tools-used"),
    }
)
_HOST_WRITTEN = "<synthetic>"  # the model of a reply that no request made
_ANTHROPIC_ID = "msg_"
_UNNAMED_SUBAGENT = "sidechain"


class _CacheWrites(Struct):
    """Cache writes by their life."""

    ephemeral_1h_input_tokens: Count = 0


class _Usage(Struct):
    """As the Messages API reports it."""

    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: _CacheWrites | None = None


class _Block(Struct):
    """Text, thinking, a tool call or its result."""

    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: str | list[Part] | Part | None = None


class _Message(Struct):
    """A message of the Messages API."""

    id: str = ""
    model: str = ""
    content: str | list[_Block] = ""
    usage: _Usage | None = None


class _Rendered(Struct):
    """An attachment, as the model was sent it."""

    content: str | list[Part] = ""


class _Progress(Struct, rename="camel"):
    """News of a running tool."""

    agent_id: str = ""


class _Row(Struct, rename="camel"):
    """A line of the file."""

    type: str = ""
    subtype: str = ""
    uuid: str = ""
    request_id: str | None = None
    timestamp: str | float | None = None
    cwd: str = ""
    version: str = ""
    is_sidechain: bool = False
    agent_id: str = ""
    message: _Message | str | None = None
    rendered: list[_Rendered] | None = None
    data: _Progress | None = None


def folders() -> list[Path]:
    defaults = ("~/.claude", "~/.config/claude")
    return [path_at(default, "CLAUDE_CONFIG_DIR") / "projects" for default in defaults]


def read(path: Path) -> list[Transcript]:
    """The file's conversations: older versions wrote their subagents' rows among the main agent's."""
    agents: dict[str, _Agent] = {}
    seen: set[str] = set()
    unknown = 0
    rows = Rows(path, _Row)
    for row in rows:
        if row.type in _BOOKKEEPING or row.uuid in seen:
            continue
        if row.type not in MARKS and not isinstance(row.message, _Message):
            unknown += 1
            continue
        if row.uuid:
            seen.add(row.uuid)
        subagent = (row.agent_id or _UNNAMED_SUBAGENT) if row.is_sidechain else ""
        if subagent not in agents:
            agents[subagent] = _Agent(path, subagent)
        agents[subagent].add(row)
    transcripts = [agent.transcript for agent in agents.values()] or [Transcript(path, HOST)]
    transcripts[0].skipped = rows.damaged + unknown
    return transcripts


class _Agent(Builder):
    """The rows of the main agent, or of one subagent."""

    def __init__(self, path: Path, subagent: str) -> None:
        super().__init__(path, HOST)
        self.transcript.subagent = subagent
        self._requests: dict[str, Request] = {}

    def add(self, row: _Row) -> None:
        transcript = self.transcript
        transcript.project = transcript.project or row.cwd
        transcript.version = row.version or transcript.version
        if isinstance(row.message, _Message):
            if row.type == "assistant" or row.message.usage:
                self._add_reply(row, row.message)
            else:
                self._add_input(row.message, seconds(row.timestamp))
        elif row.subtype == "compact_boundary":
            self.add_compaction()
        elif row.data and row.data.agent_id:
            transcript.subagents.add(row.data.agent_id)
        elif row.rendered and transcript.requests:  # earlier attachments are part of the standing prompt
            for rendered in row.rendered:
                self.add_prompt(text_of(rendered.content), at=None)

    def _add_input(self, message: _Message, at: float | None) -> None:
        for block in _blocks(message):
            if block.type != "tool_result":
                self.add_prompt(block.text, at)
            elif not isinstance(block.content, Part):
                self.add_result(block.tool_use_id, text_of(block.content), at)

    def _add_reply(self, row: _Row, message: _Message) -> None:
        if message.model == _HOST_WRITTEN:
            return
        request_id = _request_id(row, message)
        request = self._requests.get(request_id)
        if request is None:
            request = self.add_request(request_id, message.model, seconds(row.timestamp))
            self._requests[request_id] = request
        # A row is written while its reply streams, so the one with the most output is the latest.
        if message.usage and message.usage.output_tokens >= request.usage.output:
            request.usage = _usage(message.usage)
        for block in _blocks(message):
            if block.type == "tool_use":
                arguments = block.input if isinstance(block.input, dict) else {}
                self.add_call(request, block.id, Call(block.name, arguments))
            else:
                request.reply.append(block.text or block.thinking)


def _request_id(row: _Row, message: _Message) -> str:
    """What the rows of one reply share. A gateway or a redactor may give many replies the same id."""
    if message.id.startswith(_ANTHROPIC_ID):
        return f"{message.id}/{row.request_id}"
    size = _usage(message.usage).context if message.usage else 0
    return f"{message.id or row.uuid or row.timestamp}/{row.request_id}/{size}"


def _blocks(message: _Message) -> list[_Block]:
    if isinstance(message.content, str):
        return [_Block("text", text=message.content)]
    return message.content


def _usage(reported: _Usage) -> Usage:
    written = reported.cache_creation_input_tokens or 0
    for_an_hour = reported.cache_creation.ephemeral_1h_input_tokens if reported.cache_creation else 0
    return Usage(
        input=reported.input_tokens,
        cache_write=written,
        cache_read=reported.cache_read_input_tokens or 0,
        output=reported.output_tokens,
        hour_write=min(for_an_hour, written),
    )
