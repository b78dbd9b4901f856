"""Runs a command with its own input and signals, and collects what it prints."""

import _thread
import errno
import io
import os
import sys
import time

# `subprocess`, `threading` and `signal` together take longer to import than Python takes to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Iterator
else:
    import _signal as signal

STDOUT = 1
STDERR = 2
MOST_HELD_MB = 256

Chunk = tuple[int, bytes | memoryview]
"""A stream, and some bytes printed to it."""

_KEY_SIGNALS = ("SIGINT", "SIGQUIT", "SIGBREAK")
_USER_SIGNALS = ("SIGUSR1", "SIGUSR2")
_FORWARDED = {
    getattr(signal, name): name
    for name in (*_KEY_SIGNALS, *_USER_SIGNALS, "SIGTERM", "SIGHUP")
    if hasattr(signal, name)
}
_SIGNAL_EXIT_BASE = 128
_GRACE_SECONDS = 1.0
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.005
_READ_BYTES = 1 << 16
_COPY_INPUT = f"import os\nwhile data := os.read(0, {_READ_BYTES}): os.write(1, data)"


class Child:
    """A running command. What it prints is held until it is taken, or until there is too much to hold.

    Raises:
        OSError: The command cannot be started.
    """

    def __init__(self, command: list[str]) -> None:
        self.is_passing_through = False
        """Whether what it prints goes straight to our own streams."""
        self._chunks: list[Chunk] = []
        self._held_bytes = 0
        self._lock = _thread.allocate_lock()
        self._stopped_at = 0.0
        self._code: int | None = None
        self._is_detached = False

        stdout_pipe, stdout_end = os.pipe()
        stderr_pipe, stderr_end = os.pipe()
        self._pid, self._wait_for_exit = _spawn(command, stdout_end, stderr_end)
        for number in _FORWARDED:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._forward)
        os.close(stdout_end)
        os.close(stderr_end)
        self._open_pipes = {STDOUT: stdout_pipe, STDERR: stderr_pipe}
        self._readers = [_Thread(self._collect, STDOUT), _Thread(self._collect, STDERR)]
        self._reaper = _Thread(self._reap)

    def wait(self, *, until_signal: bool = False) -> int | None:
        """Return its exit code, or None if `until_signal` and it outlasts being told to stop."""
        while not self._reaper.join(_POLL_SECONDS):
            if until_signal and self._stopped_at and time.monotonic() > self._stopped_at + _GRACE_SECONDS:
                return None
        # What it left running may hold the pipes open for ever.
        deadline = time.monotonic() + _GRACE_SECONDS
        for reader in self._readers:
            if self.is_passing_through and not self._stopped_at:
                reader.join()
            else:
                reader.join(max(deadline - time.monotonic(), 0))
        return self._code

    def take(self) -> list[Chunk]:
        """Hand over what is held, in order of arrival."""
        with self._lock:
            chunks = self._chunks
            self._chunks = []
        return chunks

    def pass_through(self) -> None:
        """Print what is held, and from now on whatever comes."""
        with self._lock:
            self.is_passing_through = True
            self._flush()

    def detach(self) -> None:
        """Leave a process to pass on what is still to come, from a slow filter or a daemon."""
        with self._lock:
            self._is_detached = True
            for stream, pipe in self._open_pipes.items():
                _start_relay(pipe, stream)

    def _reap(self) -> None:
        self._code = self._wait_for_exit()

    def _collect(self, stream: int) -> None:
        pipe = self._open_pipes[stream]
        try:
            while self._collect_chunk(stream, pipe):
                pass
        finally:  # if nobody reads any more, or the disk is full, the command must learn of it too
            with self._lock:
                os.close(self._open_pipes.pop(stream))

    def _collect_chunk(self, stream: int, pipe: int) -> bool:
        """Returns whether to go on."""
        if sys.platform == "win32":  # it cannot wait for a pipe without reading it
            data = os.read(pipe, _READ_BYTES)
            with self._lock:
                return self._hold(stream, data)
        import select

        # Reading under the lock leaves to the relay all that comes after `detach`.
        select.select([pipe], [], [])
        with self._lock:
            return not self._is_detached and self._hold(stream, os.read(pipe, _READ_BYTES))

    def _hold(self, stream: int, data: bytes) -> bool:
        """Returns whether the stream is still open, at both its ends."""
        if not data:
            return False
        self._chunks.append((stream, data))
        self._held_bytes += len(data)
        if self._held_bytes > MOST_HELD_MB << 20:
            self.is_passing_through = True
        if self.is_passing_through:
            return stream not in self._flush()
        return True

    def _flush(self) -> set[int]:
        """Print what is held. Returns the streams that nobody reads any more."""
        chunks = self._chunks
        self._chunks = []
        closed = set()
        for stream, data in chunks:
            if not write(stream, data):
                closed.add(stream)
        return closed

    def _forward(self, number: int, _frame: object) -> None:
        name = _FORWARDED[number]
        if name not in _USER_SIGNALS and not self._stopped_at:
            self._stopped_at = time.monotonic()
        # A terminal has already sent its keys' signals to the child, and a second often means "at once".
        if self._code is not None or (name in _KEY_SIGNALS and _is_in_foreground()):
            return
        try:
            os.kill(self._pid, number)
        except ProcessLookupError:
            return  # it has just ended


