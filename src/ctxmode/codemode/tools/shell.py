"""`bash`, confined by the operating system unless the user has granted more."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from ctxmode.codemode.tools import confinement
from ctxmode.codemode.tools.hidden import HiddenPaths
from ctxmode.codemode.tools.tool import KB, LONGEST_TIMEOUT, MB, Caller
from ctxmode.errors import BadInput, TooLarge, Unavailable
from ctxmode.settings.programs import find_program
from ctxmode.sources.library import run_metadata
from ctxmode.types import Capture
from ctxmode.workspace import Workspace

_MOST_OUTPUT = 64 * MB
_LONGEST_COMMAND = 128 * KB - 1  # Linux's limit on one argument
_QUOTED_ON_TIMEOUT = 1000  # characters
_SEARCHED_FOR_ERRORS = 4000  # characters at each end of the output
_SIGNAL_EXIT_BASE = 128
_KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ")

_Process = subprocess.Popen[bytes]
_Timeout = Annotated[float, Meta(ge=0, le=LONGEST_TIMEOUT)]


class Finished(Struct):
    output: str
    """Standard output and standard error, as they came."""
    exit_code: int


class _Launch(NamedTuple):
    """How to start the shell."""

    command_line: list[str]
    environment: dict[str, str] | None = None


class Shell:
    """The `bash` tool. Its docstring is what a model is told of it."""

    def __init__(self, workspace: Workspace, *, is_confined: bool) -> None:
        self._workspace = workspace
        self._is_confined = is_confined
        self._closing = ExitStack()
        self._lock = threading.Lock()

    def bash(self, command: str, timeout: _Timeout = 0, *, caller: Caller) -> Finished:
        """Run a shell command here, for at most `timeout` seconds. A non-zero exit does not throw.

        Unless the user granted more, it has no network and no .git, and writes only to $TMPDIR.
        """
        if "\0" in command or len(command.encode()) > _LONGEST_COMMAND:
            raise BadInput(f"A command is at most {_LONGEST_COMMAND:,} bytes, with no NUL character.")
        with (
            self._launch(caller) as launch,
            caller.running(lambda: self._start(launch, command), _kill) as process,
        ):
            output, has_timed_out = _collect(process, timeout or None)
        caller.check()

        text = self._masked_text(output, command)
        if has_timed_out:
            ending = f" Its output ends:\n{text[-_QUOTED_ON_TIMEOUT:]}" if text else ""
            raise TooLarge(f"The command ran past its timeout of {timeout:g} s, and was ended.{ending}")
        finished = Finished(text, process.returncode)
        if process.returncode < 0:
            finished.exit_code = _SIGNAL_EXIT_BASE - process.returncode
        if self._is_confined:
            _explain_restrictions(finished, caller)
        return finished

    def close(self) -> None:
        """Delete what commands have written."""
        self._closing.close()

    def _start(self, launch: _Launch, command: str) -> _Process:
        return subprocess.Popen(
            [*launch.command_line, "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._workspace.settings.project,
            env=launch.environment,
            start_new_session=True,
        )

    def _masked_text(self, output: bytes, command: str) -> str:
        metadata = run_metadata(str(self._workspace.settings.project), command, None)
        source = self._workspace.library.ingest.shown(Capture(output, metadata))
        if source.is_binary:
            return output.decode("utf-8", "replace")
        return source.text

    @cached_property
    def _folder(self) -> str:
        folder = tempfile.TemporaryDirectory(prefix="ctxmode-", ignore_cleanup_errors=True)
        return os.path.realpath(self._closing.enter_context(folder))

    @cached_property
    def _hidden(self) -> HiddenPaths:
        return HiddenPaths(self._workspace.access, confinement.system_paths())

    @contextmanager
    def _launch(self, caller: Caller) -> Iterator[_Launch]:
        if not self._is_confined:
            yield _Launch([_find_bash()])
            return

        roots = [str(root) for root in self._workspace.access.roots]
        confinement.check_available(roots)
        with self._lock:
            scratch = os.path.join(self._folder, "scratch")
            hidden = self._hidden.find(caller)
        os.makedirs(scratch, exist_ok=True)
        environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        environment |= {"HOME": scratch, "TMPDIR": scratch}
        bash = find_program("bash", os.defpath) or _find_bash()  # the user's own may not be visible inside
        # bubblewrap makes its mount points in `tmp`, so no earlier command may have left a link there.
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as tmp:
            sandbox = confinement.confine(roots, hidden, scratch=scratch, tmp=tmp)
            yield _Launch([*sandbox, bash], environment)


def _find_bash() -> str:
    bash = find_program("bash")
    if bash is None:
        raise Unavailable("There is no bash on the PATH. Install it.")
    return bash


def _explain_restrictions(finished: Finished, caller: Caller) -> None:
    """A failure's output gains the reason. A success's is data for the script, so the reason goes beside."""
    ends = f"{finished.output[:_SEARCHED_FOR_ERRORS]}\n{finished.output[-_SEARCHED_FOR_ERRORS:]}"
    explanation = confinement.explain(ends, has_failed=finished.exit_code != 0)
    if not explanation:
        return
    if finished.exit_code:
        finished.output = finished.output.removesuffix("\n") + f"\n[{explanation}]\n"
    else:
        caller.notes.add(explanation)


def _collect(process: _Process, timeout: float | None) -> tuple[bytes, bool]:
    """The output, and whether the timeout ended it."""
    timed_out = threading.Event()

    def watch() -> None:
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            timed_out.set()
        _kill(process)  # what it left running would hold the pipe open

    threading.Thread(target=watch, daemon=True).start()
    with process:
        assert process.stdout
        output = process.stdout.read(_MOST_OUTPUT + 1)
        if len(output) > _MOST_OUTPUT:
            _kill(process)
            limit = f"{_MOST_OUTPUT // MB} MB"
            raise TooLarge(f"The command printed more than bash's output limit of {limit}. Filter it.")
        process.wait()
    return output, timed_out.is_set()


def _kill(process: _Process) -> None:
    """End a process and its children."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/T", "/F", "/PID", str(process.pid)], capture_output=True)
