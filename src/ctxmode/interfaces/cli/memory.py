"""Keep decisions and facts across sessions, per project. Secrets in them are masked.

examples:
  ctxmode memory keep "Prices are integers, in cents" --type decision --pin
  ctxmode memory supersede ID "Prices are decimals"
  ctxmode memory search prices
"""

from argparse import ArgumentParser, Namespace

from ctxmode import memory
from ctxmode.agents import history
from ctxmode.interfaces.cli import common
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    keep = actions.add_parser("keep", aliases=["add"], help="keep a memory")
    keep.add_argument("text", nargs="+", metavar="TEXT")
    keep.add_argument("--type", choices=memory.TYPES, default="fact")
    _add_pin(keep)
    common.add_json(keep)
    keep.set_defaults(run=_keep)

    listing = actions.add_parser("list", help="list the memories, oldest first")
    listing.add_argument("--all", action="store_true", help="with those that were superseded")
    common.add_json(listing)
    listing.set_defaults(run=_list)

    supersede = actions.add_parser("supersede", help="replace a memory")
    supersede.add_argument("id", metavar="ID")
    supersede.add_argument("text", nargs="+", metavar="TEXT")
    _add_pin(supersede)
    supersede.add_argument("--unpin", dest="pin", action="store_false", help="do not carry its pin over")
    common.add_json(supersede)
    supersede.set_defaults(run=_supersede)

    forget = actions.add_parser("forget", help="delete a memory, or with session:ID, a session")
    forget.add_argument("id", metavar="ID")
    forget.set_defaults(run=_forget)

    search = actions.add_parser("search", help="search memories and earlier sessions")
    search.add_argument("text", nargs="+", metavar="QUERY")
    common.add_json(search)
    search.set_defaults(run=_search)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        args.run(workspace, args)


def _add_pin(parser: ArgumentParser) -> None:
    parser.add_argument("--pin", action="store_true", default=None, help="start every session with it")


def _keep(workspace: Workspace, args: Namespace) -> None:
    kept = memory.keep(workspace, " ".join(args.text), type=args.type, pinned=bool(args.pin))
    _print_memory(kept, as_json=args.json)


def _supersede(workspace: Workspace, args: Namespace) -> None:
    kept = memory.supersede(workspace, args.id, " ".join(args.text), pinned=args.pin)
    _print_memory(kept, as_json=args.json)


def _list(workspace: Workspace, args: Namespace) -> None:
    memories = memory.memories(workspace, superseded=args.all)
    if args.json:
        common.print_json(memories)
        return
    for kept in memories:
        _print_memory(kept, as_json=False)


def _forget(workspace: Workspace, args: Namespace) -> None:
    if args.id.startswith("session:"):
        session_id = args.id.split(":")[1]  # a search hit's id has the turn's number after it
        history.forget(workspace, session_id)
    else:
        memory.forget(workspace, args.id)
    print(f"Forgot {args.id}")


def _search(workspace: Workspace, args: Namespace) -> None:
    history.catch_up(workspace)
    found = workspace.list_hits(" ".join(args.text), where={"kind": "memory"})
    if args.json:
        common.print_json(found.hits)
    else:
        print(found.text)


def _print_memory(kept: memory.Memory, *, as_json: bool) -> None:
    if as_json:
        common.print_json(kept)
        return
    kind = kept.type
    if kept.superseded_by:
        kind += f", superseded by {kept.superseded_by}"
    elif kept.pinned:
        kind += ", pinned"
    one_line = " ".join(kept.text.split())
    print(kept.id, kept.date, kind, one_line, sep="  ")
