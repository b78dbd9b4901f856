"""One stop, as text. Hex is dear in tokens, so nothing is said twice."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby

from ctxmode.modes.debug_context.bridges.x86 import STACK_POINTER
from ctxmode.modes.debug_context.readers.meanings import flags
from ctxmode.modes.debug_context.schema import Change, StopData, StopParams
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header
from ctxmode.ranking.rows import Rows
from ctxmode.text.source import Source
from ctxmode.types import Slice


class _Priority:
    """Which rows a small budget keeps. The first two stay ahead of any that a question favours."""

    EXCEPTION = 1001
    CURRENT_INSTRUCTION = 1000
    INSTRUCTION_POINTER = 9
    REQUESTED_MEMORY = 9
    REGISTER = 8
    UNAVAILABLE = 8
    INSTRUCTION = 7.6
    TOP_CHANGE = 7
    TOP_FRAME = 6.5
    TOP_STACK_WORD = 6.2
    MEMORY = 6
    CHANGED_REGISTER = 4.5
    STACK_WORD = 4.4
    FRAME = 4.2
    CHANGED_WORD = 4
    LOWEST = 0.1


class _PerPoint:
    """How far down its list a row stands when it has lost one point of priority."""

    INSTRUCTIONS = 10
    FRAMES = 20
    STACK_WORDS = 40
    CHANGES = 50
    MEMORY_BYTES = 1000


_TOP_CHANGES = 6
_TOP_FRAMES = 3
_TOP_STACK_WORDS = 2
_PLAIN_STACK_WORDS = 4  # listed even without a meaning
_MOST_LOST_BY_CHANGE = 3  # points, so that the last of many changes still has a priority
_ROW_BYTES = 32
_NEAR_STACK_BYTES = 4096
_LONGEST_PROGRAM = 60
_STATUS_NOTES = {"paused": "", "exited": "the program has exited since"}
_SECONDS_IN = {"years": 365 * 86400, "days": 86400, "h": 3600, "min": 60}


def cut_stop(data: StopData, source: Source, request: Request[StopParams], ranking: Bm25) -> Slice:
    """The slice with the rows of this stop that fit the budget."""
    rows = Rows()
    if data["exception"]:
        rows.add(f"exception: {data['exception']}", _Priority.EXCEPTION, name="exception")
    memory_priority = _Priority.REQUESTED_MEMORY if request.params.address else _Priority.MEMORY
    sections: dict[str, Callable[[Rows, StopData], None]] = {
        "instructions": _add_instructions,
        "registers": _add_registers,
        "changed": _add_changes,
        "frames": _add_frames,
        "stack": _add_stack,
        "memory": partial(_add_memory, priority=memory_priority),
    }
    for name, add_section in sections.items():
        reason = data["unavailable"].get(name)
        if reason:
            rows.add(f"{name}: unavailable ({reason})", _Priority.UNAVAILABLE, name=name)
        else:
            add_section(rows, data)
    rows.favour(ranking, request.query)
    cut = rows.pack(header(source, "HANDLE", *_header_notes(data)), request.budget, _counted)
    cut.data = data
    return cut


def _header_notes(data: StopData) -> list[str]:
    notes = [f"{data['program'][:_LONGEST_PROGRAM]} {data['bits']}-bit".strip()]
    if data["thread"] is not None:
        notes.append(f"thread {data['thread']}")
    stop = f"stop {data['stop']}" if data["stop"] else ""
    reason = "" if data["exception"] else data["reason"]
    notes.append(f"{stop} {reason}".strip())
    notes.append(_age(data["age_seconds"]))
    notes.append(_STATUS_NOTES.get(data["status"], "the program has run on since"))
    return notes


def _age(age: float | None) -> str:
    if age is None:
        return "age unknown"
    for unit, size in _SECONDS_IN.items():
        if age >= 2 * size:
            return f"age {age / size:.0f} {unit}"
    return f"age {age:.1f} s"


def _counted(names: Iterable[str]) -> list[str]:
    return [f"{name} ({count})" for name, count in Counter(names).items()]


def _short(value: str | None, data: StopData) -> str:
    """A 64-bit value loses its leading zeros."""
    if value is None:
        return "unavailable"
    if data["bits"] == 32 or not value.startswith("0x"):
        return value
    return f"{int(value, 16):#x}"


def _add_instructions(rows: Rows, data: StopData) -> None:
    instructions = data["instructions"]
    current = next(index for index, instruction in enumerate(instructions) if instruction["current"])
    pc = int(instructions[current]["address"], 16)
    title = rows.add_title("instructions:")
    for index, instruction in enumerate(instructions):
        address = int(instruction["address"], 16)
        priority: float = _Priority.CURRENT_INSTRUCTION
        place = f"=> {address:#x}"
        if index != current:
            priority = _Priority.INSTRUCTION - abs(index - current) / _PerPoint.INSTRUCTIONS
            place = f"{address - pc:+#x}" if data["bits"] == 64 else f"{address:#x}"
        rows.add(f"{place} {instruction['text']}", priority, name="instructions", parent=title)


def _add_registers(rows: Rows, data: StopData) -> None:
    title = rows.add_title("registers:")
    for name, register in data["registers"].items():
        text = f"{name}={_short(register['value'], data)}"
        if register["value"]:
            text += f" {register['meaning']}"
        priority = _Priority.INSTRUCTION_POINTER if name.endswith("IP") else _Priority.REGISTER
        rows.add(text.strip(), priority, name="registers", parent=title)


def _add_changes(rows: Rows, data: StopData) -> None:
    title = rows.add_title("changed since the last stop:")
    if not data["changed"]:
        rows.add("changed since the last stop: nothing", _Priority.TOP_CHANGE)
        return
    for index, change in enumerate(data["changed"]):
        priority: float = _Priority.CHANGED_REGISTER
        if change["what"].startswith("0x"):
            priority = _Priority.CHANGED_WORD
        elif index < _TOP_CHANGES:
            priority = _Priority.TOP_CHANGE
        priority -= (index / _PerPoint.CHANGES) % _MOST_LOST_BY_CHANGE
        rows.add(_change_text(change, data), priority, name="changed", parent=title)


def _change_text(change: Change, data: StopData) -> str:
    what = change["what"]
    before = change["before"]
    after = change["after"]
    if what == "EFLAGS" and before and after:
        return f"EFLAGS {flags(int(before, 16))} → {flags(int(after, 16))}"
    if what in data["registers"]:
        return f"{what} was {_short(before, data)}"
    return f"{_by_stack_pointer(what, data)} {_short(before, data)} → {_short(after, data)}"


def _by_stack_pointer(address: str, data: StopData) -> str:
    """`[ESP+0x8]` for an address near the stack's top."""
    register = STACK_POINTER[data["bits"]].upper()
    top = data["registers"][register]["value"]
    if top and address.startswith("0x"):
        offset = int(address, 16) - int(top, 16)
        if abs(offset) <= _NEAR_STACK_BYTES:
            return f"[{register}{offset:+#x}]"
    return _short(address, data)


