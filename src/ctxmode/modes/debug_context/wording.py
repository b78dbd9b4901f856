"""One stop, as text. Hex is dear in tokens, so nothing is said twice."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby

from ctxmode.modes.debug_context import StopParams
from ctxmode.modes.debug_context.readers.meanings import flags
from ctxmode.modes.debug_context.schema import StopData
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header
from ctxmode.ranking.rows import Rows
from ctxmode.text.source import Source
from ctxmode.types import Slice

_ROW = 32  # bytes
_FIRST = 1000  # needed before any row that a question can favour
_SINCE = {"paused": "", "exited": "the program has exited since"}
_UNITS = ((86400 * 365, "years"), (86400, "days"), (3600, "h"), (60, "min"))


def cut_stop(data: StopData, source: Source, request: Request[StopParams], ranking: Bm25) -> Slice:
    rows = Rows()
    if data["exception"]:
        rows.add(f"exception: {data['exception']}", _FIRST + 1, name="exception")
    writers: dict[str, Callable[[Rows, StopData], None]] = {
        "instructions": _instructions,
        "registers": _registers,
        "changed": _changed,
        "frames": _frames,
        "stack": _stack,
        "memory": partial(_memory, need=9 if request.params.address else 6),
    }
    for part, write in writers.items():
        if why := data["unavailable"].get(part):
            rows.add(f"{part}: unavailable ({why})", 8, name=part)
        else:
            write(rows, data)
    rows.favour(ranking, request.query)
    stop = f"stop {data['stop']} " if data["stop"] else ""
    notes = (
        f"{data['program'][:60]} {data['bits']}-bit".strip(),
        "" if data["thread"] is None else f"thread {data['thread']}",
        (stop if data["exception"] else stop + data["reason"]).strip(),
        _age(data["age_seconds"]),
        _SINCE.get(data["status"], "the program has run on since"),
    )
    cut = rows.pack(header(source, "HANDLE", *notes), request.budget, _counted)
    cut.data = data
    return cut


def _age(age: float | None) -> str:
    if age is None:
        return "age unknown"
    coarse = (f"age {age / size:.0f} {unit}" for size, unit in _UNITS if age >= 2 * size)
    return next(coarse, f"age {age:.1f} s")


def _counted(names: Iterable[str]) -> list[str]:
    return [f"{name} ({count})" for name, count in Counter(names).items()]


def _short(value: str | None, data: StopData) -> str:
    if value is None:
        return "unavailable"
    return value if data["bits"] == 32 or value[:2] != "0x" else f"{int(value, 16):#x}"


def _instructions(rows: Rows, data: StopData) -> None:
    listed = data["instructions"]
    current = next(at for at, one in enumerate(listed) if one["current"])
    title, origin = rows.add("instructions:", 0), int(listed[current]["address"], 16)
    for at, one in enumerate(listed):
        address = int(one["address"], 16)
        if at == current:
            rows.add(f"=> {address:#x} {one['text']}", _FIRST, name="instructions", parent=title)
        else:
            place = f"{address - origin:+#x}" if data["bits"] == 64 else f"{address:#x}"
            rows.add(
                f"{place} {one['text']}", 7.6 - abs(at - current) / 10, name="instructions", parent=title
            )


def _registers(rows: Rows, data: StopData) -> None:
    title = rows.add("registers:", 0)
    for name, one in data["registers"].items():
        text = f"{name}={_short(one['value'], data)} {one['meaning'] if one['value'] else ''}"
        rows.add(text.strip(), 9 if name.endswith("IP") else 8, name="registers", parent=title)


def _changed(rows: Rows, data: StopData) -> None:
    title = rows.add("changed since the last stop:", 0)
    if not data["changed"]:
        rows.add("changed since the last stop: nothing", 7)
    for at, one in enumerate(data["changed"] or ()):
        what, before, after = one["what"], one["before"], one["after"]
        if what == "EFLAGS" and before and after:
            text = f"EFLAGS {flags(int(before, 16))} → {flags(int(after, 16))}"
        elif what in data["registers"]:
            text = f"{what} was {_short(before, data)}"
        else:
            text = f"{_slot(what, data)} {_short(before, data)} → {_short(after, data)}"
        need = 4 if what.startswith("0x") else 7 if at < 6 else 4.5
        rows.add(text, need - at / 50 % 3, name="changed", parent=title)


def _slot(address: str, data: StopData) -> str:
    name = "ESP" if data["bits"] == 32 else "RSP"
    top = data["registers"][name]["value"]
    offset = int(address, 16) - int(top, 16) if top and address[:2] == "0x" else None
    return _short(address, data) if offset is None or abs(offset) > 4096 else f"[{name}{offset:+#x}]"


def _frames(rows: Rows, data: StopData) -> None:
    guessed = any(one["guessed"] for one in data["frames"])
    parent = rows.add("call stack (? found by scanning):" if guessed else "call stack:", 0)
    for at, one in enumerate(data["frames"]):
        text = f"#{at} {one['place'] or _short(one['address'], data)}{' ?' * one['guessed']}"
        parent = rows.add(text, 6.5 if at < 3 else max(4.2 - at / 20, 0.1), name="frames", parent=parent)


def _stack(rows: Rows, data: StopData) -> None:
    """The top, and every word with a meaning; the rest are in the bytes below."""
    title = rows.add("stack:", 0)
    for at, one in enumerate(data["stack"]):
        if at < 4 or (one["meaning"] and one["meaning"] != "[stack]"):
            text = f"+{one['offset']:#x} {_short(one['value'], data)} {one['meaning']}".strip()
            rows.add(text, 6.2 if at < 2 else 4.4 - at / 40, name="stack", parent=title)


def _memory(rows: Rows, data: StopData, need: float) -> None:
    memory, size = data["memory"], data["bits"] // 8
    title, cells = rows.add(f"memory at {_short(memory['address'], data)}:", 0), memory["hex"].split()
    lines = [(at, cells[at : at + _ROW]) for at in range(0, len(cells), _ROW)]
    for own, same in groupby(lines, lambda line: line[1]):
        at, *repeats = (at for at, _ in same)
        digits = " ".join("".join(own[start : start + size]) for start in range(0, _ROW, size))
        times = f" ×{len(repeats) + 1}" if repeats else ""
        text = f"+{at:02x} {digits} |{memory['ascii'][at : at + _ROW]}|{times}"
        rows.add(text, need - at / 1000, name="memory", parent=title)
