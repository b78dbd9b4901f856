"""Reads a request of any of the three APIs: its body, and where that keeps the history, prompt and limits."""

import json
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import zstandard

from ctxmode.chat.builder.knowledge import Knowledge
from ctxmode.chat.formats.breakpoints import BREAKPOINT_KEYS, breakpoints_in, without_breakpoints
from ctxmode.chat.formats.messages import Json
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.window.explanation import Window
from ctxmode.errors import BadInput, TooLarge
from ctxmode.text.decoding import decode, valid

MAX_BODY_MB = 64
MAX_BODY = MAX_BODY_MB << 20

_FORMATS = {"/chat/completions": "openai", "/responses": "responses", "/messages": "anthropic"}
_REPLY_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
# Fields that count as tools do: they take room, or one of the four breakpoints, or make the provider search.
_LIKE_TOOLS = (
    *("instructions", "functions", "response_format", "text", "output_config"),
    *("cache_control", "web_search_options", "mcp_servers"),
)
# The provider holds the history, or is asked to compact all of it.
_NOT_OURS = ("previous_response_id", "conversation", "thread", "compaction")
_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


class Call(NamedTuple):
    """A request whose whole history is in its body."""

    format: str
    size: int
    """Of the body, in bytes."""
    fields: Json
    system: Any
    history: list[Json]
    breakpoint: Json | None
    """The value of the app's last cache breakpoint."""

    def build(self, chat: ContextManager, knowledge: Knowledge) -> Window:
        """The window for this request, from the conversation that holds its history."""
        fields = self.fields
        reply_limit = next((fields[key] for key in _REPLY_LIMITS if isinstance(fields.get(key), int)), 0)
        tools = fields["tools"] if isinstance(fields.get("tools"), list) else []
        like_tools = [{key: fields[key]} for key in _LIKE_TOOLS if fields.get(key) is not None]
        return chat.build(
            self.system,
            knowledge,
            format=self.format,
            tools=tools + like_tools,
            reply_tokens=min(max(reply_limit, 0), chat.options.max_context_len // 2),
            model=str(fields.get("model") or "unnamed"),
            cache_control=self.breakpoint,
        )


def format_at(path: str) -> str | None:
    """The format of the API at this path; None if it is no chat API."""
    for ending, format in _FORMATS.items():
        if path.rstrip("/").endswith(ending):
            return format
    return None


def read_call(format: str, body: bytes, encoding: str) -> Call | None:
    """None for a request that is not ours to shorten; the provider can judge it.

    Raises:
        BadInput: The body is not in its `Content-Encoding`, or that is unknown.
        TooLarge: It is over the limit once decompressed.
    """
    body = _decompress(body, encoding)
    fields = _parse(body)
    if not isinstance(fields, dict) or any(map(fields.get, _NOT_OURS)):
        return None
    history = fields.get("input" if format == "responses" else "messages")
    if format == "responses" and isinstance(history, str):
        history = [{"role": "user", "content": history}]
    if not isinstance(history, list) or set(map(type, history)) != {dict}:
        return None
    if history[-1].get("type") == "compaction_trigger":
        return None

    if format == "anthropic":
        system = fields.get("system")
        history = list(history)
        markers = breakpoints_in([fields])
    else:
        # A system prompt may change on every request, so it is no part of what identifies a conversation.
        lead = _leading_system_messages(history)
        system = history[:lead]
        history = history[lead:]
        markers = []
    markers = _take_breakpoints(history, body) + markers
    marker = markers[-1] if markers else None
    return Call(format, size=len(body), fields=fields, system=system, history=history, breakpoint=marker)


def _leading_system_messages(history: list[Json]) -> int:
    for position, message in enumerate(history):
        if message.get("role") not in ("system", "developer"):
            return position
    return 0


def _take_breakpoints(history: list[Json], body: bytes) -> list[Json]:
    """Take the app's breakpoints out of its history, in place, and return them."""
    # Most messages are only a role and text, and a long history is read on every request.
    markable = [at for at, m in enumerate(history) if len(m) > 2 or type(m.get("content")) is not str]
    if not markable or not any(key.encode() in body for key in BREAKPOINT_KEYS):
        return []
    markers = breakpoints_in([history[at] for at in markable])
    for at in markable:
        history[at] = _unmarked(history[at])
    return markers


def _unmarked(message: Json) -> Json:
    """Clients turn a message's text into a block only while it carries their breakpoint."""
    message = without_breakpoints(message)
    key = "output" if message.get("type") == "function_call_output" else "content"
    match message.get(key):
        case [{"type": "text" | "input_text", "text": str(text), **rest}] if not rest:
            return message | {key: text}
    return message


def _decompress(body: bytes, encoding: str) -> bytes:
    try:
        if encoding in ("gzip", "x-gzip", "deflate"):
            body = zlib.decompressobj(_ZLIB_OR_GZIP).decompress(body, MAX_BODY + 1)
        elif encoding == "zstd":
            reader = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
            body = reader.read(MAX_BODY + 1)
        elif encoding not in ("", "identity"):
            raise BadInput(f"a body in {encoding!r:.40} cannot be read. Send it plain, or as gzip or zstd.")
    except (zlib.error, zstandard.ZstdError) as error:
        raise BadInput(f"the body is not valid {encoding} ({error}).") from None
    if len(body) > MAX_BODY:
        raise TooLarge(f"a request's limit is {MAX_BODY_MB} MB, once decompressed.")
    return body


def _parse(body: bytes) -> Any:
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        return msgspec.json.decode(body)
    # Providers take more than strict JSON: a byte order mark, another encoding, NaN, half an emoji.
    with suppress(ValueError, RecursionError):
        text, _ = decode(body)
        value = json.loads(text, strict=False)
        return json.loads(valid(json.dumps(value, ensure_ascii=False)))
    return None
