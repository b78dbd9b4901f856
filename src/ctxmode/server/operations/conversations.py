"""Conversations, stored by user and session within the caller's tenant."""

import secrets
import threading
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from anyio import to_thread
from cachetools import LRUCache
from msgspec import Meta, Struct

from ctxmode.chat import ContextManager, Usage
from ctxmode.chat.log import journal
from ctxmode.chat.usage import read_usage
from ctxmode.connectors.access import Access
from ctxmode.envelopes.types import Envelope, Name, Types
from ctxmode.errors import BadInput, NotFound
from ctxmode.server.negotiation import Budget
from ctxmode.server.operations.operation import Call, operation

T = TypeVar("T")
Format = Literal["openai", "responses", "anthropic"]
_SESSION_NAME_BYTES = 12
_LONGEST_PAGE = 10_000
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
    """Each is `{role, content}`, or a provider's message, or its whole reply with the usage."""

    messages: list[dict[str, Any]]


class Conversation(Struct):
    """A session, and how many messages it has."""

    session: str
    messages: int


class BuildRequest(Struct, forbid_unknown_fields=True):
    """The entities of `context_id`, or else of X-MCP-Context-ID, join `knowledge` as the data layer.

    With `across_sessions`, recall reaches the user's other conversations. With `read_back`, the reply has
    that tool's definition, and the window leaves room for it.
    """

    system_prompt: str = ""
    knowledge: str = ""
    context_id: str = ""
    types: Types | None = None
    max_context_len: Budget = 4000
    max_turns: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    mode: str = "hybrid"
    format: Format = "openai"
    across_sessions: bool = False
    read_back: bool = False


class Built(Struct):
    """`request` holds the fields of the provider's request."""

    messages: list[dict[str, Any]]
    tokens: int
    request: dict[str, Any]
    tools: list[dict[str, Any]]


class ListedConversation(Struct):
    """`updated` is in seconds since 1970."""

    user: str
    session: str
    messages: int
    updated: float


class Conversations(Struct):
    """One page, the latest first, of `total` conversations."""

    conversations: list[ListedConversation]
    total: int


class Exported(Struct):
    """All that is kept of a conversation. Each message has its time under `at`."""

    user: str
    session: str
    messages: list[dict[str, Any]]
    undone: list[dict[str, Any]]
    pins: list[str]
    summary: str
    usage: dict[str, int]


class DeletedUser(Struct):
    """How many conversations were erased."""

    conversations: int


class Pins(Struct):
    """The facts that are in every window of a conversation."""

    pins: list[str]


class ReadBackRequest(Struct, forbid_unknown_fields=True):
    """The arguments of a model's `read_back` call, and the most tokens to return."""

    handle: str
    lines: str | int | None = None
    question: str | None = None
    budget: Budget | None = None


class ReadBack(Struct):
    """The tool's result. A model's mistake is answered here, in words."""

    text: str


class ReportedUsage(Struct, forbid_unknown_fields=True):
    """A reply's `usage`, as any provider writes it."""

    usage: dict[str, Any]


class TotalUsage(Struct):
    """A conversation's tokens, as providers reported them. `input` includes `cached` and `written`."""

    input: int
    cached: int
    written: int
    output: int
    requests: int


@operation("GET", "/v1/conversations", scope="read")
async def list_conversations(
    call: Call,
    user: Name | None = None,
    limit: Annotated[int, Meta(ge=1, le=_LONGEST_PAGE)] = 1000,
    offset: Annotated[int, Meta(ge=0)] = 0,
) -> Conversations:
    """A user's conversations, or without `user` all of the tenant's."""
    heads = await to_thread.run_sync(journal.conversations, call.caller.tenant.workspace, user)
    page = heads[offset : offset + limit]
    listed = [ListedConversation(head.user, head.session, head.messages, head.updated) for head in page]
    return Conversations(listed, len(heads))


@operation("GET", "/v1/conversations/{session}", scope="read")
async def export_conversation(call: Call, session: Name, user: Name | None = None) -> Exported:
    """A conversation's messages, undone ones, pins, summary and usage."""
    return await _with_stored_chat(call, lambda chat: Exported(**chat.export()), user, session)


@operation("DELETE", "/v1/conversations/{session}", scope="write", status=204)
async def delete_conversation(call: Call, session: Name, user: Name | None = None) -> None:
    """Erase a conversation. Its branches stay."""
    await _with_stored_chat(call, ContextManager.delete, user, session)


