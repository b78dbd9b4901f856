"""Our own export: a whole process, or one step with those before it."""

from typing import Any

from ctxmode.errors import Unreadable
from ctxmode.modes.workflow_step.readers import ruoyi
from ctxmode.modes.workflow_step.readers.attachments import read_attachment
from ctxmode.modes.workflow_step.readers.bpmn import read_bpmn
from ctxmode.modes.workflow_step.readers.process import FORMAT, Process, Step

_STEP_KEYS = {"state", "operator", "comment"}
_ALIASES = {
    "activity_id": "activity",
    "node": "activity",
    "node_id": "activity",
    "started_at": "started",
    "return_to": "returned_to",
}
_TEXT_FIELDS = ("id", "state", "name", "activity", "branch", "parent", "returned_to")
_TIME_FIELDS = ("timestamp", "started")
_FIELD_WRAPPER_KEYS = {"value", "label", "hidden"}


def is_export(value: Any) -> bool:
    """Whether a JSON value is a process in our own format."""
    if not isinstance(value, dict):
        return False
    if value.get("format") == FORMAT:
        return True
    steps = _listed_steps(value)
    step_keys: set[str] = set()
    for step in steps or ():
        if isinstance(step, dict):
            step_keys |= step.keys() & _STEP_KEYS
    if "state" in step_keys and len(step_keys) > 1:
        return True
    if "current_step" in value and step_keys and "previous_steps" in value:
        return True
    is_process = bool(step_keys) or steps == [] or {"id", "attachments"} <= value.keys()
    return is_process and isinstance(value.get("form"), dict)


def read_export(export: dict[str, Any]) -> Process:
    """Keys that it does not know are kept in `extra`. Raises Unreadable for a part of the wrong type."""
    rest = {key: value for key, value in export.items() if key != "format"}
    process = Process(
        format=FORMAT,
        id=_text(rest.pop("id", None)),
        name=_text(rest.pop("name", None)),
        state=_text(rest.pop("state", None)),
    )
    process.labels = {key: str(label) for key, label in _take(rest, "labels", dict).items()}
    hidden = _take(rest, "hidden", list) + _take(rest, "hidden_fields", list)
    process.hidden = [str(key) for key in hidden]
    process.hidden += ruoyi.hidden_fields(_take(rest, "formFieldsPermission", dict))
    for key, value in _take(rest, "form", dict).items():
        _add_field(process, key, value)
    process.attachments = [read_attachment(entry) for entry in _take(rest, "attachments", list)]
    for number, entry in enumerate(_take_steps(rest), 1):
        step = _read_step(entry, number)
        process.attachments += [
            read_attachment(file, step.id) for file in _take(step.extra, "attachments", list)
        ]
        step.extra = _take(step.extra, "extra", dict) | step.extra
        process.steps.append(step)
    bpmn = rest.pop("bpmn", None)
    if bpmn:
        process.definition = read_bpmn(str(bpmn))
    process.extra = rest
    return process


def _is_one_step(export: dict[str, Any]) -> bool:
    return "steps" not in export and isinstance(export.get("current_step"), dict)


def _listed_steps(export: dict[str, Any]) -> list[Any] | None:
    if _is_one_step(export):
        previous = export.get("previous_steps")
        return [export["current_step"], *(previous if isinstance(previous, list) else ())]
    steps = export.get("steps")
    return steps if isinstance(steps, list) else None


def _take_steps(export: dict[str, Any]) -> Any:
    if _is_one_step(export):
        return [*_take(export, "previous_steps", list), export.pop("current_step")]
    return _take(export, "steps", list)


def _take(values: dict[str, Any], name: str, expected: type[Any]) -> Any:
    """Remove and return a list or an object, which is empty if it is missing."""
    value = values.pop(name, None)
    if value is not None and not isinstance(value, expected):
        kind = "a list" if expected is list else "an object"
        raise Unreadable(f"its `{name}` is not {kind}")
    return value or expected()


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _add_field(process: Process, key: str, value: Any) -> None:
    is_wrapped = isinstance(value, dict) and "value" in value and value.keys() <= _FIELD_WRAPPER_KEYS
    if is_wrapped:
        process.labels[key] = _text(value.get("label") or key)
        if value.get("hidden"):
            process.hidden.append(key)
        value = value["value"]
    process.form[key] = value


def _read_step(entry: Any, number: int) -> Step:
    if not isinstance(entry, dict):
        raise Unreadable(f"step {number} is not an object")
    step = Step.blank(str(number))
    for key, value in entry.items():
        name = _ALIASES.get(key, key)
        if name in _TEXT_FIELDS:
            is_needless_alias = name != key and getattr(step, name)
            if value not in (None, "") and not is_needless_alias:
                setattr(step, name, str(value))
        elif name in _TIME_FIELDS:
            is_plain = value is None or type(value) in (int, float)
            setattr(step, name, value if is_plain else str(value))
        elif name in ("operator", "comment"):
            setattr(step, name, value)
        else:
            step.extra[key] = value
    return step
