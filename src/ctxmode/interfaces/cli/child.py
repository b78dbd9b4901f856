"""Runs a command with its own input and signals, and collects what it prints."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_GRACE_SECONDS = 1.0
_MOST_HELD = 256 << 20


def write(stream: int, data: bytes) -> None:
    view = memoryview(data)
    try:
        while view:
            view = view[os.write(stream, view) :]
    except BrokenPipeError:
        pass


class Child:
    def __init__(self, command: list[str]) -> None:
        self.pieces: list[tuple[int, bytes]] = []
        """What it printed, in order of arrival, each piece with its stream: 1 or 2."""
        self.size = 0
        self.is_passing_through = False
        self._lock = threading.Lock()
        self._stopped_at = 0.0
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdout=pipe, stderr=pipe, bufsize=0, close_fds=False)
        for name in _FORWARDED:
            if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._forward)
        pipes = {1: self._process.stdout, 2: self._process.stderr}
        self._readers = [
            self._start(self._collect, stream, own.fileno()) for stream, own in pipes.items() if own
        ]
        self._waiter = self._start(self._process.wait)

    @staticmethod
    def _start(work: Callable[..., object], *arguments: int) -> threading.Thread:
        thread = threading.Thread(target=work, args=arguments, daemon=True)
        thread.start()
        return thread

    def wait(self, *, until_signal: bool = False) -> int | None:
        """Return its exit code, or None if `until_signal` and it outlasts being told to stop."""
        while self._waiter.is_alive():
            self._waiter.join(0.1)
            if until_signal and self._stopped_at and time.monotonic() > self._stopped_at + _GRACE_SECONDS:
                return None
        # What it left running may hold the pipes open for ever.
        deadline = time.monotonic() + _GRACE_SECONDS
        for reader in self._readers:
            reader.join(
                None
                if self.is_passing_through and not self._stopped_at
                else max(deadline - time.monotonic(), 0)
            )
        code = self._process.returncode
        return 128 - code if code < 0 else code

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
                    for piece in self.pieces:
                        write(*piece)
                    self.pieces.clear()

    def _forward(self, number: int, _: object) -> None:
        if signal.Signals(number).name not in ("SIGUSR1", "SIGUSR2"):
            self._stopped_at = self._stopped_at or time.monotonic()
        # A terminal has already sent its keys' signals to the child, and a second often means "at once".
        if not (signal.Signals(number).name in ("SIGINT", "SIGQUIT") and _is_in_foreground()):
            self._process.send_signal(number)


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