class _Thread:
    """The little that is needed of `threading.Thread`. It starts at once, and does not hold up our exit."""

    def __init__(self, work: "Callable[..., object]", *arguments: int) -> None:
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._run, (work, arguments))

    def join(self, seconds: float = -1) -> bool:
        """Returns whether it has ended."""
        has_ended = self._running.acquire(timeout=seconds)
        if has_ended:
            self._running.release()
        return has_ended

    def _run(self, work: "Callable[..., object]", arguments: tuple[int, ...]) -> None:
        try:
            work(*arguments)
        finally:
            self._running.release()


def write(stream: int, data: bytes | memoryview) -> bool:
    """Write all of the data. Returns False if nobody reads the stream any more."""
    rest = memoryview(data)
    while rest:
        try:
            written = os.write(stream, rest)
        except BlockingIOError:  # whoever shares the stream has made it non-blocking
            time.sleep(_RETRY_SECONDS)
            continue
        except OSError as error:
            if error.errno in (errno.EPIPE, errno.EINVAL):  # the latter is Windows' word for it
                return False
            raise
        rest = rest[written:]
    return True


def run_unwrapped(command: list[str]) -> int:
    """Run a command as if ctxmode were not there."""
    if sys.platform == "win32":
        _, wait = _spawn(command, STDOUT, STDERR)
        return wait()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "ctxmode", *command])


def interleave(chunks: list[Chunk]) -> tuple[bytes, list[tuple[int, int]], list[Chunk]]:
    """Join the two streams by whole lines.

    Returns:
        The bytes, the line ranges that came from standard error, and chunks that are views of those bytes.
    """
    joined = io.BytesIO()
    spans = []
    stderr_ranges: list[tuple[int, int]] = []
    line = 1
    for stream, data in _whole_lines(chunks):
        if stream == STDERR:
            first = line
            if stderr_ranges and stderr_ranges[-1][1] == line - 1:
                first, _ = stderr_ranges.pop()
            last = line + data.count(b"\n", 0, -1)
            stderr_ranges.append((first, last))
        line += data.count(b"\n")
        spans.append((stream, slice(joined.tell(), joined.tell() + len(data))))
        joined.write(data)
    content = joined.getvalue()
    view = memoryview(content)
    return content, stderr_ranges, [(stream, view[span]) for stream, span in spans]


def _whole_lines(chunks: list[Chunk]) -> "Iterator[tuple[int, bytes]]":
    """The same bytes, in chunks that end where a line or their stream does."""
    unfinished: dict[int, list[bytes]] = {STDOUT: [], STDERR: []}
    for stream, data in chunks:
        lines, newline, rest = bytes(data).rpartition(b"\n")
        if newline:
            yield stream, b"".join([*unfinished[stream], lines, newline])
            unfinished[stream].clear()
        unfinished[stream].append(rest)
    for stream, parts in unfinished.items():
        if any(parts):
            yield stream, b"".join(parts)


def _spawn(command: list[str], stdout: int, stderr: int) -> "tuple[int, Callable[[], int]]":
    """Start a command. Returns its process id, and a function that waits for its exit code."""
    if sys.platform == "win32":
        import subprocess

        from ctxmode.settings.programs import find_program

        program = find_program(command[0])
        if program is None:
            raise _no_such_program()
        process = subprocess.Popen([program, *command[1:]], stdout=stdout, stderr=stderr)
        # A crash's code is over 2**31, and Python can exit only with a signed one.
        return process.pid, lambda: (process.wait() + 2**31) % 2**32 - 2**31
    if not command[0]:
        raise _no_such_program()
    try:
        pid = os.posix_spawnp(
            command[0],
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, stdout, STDOUT), (os.POSIX_SPAWN_DUP2, stderr, STDERR)],
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
        )
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return _spawn(["/bin/sh", "-c", '"$@"', "sh", *command], stdout, stderr)  # a script with no #! line

    def wait() -> int:
        _, status = os.waitpid(pid, 0)
        code = os.waitstatus_to_exitcode(status)
        return _SIGNAL_EXIT_BASE - code if code < 0 else code

    return pid, wait


def _start_relay(pipe: int, stream: int) -> None:
    """Start a process that copies a pipe to one of our streams, and outlives us."""
    import subprocess

    is_windows = sys.platform == "win32"
    relay = [sys.executable, "-I", "-c", _COPY_INPUT] if is_windows else ["/bin/sh", "-c", "exec cat"]
    subprocess.Popen(relay, stdin=pipe, stdout=stream, stderr=subprocess.DEVNULL)


def _no_such_program() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


def _is_in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
