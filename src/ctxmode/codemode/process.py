"""The parent's side of the worker processes. One is kept waiting, so that a script starts at once."""

import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import BinaryIO, cast

from ctxmode.codemode import worker
from ctxmode.errors import Unavailable

_MOST_IDLE = 4
_KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH", "TZ")
_EMPTY_BYTES = 10 << 20  # what a worker takes before any script


class Worker:
    def __init__(self, memory: int) -> None:
        self._memory = memory
        engine = find_spec("_quickjs")
        if not (engine and engine.origin):
            raise Unavailable("The script engine is missing. Install it: pip install quickjs-ng")
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", worker.__file__, os.path.dirname(engine.origin), str(memory)],
            bufsize=1 << 16,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
            start_new_session=True,
        )
        self._to, self._from = cast(BinaryIO, self.process.stdin), cast(BinaryIO, self.process.stdout)
        self.send = partial(worker.write_frames, self._to)
        self.receive = partial(worker.read_frame, self._from)

    def has_filled_memory(self) -> bool:
        """Whether it was ever near its limit. Only Linux tells."""
        with suppress(OSError), open(f"/proc/{self.process.pid}/status", "rb") as status:
            if peak := re.search(rb"VmHWM:\s*(\d+)", status.read()):
                return (int(peak[1]) << 10) > _EMPTY_BYTES + 0.8 * self._memory
        return False

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self._to, self._from):
            with suppress(OSError):
                pipe.close()


class Workers:
    def __init__(self, memory: int) -> None:
        self._memory, self._is_closed = memory, False
        self._idle = [Worker(memory)]
        self._lock = threading.Lock()

    def take(self) -> Worker:
        with self._lock:
            while self._idle:
                if (one := self._idle.pop()).process.poll() is None:
                    return one
                one.close()
        return Worker(self._memory)

    def give_back(self, one: Worker, *, is_sound: bool) -> None:
        with self._lock:
            is_wanted = not self._is_closed and len(self._idle) < _MOST_IDLE
            if is_sound and is_wanted and not one.has_filled_memory():
                self._idle.append(one)
                return
            one.close()
            if not (self._idle or self._is_closed):
                self._idle.append(Worker(self._memory))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()
