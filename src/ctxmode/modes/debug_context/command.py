"""Write the script that connects a debugger to this project, and print its path.

examples:
  gdb -x "$(ctxmode bridge gdb)" ./program      then: ctxmode slice debugger:gdb
  python "$(ctxmode bridge x64dbg)"             with x64dbg-automate installed
  ctxmode bridge ida                            load the script with File > Script file
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ctxmode.modes.debug_context.connector import folder_of
from ctxmode.settings.files import Settings
from ctxmode.settings.places import make_private_folder

SUMMARY = "print the script that connects a debugger"
# The debugger's Python may be another version, so it gets `bridges` alone, under empty packages.
_SCRIPT = """\
import sys, types
for name in ("ctxmode", "ctxmode.modes", "ctxmode.modes.debug_context"):
    sys.modules.setdefault(name, types.ModuleType(name)).__path__ = [{package!a}]
from ctxmode.modes.debug_context.bridges.for_{debugger} import start
start({folder!a}, push={push})
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("debugger", choices=("gdb", "x64dbg", "ida"), help="x64dbg serves x32dbg too")
    parser.add_argument("--name", help="slice it as debugger:NAME (default: the debugger's name)")
    parser.add_argument("--no-push", action="store_true", help="keep only the latest stop")


def main(args: Namespace) -> None:
    folder = folder_of(Settings.load(), args.name or args.debugger)
    make_private_folder(str(folder))
    text = _SCRIPT.format(
        package=str(Path(__file__).parent),
        debugger=args.debugger,
        folder=str(folder),
        push=not args.no_push,
    )
    script = folder / "bridge.py"
    script.write_text(text, "ascii")
    print(script)
