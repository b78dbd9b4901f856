"""The process that runs scripts, each in a new QuickJS runtime. It imports nothing of ctxmode.

It speaks only when spoken to: the parent sends a script or some results, and the worker runs until it is
idle or done. A frame is a kind, a number, a length and that many bytes of UTF-8.
"""

import os
import struct
import sys

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any, BinaryIO

Frame = tuple[bytes, int, bytes]
HEADER = struct.Struct("<cII")

# From the parent: a script with its seconds, or the result of the call with that number.
SCRIPT = b"R"
STRING = b"S"
JSON = b"J"
ERROR = b"E"
# From the worker.
CALL = b"C"
OUTPUT = b"T"
QUESTION = b"Q"  # answered at once
DONE = b"D"
FAILED = b"F"
EXIT = b"X"
# From either, after its calls or results: it is the other's turn.
OVER = b"O"
OVER_FRAME = (OVER, 0, b"")
# From the prelude to the worker alone: the script's own function has returned.
_RETURNED = b"N"

OUT_OF_MEMORY = "InternalError: out of memory"
BUFFER_BYTES = 2**16

_MB = 2**20
_STACK_BYTES = _MB if sys.platform == "win32" else 4 * _MB
_COPIES_OF_A_VALUE = 4  # a result is held as bytes, as text, and twice in the engine
_INTERPRETER_BYTES = 256 * _MB
_NO_MEMORY_LIMIT = -1
# Turns each digit into 0, and each character that can stand before a JSON number into a space.
_NUMBER_OUTLINE = bytes.maketrans(b"123456789:,[-\t\r\n", b"000000000       ")
_LONG_INTEGER = b"0" * 16  # 2^53 has 16 digits


def write_frames(stream: "BinaryIO", *frames: Frame) -> None:
    for kind, number, payload in frames:
        stream.write(HEADER.pack(kind, number, len(payload)))
        stream.write(payload)
    stream.flush()


def read_frame(stream: "BinaryIO") -> Frame:
    header = stream.read(HEADER.size)
    if len(header) < HEADER.size:
        raise EOFError
    kind, number, size = HEADER.unpack(header)
    payload = stream.read(size)
    if len(payload) < size:
        raise EOFError
    return kind, number, payload


def _may_hold_long_integer(json: bytes) -> bool:
    """The engine's own search for one is twenty times slower."""
    outline = json.translate(_NUMBER_OUTLINE)
    return outline.startswith(_LONG_INTEGER) or b" " + _LONG_INTEGER in outline


def _give_up_rights(memory: int) -> None:
    """Should the engine be broken out of, there is still no file or socket to open."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_NOFILE: 0,
        resource.RLIMIT_NPROC: 0,
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_CORE: 0,
    }
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = _COPIES_OF_A_VALUE * memory + _INTERPRETER_BYTES
    for name, limit in limits.items():
        _, hard_limit = resource.getrlimit(name)
        if hard_limit >= 0:
            limit = min(limit, hard_limit)
        resource.setrlimit(name, (limit, limit))


class _Runtime:
    """An engine with the prelude loaded, for one script."""

    def __init__(
        self, engine: "Any", prelude: bytes, *, memory: int, incoming: "BinaryIO", outgoing: "BinaryIO"
    ) -> None:
        self._engine = engine
        self._incoming = incoming
        self._outgoing = outgoing
        self._unanswered_calls = 0
        self._has_returned = False
        self._ending = b""  # DONE or FAILED, once it is over

        self._context = engine.Context()
        self._context.set_max_stack_size(_STACK_BYTES)
        self._context.add_callable("host", self._host)
        self._context.add_callable("mayHoldLongInteger", lambda text: _may_hold_long_integer(text.encode()))
        exported = self._context.eval_bytecode(prelude)
        self._start = exported("start")
        self._settle = exported("settle")
        self._conclude = exported("conclude")
        self._explain = exported("explain")
        self._context.set_memory_limit(memory)

    def run(self, code: str) -> None:
        engine_error = None
        try:
            self._start(code)
            self._run_until_idle()
            while not self._ending:
                write_frames(self._outgoing, OVER_FRAME)
                self._take_results()
                self._run_until_idle()
        except MemoryError:
            self._ending = FAILED
            engine_error = OUT_OF_MEMORY
        except self._engine.JSException as error:
            self._ending = FAILED
            engine_error = str(error)

        failure = ""
        if self._ending == FAILED:
            self._context.set_memory_limit(_NO_MEMORY_LIMIT)  # none may be left to describe the error with
            failure = self._explain(engine_error)
        write_frames(self._outgoing, (self._ending, 0, failure.encode()))

    def _run_until_idle(self) -> None:
        self._run_jobs()
        may_be_over = self._has_returned or not self._unanswered_calls
        if may_be_over and not self._ending:
            self._conclude()
            self._run_jobs()

    def _run_jobs(self) -> None:
        while not self._ending and self._context.execute_pending_job():
            pass

    def _take_results(self) -> None:
        while True:
            kind, number, payload = read_frame(self._incoming)
            if kind == OVER:
                return
            self._unanswered_calls -= 1
            text = payload.decode()
            if kind == ERROR:
                self._settle(number, "error", text)
            elif kind == STRING:
                self._settle(number, "value", text)
            elif text[0] in "[{" and not _may_hold_long_integer(payload):
                # The quick way. A lone string would pass through Python, and lose what follows a NUL.
                self._settle(number, "value", self._context.parse_json(text))
            else:
                self._settle(number, "json", text)

    def _host(self, letter: str, number: int, text: str) -> str | None:
        """The prelude's one way out."""
        kind = letter.encode()
        payload = text.encode()
        if kind == CALL:
            # It is flushed with the turn's end.
            self._outgoing.write(HEADER.pack(kind, number, len(payload)) + payload)
            self._unanswered_calls += 1
        elif kind == _RETURNED:
            self._has_returned = True
        elif kind in (DONE, FAILED):
            self._ending = kind
        else:
            write_frames(self._outgoing, (kind, number, payload))

        if kind == EXIT:
            os._exit(0)  # a thrown exit could be caught
        if kind == QUESTION:
            _, _, answer = read_frame(self._incoming)
            return answer.decode()
        return None


def main(engine_folder: str, memory: int) -> None:
    import _signal as signal  # type: ignore[import-not-found]  # `signal` would double the start-up

    sys.path.append(engine_folder)
    import _quickjs

    with open(os.path.join(os.path.dirname(__file__), "prelude.js"), encoding="utf-8") as file:
        prelude = _quickjs.Context().compile(file.read())
    with open(0, "rb", BUFFER_BYTES) as incoming, open(1, "wb", BUFFER_BYTES) as outgoing:
        _give_up_rights(memory)
        while True:
            runtime = _Runtime(_quickjs, prelude, memory=memory, incoming=incoming, outgoing=outgoing)
            _, seconds, code = read_frame(incoming)
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_PROF, seconds)  # ends an endless loop whose parent was killed
            runtime.run(code.decode())
            vars(runtime).clear()  # the engine holds a cycle that Python cannot see


if __name__ == "__main__":
    try:
        main(engine_folder=sys.argv[1], memory=int(sys.argv[2]))
    except (EOFError, BrokenPipeError):
        os._exit(0)
