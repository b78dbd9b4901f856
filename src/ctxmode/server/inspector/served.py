"""The inspector under `ctxmode serve`, whose gate has already said who is asking."""

from starlette.requests import Request

from ctxmode.server.inspector.page import Job, page
from ctxmode.server.inspector.viewer import Viewer
from ctxmode.server.operations.sources import RECALL
from ctxmode.server.rest.gate import call_of
from ctxmode.workspace import Workspace


async def _run(request: Request, job: Job) -> bytes:
    """In a worker, since a replay or a large slice would hold up the service's other callers."""
    call = call_of(request.scope)
    caller, service = call.caller, call.service
    viewer = caller.tenant.name, caller.writer.is_owner, list(service.modes)
    return await service.workers.run(caller.tenant.name, caller.workspace(RECALL), _apart, job, *viewer)


def _apart(workspace: Workspace, job: Job, tenant: str, is_owner: bool, modes: list[str]) -> bytes:
    return job(Viewer(workspace, tenant, is_owner, modes))


PAGES = {"/ui": page(_run)}
