"""The masked copy: JSON with a line for each field, step and attachment, so that `lines` reads any one."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ctxmode.errors import Unreadable
from ctxmode.modes.workflow_step.history import History
from ctxmode.modes.workflow_step.readers.process import (
    FORMAT,
    Attachment,
    Process,
    Step,
    children,
    format_time,
)
from ctxmode.text.ranges import split
from ctxmode.text.source import Source
from ctxmode.types import FieldValue, Unit

if TYPE_CHECKING:
    from ctxmode.ranking.scoring import MemoryIndex

_LINE_BY_LINE = ("form", "steps", "attachments")
_DEEPEST_SPREAD = 8  # levels that are spread over lines
_UNIT_CHARACTERS = 2800
_PASSAGE_CHARACTERS = 300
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


class FormField(NamedTuple):
    """A field of the form, and its line in the masked copy."""

    key: str
    label: str
    """Unique in its form."""
    value: Any
    line: int

    @property
    def text(self) -> str:
        return f"{self.label}: {as_text(self.value)}"


class StoredProcess:
    """A process, and the line of each of its fields, steps and attachments."""

    def __init__(self, process: Process, lines: Sequence[str], start: int) -> None:
        self.process = process
        form_index = next(index for index in range(start, len(lines)) if lines[index].startswith('"form": '))
        self.form_line = form_index + 2  # the next line, counted from 1
        self.step_line = self.form_line + _lines_taken(len(process.form))
        self.attachment_line = self.step_line + _lines_taken(len(process.steps))

    @cached_property
    def fields(self) -> list[FormField]:
        labels = self.process.labels
        fields = []
        used = set()
        for line, (key, value) in enumerate(self.process.form.items(), self.form_line):
            label = labels.get(key, key)
            if label in used:
                label = f"{label} ({key})"
            used.add(label)
            fields.append(FormField(key, label, _relabelled(value, labels), line))
        return fields

    @cached_property
    def history(self) -> History:
        return History(self.process, self.process.definition)

    @cached_property
    def units(self) -> list[Unit]:
        """What search holds. The form and the attachments carry their step's fields too."""
        process = self.process
        last_step = process.steps[-1] if process.steps else Step.blank("", state=process.state)
        units = []
        if self.fields:
            text = "\n".join(field.text for field in self.fields)
            form = Unit(text, self.form_line, self.fields[-1].line, title="form")
            units += self._searchable(form, last_step, process.attachments)
        for line, step in enumerate(process.steps, self.step_line):
            parts = (summary(step), as_text(step.comment), as_text(step.extra or None))
            unit = Unit("\n".join(filter(None, parts)), line, line, title=step.name or step.id)
            units += self._searchable(unit, step, process.attachments)
        steps = {step.id: step for step in process.steps}
        for line, attachment in enumerate(process.attachments, self.attachment_line):
            unit = Unit(f"{attachment.name}\n{attachment.ocr_text or ''}", line, line, title=attachment.name)
            units += self._searchable(unit, steps.get(attachment.step, last_step), [attachment])
        return units

    @cached_property
    def passages(self) -> list[Unit]:
        """Quotable parts of the steps and attachments."""
        passages = []
        for line, step in enumerate(self.process.steps, self.step_line):
            text = f"{summary(step)}: {as_text(step.comment)}"
            passages += _split(Unit(text, line, line), _PASSAGE_CHARACTERS)
        for line, attachment in enumerate(self.process.attachments, self.attachment_line):
            if attachment.ocr_text:
                passages += _split(Unit(attachment.ocr_text, line, line), _PASSAGE_CHARACTERS)
        return passages

    @cached_property
    def index(self) -> "MemoryIndex":
        from ctxmode.ranking.scoring import MemoryIndex

        return MemoryIndex(self.passages)

    def _searchable(self, unit: Unit, step: Step, attachments: list[Attachment]) -> list[Unit]:
        """The unit in pieces, with its process's name and its step's fields."""
        operator: FieldValue = as_text(step.operator)
        if isinstance(step.operator, list):
            operator = [as_text(person) for person in step.operator]
        fields: dict[str, FieldValue] = {
            "state": step.state or "",
            "状态": _IN_CHINESE.get((step.state or "").lower(), "").split(),
            "operator": operator,
            "attachment_type": sorted({attachment.type for attachment in attachments} - {""}),
            "process": self.process.id,
            "step": step.id,
        }
        unit.fields = {name: value for name, value in fields.items() if value}
        unit.title = " > ".join(filter(None, (self.process.name or self.process.id, unit.title)))
        return _split(unit, _UNIT_CHARACTERS)


