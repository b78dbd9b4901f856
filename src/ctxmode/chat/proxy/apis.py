"""Where each of the three APIs keeps its history, prompt and limits, and how it words an error."""

from typing import Any, NamedTuple

from starlette.responses import JSONResponse

from ctxmode.chat import ContextManager, Window
from ctxmode.chat.formats.breakpoints import KEYS, breakpoints_in, without_breakpoints
from ctxmode.chat.formats.messages import Json
from ctxmode.chat.proxy.bodies import decompressed, parsed

_FORMATS = {"/chat/completions": "openai", "/responses": "responses", "/messages": "anthropic"}
_REPLY_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
_ALSO_SENT = ("instructions", "functions", "response_format", "text", "output_config")
# The provider holds the history, or is asked to compact all of it.
_NOT_OURS = ("previous_response_id", "conversation", "thread", "compaction")


def format_at(path: str) -> str | None:
    return next((format for end, format in _FORMATS.items() if path.rstrip("/").endswith(end)), None)


class Call(NamedTuple):
    """A request whose whole history is in its body."""

    format: str
    size: int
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


def read_call(format: str, body: bytes, encoding: str) -> Call | None:
    """None for a request that is not ours to shorten; the provider can judge it."""
    body = decompressed(body, encoding)
    if not isinstance(values := parsed(body), dict) or any(map(values.get, _NOT_OURS)):
        return None
    history = values.get("input" if format == "responses" else "messages")
    if format == "responses" and isinstance(history, str):
        history = [{"role": "user", "content": history}]
    if not isinstance(history, list) or set(map(type, history)) != {dict}:
        return None
    if history[-1].get("type") == "compaction_trigger":
        return None
    system = values.get("system")
    if format != "anthropic":
        # A system prompt may change on every request, so it is no part of what identifies a conversation.
        lead = next((n for n, m in enumerate(history) if m.get("role") not in ("system", "developer")), 0)
        system, history = history[:lead], history[lead:]
    markers = breakpoints_in([values]) if format == "anthropic" else []
    rich = {at: one for at, one in enumerate(history) if len(one) > 2 or type(one.get("content")) is not str}
    if rich and any(key.encode() in body for key in KEYS):
        markers = breakpoints_in(list(rich.values())) + markers
        history = [_plain(one) if at in rich else one for at, one in enumerate(history)]
    return Call(format, len(body), values, system, history, markers[-1] if markers else None)


def _plain(message: Json) -> Json:
    """Clients turn a message's text into a block only while it carries their breakpoint."""
    message = without_breakpoints(message)
    key = "output" if message.get("type") == "function_call_output" else "content"
    match message.get(key):
        case [{"type": "text" | "input_text", "text": str(text), **rest}] if not rest:
            return message | {key: text}
    return message


def error_reply(format: str | None, status: int, message: str, code: str) -> JSONResponse:
    kind = "invalid_request_error" if status < 500 else "api_error"
    error = {"type": kind, "message": f"ctxmode proxy: {message}"}
    if format == "anthropic":
        return JSONResponse({"type": "error", "error": error}, status)
    return JSONResponse({"error": error | {"param": None, "code": code}}, status)
