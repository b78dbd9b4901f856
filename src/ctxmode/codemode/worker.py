"""The process that runs scripts, each in a new QuickJS runtime. It imports nothing of ctxmode.

It speaks only when spoken to: the parent sends a script or some results, and the worker runs until it is
idle or done. A frame is a kind, a number, a length and that many bytes of UTF-8, after one byte that says
whether it ends the sender's turn.
"""

import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

Frame = tuple[bytes, int, bytes]
HEADER = struct.Struct("<?cII")
# From the parent.
SCRIPT, STRING, JSON, ERROR = b"R", b"S", b"J", b"E"
# From the worker. A QUESTION is answered at once. IDLE ends a turn in which it made no last call.
CALL, OUTPUT, QUESTION, IDLE, DONE, FAILED, EXIT = b"C", b"T", b"Q", b"I", b"D", b"F", b"X"
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_STACK_BYTES = 1 << 20 if sys.platform == "win32" else 4 << 20


def write_frames(stream: "BinaryIO", frames: list[Frame], ends_turn: bool = True) -> None:
    left = len(frames)
    for kind, number, payload in frames:
        left -= 1
        stream.write(HEADER.pack(ends_turn and not left, kind, number, len(payload)))
        stream.write(payload)
    stream.flush()


def read_frame(stream: "BinaryIO") -> tuple[bool, bytes, int, bytes]:
    try:
        ends_turn, kind, number, size = HEADER.unpack(stream.read(HEADER.size))
    except struct.error:
        raise EOFError from None
    if len(payload := stream.read(size)) < size:
        raise EOFError
    return ends_turn, kind, number, payload


def _may_hold_big_integer(text: bytes) -> bool:
    """2^53 has 16 digits. The engine's own search is twenty times slower."""
    return b"0" * 16 in text.translate(_DIGITS_TO_ZEROS)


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
        self._call: Frame | None = None
        """The latest call, held back as it may end the turn."""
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
                write_frames(self._outgoing, [self._call or (IDLE, 0, b"")])
                self._call = None
                self._take_results()
        except MemoryError:
            self._ending, unhandled = FAILED, "InternalError: out of memory"
        except self._engine.JSException as error:
            self._ending, unhandled = FAILED, str(error)
        self.context.set_memory_limit(-1)  # there may be none left to describe the error with
        self._send(self._ending, 0, self._explain(unhandled) if self._ending == FAILED else "")

    def _work(self) -> None:
        while not self._ending and self.context.execute_pending_job():
            pass

    def _take_results(self) -> None:
        is_last = False
        while not is_last:
            is_last, kind, number, payload = read_frame(self._incoming)
            self._unanswered -= 1
            text = payload.decode()
            if kind != JSON:
                self._settle(number, "value" if kind == STRING else "error", text)
            # A lone value would pass through Python, and lose what follows a NUL.
            elif text[0] in "[{" and not _may_hold_big_integer(payload):
                self._settle(number, "value", self.context.parse_json(text))
            else:
                self._settle(number, "json", text)

    def _send(self, kind: bytes, number: int, text: str) -> None:
        frames = [self._call] if self._call else []
        self._call = None
        write_frames(self._outgoing, [*frames, (kind, number, text.encode())], ends_turn=False)

    def _hear(self, letter: str, number: int, text: str) -> str | None:
        kind = letter.encode()
        if kind == CALL:
            if self._call:
                write_frames(self._outgoing, [self._call], ends_turn=False)
            self._call = kind, number, text.encode()
            self._unanswered += 1
            return None
        if kind in (DONE, FAILED):
            self._ending = kind
            return None
        self._send(kind, number, text)
        if kind == EXIT:
            os._exit(0)  # a thrown exit could be caught
        return read_frame(self._incoming)[3].decode() if kind == QUESTION else None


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
        _, _, seconds, code = read_frame(incoming)
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)  # ends an endless loop whose parent was killed
        script.run(code.decode())
        vars(script).clear()  # the engine holds a cycle that Python cannot see


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]))
    except (EOFError, BrokenPipeError):
        os._exit(0)