def read_stored(source: Source) -> list[StoredProcess]:
    """The processes in a masked copy. For a damaged export's, raises Unreadable with the cause."""
    document = json.loads(source.text)
    first_line = f'"format": "{FORMAT}",'
    starts = [index for index, line in enumerate(source.lines) if line == first_line]
    processes = [
        StoredProcess(msgspec.convert(value, Process), source.lines, start)
        for value, start in zip(_find_processes(document), starts, strict=False)
    ]
    if not processes:
        raise Unreadable(f"{source.name or source.handle}: {document['withheld']}")
    return processes


def write_stored(document: Any) -> bytes:
    """JSON in which some values are a `Process`."""
    return (_spread(document, depth=0) + "\n").encode("utf-8", "replace")


def write_damaged(cause: str) -> bytes:
    """What stands in place of an export that cannot be read."""
    why = f"This looks like an approval export, but {cause.rstrip('.')}."
    return write_stored({"withheld": f"{why} It cannot be masked, so it is withheld. Export it again."})


def as_text(value: Any) -> str:
    """A string as it is, nothing for None, and JSON for the rest."""
    if value is None:
        return ""
    return value if isinstance(value, str) else _json(value)


def summary(step: Step) -> str:
    """`s2 Finance · approved · li · 2026-04-12T09:00:00Z`."""
    title = f"{step.id} {step.name}".strip()
    return " · ".join(filter(None, (title, step.state, as_text(step.operator), format_time(step.timestamp))))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=msgspec.to_builtins)


def _spread(value: Any, depth: int) -> str:
    """JSON with a line for each member."""
    if isinstance(value, Process):
        parts = msgspec.to_builtins(value)
        members = {key: _json(part) for key, part in parts.items() if key not in _LINE_BY_LINE}
        for key in _LINE_BY_LINE:
            members[key] = _spread(parts.get(key, getattr(value, key)), _DEEPEST_SPREAD)
    elif depth > _DEEPEST_SPREAD or not value or not isinstance(value, dict | list):
        return _json(value)
    elif isinstance(value, list):
        return "[\n" + ",\n".join(_spread(item, depth + 1) for item in value) + "\n]"
    else:
        members = {key: _spread(inner, depth + 1) for key, inner in value.items()}
    return "{\n" + ",\n".join(f"{_json(key)}: {text}" for key, text in members.items()) + "\n}"


def _lines_taken(members: int) -> int:
    """By an object or a list: a line for each member and each bracket, or one line if it is empty."""
    return members + 2 if members else 1


def _relabelled(value: Any, labels: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_relabelled(item, labels) for item in value]
    if not isinstance(value, dict):
        return value
    relabelled = {labels.get(key, key): _relabelled(inner, labels) for key, inner in value.items()}
    has_clash = len(relabelled) < len(value)
    return value if has_clash else relabelled


def _split(unit: Unit, size: int) -> list[Unit]:
    """Its text is not the line's own, so every piece cites the whole line."""
    return [msgspec.structs.replace(unit, text=piece.text) for piece in split(unit, size)]


def _find_processes(value: Any) -> Iterator[Any]:
    if isinstance(value, dict) and value.get("format") == FORMAT:
        yield value
        return
    for child in children(value):
        yield from _find_processes(child)
