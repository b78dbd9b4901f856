"""Switch between named contexts. Each is a workspace with settings of its own, such as budgets and servers.

`default` is each project's own workspace. `--context NAME` or CTXMODE_CONTEXT chooses one for one command.

examples:
  ctxmode context create support --budget 600
  ctxmode context use support
  ctxmode search refunds --context default
"""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

import tomlkit

from ctxmode.errors import BadInput, Conflict, NotFound
from ctxmode.interfaces.cli import common
from ctxmode.settings import places

_HEAD = "# This context's settings, over config.toml and the project's: budget, [servers.NAME] and so on.\n"


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    common.add_json(actions.add_parser("list", help="list the contexts; * marks the one in use"))
    create = actions.add_parser("create", help="create a context, and print its settings file")
    create.add_argument("name", metavar="NAME")
    create.add_argument("--budget", type=int, metavar="N", help="its slices' budget, in tokens")
    create.add_argument(
        "--workspace", metavar="LOCATION", help="a folder or postgresql://… (default: its own folder)"
    )
    actions.add_parser("use", help="use a context from now on").add_argument("name", metavar="NAME")
    actions.add_parser("current", help="print the name of the context in use")


def main(args: Namespace) -> None:
    names = ["default", *sorted(file.stem for file in Path(places.context_file("_")).parent.glob("*.toml"))]
    if args.action == "create":
        return _create(args, names)
    name = args.name if args.action == "use" else places.current_context() or "default"
    if args.action == "list":
        if args.json:
            return common.print_json([{"name": one, "current": one == name} for one in names])
        return print(*(f"{'*' if one == name else ' '} {one}" for one in names), sep="\n")
    if name not in names:
        raise NotFound(f"No context named {name}. The contexts are: {', '.join(names)}.")
    if args.action == "current":
        return print(name)
    places.make_private_folder(places.settings_folder())
    Path(places.current_context_file()).write_text(name + "\n", encoding="utf-8")
    print(f"Using {name}. Restart any agent that is running, so that its server and hooks agree.")


def _create(args: Namespace, names: list[str]) -> None:
    if places.checked_name(args.name, "context").lower() in map(str.lower, names):
        raise Conflict(f"A context named {args.name} exists. Use it: ctxmode context use {args.name}")
    if args.budget is not None and args.budget < 1:
        raise BadInput(f"A budget is a whole number of tokens above 0, not {args.budget}.")
    location = args.workspace
    if location and "://" not in location:
        location = os.path.abspath(os.path.expanduser(location))
    values = {key: value for key, value in {"budget": args.budget, "workspace": location}.items() if value}
    file = Path(places.context_file(args.name))
    places.make_private_folder(str(file.parent))
    file.touch(0o600)
    file.write_text(_HEAD + tomlkit.dumps(values), encoding="utf-8")
    print(f"Created {args.name}. Its settings: {file}")
