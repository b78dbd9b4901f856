"""The `ctxmode` command. Each subcommand is a module with `configure(parser)` and `main(args)`."""

import os
import sys

_BRIEF = ("slice", "cat", "search", "stats", "memory", "modes", "hook")


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # These two run around every command of an agent, so they skip the parser and its imports.
    if arguments[:2] == ["run", "--"] and arguments[2:]:
        from ctxmode.interfaces.cli.run import run

        return run(arguments[2:])
    if arguments[:1] == ["hook"]:
        from ctxmode.agents.hooks.entry import main as hook

        return hook(arguments[1:])
    from ctxmode.interfaces.cli.parsing import dispatch

    return dispatch(arguments)


def launch() -> int:
    """`main`, in a process that does nothing else."""
    import gc  # up there, the subcommand `gc` would take its name

    command = "".join(sys.argv[1:2])
    if command in (*_BRIEF, "run"):
        gc.set_threshold(500_000)  # more objects than the imports make, none of which is garbage
    if command in _BRIEF:
        one_thread()
    status = main()
    gc.freeze()  # so that Python's exit does not search every object for cycles
    return status


def one_thread() -> None:
    """NumPy starts a thread for each core, which spin for longer than a slice takes, and are never used."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
