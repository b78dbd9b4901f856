"""Runs a command with its own input and signals, and collects what it prints."""

import _thread
import errno
import os
import sys
import time

# `subprocess`, `threading` and `signal` together take longer to import than Python takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
else:
    import _signal as signal

_KEYS, _USERS = ("SIGINT", "SIGQUIT"), ("SIGUSR1", "SIGUSR2")
_FORWARDED = {getattr(signal, name, 0): name for name in (*_KEYS, *_USERS, "SIGTERM", "SIGHUP")}
_GRACE_SECONDS = 1.0
_MOST_HELD = 256 << 20


def write(stream: int, data: bytes) -> bool:
    """Returns whether the stream took it."""
    view = memoryview(data)
    try:
        while view:
            view = view[os.write(stream, view) :]
    except BrokenPipeError:
        return False
    return True


def _spawn(command: list[str], output: int, errors: int) -> "tuple[int, Callable[[], int]]":
    """Return its process id, and a function that waits for its exit code."""
    if sys.platform == "win32":
        import subprocess

        process = subprocess.Popen(command, stdout=output, stderr=errors)
        return process.pid, process.wait
    if not command[0]:
        raise FileNotFoundError(2, "No such file or directory")
    streams = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, errors, 2)]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    try:
        pid = os.posix_spawnp(
            command[0], command, os.environ, file_actions=streams, setsigdef=ignored_by_python
        )
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return _spawn(["/bin/sh", "-c", '"$@"', "sh", *command], output, errors)  # a script with no #! line
    return pid, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def become(command: list[str]) -> int:
    """Run a command as if ctxmode were not there."""
    if sys.platform == "win32":
        return _spawn(command, 1, 2)[1]()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "ctxmode", *command])


def _in_thread(work: "Callable[..., object]", *arguments: int) -> _thread.LockType:
    """Start the work, and return a lock that is held until it ends."""
    running = _thread.allocate_lock()
    running.acquire()

    def run() -> None:
        try:
            work(*arguments)
        finally:
            running.release()

    _thread.start_new_thread(run, ())
    return running


def _ended(running: _thread.LockType, seconds: float) -> bool:
    if has_ended := running.acquire(timeout=seconds):
        running.release()
    return has_ended


class Child:
    def __init__(self, command: list[str]) -> None:
        self.pieces: list[tuple[int, bytes]] = []
        """What it printed, in order of arrival, each piece with its stream: 1 or 2."""
        self.size = 0
        self.is_passing_through = False
        self._lock = _thread.allocate_lock()
        self._stopped_at = 0.0
        self._code: int | None = None
        pipes = {1: os.pipe(), 2: os.pipe()}
        self._pid, self._wait_for_exit = _spawn(command, pipes[1][1], pipes[2][1])
        for number in _FORWARDED:
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._forward)
        for _, write_end in pipes.values():
            os.close(write_end)
        self._readers = [_in_thread(self._collect, stream, pipe[0]) for stream, pipe in pipes.items()]
        self._waiter = _in_thread(self._reap)

    def wait(self, *, until_signal: bool = False) -> int | None:
        """Return its exit code, or None if `until_signal` and it outlasts being told to stop."""
        while not _ended(self._waiter, 0.1):
            if until_signal and self._stopped_at and time.monotonic() > self._stopped_at + _GRACE_SECONDS:
                return None
        # What it left running may hold the pipes open for ever.
        deadline = time.monotonic() + _GRACE_SECONDS
        is_patient = self.is_passing_through and not self._stopped_at
        for reader in self._readers:
            _ended(reader, -1 if is_patient else max(deadline - time.monotonic(), 0))
        return self._code

    def _reap(self) -> None:
        code = self._wait_for_exit()
        self._code = 128 - code if code < 0 else code

    def take(self) -> list[tuple[int, bytes]]:
        """Hand over what is held. Whatever it prints from now on passes straight through."""
        with self._lock:
            pieces, self.pieces, self.is_passing_through = self.pieces, [], True
        return pieces

    def _collect(self, stream: int, pipe: int) -> None:
        while data := os.read(pipe, 1 << 16):
            with self._lock:
                self.pieces.append((stream, data))
                self.size += len(data)
                self.is_passing_through |= self.size > _MOST_HELD
                if self.is_passing_through:
                    pieces, self.pieces = self.pieces, []
                    if stream in [piece[0] for piece in pieces if not write(*piece)]:
                        return os.close(pipe)  # nobody reads any more, which the command must learn too

    def _forward(self, number: int, _: object) -> None:
        if _FORWARDED[number] not in _USERS:
            self._stopped_at = self._stopped_at or time.monotonic()
        # A terminal has already sent its keys' signals to the child, and a second often means "at once".
        if self._code is None and not (_FORWARDED[number] in _KEYS and _is_in_foreground()):
            from contextlib import suppress

            with suppress(ProcessLookupError):
                os.kill(self._pid, number)


def _is_in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def interleave(pieces: list[tuple[int, bytes]]) -> tuple[bytes, list[tuple[int, int]]]:
    """Join the two streams by whole lines. Also returns the line ranges that came from standard error."""
    unfinished: dict[int, list[bytes]] = {1: [], 2: []}
    runs: list[tuple[int, bytes]] = []
    for stream, data in pieces:
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            runs.append((stream, b"".join([*unfinished[stream], lines, newline])))
            unfinished[stream].clear()
        unfinished[stream].append(rest)
    runs += [(stream, data) for stream, rest in unfinished.items() if (data := b"".join(rest))]
    errors: list[tuple[int, int]] = []
    line = 1
    for stream, data in runs:
        if stream == 2:
            first = errors.pop()[0] if errors and errors[-1][1] == line - 1 else line
            errors.append((first, line + data.count(b"\n", 0, -1)))
        line += data.count(b"\n")
    return b"".join(data for _, data in runs), errors
