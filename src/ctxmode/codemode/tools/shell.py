"""`bash`, confined by the operating system unless the user has granted more."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.codemode.tools import confinement
from ctxmode.codemode.tools.hidden import Hidden
from ctxmode.codemode.tools.tool import Caller
from ctxmode.errors import BadInput, TooLarge, Unavailable
from ctxmode.sources.library import run_metadata
from ctxmode.types import Capture
from ctxmode.workspace import Workspace

_MOST_OUTPUT = 64 << 20
_LONGEST_COMMAND = (128 << 10) - 1  # Linux's limit on one argument
_LAST_WORDS = 1000
_KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ")


class Finished(Struct):
    output: str
    """Standard output and standard error, as they came."""
    exit_code: int


class Shell:
    def __init__(self, workspace: Workspace, *, is_confined: bool) -> None:
        self._workspace, self._is_confined = workspace, is_confined
        self.closing = ExitStack()
        self._lock = threading.Lock()

    def bash(
        self, command: str, timeout: Annotated[float, Meta(ge=0, le=1e6)] = 0, *, caller: Caller
    ) -> Finished:
        """Run a shell command here, for at most `timeout` seconds. A non-zero exit does not throw.

        Unless the user granted more, it has no network and no .git, and writes only to $TMPDIR.
        """
        if "\0" in command or len(command.encode()) > _LONGEST_COMMAND:
            raise BadInput(f"A command is at most {_LONGEST_COMMAND:,} bytes, with no NUL character.")
        with self._confinement(caller) as (prefix, environment):
            shell = shutil.which("bash", path=os.defpath if prefix else None) or shutil.which("bash")
            if shell is None:
                raise Unavailable("There is no bash on the PATH. Install it.")
            start = partial[subprocess.Popen[bytes]](
                subprocess.Popen,
                [*prefix, shell, "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=self._workspace.settings.project,
                env=environment,
                start_new_session=True,
            )
            with caller.running(start, _kill) as process:
                output, is_late = _collect(process, timeout or None)
        caller.check()
        metadata = run_metadata(str(self._workspace.settings.project), command, None)
        source = self._workspace.library.ingest.shown(Capture(output, metadata))
        text = output.decode("utf-8", "replace") if source.is_binary else source.text
        if is_late:
            said = f" Its output ends:\n{text[-_LAST_WORDS:]}" if text else ""
            raise TooLarge(f"The command ran past its timeout of {timeout:g} s, and was ended.{said}")
        return Finished(text, process.returncode if process.returncode >= 0 else 128 - process.returncode)

    @cached_property
    def _folder(self) -> str:
        folder = tempfile.TemporaryDirectory(prefix="ctxmode-", ignore_cleanup_errors=True)
        return os.path.realpath(self.closing.enter_context(folder))

    @cached_property
    def _hidden(self) -> Hidden:
        return Hidden(self._workspace.access, confinement.system_paths())

    @contextmanager
    def _confinement(self, caller: Caller) -> Iterator[tuple[list[str], dict[str, str] | None]]:
        """The start of a command line, and its environment."""
        if not self._is_confined:
            yield [], None
            return
        roots = [str(root) for root in self._workspace.access.roots]
        confinement.check_available(roots)
        with self._lock:
            scratch, hidden = os.path.join(self._folder, "scratch"), self._hidden.find(caller)
        os.makedirs(scratch, exist_ok=True)
        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        # bubblewrap makes its mount points in `tmp`, so no earlier command may have left a link there.
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as tmp:
            yield (
                confinement.confine(roots, hidden, scratch, tmp),
                kept | {"HOME": scratch, "TMPDIR": scratch},
            )


def _collect(process: "subprocess.Popen[bytes]", timeout: float | None) -> tuple[bytes, bool]:
    """The output, and whether the timeout ended it."""
    is_late = threading.Event()

    def watch() -> None:
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            is_late.set()
        _kill(process)  # what it left running would hold the pipe open

    threading.Thread(target=watch, daemon=True).start()
    with process:
        output = process.stdout.read(_MOST_OUTPUT + 1) if process.stdout else b""
        if len(output) > _MOST_OUTPUT:
            _kill(process)
            raise TooLarge(
                f"The command printed more than bash's output limit of {_MOST_OUTPUT >> 20} MB. Filter it."
            )
        process.wait()
    return output, is_late.is_set()


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
