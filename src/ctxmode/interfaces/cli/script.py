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
from typing import Any

import msgspec

from ctxmode.agents import hosts
from ctxmode.codemode import Codemode, Result
from ctxmode.codemode.gate import Approval
from ctxmode.codemode.script import MAX_SCRIPT
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput
from ctxmode.interfaces.cli import common
from ctxmode.text.decoding import decode
from ctxmode.workspace import Workspace

_MOST_SCRIPT_BYTES = 4 * (MAX_SCRIPT + 1)  # in any encoding, enough to tell that it is too long
_LONGEST_ANSWER = 1024
_SIGNAL_EXIT_BASE = 128
_STDIN = 0
_STDERR = 2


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
    # Exit by an exception, so that the script's children are ended too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_SIGNAL_EXIT_BASE + number))

    with common.workspace() as workspace, Codemode(workspace=_for_model(workspace)) as codemode:
        if args.fork_from:
            codemode.fork(args.fork_from, args.session)
        if args.log:
            _print_log(codemode, as_json=args.json)
        if code is None:
            return 0
        has_terminal = os.isatty(_STDIN) and os.isatty(_STDERR)
        result = codemode.run(
            code,
            session=args.session,
            timeout=args.timeout,
            budget=args.budget,
            approve=_ask if has_terminal else None,
        )
        _print_result(result, as_json=args.json)
    return 0 if result.ok else 1


def _for_model(workspace: Workspace) -> Workspace:
    granted = Access.for_model(workspace.settings)
    return workspace.with_project().acting_for(hosts.restricted(granted, workspace.settings.project))


def _read(file: str) -> str:
    is_stdin = file == "-"
    with open(_STDIN if is_stdin else file, "rb", closefd=not is_stdin) as stream:
        text, encoding = decode(stream.read(_MOST_SCRIPT_BYTES))
    if encoding == "binary":
        raise BadInput(f"{file} is not text, so it is not a script.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _ask(name: str, arguments: dict[str, Any]) -> Approval:
    call = f"{name}({json.dumps(arguments, ensure_ascii=False)})"
    print(f"Call {call}? [y]es, [a]lways in this script, [N]o: ", end="", file=sys.stderr, flush=True)
    answer = os.read(_STDIN, _LONGEST_ANSWER).strip().lower()
    if answer in (b"a", b"always"):
        return "always"
    return answer in (b"y", b"yes")


def _print_result(result: Result, *, as_json: bool) -> None:
    if not as_json:
        common.print_text(result.text)
        return
    images = [{"path": image.path, "mime_type": image.mime_type} for image in result.images]
    common.print_json(msgspec.structs.asdict(result) | {"images": images})


def _print_log(codemode: Codemode, *, as_json: bool) -> None:
    if as_json:
        common.print_json(codemode.log())
        return
    for entry in codemode.log():
        print(time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.at)), entry.session)
        for call in entry.calls:
            print(f"  {call.status:9} {call.tool}({call.arguments})")
