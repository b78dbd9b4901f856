"""Our own export."""

from typing import Any

from ctxmode.errors import Unreadable
from ctxmode.modes.workflow_step.readers import ruoyi
from ctxmode.modes.workflow_step.readers.attachments import read_attachment
from ctxmode.modes.workflow_step.readers.bpmn import read_bpmn
from ctxmode.modes.workflow_step.readers.process import FORMAT, Process, Step

_STEP_KEYS = {"state", "operator", "comment"}
_ALIASES = {
    **dict.fromkeys(("activity_id", "node", "node_id"), "activity"),
    "started_at": "started",
    "return_to": "returned_to",
}
_TEXTS = ("id", "state", "name", "activity", "branch", "parent", "returned_to")


def is_export(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    steps = value.get("steps")
    listed = steps if isinstance(steps, list) else ()
    keys = _STEP_KEYS & {key for step in listed if isinstance(step, dict) for key in step}
    if value.get("format") == FORMAT or ("state" in keys and len(keys) > 1):
        return True
    is_process = bool(keys) or steps == [] or {"id", "attachments"} <= value.keys()
    return is_process and isinstance(value.get("form"), dict)


def _take(values: dict[str, Any], name: str, shape: type[Any]) -> Any:
    value = values.pop(name, None)
    if value is not None and not isinstance(value, shape):
        raise Unreadable(f"its `{name}` is not {'a list' if shape is list else 'an object'}")
    return value or shape()


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def read_export(export: dict[str, Any]) -> Process:
    rest = {key: value for key, value in export.items() if key != "format"}
    key, name, state = (_text(rest.pop(key, None)) for key in ("id", "name", "state"))
    process = Process(FORMAT, key, name, state)
    process.labels = {key: str(label) for key, label in _take(rest, "labels", dict).items()}
    process.hidden = [str(key) for name in ("hidden", "hidden_fields") for key in _take(rest, name, list)]
    process.hidden += ruoyi.hidden_by(_take(rest, "formFieldsPermission", dict))
    for key, value in _take(rest, "form", dict).items():
        if isinstance(value, dict) and "value" in value and value.keys() <= {"value", "label", "hidden"}:
            process.labels[key] = _text(value.get("label") or key)
            process.hidden += [key] if value.get("hidden") else []
            value = value["value"]
        process.form[key] = value
    process.attachments = [read_attachment(one) for one in _take(rest, "attachments", list)]
    for number, given in enumerate(_take(rest, "steps", list), 1):
        if not isinstance(given, dict):
            raise Unreadable(f"step {number} is not an object")
        step = _read_step(given, number)
        attached = _take(step.extra, "attachments", list)
        process.attachments += [read_attachment(one, step.id) for one in attached]
        step.extra = _take(step.extra, "extra", dict) | step.extra
        process.steps.append(step)
    if bpmn := rest.pop("bpmn", None):
        process.definition = read_bpmn(str(bpmn))
    process.extra = rest
    return process


def _read_step(given: dict[str, Any], number: int) -> Step:
    step = Step(str(number), None, None, None, None)
    for key, value in given.items():
        name = _ALIASES.get(key, key)
        if name in _TEXTS:
            if value not in (None, "") and (name == key or not getattr(step, name)):
                setattr(step, name, str(value))
        elif name in ("timestamp", "started"):
            setattr(step, name, value if value is None or type(value) in (int, float) else str(value))
        elif name in ("operator", "comment"):
            setattr(step, name, value)
        else:
            step.extra[key] = value
    return step
