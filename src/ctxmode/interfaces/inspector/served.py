"""The inspector under `ctxmode serve`, whose gate has already said who is asking."""

from starlette.requests import Request

from ctxmode.interfaces.http.gate import call_of
from ctxmode.interfaces.inspector.page import Job, page
from ctxmode.interfaces.service.operations.sources import RECALL


async def _run(request: Request, job: Job) -> bytes:
    """In a worker, since a replay or a large slice would hold up the service's other callers."""
    call = call_of(request.scope)
    tenant, workspace = call.caller.tenant.name, call.caller.workspace(RECALL)
    return await call.service.workers.run(tenant, workspace, job, tenant, list(call.service.modes))


PAGES = {"/ui": page(_run)}