def _add_frames(rows: Rows, data: StopData) -> None:
    """Each frame is shown only under the one that it called."""
    has_guesses = any(frame["guessed"] for frame in data["frames"])
    parent = rows.add_title("call stack (? found by scanning):" if has_guesses else "call stack:")
    for index, frame in enumerate(data["frames"]):
        text = f"#{index} {frame['place'] or _short(frame['address'], data)}"
        if frame["guessed"]:
            text += " ?"
        priority = _Priority.TOP_FRAME
        if index >= _TOP_FRAMES:
            priority = max(_Priority.FRAME - index / _PerPoint.FRAMES, _Priority.LOWEST)
        parent = rows.add(text, priority, name="frames", parent=parent)


def _add_stack(rows: Rows, data: StopData) -> None:
    """The top, and every word with a meaning; the rest are in the bytes below."""
    title = rows.add_title("stack:")
    for index, word in enumerate(data["stack"]):
        if index >= _PLAIN_STACK_WORDS and word["meaning"] in ("", "[stack]"):
            continue
        text = f"+{word['offset']:#x} {_short(word['value'], data)} {word['meaning']}"
        priority = _Priority.TOP_STACK_WORD
        if index >= _TOP_STACK_WORDS:
            priority = _Priority.STACK_WORD - index / _PerPoint.STACK_WORDS
        rows.add(text.strip(), priority, name="stack", parent=title)


def _add_memory(rows: Rows, data: StopData, priority: float) -> None:
    """Rows of hex and ASCII. Equal rows in a run are shown once, with their count."""
    memory = data["memory"]
    word_size = data["bits"] // 8
    cells = memory["hex"].split()
    title = rows.add_title(f"memory at {_short(memory['address'], data)}:")
    offsets = range(0, len(cells), _ROW_BYTES)
    for row, equal_rows in groupby(offsets, key=lambda offset: cells[offset : offset + _ROW_BYTES]):
        offset, *repeats = equal_rows
        words = ["".join(row[start : start + word_size]) for start in range(0, _ROW_BYTES, word_size)]
        text = f"+{offset:02x} {' '.join(words)} |{memory['ascii'][offset : offset + _ROW_BYTES]}|"
        if repeats:
            text += f" ×{len(repeats) + 1}"
        rows.add(text, priority - offset / _PerPoint.MEMORY_BYTES, name="memory", parent=title)
