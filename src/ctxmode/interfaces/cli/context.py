"""Switch between named contexts. Each is a workspace with settings of its own, such as budgets and servers.

`default` is each project's own workspace. `--context NAME` or CTXMODE_CONTEXT chooses one for one command.

examples:
  ctxmode context create support --budget 600
  ctxmode context use support
  ctxmode search refunds --context default
"""

from argparse import ArgumentParser, Namespace

from ctxmode.interfaces.cli import common
from ctxmode.settings import contexts


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    listing = actions.add_parser("list", help="list the contexts; * marks the one in use")
    common.add_json(listing)

    create = actions.add_parser("create", help="create a context, and print its settings file")
    create.add_argument("name", metavar="NAME")
    create.add_argument("--budget", type=int, metavar="N", help="its slices' budget, in tokens")
    create.add_argument(
        "--workspace", metavar="LOCATION", help="a folder or postgresql://… (default: its own folder)"
    )

    use = actions.add_parser("use", help="use a context from now on")
    use.add_argument("name", metavar="NAME")

    actions.add_parser("current", help="print the name of the context in use")


def main(args: Namespace) -> None:
    if args.action == "create":
        file = contexts.create(args.name, budget=args.budget, workspace=args.workspace)
        print(f"Created {args.name}. Its settings: {file}")
    elif args.action == "use":
        contexts.use(args.name)
        print(f"Using {args.name}. Restart any agent that is running, so that its server and hooks agree.")
    elif args.action == "current":
        contexts.check_exists(contexts.current())
        print(contexts.current())
    else:
        _print_list(as_json=args.json)


def _print_list(*, as_json: bool) -> None:
    current = contexts.current()
    if as_json:
        common.print_json([{"name": name, "current": name == current} for name in contexts.names()])
        return
    for name in contexts.names():
        mark = "*" if name == current else " "
        print(mark, name)
