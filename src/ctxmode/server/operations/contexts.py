"""Context envelopes and their keys."""

import asyncio
from typing import Any

import msgspec
from anyio import to_thread
from msgspec import Struct

from ctxmode.envelopes import edits
from ctxmode.envelopes.blame import Blame, blame
from ctxmode.envelopes.signing import Key
from ctxmode.envelopes.tree import Tree, tree
from ctxmode.envelopes.types import (
    FRESH_SECONDS,
    OWNER,
    EntityWrite,
    Envelope,
    Forged,
    Name,
    NewEnvelope,
    Types,
)
from ctxmode.errors import Denied, NotFound
from ctxmode.server.operations.operation import Call, operation


class Keys(Struct):
    """Newest first."""

    keys: list[Key]


@operation("POST", "/v1/contexts", scope="write", reply=Envelope, status=201)
async def create_context(call: Call, body: NewEnvelope) -> bytes:
    """Make an envelope, or a child of one."""
    tenant = call.caller.tenant
    writer = call.caller.writer
    if body.parent_id is None:
        served = await tenant.commit(edits.create_envelope(body, writer))
    else:
        served = await to_thread.run_sync(tenant.envelopes.create, body, writer)
    return _with_id_header(call, served)


@operation("GET", "/v1/contexts/{id}", scope="read", reply=Envelope)
async def get_context(call: Call, id: str, types: Types | None = None) -> bytes:
    """An envelope, signed as served. `types` asks for only those entities."""
    return await call.caller.tenant.read(id, types)


@operation("DELETE", "/v1/contexts/{id}", scope="write", status=204)
async def delete_context(call: Call, id: str) -> None:
    """Delete an envelope with its history, or the trace that an expired one left. For its creator."""
    await to_thread.run_sync(call.caller.tenant.envelopes.delete, id, call.caller.writer)


@operation("PUT", "/v1/contexts/{id}/entities/{type}", scope="write", reply=Envelope)
async def put_entity(call: Call, id: str, type: Name, body: EntityWrite) -> bytes:
    """Write an entity over the version that was read. A stale write is told who won."""
    edit = edits.write_entity(id, type, body, call.caller.writer, call.idempotency_key)
    return await call.caller.tenant.commit(edit)


@operation("GET", "/v1/contexts/{id}/blame", scope="read")
async def get_blame(call: Call, id: str) -> Blame:
    """Each field's history. Once the envelope has expired, it comes without the values."""
    return await to_thread.run_sync(blame, call.caller.tenant.envelopes, id)


@operation("GET", "/v1/contexts/{id}/tree", scope="read")
async def get_tree(call: Call, id: str) -> Tree:
    """The envelope's ancestors, and all their branches."""
    return await to_thread.run_sync(tree, call.caller.tenant.envelopes, id)


@operation("POST", "/v1/contexts/{id}/rollback", scope="write", reply=Envelope)
async def roll_back(call: Call, id: str) -> bytes:
    """Abandon this branch, and get the last good one: its nearest ancestor that is not abandoned."""
    served = await to_thread.run_sync(call.caller.tenant.envelopes.roll_back, id)
    return _with_id_header(call, served)


@operation("GET", "/v1/check", scope="read", status=204)
async def check_context(call: Call) -> None:
    """For nginx's auth_request: 204 if X-MCP-Context-ID names a live context of this tenant, else 403."""
    try:
        await call.caller.tenant.read(call.context_id, [])
    except (NotFound, Forged) as error:
        raise Denied(str(error) if call.context_id else "Send X-MCP-Context-ID.") from None
    call.reply_headers["x-mcp-context-id"] = call.context_id


@operation("POST", "/v1/verify", scope="read", status=204)
async def verify_context(call: Call, body: dict[str, Any]) -> None:
    """Refuse an envelope that is forged, altered, expired or another tenant's."""
    await to_thread.run_sync(call.caller.tenant.envelopes.verify, body)


@operation("GET", "/v1/keys", scope="read")
async def list_keys(call: Call) -> Keys:
    """The keys that verify this tenant's envelopes."""
    return Keys(await to_thread.run_sync(call.caller.tenant.envelopes.ring.fetch))


@operation("POST", "/v1/keys", scope=OWNER)
async def rotate_keys(call: Call, revoke: bool = False) -> Keys:
    """Sign with a new key. With `revoke`, the older ones no longer verify."""
    ring = call.caller.tenant.envelopes.ring
    keys = await to_thread.run_sync(lambda: ring.rotate(revoke=revoke))
    if revoke:
        await asyncio.sleep(FRESH_SECONDS)  # until no process signs with a revoked key
    return Keys(keys)


def _with_id_header(call: Call, served: bytes) -> bytes:
    call.reply_headers["x-mcp-context-id"] = msgspec.json.decode(served)["id"]
    return served
