"""Runs a command with its own input and signals, and collects what it prints."""

import _thread
import errno
import os
import stat
import sys
import time

# `subprocess`, `threading` and `signal` together take longer to import than Python takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
else:
    import _signal as signal

_KEYS, _USERS = ("SIGINT", "SIGQUIT", "SIGBREAK"), ("SIGUSR1", "SIGUSR2")
_FORWARDED = {getattr(signal, name, 0): name for name in (*_KEYS, *_USERS, "SIGTERM", "SIGHUP")}
_GRACE_SECONDS = 1.0
_MOST_HELD = 256 << 20


def write(stream: int, data: bytes) -> bool:
    """Returns whether the stream took it."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(stream, view) :]
        except BlockingIOError:  # whoever shares the stream has made it non-blocking
            time.sleep(0.005)
        except OSError as error:
            if error.errno in (errno.EPIPE, errno.EINVAL):  # the latter is Windows' word for it
                return False
            raise
    return True


def _spawn(command: list[str], output: int, errors: int) -> "tuple[int, Callable[[], int]]":
    """Return its process id, and a function that waits for its exit code."""
    if sys.platform == "win32":
        import shutil
        import subprocess

        # Windows itself finds only .exe files, and npm, mvn and gradle are .cmd or .bat.
        program = shutil.which(command[0]) or command[0]
        process = subprocess.Popen([program, *command[1:]], stdout=output, stderr=errors)
        # A crash's code is over 2**31, and Python can exit only with a signed one.
        return process.pid, lambda: (process.wait() + 2**31) % 2**32 - 2**31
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

    def wait() -> int:
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return 128 - code if code < 0 else code

    return pid, wait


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
        self._open = {stream: pipe[0] for stream, pipe in pipes.items()}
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
        self._code = self._wait_for_exit()

    def take(self) -> list[tuple[int, bytes]]:
        """Hand over what is held. Whatever it prints from now on passes straight through."""
        with self._lock:
            pieces, self.pieces, self.is_passing_through = self.pieces, [], True
        return pieces

    def leave(self) -> None:
        """A daemon that it started still writes to our pipes, and would die of it once we are gone."""
        if self._open and sys.platform != "win32":
            with self._lock:
                for stream, pipe in self._open.items():
                    # Whoever reads our own output through a pipe would wait for the daemon to end.
                    is_awaited = stat.S_IFMT(os.fstat(stream).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)
                    null = os.open(os.devnull, os.O_WRONLY)
                    ends = (pipe, null if is_awaited else stream, null)
                    streams = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(ends)]
                    os.posix_spawn("/bin/sh", ["sh", "-c", "exec cat"], os.environ, file_actions=streams)

    def _collect(self, stream: int, pipe: int) -> None:
        try:
            while data := os.read(pipe, 1 << 16):
                with self._lock:
                    self.pieces.append((stream, data))
                    self.size += len(data)
                    self.is_passing_through |= self.size > _MOST_HELD
                    if self.is_passing_through:
                        pieces, self.pieces = self.pieces, []
                        if stream in [piece[0] for piece in pieces if not write(*piece)]:
                            return
        finally:  # if nobody reads any more, or the disk is full, the command must learn of it too
            with self._lock:
                os.close(self._open.pop(stream))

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
