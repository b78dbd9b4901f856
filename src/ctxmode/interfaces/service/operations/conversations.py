"""Conversations, stored by user and session within the caller's tenant."""

import secrets
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from anyio import to_thread
from msgspec import Meta, Struct

from ctxmode.chat import ContextManager
from ctxmode.connectors.access import Access
from ctxmode.envelopes.types import Envelope, Name, Types
from ctxmode.errors import NotFound
from ctxmode.interfaces.service.negotiation import Budget
from ctxmode.interfaces.service.operations.operation import Call, operation
from ctxmode.interfaces.service.tenants import Tenant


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

    def add() -> Conversation:
        opened = _opened(call, user, session)
        opened.add_messages(body.messages)
        return Conversation(session, len(opened))

    return await to_thread.run_sync(add)


@operation("POST", "/v1/conversations/{session}/build", "read")
async def build_conversation(
    call: Call, session: Name, body: BuildRequest, user: Name | None = None
) -> Built:
    """What to send to the model next, within `max_context_len` tokens."""
    layers = [body.knowledge]
    if context_id := body.context_id or call.context_id:
        served = await call.caller.tenant.read(context_id, body.types)
        layers.insert(0, msgspec.json.decode(served, type=Envelope).as_text())

    def build() -> Built:
        opened = _opened(
            call,
            user,
            session,
            max_turns=body.max_turns,
            max_context_len=body.max_context_len,
            mode=body.mode,
        )
        window = opened.build(body.system_prompt, "\n\n".join(filter(None, layers)), format=body.format)
        return Built(window.messages, window.tokens, window.request)

    return await to_thread.run_sync(build)


@operation("POST", "/v1/conversations/{session}/fork", "write", status=201)
async def fork_conversation(
    call: Call, session: Name, user: Name | None = None, into: Name | None = None
) -> Conversation:
    """Branch a conversation, into a session of that name or a new one. The original is untouched."""

    def fork() -> Conversation:
        opened, name = _opened(call, user, session), into or secrets.token_hex(12)
        if not len(opened):
            raise NotFound(f"No conversation {session!r} for this user. Add a message to start one.")
        return Conversation(name, len(opened.fork(name)))

    return await to_thread.run_sync(fork)


def _opened(call: Call, user: str | None, session: str, **window: Any) -> ContextManager:
    return _warm(call.caller.tenant, user, session, **window)


@lru_cache(maxsize=512)
def _warm(tenant: Tenant, user: str | None, session: str, **window: Any) -> ContextManager:
    """One that is kept reads only what is new since its last use."""
    return ContextManager(
        workspace=tenant.workspace.acting_for(Access()), user=user, session=session, **window
    )
