"""Where each of the three APIs keeps its history, prompt and limits, and how it words an error."""

from typing import Any, NamedTuple

import msgspec

from ctxmode.chat import ContextManager, Window
from ctxmode.chat.formats.anthropic import breakpoints_in
from ctxmode.chat.formats.messages import Json
from ctxmode.chat.formats.reading import without_breakpoints

_FORMATS = {"/chat/completions": "openai", "/responses": "responses", "/messages": "anthropic"}
_REPLY_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_ALSO_SENT = ("instructions", "functions", "response_format", "text", "output_config")
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def format_of(path: str) -> str | None:
    return next((format for end, format in _FORMATS.items() if path.rstrip("/").endswith(end)), None)


class Call(NamedTuple):
    """A request whose whole history is in its body."""

    format: str
    body: bytes
    fields: dict[str, msgspec.Raw]
    values: Json
    system: Any
    history: list[Json]
    breakpoint: Json | None

    def build(self, chat: ContextManager) -> Window:
        values, budget = self.values, chat.options.max_context_len
        asked = next((values[key] for key in _REPLY_LIMITS if isinstance(values.get(key), int)), 0)
        tools = values["tools"] if isinstance(values.get("tools"), list) else []
        # The request's own top-level breakpoint takes one of the four, as one on a tool does.
        also = [{key: values[key]} for key in (*_ALSO_SENT, "cache_control") if values.get(key)]
        return chat.build(
            self.system,
            format=self.format,
            tools=tools + also,
            reply_tokens=min(max(asked, 0), budget // 2),
            model=str(values.get("model") or "unnamed"),
            cache_control=self.breakpoint,
        )

    def body_for(self, window: Window) -> bytes:
        return self.body if window.is_whole else msgspec.json.encode(self.fields | window.request)


def read_call(format: str, body: bytes) -> Call | None:
    """None for a request that is not ours to shorten; the provider can judge it."""
    try:
        fields = _decode_fields(body)
        values = {key: msgspec.json.decode(value) for key, value in fields.items()}
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None
    history = values.get("input" if format == "responses" else "messages")
    if format == "responses" and isinstance(history, str):
        history = [{"role": "user", "content": history}]
    if values.get("previous_response_id") or values.get("conversation") or not isinstance(history, list):
        return None
    if set(map(type, history)) != {dict}:
        return None
    if format != "anthropic":
        # A system prompt may change on every request, so it is no part of what identifies a conversation.
        lead = next((n for n, m in enumerate(history) if m.get("role") not in ("system", "developer")), 0)
        rest = list(map(without_breakpoints, history[lead:])) if b"cache_control" in body else history[lead:]
        return Call(format, body, fields, values, history[:lead], rest, None)
    rest = [message if isinstance(message.get("content"), str) else _plain(message) for message in history]
    marked = [given for given, plain in zip(history, rest, strict=True) if given is not plain]
    markers = breakpoints_in([*marked, {"cache_control": values.get("cache_control")}])
    marker = markers[-1] if markers and isinstance(markers[-1], dict) else None
    return Call(format, body, fields, values, values.get("system"), rest, marker)


def _plain(message: Json) -> Json:
    """Clients turn a message's text into a block only while it carries their breakpoint."""
    message = without_breakpoints(message)
    match message.get("content"):
        case [{"type": "text", "text": str(text), **rest}] if not rest:
            return message | {"content": text}
    return message


def error_body(format: str | None, status: int, message: str, code: str) -> bytes:
    kind = "invalid_request_error" if status < 500 else "api_error"
    error = {"type": kind, "message": f"ctxmode proxy: {message}"}
    if format == "anthropic":
        return msgspec.json.encode({"type": "error", "error": error})
    return msgspec.json.encode({"error": error | {"param": None, "code": code}})


class UsageReader:
    """Picks the provider's usage out of a reply as it goes by, streamed or not."""

    _LONGEST = 32 << 20

    def __init__(self, *, is_stream: bool) -> None:
        self._is_stream, self._pending = is_stream, bytearray()
        self._usage: Json = {}

    def feed(self, chunk: bytes) -> None:
        if len(self._pending) < self._LONGEST:
            self._pending += chunk
        if self._is_stream and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:") and b'"usage"' in line:
                    self._take(line[len(b"data:") :])

    def usage(self) -> Json:
        self._take(self._pending.removeprefix(b"data:"))
        return self._usage

    def _take(self, data: bytearray) -> None:
        try:
            event = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeError):
            return
        match event:
            case (
                {"usage": dict(usage)}
                | {"message": {"usage": dict(usage)}}
                | {"response": {"usage": dict(usage)}}
            ):
                self._usage |= {key: value for key, value in usage.items() if value}
