"""Makes the window for one request, within the conversations of its own API key."""

import hmac
import secrets
import threading
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

import msgspec
from cachetools import LRUCache
from msgspec.structs import asdict
from starlette.requests import Request

from ctxmode.chat.builder.knowledge import Knowledge
from ctxmode.chat.follower import Follower
from ctxmode.chat.formats.costs import part_tokens
from ctxmode.chat.formats.messages import Part
from ctxmode.chat.log.events import Calibrated, Pinned, Usage
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import checked_name
from ctxmode.chat.manager import ContextManager
from ctxmode.chat.proxy.agents import NO_BUDGET, Project, host_session, recall_for
from ctxmode.chat.proxy.calls import Call, read_call
from ctxmode.chat.proxy.replies import ReplyReader
from ctxmode.chat.proxy.upstream import Headers
from ctxmode.chat.usage import first_guess, read_usage
from ctxmode.chat.window.explanation import Window
from ctxmode.chat.window.modes import MODES, check_mode
from ctxmode.errors import BadInput, CtxmodeError, TooLarge, warn
from ctxmode.text.tokens import count_tokens

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_KEY_PARAMETERS = ("key", "api-key")
_USER_DIGITS = 24
_LONGEST_PERSON = 400  # characters of a name, which follows its key's
_REMEMBERED_HOSTS = 10_000


class Fitted(NamedTuple):
    """A request, with its conversation and its window."""

    call: Call
    chat: ContextManager
    window: Window

    @property
    def body(self) -> bytes | None:
        """What to send. None when the app's own body will do."""
        if self.window.is_whole:
            return None
        return msgspec.json.encode(self.call.fields | self.window.request)

    def headers(self) -> Headers:
        """What the reply tells the app about the window."""
        explanation = self.window.explanation
        values = {
            "session": quote(self.chat.session),
            "window": explanation.mode,
            "tokens": explanation.tokens,
            "left-out": sum(gap.tokens for gap in explanation.left_out),
        }
        return [(f"x-ctxmode-{name}".encode(), str(value).encode()) for name, value in values.items()]

    def record_overflow(self, error: str) -> bool:
        """Whether the error says that this request was too long, and its mode may cut the next."""
        explanation = self.window.explanation
        # A host that is given no budget compacts its own history when it sees this error.
        may_cut = explanation.mode != "full" and explanation.budget != NO_BUDGET
        return may_cut and self.chat.record_overflow(error, self.window)

    def record(self, reply: ReplyReader) -> None:
        """Learn from a reply that has ended."""
        reply.close()
        try:
            if read_usage(reply.usage).input:
                self.chat.record_usage(reply.usage, self.window)
            self.record_overflow(reply.error)
        except CtxmodeError as error:
            warn(f"a reply's usage was not recorded: {error}")


