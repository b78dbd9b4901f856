"""Conversations, stored by user and session within the caller's tenant."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from anyio import to_thread
from msgspec import Meta, Struct

from ctxmode.chat import ContextManager
from ctxmode.connectors.access import Access
from ctxmode.envelopes.types import Envelope, Name, Types
from ctxmode.errors import NotFound
from ctxmode.server.negotiation import Budget
from ctxmode.server.operations.operation import Call, operation

T = TypeVar("T")
_WARM_MESSAGES, _OVERHEAD = 50_000, 100  # in all; and what a conversation counts for beside its messages
_warm: OrderedDict[tuple[object, ...], tuple[ContextManager, int]] = OrderedDict()
_lock = threading.Lock()


class NewMessages(Struct, forbid_unknown_fields=True):
    """Each is `{role, content}`, or any message in a provider's format."""

    messages: list[dict[str, Any]]


class Conversation(Struct):
    session: str
    messages: int


class BuildRequest(Struct, forbid_unknown_fields=True):
    """The entities of `context_id`, or else of X-MCP-Context-ID, join `knowledge` as the data layer."""

    system_prompt: str = ""
    knowledge: str = ""
    context_id: str = ""
    types: Types | None = None
    max_context_len: Budget = 4000
    max_turns: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    mode: str = "hybrid"
    format: Literal["openai", "responses", "anthropic"] = "openai"


class Built(Struct):
    """`request` holds the fields of the provider's request."""

    messages: list[dict[str, Any]]
    tokens: int
    request: dict[str, Any]


@operation("POST", "/v1/conversations/{session}/messages", "write")
async def add_messages(
    call: Call, session: Name, body: NewMessages, user: Name | None = None
) -> Conversation:
    """Add to a conversation, or start it."""

    def add(chat: ContextManager) -> Conversation:
        chat.add_messages(body.messages)
        return Conversation(session, len(chat))

    return await to_thread.run_sync(_using, call, add, {"user": user, "session": session})


@operation("POST", "/v1/conversations/{session}/build", "read")
async def build_conversation(
    call: Call, session: Name, body: BuildRequest, user: Name | None = None
) -> Built:
    """What to send to the model next, within `max_context_len` tokens."""
    layers = [body.knowledge]
    if context_id := body.context_id or call.context_id:
        served = await call.caller.tenant.read(context_id, body.types)
        layers.insert(0, msgspec.json.decode(served, type=Envelope).as_text())

    def build(chat: ContextManager) -> Built:
        window = chat.build(body.system_prompt, "\n\n".join(filter(None, layers)), format=body.format)
        return Built(window.messages, window.tokens, window.request)

    options = {"max_turns": body.max_turns, "max_context_len": body.max_context_len, "mode": body.mode}
    return await to_thread.run_sync(_using, call, build, {"user": user, "session": session, **options})


@operation("POST", "/v1/conversations/{session}/fork", "write", status=201)
async def fork_conversation(
    call: Call, session: Name, user: Name | None = None, into: Name | None = None
) -> Conversation:
    """Branch a conversation, into a session of that name or a new one. The original is untouched."""

    def fork(chat: ContextManager) -> Conversation:
        if not len(chat):
            raise NotFound(f"No conversation {session!r} for this user. Add a message to start one.")
        name = into or secrets.token_hex(12)
        return Conversation(name, len(chat.fork(name)))

    return await to_thread.run_sync(_using, call, fork, {"user": user, "session": session})


def _using(call: Call, use: Callable[[ContextManager], T], options: dict[str, Any]) -> T:
    """A conversation that is still warm reads only what is new since its last use."""
    tenant = call.caller.tenant
    known = _warm.get(key := (tenant, *options.values()))
    chat = known[0] if known else ContextManager(workspace=tenant.workspace.acting_for(Access()), **options)
    result, size = use(chat), len(chat) + _OVERHEAD
    with _lock:
        _warm[key] = (chat, size)
        _warm.move_to_end(key)
        # Adding and building each keep one.
        while len(_warm) > 2 and sum(size for _, size in _warm.values()) > _WARM_MESSAGES:
            _warm.popitem(last=False)
    return result
