"""One script, from its start to whatever ends it."""

import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import msgspec

from ctxmode.codemode import worker as wire
from ctxmode.codemode.process import Worker
from ctxmode.codemode.settings import CodemodeSettings
from ctxmode.codemode.source import explained
from ctxmode.codemode.tools.gate import Gate
from ctxmode.codemode.values import for_script, from_script
from ctxmode.errors import BadInput, CtxmodeError
from ctxmode.text.decoding import valid

_MOST_PIECES = 500_000
_POLL_SECONDS = 0.02
_RETURNED_STRING, _RETURNED_JSON = 1, 2  # as the prelude numbers a piece of output; a printed one is 0
Questions = Mapping[str, Callable[..., Any]]
"""What a script can ask without a promise, such as `load`."""


class _Stop(Exception):
    pass


def _passed(limit: str, amount: str) -> str:
    return f"The script passed its {limit} limit of {amount}."


def _complaint(error: BaseException) -> str:
    return str(error) if isinstance(error, CtxmodeError) else f"{type(error).__name__}: {error}"


class Execution:
    """A thread talks to the worker, while the caller's own thread holds the deadline."""

    def __init__(self, worker: Worker, gate: Gate, questions: Questions, limits: CodemodeSettings) -> None:
        self.pieces: list[str] = []
        self.error, self.line, self.unawaited = "", 0, 0
        self.is_worker_sound, self._code = False, ""
        self._worker, self._gate, self._questions, self._limits = worker, gate, questions, limits
        self._characters = self._calls = self._running = self._threads = self._last_kind = 0
        self._waiting: SimpleQueue[tuple[int, bytes] | None] = SimpleQueue()
        self._results: SimpleQueue[wire.Frame] = SimpleQueue()
        self._ended, self._lock = threading.Event(), threading.Lock()

    @property
    def value(self) -> Any:
        with suppress(ValueError):  # a script can replace the methods that spell its value
            if self._last_kind == _RETURNED_JSON:
                return json.loads(self.pieces[-1])
        return self.pieces[-1] if self._last_kind == _RETURNED_STRING else None

    def run(self, code: str, seconds: float, cancel: threading.Event | None) -> None:
        self._code, deadline = code, time.monotonic() + seconds
        threading.Thread(target=self._converse, args=(seconds,), daemon=True).start()
        try:
            while not self._ended.wait(_POLL_SECONDS):
                if self._gate.has_ended or (cancel and cancel.is_set()):
                    self._end("The script was cancelled.")
                elif time.monotonic() - self._gate.seconds_asking > deadline:
                    self._end(f"The script ran past its time limit of {seconds:g} s (timeout_ms).")
                elif self._running and self._worker.process.poll() is not None:
                    self._end(self._death())
        finally:
            self._end("The script was interrupted.")
            self._gate.end()
            self._results.put((wire.ERROR, 0, b""))
            for _ in range(self._threads + 1):
                self._waiting.put(None)

    def _end(self, error: str = "", line: int = 0, *, is_sound: bool = False) -> None:
        """The first ending stands."""
        with self._lock:
            if not self._ended.is_set():
                self.error, self.line, self.is_worker_sound = error, line, is_sound
                self._ended.set()

    def _converse(self, seconds: float) -> None:
        try:
            self._worker.send((wire.SCRIPT, math.ceil(seconds) + 2, self._code.encode()))
            while (calls := self._listen()) is not None and not self._ended.is_set():
                self._worker.send(*self._carry_out(calls), wire.OVER_FRAME)
        except _Stop as stop:
            self._end(str(stop))
        except (msgspec.DecodeError, RecursionError):
            self._end("The script sent a value that is malformed or nested too deeply.")
        except (EOFError, OSError, ValueError):
            self._end(self._death())

    def _listen(self) -> list[tuple[int, bytes]] | None:
        """Take in what the worker says in its turn. Returns its new calls, or None if the script is over."""
        calls = []
        while not self._ended.is_set():
            kind, number, payload = self._worker.receive()
            if kind == wire.CALL:
                self._calls += 1
                if self._calls > self._limits.max_calls:
                    raise _Stop(_passed("call", f"{self._limits.max_calls:,} calls (max_calls)"))
                calls.append((number, payload))
            elif kind == wire.OVER:
                return calls
            elif kind == wire.OUTPUT:
                self._keep(str(from_script(payload)), number)
            elif kind == wire.QUESTION:
                self._answer(*from_script(payload))
            elif kind == wire.FAILED:
                self._fail(*msgspec.convert(from_script(payload), tuple[str, int]))
            else:
                self.unawaited = len(calls) + self._running
                self._end(is_sound=kind == wire.DONE)
        return None

    def _answer(self, name: str, arguments: list[Any]) -> None:
        try:
            reply = [True, self._questions[name](*arguments)]
        except Exception as error:
            reply = [False, _complaint(error)]
        self._worker.send((wire.JSON, 0, for_script(reply)[1]))

    def _keep(self, piece: str, kind: int) -> None:
        room = self._limits.max_output - self._characters
        self._characters += len(piece)
        self.pieces.append(piece[:room])
        if len(piece) > room:
            raise _Stop(_passed("output", f"{self._limits.max_output:,} characters (max_output)"))
        if len(self.pieces) > _MOST_PIECES:
            raise _Stop(_passed("output", f"{_MOST_PIECES:,} prints"))
        self._last_kind = kind

    def _fail(self, message: str, line: int) -> None:
        # With no memory left even for an error, the engine throws null.
        is_engines_null = message == "null" and "throw null" not in self._code
        if is_engines_null or message == "InternalError: out of memory":
            self._end(self._out_of_memory(), line)
        else:
            self._end(*explained(self._code, message, line), is_sound=True)

    def _carry_out(self, calls: list[tuple[int, bytes]]) -> list[wire.Frame]:
        """Start the calls, and return the results that are in once there is one."""
        self._running += len(calls)
        if not self._running:
            # With no memory left, the engine drops the job that would have passed a rejection on.
            if self._worker.has_filled_memory():
                raise _Stop(self._out_of_memory())
            raise _Stop("The script can never finish: it awaits a promise that nothing will settle.")
        if self._running == len(calls) == 1:
            results = [self._call(*calls[0])]  # nothing else can happen meanwhile, so spare the hand-over
        else:
            for call in calls:
                self._waiting.put(call)
            while self._threads < min(self._running, self._limits.parallel):
                self._threads += 1
                threading.Thread(target=self._serve, daemon=True).start()
            results = [self._results.get()]
            while not self._results.empty():
                results.append(self._results.get())
        self._running -= len(results)
        return results

    def _serve(self) -> None:
        while not self._ended.is_set() and (call := self._waiting.get()) and not self._ended.is_set():
            self._results.put(self._call(*call))

    def _call(self, number: int, payload: bytes) -> wire.Frame:
        try:
            kind, content = for_script(self._gate.call(*from_script(payload)))
            if len(content) > self._limits.memory_mb << 19:
                raise BadInput(f"Its result of {len(content) >> 20} MB is over half the memory limit.")
            return kind, number, content
        except BaseException as error:  # a user's function may even call sys.exit
            return wire.ERROR, number, valid(_complaint(error)).encode()

    def _out_of_memory(self) -> str:
        return _passed("memory", f"{self._limits.memory_mb} MB (memory_mb)")

    def _death(self) -> str:
        self._worker.process.kill()
        status = self._worker.process.wait()
        return f"The script's worker process was killed (exit status {status}). Run it again."
