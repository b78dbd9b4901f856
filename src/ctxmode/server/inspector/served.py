"""The inspector under `ctxmode serve`, whose gate has already said who is asking."""

from functools import partial

from starlette.requests import Request

from ctxmode.server.inspector.page import Job, page
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.server.operations.sources import RECALL
from ctxmode.server.rest.gate import call_of
from ctxmode.workspace import Workspace


async def _run(request: Request, job: Job) -> bytes:
    """In a worker, since a what-if or a large slice would hold up the service's other callers."""
    call = call_of(request.scope)
    caller = call.caller
    tenant = caller.tenant.name
    answer = partial(
        _answer, job=job, tenant=tenant, is_owner=caller.writer.is_owner, modes=list(call.service.modes)
    )
    return await call.service.workers.run(tenant, caller.workspace(RECALL), answer)


def _answer(workspace: Workspace, *, job: Job, tenant: str, is_owner: bool, modes: list[str]) -> bytes:
    return job(Viewer(workspace, tenant, is_owner=is_owner, modes=modes))


PAGES = {"/ui": page(_run)}
