"""The masked copy: JSON with a line for each field, step and attachment, so that `lines` reads any one."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from ctxmode.errors import Unreadable
from ctxmode.modes.workflow_step.history import History
from ctxmode.modes.workflow_step.readers.process import FORMAT, Attachment, Process, Step, readable
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit

if TYPE_CHECKING:
    from ctxmode.ranking.scoring import MemoryIndex

_LISTED = ("form", "steps", "attachments")
_DEEPEST = 8  # levels that are spread over lines
_PASSAGE = 2800  # characters
_PIECE = 300
_IN_CHINESE = {
    "approved": "通过 同意",
    "rejected": "驳回 拒绝 不通过",
    "returned": "退回",
    "cancelled": "取消",
    "skipped": "跳过",
    "running": "审批中",
    "pending": "待审批",
    "waiting": "待审批",
    "submitted": "提交",
}


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else _json(value)


def write_stored(document: Any) -> bytes:
    return (_written(document, 0) + "\n").encode("utf-8", "replace")


def write_damaged(cause: str) -> bytes:
    why = f"This looks like an approval export, but {cause.rstrip('.')}."
    return write_stored({"withheld": f"{why} It cannot be masked, so it is withheld. Export it again."})


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=msgspec.to_builtins)


def _written(value: Any, depth: int) -> str:
    if isinstance(value, Process):
        parts = msgspec.to_builtins(value)
        parts |= {key: parts.pop(key, getattr(value, key)) for key in _LISTED}  # these three stand last
        shown = {key: _written(one, _DEEPEST) if key in _LISTED else _json(one) for key, one in parts.items()}
    elif depth > _DEEPEST or not value or not isinstance(value, dict | list):
        return _json(value)
    elif isinstance(value, list):
        return "[\n" + ",\n".join(_written(one, depth + 1) for one in value) + "\n]"
    else:
        shown = {key: _written(one, depth + 1) for key, one in value.items()}
    return "{\n" + ",\n".join(f"{_json(key)}: {text}" for key, text in shown.items()) + "\n}"


class Stored:
    """A process, and the line of each of its fields, steps and attachments."""

    def __init__(self, process: Process, lines: list[str], start: int) -> None:
        self.process = process
        at = next(n for n in range(start, len(lines)) if lines[n].startswith('"form": '))
        self.form_line = at + 2
        self.step_line = self.form_line + len(process.form) + 1 + bool(process.form)
        self.attachment_line = self.step_line + len(process.steps) + 1 + bool(process.steps)

    def labelled(self) -> Iterator[tuple[str, str, Any]]:
        """Each field's key, its label (made unique) and its value."""
        labels, used = self.process.labels, set()
        for key, value in self.process.form.items():
            label = labels.get(key, key)
            used.add(label := f"{label} ({key})" if label in used else label)
            yield key, label, _relabelled(value, labels)

    @cached_property
    def history(self) -> History:
        return History(self.process, self.process.definition)

    @cached_property
    def units(self) -> list[Unit]:
        """The form and the attachments carry their step's fields, so that any text is found with them."""
        process, steps = self.process, {step.id: step for step in self.process.steps}
        last = process.steps[-1] if process.steps else Step("", process.state, None, None, None)
        form = "\n".join(f"{label}: {spelt(value)}" for _, label, value in self.labelled())
        whole = [self._unit(form, self.form_line, "form", last, process.attachments)] if form else []
        for unit in whole:
            unit.last += len(process.form) - 1
        for line, step in enumerate(process.steps, self.step_line):
            text = "\n".join(filter(None, (summary(step), spelt(step.comment), spelt(step.extra or None))))
            whole.append(self._unit(text, line, step.name or step.id, step, process.attachments))
        for line, one in enumerate(process.attachments, self.attachment_line):
            text = f"{one.name}\n{one.ocr_text or ''}"
            whole.append(self._unit(text, line, one.name, steps.get(one.step, last), [one]))
        return [piece for unit in whole for piece in _cut(unit, _PASSAGE)]

    @cached_property
    def pieces(self) -> list[Unit]:
        """Quotable parts of the steps and attachments."""
        steps = (f"{summary(step)}: {spelt(step.comment)}" for step in self.process.steps)
        attachments = (one.ocr_text or "" for one in self.process.attachments)
        texts = (*enumerate(steps, self.step_line), *enumerate(attachments, self.attachment_line))
        return [piece for line, text in texts if text for piece in _cut(Unit(text, line, line), _PIECE)]

    @cached_property
    def index(self) -> "MemoryIndex":
        from ctxmode.ranking.scoring import MemoryIndex

        return MemoryIndex(self.pieces)

    def _unit(self, text: str, line: int, title: str, step: Step, attachments: list[Attachment]) -> Unit:
        who = step.operator
        fields: dict[str, FieldValue] = {
            "state": step.state or "",
            "状态": _IN_CHINESE.get((step.state or "").lower(), "").split(),
            "operator": list(map(spelt, who)) if isinstance(who, list) else spelt(who),
            "attachment_type": sorted({one.type for one in attachments} - {""}),
            "process": self.process.id,
            "step": step.id,
        }
        title = " > ".join(filter(None, (self.process.name or self.process.id, title)))
        return Unit(text, line, line, title=title, fields={name: one for name, one in fields.items() if one})


def summary(step: Step) -> str:
    title = f"{step.id} {step.name}".strip()
    return " · ".join(filter(None, (title, step.state, spelt(step.operator), readable(step.timestamp))))


def _relabelled(value: Any, labels: dict[str, str]) -> Any:
    if isinstance(value, dict) and len({labels.get(key, key) for key in value}) == len(value):
        return {labels.get(key, key): _relabelled(one, labels) for key, one in value.items()}
    return [_relabelled(one, labels) for one in value] if isinstance(value, list) else value


def _cut(unit: Unit, size: int) -> Iterator[Unit]:
    """Its text is not the line's own, so every piece cites the whole line."""
    return (msgspec.structs.replace(unit, text=piece.text) for piece in split(unit, size))


def read_stored(source: Source) -> list[Stored]:
    lines = source.lines
    document, start = json.loads(source.text), f'"format": "{FORMAT}",'
    starts = (number for number, line in enumerate(lines) if line == start)
    pairs = zip(_processes(document), starts, strict=False)
    found = [Stored(msgspec.convert(one, Process), lines, at) for one, at in pairs]
    if not found:
        raise Unreadable(f"{source.name or source.handle}: {document['withheld']}")
    return found


def _processes(value: Any) -> Iterator[Any]:
    if isinstance(value, dict) and value.get("format") == FORMAT:
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _processes(one)
