"""The process that runs scripts, each in a new QuickJS runtime. It imports nothing of ctxmode.

It speaks only when spoken to: the parent sends a script or some results, and the worker runs until it is
idle or done. A frame is a kind, a number, a length and that many bytes of UTF-8.
"""

import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

Frame = tuple[bytes, int, bytes]
HEADER = struct.Struct("<cII")
# From the parent.
SCRIPT, STRING, JSON, ERROR = b"R", b"S", b"J", b"E"
# From the worker. A QUESTION is answered at once.
CALL, OUTPUT, QUESTION, DONE, FAILED, EXIT = b"C", b"T", b"Q", b"D", b"F", b"X"
# From either, after its calls or results: it is the other's turn.
OVER = b"O"
OVER_FRAME = (OVER, 0, b"")
_SHAPES = bytes.maketrans(b"123456789:,[-\t\r\n", b"0" * 9 + b" " * 7)
_STACK_BYTES = 1 << 20 if sys.platform == "win32" else 4 << 20


def write_frames(stream: "BinaryIO", *frames: Frame) -> None:
    for kind, number, payload in frames:
        stream.write(HEADER.pack(kind, number, len(payload)))
        stream.write(payload)
    stream.flush()


def read_frame(stream: "BinaryIO") -> Frame:
    try:
        kind, number, size = HEADER.unpack(stream.read(HEADER.size))
    except struct.error:
        raise EOFError from None
    if len(payload := stream.read(size)) < size:
        raise EOFError
    return kind, number, payload


def _may_hold_big_integer(json: bytes) -> bool:
    """A value that starts with 16 digits, as 2^53 does. The engine's own search is twenty times slower."""
    shapes = json.translate(_SHAPES)
    return shapes.startswith(b"0" * 16) or b" " + b"0" * 16 in shapes


def _give_up_rights(memory: int) -> None:
    """Should the engine be broken out of, there is still no file or socket to open."""
    if sys.platform != "win32":
        import resource

        limits = {
            resource.RLIMIT_NOFILE: 0,
            resource.RLIMIT_NPROC: 0,
            resource.RLIMIT_FSIZE: 0,
            resource.RLIMIT_CORE: 0,
        }
        if sys.platform == "linux":
            limits[resource.RLIMIT_AS] = 4 * memory + (256 << 20)
        for name, most in limits.items():
            hard = resource.getrlimit(name)[1]
            resource.setrlimit(name, (most if hard < 0 else min(most, hard),) * 2)


class _Script:
    def __init__(
        self, engine: "Any", prelude: bytes, memory: int, incoming: "BinaryIO", outgoing: "BinaryIO"
    ) -> None:
        self._engine, self._memory, self._incoming, self._outgoing = engine, memory, incoming, outgoing
        self._ending, self._unanswered = b"", 0
        self.context = engine.Context()
        self.context.set_max_stack_size(_STACK_BYTES)
        self.context.add_callable("host", self._hear)
        self.context.add_callable("mayHoldBigInteger", lambda text: _may_hold_big_integer(text.encode()))
        entry = self.context.eval_bytecode(prelude)
        self._start, self._settle, self._explain, self._recheck = map(entry, range(4))
        self.context.set_memory_limit(memory)

    def run(self, code: str) -> None:
        unhandled = None
        try:
            self._start(code)
            while True:
                self._work()
                if not (self._ending or self._unanswered):
                    self._recheck()
                    self._work()
                if self._ending:
                    break
                write_frames(self._outgoing, OVER_FRAME)
                self._take_results()
        except MemoryError:
            self._ending, unhandled = FAILED, "InternalError: out of memory"
        except self._engine.JSException as error:
            self._ending, unhandled = FAILED, str(error)
        self.context.set_memory_limit(-1)  # there may be none left to describe the error with
        failure = self._explain(unhandled) if self._ending == FAILED else ""
        write_frames(self._outgoing, (self._ending, 0, failure.encode()))

    def _work(self) -> None:
        while not self._ending and self.context.execute_pending_job():
            pass

    def _take_results(self) -> None:
        while (frame := read_frame(self._incoming))[0] != OVER:
            kind, number, payload = frame
            self._unanswered -= 1
            text = payload.decode()
            if kind != JSON:
                self._settle(number, "value" if kind == STRING else "error", text)
            # A lone value would pass through Python, and lose what follows a NUL.
            elif text[0] in "[{" and not _may_hold_big_integer(payload):
                self._settle(number, "value", self.context.parse_json(text))
            else:
                self._settle(number, "json", text)

    def _hear(self, letter: str, number: int, text: str) -> str | None:
        kind, payload = letter.encode(), text.encode()
        if kind == CALL:
            self._outgoing.write(
                HEADER.pack(kind, number, len(payload)) + payload
            )  # sent with the turn's end
            self._unanswered += 1
            return None
        if kind in (DONE, FAILED):
            self._ending = kind
            return None
        write_frames(self._outgoing, (kind, number, payload))
        if kind == EXIT:
            os._exit(0)  # a thrown exit could be caught
        return read_frame(self._incoming)[2].decode() if kind == QUESTION else None


def main(engine_folder: str, memory: int) -> None:
    import _signal as signal  # type: ignore[import-not-found]  # `signal` would double the start-up

    sys.path.append(engine_folder)
    import _quickjs

    with open(os.path.join(os.path.dirname(__file__), "prelude.js"), encoding="utf-8") as file:
        prelude = _quickjs.Context().compile(file.read())
    incoming, outgoing = open(0, "rb", 1 << 16), open(1, "wb", 1 << 16)  # noqa: SIM115
    _give_up_rights(memory)
    while True:
        script = _Script(_quickjs, prelude, memory, incoming, outgoing)
        _, seconds, code = read_frame(incoming)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)  # ends an endless loop whose parent was killed
        script.run(code.decode())
        vars(script).clear()  # the engine holds a cycle that Python cannot see


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]))
    except (EOFError, BrokenPipeError):
        os._exit(0)
