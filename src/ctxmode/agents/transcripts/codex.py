"""Codex's rollouts. A reply is its items, then a `token_count` event with the session's running total."""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from ctxmode.agents.hosts.host import path_at
from ctxmode.agents.transcripts.model import Builder, Call, Count, Request, Transcript, Usage
from ctxmode.agents.transcripts.rows import Part, Rows, text_of
from ctxmode.text.times import seconds

HOST = "codex"
MARKS = frozenset({"session_meta", "turn_context", "response_item", "event_msg", "compacted"})
_BOOKKEEPING = frozenset({"world_state", "token_usage_record"})
_HOST_OPENINGS = ("<environment_context>", "<user_instructions>", "# AGENTS.md")


class _Tokens(Struct):
    """The input includes what was read from the cache and written to it; the output includes reasoning."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class _Counts(Struct):
    """The usage of the session so far, and of its last request."""

    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Output(Struct):
    """A tool's result, as early versions wrapped it."""

    content: str | list[Part] = ""


class _Payload(Struct):
    """The fields that are read, of every kind of row."""

    type: str = ""
    id: str | int | None = None
    cwd: str | None = None
    cli_version: str = ""
    forked_from_id: str | None = None
    source: Any = None
    model: str | None = None
    role: str = ""
    content: str | list[Part] | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: str | list[Part] | _Output | None = None
    info: _Counts | None = None


class _Row(Struct):
    """A line of the file."""

    type: str
    payload: _Payload
    timestamp: str | float | None = None


def folders() -> list[Path]:
    home = path_at("~/.codex", "CODEX_HOME")
    return [home / "sessions", home / "archived_sessions"]


def read(path: Path) -> list[Transcript]:
    rollout = _Rollout(path)
    rows = Rows(path, _Row)
    for row in rows:
        rollout.add(row)
    rollout.transcript.skipped += rows.damaged
    return [rollout.transcript]


class _Rollout(Builder):
    """The rows of one thread."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, HOST)
        self.transcript.may_repeat = False
        self._model = ""
        self._total = _Tokens()
        self._uncounted: Request | None = None

    def add(self, row: _Row) -> None:
        payload = row.payload
        if row.type == "response_item":
            self._add_item(payload, seconds(row.timestamp))
        elif row.type == "event_msg":
            if payload.type == "token_count" and payload.info:
                self._add_usage(payload.info, seconds(row.timestamp))
        elif row.type == "turn_context":
            self._model = payload.model or self._model
        elif row.type == "session_meta":
            self._add_session(payload)
        elif row.type == "compacted":
            self.add_compaction()
        elif row.type not in _BOOKKEEPING:
            self.transcript.skipped += 1

    def _add_session(self, session: _Payload) -> None:
        transcript = self.transcript
        if transcript.project:  # the parent's, which a fork copies with the rest
            transcript.may_repeat = True
            return
        transcript.project = session.cwd or ""
        transcript.version = session.cli_version
        if isinstance(session.source, dict) and "subagent" in session.source:
            transcript.subagent = str(session.id)
        transcript.may_repeat = bool(session.forked_from_id or transcript.subagent)

    def _add_item(self, item: _Payload, at: float | None) -> None:
        if item.type.endswith("_output"):
            output = item.output.content if isinstance(item.output, _Output) else item.output
            self.add_result(item.call_id or "", text_of(output), at)
        elif item.type.endswith("_call"):
            self.add_call(self._request(at), item.call_id or "", _call(item))
        elif item.type == "reasoning" or item.role == "assistant":
            self._request(at).reply.append(text_of(item.content))
        elif item.type == "message":
            text = text_of(item.content)
            is_hosts = item.role != "user" or text.startswith(_HOST_OPENINGS)
            if self.transcript.requests or not is_hosts:  # what the host says first is the standing prompt
                self.add_prompt(text, at)

    def _add_usage(self, counts: _Counts, at: float | None) -> None:
        total = counts.total_token_usage
        if total == self._total:  # the event is repeated whenever the rate limits change
            return
        last = counts.last_token_usage or _difference(total or self._total, self._total)
        self._total = total or self._total
        request = self._request(at)
        # A fork gives its copies new times, so only the numbers can tell them.
        request.id = f"{astuple(self._total)}/{astuple(last)}"
        cached = last.cached_input_tokens + last.cache_write_input_tokens
        request.usage = Usage(
            input=max(last.input_tokens - cached, 0),
            cache_write=last.cache_write_input_tokens,
            cache_read=last.cached_input_tokens,
            output=last.output_tokens,
        )
        self._uncounted = None

    def _request(self, at: float | None) -> Request:
        if self._uncounted is None:
            self._uncounted = self.add_request("", self._model, at)
        return self._uncounted


def _difference(later: _Tokens, earlier: _Tokens) -> _Tokens:
    pairs = zip(astuple(later), astuple(earlier), strict=True)
    return _Tokens(*[max(new - old, 0) for new, old in pairs])


def _call(item: _Payload) -> Call:
    name = item.name or item.type.removesuffix("_call")
    if item.namespace:
        name = f"{item.namespace.removesuffix('__')}__{name}"
    arguments = item.arguments or item.action
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return Call(name, {"input": arguments})
    if isinstance(arguments, dict):
        return Call(name, arguments)
    return Call(name, {"input": item.input or ""})
