"""Index what changed in the databases described under [databases.NAME]. Their rows are not stored."""

from argparse import ArgumentParser, Namespace

from ctxmode.errors import NotFound
from ctxmode.interfaces.cli import common
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("databases", nargs="*", metavar="NAME", help="left out: all of them")
    parser.add_argument("--tenant", default="", metavar="NAME", help="index for this tenant of the service")
    common.add_json(parser)


def main(args: Namespace) -> None:
    with Workspace(tenant=args.tenant) as workspace:
        if not workspace.settings.values.get("databases"):
            raise NotFound("No database is set up. Describe one under [databases.NAME] in the settings.")
        common.print_added(workspace.sync(*args.databases), args.json)
