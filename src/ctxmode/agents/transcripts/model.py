"""What a transcript says, whichever host wrote it."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=0, le=10**12)]  # so that sums of them are exact as floats
_LATEST_TIME = 2**33  # the year 2242


class Usage(Struct):
    """The tokens that the provider reported for one request. The first four do not overlap."""

    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    hour_write: int = 0
    """The part of `cache_write` that was stored for an hour, at a higher price."""

    @property
    def context(self) -> int:
        """All that the model read."""
        return self.input + self.cache_write + self.cache_read


class Call(Struct):
    """One use of a tool. An MCP server's tool is named `mcp__SERVER__TOOL`."""

    name: str
    input: dict[str, Any]
    result: str = ""


class Request(Struct):
    """One request to the model, and its reply."""

    id: str
    at: float
    """When it was sent, in seconds since the epoch. 0 if the transcript does not say."""
    model: str = ""
    usage: Usage = field(default_factory=Usage)
    prompts: list[str] = []
    """What joined the history since the last reply, other than tool results and the standing prompt."""
    reply: list[str] = []
    """The reply's words and thinking."""
    calls: list[Call] = []
    follows_compaction: bool = False
    is_repeat: bool = False
    """It was copied from another transcript by a resume or a fork, and is counted there."""


class Transcript(Struct):
    """One agent's conversation. A subagent has its own."""

    path: Path
    host: str
    version: str = ""
    """Of the host, when it last wrote here. Pi does not record it."""
    project: str = ""
    """The folder that the session began in."""
    subagent: str = ""
    """The subagent's id, if this is one's."""
    subagents: set[str] = set()
    """The ids of the subagents that it is known to have started."""
    may_repeat: bool = True
    """Whether a request with an id that an earlier transcript has is a copy."""
    requests: list[Request] = []
    skipped: int = 0
    """Rows that are damaged, or of an unknown kind."""


class Builder:
    """Gathers a host's rows, in their order, into requests."""

    def __init__(self, path: Path, host: str) -> None:
        self.transcript = Transcript(path, host)
        self._calls: dict[str, Call] = {}
        self._prompts: list[str] = []
        self._last_input = 0.0
        self._is_compacted = False

    def add_prompt(self, text: str, at: float | None) -> None:
        self._prompts.append(text)
        self._last_input = at or self._last_input

    def add_result(self, call_id: str, text: str, at: float | None) -> None:
        call = self._calls.pop(call_id, None)
        if call is None:
            self._prompts.append(text)
        else:
            call.result = text
        self._last_input = at or self._last_input

    def add_compaction(self) -> None:
        self._is_compacted = True
        self._prompts = []

    def add_request(self, request_id: str, model: str, replied_at: float | None) -> Request:
        """Start a request. It was sent when its last input arrived, which is before its reply is written."""
        at = self._last_input or replied_at or 0.0
        request = Request(
            id=request_id,
            at=at if 0 < at < _LATEST_TIME else 0.0,
            model=model,
            prompts=self._prompts,
            follows_compaction=self._is_compacted,
        )
        self.transcript.requests.append(request)
        self._prompts = []
        self._last_input = 0.0
        self._is_compacted = False
        return request

    def add_call(self, request: Request, call_id: str, call: Call) -> None:
        request.calls.append(call)
        self._calls[call_id] = call
