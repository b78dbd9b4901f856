"""The parent's side of the worker processes."""

import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, cast

from ctxmode.codemode import worker as wire
from ctxmode.codemode.tools.tool import KB, MB
from ctxmode.errors import Unavailable

_MOST_IDLE = 4
_KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "TZ")
_EMPTY_BYTES = 10 * MB  # what a worker takes before any script
_NEARLY_FULL = 0.8
_PEAK_MEMORY = re.compile(rb"VmHWM:\s*(?P<kilobytes>\d+)")


class Worker:
    """A process that runs worker.py, with a memory limit in bytes."""

    def __init__(self, memory: int) -> None:
        engine = find_spec("_quickjs")
        if not (engine and engine.origin):
            raise Unavailable(
                "The script engine is missing, as on an Intel Mac, where it needs a C compiler. Add it: "
                "`pip install quickjs-ng`, or in ctxmode's clone, `uv tool install --with quickjs-ng .`"
            )
        self._memory = memory
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", wire.__file__, os.path.dirname(engine.origin), str(memory)],
            bufsize=wire.BUFFER_BYTES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
            start_new_session=True,
        )
        self._outgoing = cast(BinaryIO, self._process.stdin)
        self._incoming = cast(BinaryIO, self._process.stdout)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, *frames: wire.Frame) -> None:
        wire.write_frames(self._outgoing, *frames)

    def receive(self) -> wire.Frame:
        return wire.read_frame(self._incoming)

    def has_filled_memory(self) -> bool:
        """Whether it was ever near its limit. Only Linux tells."""
        try:
            peak = _PEAK_MEMORY.search(Path(f"/proc/{self._process.pid}/status").read_bytes())
        except OSError:
            return False
        if peak is None:
            return False
        return int(peak["kilobytes"]) * KB > _EMPTY_BYTES + _NEARLY_FULL * self._memory

    def kill(self) -> int:
        """End the process, and return its exit status."""
        self._process.kill()
        return self._process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in (self._outgoing, self._incoming):
            with suppress(OSError):
                pipe.close()


class WorkerPool:
    """Keeps at least one worker waiting, so that a script starts at once."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._idle: list[Worker] = []
        with suppress(Unavailable):  # only a script is refused, and not the server that would run it
            self._idle.append(Worker(memory))
        self._is_closed = False
        self._lock = threading.Lock()

    def take(self) -> Worker:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.is_alive:
                    return worker
                worker.close()
        return Worker(self._memory)

    def give_back(self, worker: Worker, *, is_reusable: bool) -> None:
        with self._lock:
            has_room = not self._is_closed and len(self._idle) < _MOST_IDLE
            if is_reusable and has_room and not worker.has_filled_memory():
                self._idle.append(worker)
                return
            worker.close()
            if not self._idle and not self._is_closed:
                self._idle.append(Worker(self._memory))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()
