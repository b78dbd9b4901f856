"""The `ctxmode` command. Each subcommand is a module with `configure(parser)` and `main(args)`."""

import sys


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # These two run around every command of an agent, so they skip the parser and its imports.
    if arguments[:2] == ["run", "--"] and arguments[2:]:
        from ctxmode.interfaces.cli.run import run

        return run(arguments[2:])
    if arguments[:1] == ["hook"]:
        from ctxmode.interfaces.hosts.hook import main as hook

        return hook(arguments[1:])
    from ctxmode.interfaces.cli.parsing import dispatch

    return dispatch(arguments)
