"""Fits one request to the budget, within the conversations of its own API key."""

import hmac
import secrets
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from starlette.requests import Request

from ctxmode.chat import ContextManager, Usage, Window
from ctxmode.chat.follower import Follower
from ctxmode.chat.formats.costs import part_tokens
from ctxmode.chat.formats.messages import Part
from ctxmode.chat.log.events import Calibrated
from ctxmode.chat.log.history import History
from ctxmode.chat.margins import first_guess, read_usage
from ctxmode.chat.options import checked_name
from ctxmode.chat.proxy.apis import Call, read_call
from ctxmode.chat.proxy.replies import ReplyReader
from ctxmode.chat.proxy.upstream import Headers
from ctxmode.chat.window.modes import check_mode
from ctxmode.errors import BadInput, CtxmodeError, TooLarge, warn
from ctxmode.text.tokens import count_tokens

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


class Fitted(NamedTuple):
    call: Call
    chat: ContextManager
    window: Window

    @property
    def body(self) -> bytes | None:
        """None when the app's own will do."""
        return None if self.window.is_whole else msgspec.json.encode(self.call.values | self.window.request)

    def headers(self) -> Headers:
        explanation = self.window.explanation
        own = {
            "session": quote(self.chat.session),
            "window": explanation.mode,
            "tokens": explanation.tokens,
            "left-out": sum(gap.tokens for gap in explanation.left_out),
        }
        return [(f"x-ctxmode-{name}".encode(), str(value).encode()) for name, value in own.items()]

    def record_overflow(self, error: str) -> bool:
        """Whether the error says that this request was too long, and its mode may cut the next."""
        return self.window.explanation.mode != "full" and self.chat.record_overflow(error, self.window)

    def record(self, reply: ReplyReader) -> None:
        reply.close()
        try:
            if read_usage(reply.usage).input:
                self.chat.record_usage(reply.usage, self.window)
            self.record_overflow(reply.error)
        except CtxmodeError as error:
            warn(f"a reply's usage was not recorded: {error}")


def _build(call: Call, chat: ContextManager) -> Window:
    """A provider's own tools can inflate one reply's usage, and only another reply can correct the margin."""
    try:
        return call.build(chat)
    except TooLarge:
        if not chat.options.may_cut or not chat.state.change(lambda now: _narrowed(now, call.format)):
            raise
        return call.build(chat)


def _narrowed(history: History, format: str) -> list[Calibrated]:
    guesses = [first_guess(model, format, is_exact=False) for model in history.calibrations]
    return [guess for guess in guesses if guess.margin < history.calibrations[guess.model].margin]


class Fitter:
    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._salt = follower.workspace.store.key("proxy") if follower.workspace else secrets.token_bytes(32)
        count_tokens("")  # load the tokenizer before the first request

    def fit(self, request: Request, format: str, body: bytes) -> Fitted | None:
        """None for a request that passes through unread."""
        call = read_call(format, body, request.headers.get("content-encoding", "").strip().lower())
        return self._fit(request, call) if call else None

    def refit(self, request: Request, fitted: Fitted, error: str) -> Fitted | None:
        """A smaller request, if the error calls for one and one can be made."""
        try:
            again = self._fit(request, fitted.call) if fitted.record_overflow(error) else None
        except TooLarge:
            return None
        return again if again and again.window.tokens < fitted.window.tokens else None

    def usage(self, request: Request) -> bytes:
        used = {chat.session: chat.usage for chat in self._follower.conversations(self._user(request))}
        sessions = {session: msgspec.structs.asdict(usage) for session, usage in used.items()}
        total = msgspec.structs.asdict(sum(used.values(), Usage()))
        return msgspec.json.encode({"user": self._user(request), "total": total, "sessions": sessions})

    def _fit(self, request: Request, call: Call) -> Fitted | None:
        mode = request.headers.get("x-ctxmode-window", "").strip().lower() or self._follower.options.mode
        check_mode(mode)
        name = request.headers.get("x-ctxmode-session", "").encode("latin-1").decode("utf-8", "replace")
        name, user = name and checked_name("session", name), self._user(request)
        try:
            with self._follower.following(call.history, call.format, user, name, call.size) as chat:
                chat.mode = mode
                return Fitted(call, chat, _build(call, chat))
        except TooLarge:
            raise
        except BadInput as error:
            tokens = part_tokens(Part("other", raw=call.values), count_tokens)
            if tokens <= self._follower.options.max_context_len:
                return None  # a message that we cannot read is the provider's to judge
            raise TooLarge(f"the request is over the budget, and cannot be shortened. {error}") from None

    def _user(self, request: Request) -> str:
        """Stands for the key, which cannot be worked out from it."""
        keys = [request.headers.get(name, "") for name in _KEY_HEADERS]
        keys += [request.query_params.get(name, "") for name in ("key", "api-key")]
        key = "\n".join(sorted({key.removeprefix("Bearer ") for key in keys if key}))
        return "key-" + hmac.digest(self._salt, key.encode(), "sha256").hex()[:24]
