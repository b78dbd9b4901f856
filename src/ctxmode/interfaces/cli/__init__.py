"""The `ctxmode` command. `parsing.COMMANDS` says where each subcommand is; each parses, calls and prints."""

import gc
import os
import sys

# These end within moments, and start no program that would inherit their environment.
_SHORT_COMMANDS = ("slice", "cat", "search", "stats", "memory", "modes", "hook")
_OBJECTS_BEFORE_COLLECTING = 500_000  # more than the imports make, none of which is garbage


def main(arguments: list[str] | None = None) -> int:
    """Run a subcommand, and return its exit code."""
    if arguments is None:
        arguments = sys.argv[1:]
    # These two run around every command of an agent, so they skip the parser and its imports.
    if arguments[:2] == ["run", "--"] and arguments[2:]:
        from ctxmode.agents.run import run

        return run(arguments[2:], on_start=one_thread)
    if arguments[:1] == ["hook"]:
        from ctxmode.agents import hook

        return hook.main(arguments[1:])
    from ctxmode.interfaces.cli.parsing import dispatch

    return dispatch(arguments)


def launch() -> int:
    """`main`, in a process that does nothing else."""
    command = sys.argv[1] if sys.argv[1:] else ""
    if command in (*_SHORT_COMMANDS, "run"):
        gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
    if command in _SHORT_COMMANDS:
        one_thread()
    status = main()
    if command == "hook":  # the agent waits for it after every tool call, so Python is not torn down
        sys.stdout.flush()
        os._exit(status)
    gc.freeze()  # so that Python's exit does not search every object for cycles
    return status


def one_thread() -> None:
    """NumPy starts a thread for each core, which spin for longer than a slice takes, and are never used."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
