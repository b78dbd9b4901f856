"""Run JavaScript that calls tools, and print only its conclusion.

The script has what a model would have: the project, and what the settings grant.

examples:
  echo 'return (await tools.find({pattern: "*.py"})).length' | ctxmode script -
  ctxmode script count.js --session review
  ctxmode script try.js --session idea --fork-from review
  ctxmode script --log
"""

import json
import os
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from typing import Any, Literal

import msgspec

from ctxmode.agents import hosts
from ctxmode.codemode import Codemode
from ctxmode.codemode.source import MAX_SCRIPT
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput
from ctxmode.interfaces.cli import common
from ctxmode.text.decoding import decode
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="the script, or - for standard input")
    parser.add_argument(
        "--session", default="default", metavar="NAME", help="whose values store and load use"
    )
    parser.add_argument("--fork-from", metavar="NAME", help="first start the session as a copy of this one")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the time limit (default: 60)")
    parser.add_argument("--log", action="store_true", help="print the calls of the latest scripts")
    common.add_budget(parser)
    common.add_json(parser)


def main(args: Namespace) -> int:
    if not (args.file or args.fork_from or args.log):
        raise BadInput("Name a script's file, or - for standard input.")
    code = _read(args.file) if args.file else None
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that its children end too
    with common.workspace() as owned, Codemode(workspace=_for_model(owned)) as codemode:
        if args.fork_from:
            codemode.fork(args.fork_from, args.session)
        if args.log:
            _print_log(codemode, args.json)
        if code is None:
            return 0
        approve = _ask if os.isatty(0) and os.isatty(2) else None
        result = codemode.run(
            code, session=args.session, timeout=args.timeout, budget=args.budget, approve=approve
        )
        if args.json:
            images = [{"path": image.path, "mime_type": image.mime_type} for image in result.images]
            common.print_json(msgspec.structs.asdict(result) | {"images": images})
        else:
            common.print_text(result.text)
    return 0 if result.ok else 1


def _for_model(owned: Workspace) -> Workspace:
    return owned.acting_for(hosts.restricted(Access.for_model(owned.settings), owned.settings.project))


def _read(file: str) -> str:
    with open(0 if file == "-" else file, "rb", closefd=file != "-") as stream:
        text, encoding = decode(stream.read(4 * MAX_SCRIPT + 4))
    if encoding == "binary":
        raise BadInput(f"{file} is not text, so it is not a script.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _ask(name: str, arguments: dict[str, Any]) -> bool | Literal["always"]:
    shown = json.dumps(arguments, ensure_ascii=False)
    print(
        f"Call {name}({shown})? [y]es, [a]lways in this script, [N]o: ", end="", file=sys.stderr, flush=True
    )
    answer = os.read(0, 1024).strip().lower()
    return "always" if answer in (b"a", b"always") else answer in (b"y", b"yes")


def _print_log(codemode: Codemode, as_json: bool) -> None:
    if as_json:
        common.print_json(codemode.log())
        return
    for script in codemode.log():
        print(time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(script.at)), script.session)
        for call in script.calls:
            print(f"  {call.status:9} {call.tool}({call.arguments})")
