"""The record of what went out."""

from typing import Annotated

from anyio import to_thread
from msgspec import Meta, Struct

from ctxmode.chat import ContextManager, redaction
from ctxmode.chat.sent import SentWindow
from ctxmode.envelopes.types import Name
from ctxmode.errors import NotFound
from ctxmode.server.operations.operation import Call, operation
from ctxmode.sources.sent import SentSlice

_Limit = Annotated[int, Meta(ge=1, le=1000)]
_DEFAULT_LIMIT = 100


class SentSlices(Struct):
    """Oldest first. For earlier ones, give the first one's `id` as `before`."""

    slices: list[SentSlice]


class SentWindows(Struct):
    """Oldest first. For earlier ones, give the first one's `number` as `before`."""

    windows: list[SentWindow]


@operation("GET", "/v1/sent", scope="read")
async def list_sent_slices(
    call: Call, limit: _Limit = _DEFAULT_LIMIT, before: Name | None = None
) -> SentSlices:
    """The latest slices that went out of this tenant, each with its exact text."""
    workspace = call.caller.workspace()
    return SentSlices(await to_thread.run_sync(lambda: workspace.sent(limit, before=before or "")))


@operation("GET", "/v1/conversations/{session}/sent", scope="read")
async def list_sent_windows(
    call: Call,
    session: Name,
    user: Name | None = None,
    limit: _Limit = _DEFAULT_LIMIT,
    before: Annotated[int, Meta(ge=1)] | None = None,
) -> SentWindows:
    """A conversation's latest windows. Their secrets are masked, except for the owner token."""
    workspace = call.caller.workspace()
    is_masked = workspace.library.sent.masks_secrets and not call.caller.writer.is_owner

    def read() -> list[SentWindow]:
        chat = ContextManager(workspace=workspace, user=user, session=session)
        windows = chat.sent(limit, before=before)
        if not windows and not len(chat):
            raise NotFound(f"No conversation {session!r} for this user. Add a message to start one.")
        return redaction.all_masked(windows) if is_masked else windows

    return SentWindows(await to_thread.run_sync(read))
