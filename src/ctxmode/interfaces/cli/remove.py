"""Delete sources, with every stored version of them, or all that a tenant holds."""

from argparse import ArgumentParser, Namespace

from ctxmode.agents import history
from ctxmode.errors import BadInput, NotFound
from ctxmode.interfaces.cli import common
from ctxmode.settings import places
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="HANDLE|ID|PATH|URL")
    parser.add_argument("--tenant", metavar="NAME", help="delete from this tenant of the service")
    parser.add_argument("--everything", action="store_true", help="its conversations and envelopes too")


def main(args: Namespace) -> None:
    if bool(args.names) == args.everything:
        raise BadInput("Name what to remove, or pass --everything.")
    with common.workspace() as own:
        if args.tenant and args.tenant not in own.store.tenants():
            raise NotFound(f"No tenant named {args.tenant} has stored anything.")
    with Workspace(tenant=args.tenant or "") as workspace:
        if args.everything:
            workspace.clear()
            if not args.tenant:
                history.forget_all(places.workspace_folder(str(workspace.settings.project)))
            return print("Everything removed")
        if not (removed := workspace.remove(*args.names)):
            raise NotFound(f"Nothing is stored under {', '.join(args.names)}.")
        workspace.index.catch_up(thorough=True)
        workspace.store.reclaim()
    print(f"{removed} removed")