class Fitter:
    """The proxy's synchronous half, which runs in threads."""

    def __init__(
        self,
        follower: Follower,
        *,
        is_local: bool,
        agent_budget: int,
        knowledge: Knowledge = None,
        pins: Sequence[str] = (),
    ) -> None:
        self._knowledge = knowledge
        self._follower = follower
        self._is_local = is_local
        self._pins = pins
        self._agent_budget = agent_budget
        self._project = Project(follower.options.lifetime)
        self._keys_of_hosts = LRUCache[str, str](_REMEMBERED_HOSTS)  # whose usage each counts toward
        self._lock = threading.Lock()
        self._salt = follower.workspace.store.key("proxy") if follower.workspace else secrets.token_bytes(32)
        count_tokens("")  # load the tokenizer before the first request

    def fit(self, request: Request, format: str, body: bytes) -> Fitted | None:
        """None for a request that passes through unread."""
        encoding = request.headers.get("content-encoding", "").strip().lower()
        call = read_call(format, body, encoding)
        return self._fit(request, call) if call else None

    def refit(self, request: Request, refused: Fitted, error: str) -> Fitted | None:
        """A smaller request, if the provider's error calls for one and one can be made."""
        if not (refused.record_overflow(error) or refused.chat.record_stale_thinking(error)):
            return None
        try:
            again = self._fit(request, refused.call)
        except TooLarge:
            return None
        if again and again.window.tokens < refused.window.tokens:
            return again
        return None

    def usage(self, request: Request) -> bytes:
        """The body of `GET /ctxmode/usage`."""
        user = self._user(request)
        with self._lock:
            users = [user, *(host for host, key in self._keys_of_hosts.items() if key == user)]
        chats = chain.from_iterable(map(self._follower.conversations, users))
        used = {chat.session: chat.usage for chat in chats}
        sessions = {session: asdict(usage) for session, usage in used.items()}
        total = asdict(sum(used.values(), Usage()))
        return msgspec.json.encode({"user": user, "total": total, "sessions": sessions})

    def delete_user(self, request: Request) -> bytes:
        """Do `DELETE /ctxmode/user`, and return its body."""
        if not _person(request):
            raise BadInput("name the user to delete in X-Ctxmode-User.")
        return msgspec.json.encode({"conversations": self._follower.delete_user(self._user(request))})

    def project_of(self, session: str) -> Project | None:
        """The project that a host's session works in. With None, its requests pass through."""
        return self._project

    def recall_for(self, call: Call) -> str:
        """The call with which a request's model can read a handle, or ""."""
        return recall_for(call)

    def _fit(self, request: Request, call: Call) -> Fitted | None:
        follower = self._follower
        mode = request.headers.get("x-ctxmode-window", "").strip().lower() or follower.options.mode
        check_mode(mode)
        name = _session_name(request)
        user = self._user(request)
        budget = follower.options.max_context_len
        is_one_person = bool(_person(request)) and not MODES[mode].retires
        pins = [*self._pins, *_pins(request)]
        archive = None
        timeline = None
        if MODES[mode].retires:
            budget = self._agent_budget
            session, conversation = host_session(request.headers)
            project = self.project_of(session)
            if not project:
                return None
            name = name or conversation
            user = self._agent_user(request, session, project)
            if self._is_local:  # an agent on another machine could not read this one's workspace
                archive = project.archive(self.recall_for(call))
            if not follower.workspace:
                timeline = project.timeline
        try:
            with follower.following(
                call.history,
                call.format,
                user,
                name=name,
                size=call.size,
                timeline=timeline,
                is_one_person=is_one_person,
            ) as chat:
                chat.switch(mode, budget)
                chat.archive = archive
                _set_pins(chat, pins)
                return Fitted(call, chat, _build(call, chat, self._knowledge))
        except TooLarge:
            raise
        except BadInput as error:
            tokens = part_tokens(Part("other", raw=call.fields), count_tokens)
            if tokens <= budget:
                return None  # a message that we cannot read is the provider's to judge
            raise TooLarge(f"the request is over the budget, and cannot be shortened. {error}") from None

    def _user(self, request: Request) -> str:
        """The API key's own user, or a person among that key's, whom no other key can name."""
        user = _user_name("key", _keys(request), self._salt)
        person = _person(request)
        return f"{user}-{person}" if person else user

    def _agent_user(self, request: Request, session: str, project: Project) -> str:
        """A host's session outlasts its token, and both outlast this process."""
        salt = self._salt if self._follower.workspace else project.salt
        user = _user_name("host", session, salt) if session else _user_name("key", _keys(request), salt)
        with self._lock:
            if user != self._user(request):
                self._keys_of_hosts[user] = self._user(request)
        return user


def _keys(request: Request) -> str:
    given = [request.headers.get(name, "") for name in _KEY_HEADERS]
    given += [request.query_params.get(name, "") for name in _KEY_PARAMETERS]
    return "\n".join(sorted({key.removeprefix("Bearer ") for key in given if key}))


def _user_name(kind: str, secret: str, salt: bytes) -> str:
    """Stands for the secret, which cannot be worked out from it."""
    digest = hmac.digest(salt, secret.encode(), "sha256")
    return f"{kind}-{digest.hex()[:_USER_DIGITS]}"


def _session_name(request: Request) -> str:
    sent = request.headers.get("x-ctxmode-session", "").encode("latin-1")
    return checked_name("session", sent.decode("utf-8", "replace")) if sent else ""


def _person(request: Request) -> str:
    names = {_header_text(name) for name in request.headers.getlist("x-ctxmode-user")} - {""}
    if len(names) > 1 or any(len(name) > _LONGEST_PERSON for name in names):
        raise BadInput(f"X-Ctxmode-User is one name, of at most {_LONGEST_PERSON} characters.")
    return checked_name("user", names.pop()) if names else ""


def _pins(request: Request) -> list[str]:
    facts = map(_header_text, request.headers.getlist("x-ctxmode-pin"))
    return [fact for fact in facts if fact.strip()]


def _header_text(value: str) -> str:
    """Many clients send only ASCII in a header, so UTF-8 may be percent-encoded."""
    try:
        return unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeDecodeError:
        raise BadInput(
            f"the header value {value!r:.60} is not UTF-8. Percent-encode it, and % as %25."
        ) from None


def _set_pins(chat: ContextManager, pins: list[str]) -> None:
    """As with its history, a request brings all of its pins."""
    wanted = list(dict.fromkeys(pins))

    def decide(history: History) -> list[Pinned]:
        if history.pins == wanted:
            return []
        return [*(Pinned(pin, is_removed=True) for pin in history.pins), *map(Pinned, wanted)]

    chat.state.change(decide)


def _build(call: Call, chat: ContextManager, knowledge: Knowledge) -> Window:
    """Only another reply can correct a margin, so one that leaves no room for a request starts afresh."""

    def first_margins(history: History) -> list[Calibrated]:
        guesses = [first_guess(model, call.format, is_exact=False) for model in history.calibrations]
        return [guess for guess in guesses if guess.margin < history.calibrations[guess.model].margin]

    try:
        return call.build(chat, knowledge)
    except TooLarge:
        if not chat.options.may_cut or not chat.state.change(first_margins):
            raise
        return call.build(chat, knowledge)