@operation("DELETE", "/v1/users/{user}", scope="write")
async def delete_user(call: Call, user: Name) -> DeletedUser:
    """Erase all of a user's conversations, and with them all that could be recalled of the user."""
    return DeletedUser(await to_thread.run_sync(journal.delete_user, call.caller.tenant.workspace, user))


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
        tools = [chat.read_back_tool(body.format)] if body.read_back else []
        window = chat.build(body.system_prompt, knowledge, format=body.format, tools=tools)
        return Built(window.messages, window.tokens, window.request, tools)

    return await _with_chat(
        call,
        build,
        user=user,
        session=session,
        max_turns=body.max_turns,
        max_context_len=body.max_context_len,
        mode=body.mode,
        across_sessions=body.across_sessions,
    )


@operation("POST", "/v1/conversations/{session}/fork", scope="write", status=201)
async def fork_conversation(
    call: Call, session: Name, user: Name | None = None, into: Name | None = None
) -> Conversation:
    """Branch a conversation, into a session of that name or a new one. The original is untouched."""

    def fork(chat: ContextManager) -> Conversation:
        if not len(chat):
            raise _not_found(session)
        name = into or secrets.token_hex(_SESSION_NAME_BYTES)
        return Conversation(name, len(chat.fork(name)))

    return await _with_chat(call, fork, user=user, session=session)


@operation("POST", "/v1/conversations/{session}/pins", scope="write")
async def add_pin(call: Call, session: Name, fact: str, user: Name | None = None) -> Pins:
    """Put a fact in every window from now on."""

    def pin(chat: ContextManager) -> Pins:
        chat.pin(fact)
        return Pins(chat.pins)

    return await _with_chat(call, pin, user=user, session=session)


@operation("DELETE", "/v1/conversations/{session}/pins", scope="write")
async def delete_pin(call: Call, session: Name, fact: str, user: Name | None = None) -> Pins:
    """Stop sending a pinned fact."""

    def unpin(chat: ContextManager) -> Pins:
        chat.unpin(fact)
        return Pins(chat.pins)

    return await _with_chat(call, unpin, user=user, session=session)


@operation("POST", "/v1/conversations/{session}/read_back", scope="read")
async def read_back(call: Call, session: Name, body: ReadBackRequest, user: Name | None = None) -> ReadBack:
    """Answer a model's `read_back` call, with what its window shows only as a slice."""
    arguments = {"handle": body.handle, "lines": body.lines, "question": body.question}
    text = await _with_stored_chat(call, lambda chat: chat.read_back(arguments, body.budget), user, session)
    return ReadBack(text)


@operation("GET", "/v1/conversations/{session}/usage", scope="read")
async def get_usage(call: Call, session: Name, user: Name | None = None) -> TotalUsage:
    """The sum of the usage of a conversation's replies."""
    return _total(await _with_stored_chat(call, lambda chat: chat.usage, user, session))


@operation("POST", "/v1/conversations/{session}/usage", scope="write")
async def add_usage(call: Call, session: Name, body: ReportedUsage, user: Name | None = None) -> TotalUsage:
    """Add the usage of a reply that was not added whole."""
    used = read_usage(body.usage)
    if not used.input:
        raise BadInput("`usage` needs `prompt_tokens` or `input_tokens`.")

    def add(chat: ContextManager) -> Usage:
        chat.state.change(lambda history: [used])
        return chat.usage

    return _total(await _with_stored_chat(call, add, user, session))


def _total(usage: Usage) -> TotalUsage:
    return TotalUsage(**msgspec.structs.asdict(usage))


def _not_found(session: str) -> NotFound:
    return NotFound(f"No conversation {session!r} for this user. Add a message to start one.")


async def _with_stored_chat(
    call: Call, use: Callable[[ContextManager], T], user: str | None, session: str
) -> T:
    def use_if_stored(chat: ContextManager) -> T:
        if not journal.is_stored(call.caller.tenant.workspace, chat.user, session):
            raise _not_found(session)
        return use(chat)

    return await _with_chat(call, use_if_stored, user=user, session=session)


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
        weight = min(chat.messages_held() + _OVERHEAD_MESSAGES, _MAX_WEIGHT)
        with _cache_lock:
            _cache[key] = _Cached(chat, weight)
        return result

    return await to_thread.run_sync(run)
