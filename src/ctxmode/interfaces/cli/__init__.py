"""The `ctxmode` command. `parsing.COMMANDS` says where each subcommand is; each parses, calls and prints."""

import atexit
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
    statuses: list[int] = []
    if command in (*_SHORT_COMMANDS, "run"):
        gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
        atexit.register(_skip_teardown, statuses)  # first, so that it runs after every other handler
    if command in _SHORT_COMMANDS:
        one_thread()
    statuses.append(main())
    gc.freeze()  # so that Python's exit does not search every object for cycles
    return statuses[0]


def _skip_teardown(statuses: list[int]) -> None:
    """If `main` has returned a status, exit with it. Python would first free every object, one by one."""
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except OSError:
        return  # Python reports it
    if statuses:
        os._exit(statuses[0])


def one_thread() -> None:
    """NumPy starts a thread for each core, which spin for longer than a slice takes, and are never used."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
