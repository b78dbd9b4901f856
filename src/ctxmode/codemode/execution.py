"""One script, from its start to whatever ends it."""

import json
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple

import msgspec

from ctxmode.codemode import worker as wire
from ctxmode.codemode.gate import Gate
from ctxmode.codemode.pool import Worker
from ctxmode.codemode.script import explain_failure
from ctxmode.codemode.settings import CodemodeSettings
from ctxmode.codemode.tools.tool import MB
from ctxmode.codemode.values import for_script, from_script
from ctxmode.errors import BadInput, CtxmodeError
from ctxmode.text.decoding import valid

SyncFunctions = Mapping[str, Callable[..., Any]]
"""What a script can call without a promise, such as `load`."""

_MOST_PRINTS = 500_000
_POLL_SECONDS = 0.02
_SPARE_CPU_SECONDS = 2  # the worker's own timer must not fire before our deadline does
# The kinds of output, as prelude.js numbers them.
_PRINTED = 0
_RETURNED_STRING = 1
_RETURNED_JSON = 2


class _Request(NamedTuple):
    """A tool call, as the worker sent it."""

    number: int
    payload: bytes


class _Stop(Exception):
    """Ends the script, with this message."""


class Execution:
    """A running script. A thread talks to the worker, while the caller's own thread holds the deadline."""

    def __init__(
        self, code: str, *, worker: Worker, gate: Gate, functions: SyncFunctions, limits: CodemodeSettings
    ) -> None:
        self.output: list[str] = []
        self.error = ""
        self.line = 0
        self.unawaited_calls = 0
        self.is_worker_reusable = False

        self._code = code
        self._worker = worker
        self._gate = gate
        self._functions = functions
        self._limits = limits

        self._output_characters = 0
        self._last_output_kind = _PRINTED
        self._calls_made = 0
        self._calls_running = 0
        self._threads = 0
        self._requests: SimpleQueue[_Request | None] = SimpleQueue()
        self._results: SimpleQueue[wire.Frame] = SimpleQueue()
        self._ended = threading.Event()
        self._lock = threading.Lock()

    @property
    def value(self) -> Any:
        """What the script returned."""
        if self._last_output_kind == _RETURNED_STRING:
            return self.output[-1]
        if self._last_output_kind == _RETURNED_JSON:
            with suppress(ValueError):  # a script can replace the methods that spell its value
                return json.loads(self.output[-1])
        return None

    def run(self, seconds: float, cancel: threading.Event | None) -> None:
        """Return once the script has ended, however it does."""
        deadline = time.monotonic() + seconds
        threading.Thread(target=self._converse, args=(seconds,), daemon=True).start()
        try:
            while not self._ended.wait(_POLL_SECONDS):
                if self._gate.has_ended or (cancel and cancel.is_set()):
                    self._end("The script was cancelled.")
                elif time.monotonic() - self._gate.seconds_awaiting_approval > deadline:
                    self._end(f"The script ran past its time limit of {seconds:g} s (timeout_ms).")
                elif self._calls_running and not self._worker.is_alive:
                    self._end_with_dead_worker()
        finally:
            self._end("The script was interrupted.")
            self._gate.end()
            self._wake_threads()

    # Ending

    def _end(self, error: str = "", line: int = 0, *, is_worker_reusable: bool = False) -> None:
        """The first ending stands."""
        with self._lock:
            if self._ended.is_set():
                return
            self.error = error
            self.line = line
            self.is_worker_reusable = is_worker_reusable
            self._ended.set()

    def _end_with_dead_worker(self) -> None:
        status = self._worker.kill()
        self._end(f"The script's worker process was killed (exit status {status}). Run it again.")

    def _end_with_failure(self, message: str, line: int) -> None:
        # With no memory left even for an error, the engine throws null.
        is_engines_null = message == "null" and "throw null" not in self._code
        if is_engines_null or message == wire.OUT_OF_MEMORY:
            self._end(self._out_of_memory(), line)
            return
        message, line = explain_failure(self._code, message, line)
        self._end(message, line, is_worker_reusable=True)

    def _out_of_memory(self) -> str:
        return _past_limit("memory", f"{self._limits.memory_mb} MB (memory_mb)")

    def _wake_threads(self) -> None:
        self._results.put((wire.ERROR, 0, b""))
        for _ in range(self._threads + 1):  # one more may be starting
            self._requests.put(None)

    # Talking to the worker

    def _converse(self, seconds: float) -> None:
        cpu_seconds = math.ceil(seconds) + _SPARE_CPU_SECONDS
        try:
            self._worker.send((wire.SCRIPT, cpu_seconds, self._code.encode()))
            while True:
                requests = self._listen()
                if self._ended.is_set():
                    return
                self._worker.send(*self._carry_out(requests), wire.OVER_FRAME)
        except _Stop as stop:
            self._end(str(stop))
        except (msgspec.DecodeError, RecursionError):
            self._end("The script sent a value that is malformed or nested too deeply.")
        except (EOFError, OSError, ValueError):
            self._end_with_dead_worker()

    def _listen(self) -> list[_Request]:
        """Take in what the worker says in its turn, and return its new tool calls."""
        requests = []
        while not self._ended.is_set():
            kind, number, payload = self._worker.receive()
            if kind == wire.OVER:
                break
            if kind == wire.CALL:
                self._count_call()
                requests.append(_Request(number, payload))
            elif kind == wire.OUTPUT:
                self._keep_output(str(from_script(payload)), kind=number)
            elif kind == wire.QUESTION:
                name, arguments = from_script(payload)
                self._answer(name, arguments)
            elif kind == wire.FAILED:
                message, line = msgspec.convert(from_script(payload), tuple[str, int])
                self._end_with_failure(message, line)
            else:  # DONE or EXIT
                self.unawaited_calls = len(requests) + self._calls_running
                self._end(is_worker_reusable=kind == wire.DONE)
        return requests

    def _count_call(self) -> None:
        self._calls_made += 1
        if self._calls_made > self._limits.max_calls:
            raise _Stop(_past_limit("call", f"{self._limits.max_calls:,} calls (max_calls)"))

    def _answer(self, name: str, arguments: list[Any]) -> None:
        try:
            reply = [True, self._functions[name](*arguments)]
        except Exception as error:
            reply = [False, _message_of(error)]
        _, payload = for_script(reply)
        self._worker.send((wire.JSON, 0, payload))

    def _keep_output(self, text: str, kind: int) -> None:
        room = self._limits.max_output - self._output_characters
        self._output_characters += len(text)
        self.output.append(text[:room])
        if len(text) > room:
            raise _Stop(_past_limit("output", f"{self._limits.max_output:,} characters (max_output)"))
        if len(self.output) > _MOST_PRINTS:
            raise _Stop(_past_limit("output", f"{_MOST_PRINTS:,} prints"))
        self._last_output_kind = kind

    # Calling tools

    def _carry_out(self, requests: list[_Request]) -> list[wire.Frame]:
        """Start the calls, and return the results that are in once there is one."""
        self._calls_running += len(requests)
        if not self._calls_running:
            # With no memory left, the engine drops the job that would have passed a rejection on.
            if self._worker.has_filled_memory():
                raise _Stop(self._out_of_memory())
            raise _Stop("The script can never finish: it awaits a promise that nothing will settle.")

        if self._calls_running == len(requests) == 1:
            results = [self._call(requests[0])]  # nothing else can happen meanwhile, so spare the hand-over
        else:
            self._hand_to_threads(requests)
            results = [self._results.get()]
            while not self._results.empty():
                results.append(self._results.get())
        self._calls_running -= len(results)
        return results

    def _hand_to_threads(self, requests: list[_Request]) -> None:
        # An executor will not do: Python waits for its threads at exit, and a user's function may hang.
        for request in requests:
            self._requests.put(request)
        while self._threads < min(self._calls_running, self._limits.parallel):
            self._threads += 1
            threading.Thread(target=self._serve_requests, daemon=True).start()

    def _serve_requests(self) -> None:
        while not self._ended.is_set():
            request = self._requests.get()
            if request is None or self._ended.is_set():
                return
            self._results.put(self._call(request))

    def _call(self, request: _Request) -> wire.Frame:
        try:
            name, arguments = from_script(request.payload)
            kind, content = for_script(self._gate.call(name, arguments))
            if len(content) > self._limits.memory_mb * MB // 2:
                raise BadInput(f"Its result of {len(content) // MB} MB is over half the memory limit.")
        except BaseException as error:  # a user's function may even call sys.exit
            return wire.ERROR, request.number, valid(_message_of(error)).encode()
        return kind, request.number, content


def _past_limit(limit: str, amount: str) -> str:
    return f"The script passed its {limit} limit of {amount}."


def _message_of(error: BaseException) -> str:
    if isinstance(error, CtxmodeError):
        return str(error)
    return f"{type(error).__name__}: {error}"
