"""Conversations, stored by user and session within the caller's tenant."""

import secrets
import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from anyio import to_thread
from cachetools import LRUCache
from msgspec import Meta, Struct

from ctxmode.chat import ContextManager
from ctxmode.connectors.access import Access
from ctxmode.envelopes.types import Envelope, Name, Types
from ctxmode.errors import NotFound
from ctxmode.server.negotiation import Budget
from ctxmode.server.operations.operation import Call, operation

T = TypeVar("T")
_SESSION_NAME_BYTES = 12
_CACHED_MESSAGES = 50_000  # in all
_OVERHEAD_MESSAGES = 100  # what a conversation counts for beside its messages
_MAX_WEIGHT = _CACHED_MESSAGES // 2  # however long it is, adding and building can each keep one


class _Cached(NamedTuple):
    """An open conversation, and what it counts for in the cache."""

    chat: ContextManager
    weight: int


_cache: LRUCache[tuple[object, ...], _Cached] = LRUCache(
    _CACHED_MESSAGES, getsizeof=lambda cached: cached.weight
)
_cache_lock = threading.Lock()


class NewMessages(Struct, forbid_unknown_fields=True):
    """Each is `{role, content}`, or any message in a provider's format."""

    messages: list[dict[str, Any]]


class Conversation(Struct):
    """A session, and how many messages it has."""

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


@operation("POST", "/v1/conversations/{session}/messages", scope="write")
async def add_messages(
    call: Call, session: Name, body: NewMessages, user: Name | None = None
) -> Conversation:
    """Add to a conversation, or start it."""

    def add(chat: ContextManager) -> Conversation:
        chat.add_messages(body.messages)
        return Conversation(session, len(chat))

    return await _with_chat(call, add, user=user, session=session)


@operation("POST", "/v1/conversations/{session}/build", scope="read")
async def build_conversation(
    call: Call, session: Name, body: BuildRequest, user: Name | None = None
) -> Built:
    """What to send to the model next, within `max_context_len` tokens."""
    layers = [body.knowledge]
    context_id = body.context_id or call.context_id
    if context_id:
        served = await call.caller.tenant.read(context_id, body.types)
        layers.insert(0, msgspec.json.decode(served, type=Envelope).as_text())
    knowledge = "\n\n".join(layer for layer in layers if layer)

    def build(chat: ContextManager) -> Built:
        window = chat.build(body.system_prompt, knowledge, format=body.format)
        return Built(window.messages, window.tokens, window.request)

    return await _with_chat(
        call,
        build,
        user=user,
        session=session,
        max_turns=body.max_turns,
        max_context_len=body.max_context_len,
        mode=body.mode,
    )


@operation("POST", "/v1/conversations/{session}/fork", scope="write", status=201)
async def fork_conversation(
    call: Call, session: Name, user: Name | None = None, into: Name | None = None
) -> Conversation:
    """Branch a conversation, into a session of that name or a new one. The original is untouched."""

    def fork(chat: ContextManager) -> Conversation:
        if not len(chat):
            raise NotFound(f"No conversation {session!r} for this user. Add a message to start one.")
        name = into or secrets.token_hex(_SESSION_NAME_BYTES)
        return Conversation(name, len(chat.fork(name)))

    return await _with_chat(call, fork, user=user, session=session)


async def _with_chat(call: Call, use: Callable[[ContextManager], T], **options: Any) -> T:
    """Run `use` in a thread. A conversation that is still cached reads only what is new since last time."""
    tenant = call.caller.tenant
    key = (tenant, *options.values())

    def run() -> T:
        with _cache_lock:
            cached = _cache.get(key)
        if cached:
            chat = cached.chat
        else:
            chat = ContextManager(
                workspace=tenant.workspace.acting_for(Access(), caller="service"), **options
            )
        result = use(chat)
        weight = min(len(chat) + _OVERHEAD_MESSAGES, _MAX_WEIGHT)
        with _cache_lock:
            _cache[key] = _Cached(chat, weight)
        return result

    return await to_thread.run_sync(run)
