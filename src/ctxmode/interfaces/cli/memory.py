"""Keep decisions and facts across sessions, per project. Secrets in them are masked.

examples:
  ctxmode memory keep "Prices are integers, in cents" --type decision --pin
  ctxmode memory supersede ID "Prices are decimals"
  ctxmode memory search prices
"""

from argparse import ArgumentParser, Namespace

from ctxmode import memory
from ctxmode.agents import history
from ctxmode.agents.journal import Journal
from ctxmode.errors import NotFound
from ctxmode.interfaces.cli import common
from ctxmode.settings import places


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    keep = actions.add_parser("keep", aliases=["add"], help="keep a memory")
    keep.add_argument("text", nargs="+", metavar="TEXT")
    keep.add_argument("--type", choices=memory.TYPES, default="fact")
    listing = actions.add_parser("list", help="list the memories, oldest first")
    listing.add_argument("--all", action="store_true", help="with those that were superseded")
    supersede = actions.add_parser("supersede", help="replace a memory")
    supersede.add_argument("id", metavar="ID")
    supersede.add_argument("text", nargs="+", metavar="TEXT")
    forget = actions.add_parser("forget", help="delete a memory, or with session:ID, a session")
    forget.add_argument("id", metavar="ID")
    search = actions.add_parser("search", help="search memories and earlier sessions")
    search.add_argument("text", nargs="+", metavar="QUERY")
    for own in (keep, supersede):
        own.add_argument("--pin", action="store_true", default=None, help="start every session with it")
    supersede.add_argument("--unpin", dest="pin", action="store_false", help="do not carry its pin over")
    for own in (keep, listing, supersede, search):
        common.add_json(own)


def main(args: Namespace) -> None:
    text = " ".join(getattr(args, "text", ()))
    with common.workspace() as workspace:
        folder = places.workspace_folder(str(workspace.settings.project))
        if args.action == "search":
            history.catch_up(workspace, folder)
            found = workspace.list_hits(text, where={"kind": "memory"})
            return common.print_json(found.hits) if args.json else print(found)
        if args.action == "forget":
            if not args.id.startswith("session:"):
                memory.forget(workspace, args.id)
            elif not history.forget(workspace, Journal(folder, args.id.split(":")[1])):
                raise NotFound(f"No {args.id} in this workspace. `ctxmode memory search` shows their ids.")
            return print(f"Forgot {args.id}")
        if args.action == "list":
            shown = memory.memories(workspace, args.all)
        elif args.action == "supersede":
            shown = [memory.supersede(workspace, args.id, text, args.pin)]
        else:
            shown = [memory.keep(workspace, text, args.type, bool(args.pin))]
    if args.json:
        return common.print_json(shown if args.action == "list" else shown[0])
    for one in shown:
        state = f"superseded by {one.superseded_by}" if one.superseded_by else "pinned" if one.pinned else ""
        kind = f"{one.type}, {state}" if state else one.type
        print(one.id, one.date, kind, " ".join(one.text.split()), sep="  ")
