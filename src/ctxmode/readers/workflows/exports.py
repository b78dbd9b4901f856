"""Finds approval processes in JSON, wherever they stand, and reads our own export."""

import json
import re
from collections.abc import Callable
from typing import Any

from ctxmode.errors import Unreadable
from ctxmode.readers.workflows import ruoyi
from ctxmode.readers.workflows.attachments import read_attachment
from ctxmode.readers.workflows.bpmn import read_bpmn
from ctxmode.readers.workflows.process import FORMAT, Process, Step

_STEP_KEYS = {"state", "operator", "comment"}
_DEEPEST_WRAPPER = 6
_START = re.compile(r"""^[ \t]*(?=\{\s*(?:["'/]|\w+\s*:)|\[\s*\{)""", re.MULTILINE)
_NUMBERED = re.compile(r"^ *1[\t→][{\[]", re.MULTILINE)
_KEY = re.compile(r"""["'](form|steps|attachments|state|operator|comment|id)["']\s*:\s*([{\[]?)""")
_RUOYI_KEY = re.compile(r'"(?:activityNodes|formVariables|taskDefinitionKey)"\s*:')
_BETWEEN = re.compile(r"[\s\0\x1a\ufeff]*")
_ALIASES = {
    **dict.fromkeys(("activity_id", "node", "node_id"), "activity"),
    "started_at": "started",
    "return_to": "returned_to",
}
_TEXTS = ("id", "state", "name", "activity", "branch", "parent", "returned_to")


def parse(text: str) -> Any:
    """The JSON of a text that holds a process, or None. A damaged one raises Unreadable.

    JSON Lines become a list, and so does JSON with what a command printed around it, such as HTTP headers.
    """
    if _NUMBERED.search(text[:4000]):  # by `cat -n`, or an agent's file viewer
        text = re.sub(r"(?m)^ *\d+[\t→]", "", text)
    if not (start := _START.search(text[:4000])) or "```" in (before := text[: start.end()].strip())[1:]:
        return None  # a fence after other text is a page about exports
    at, values = start.end(), []
    decoder = json.JSONDecoder(strict=False, parse_constant=str)
    try:
        while at < len(text):
            value, end = decoder.raw_decode(text, at)
            values.append(value)
            at = end + len(_BETWEEN.match(text, end)[0])  # type: ignore[index]
    except (ValueError, RecursionError) as error:
        if _is_damaged(before, values, text[at:]):
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise Unreadable(f"it is cut short or is not valid JSON ({cause})") from None
    if not _holds(values):
        return None
    values = [*before.splitlines(), *values, *text[at:].splitlines()]
    return values[0] if len(values) == 1 else values


def parse_or_empty(text: str) -> Any:
    """As `parse`, but a damaged export is an empty list."""
    try:
        return parse(text) if re.search("steps|form|Variables|rocessInstance", text) else None
    except Unreadable:
        return []


def _is_damaged(before: str, values: list[Any], rest: str) -> bool:
    """Whether the text that does not parse, after these whole values, is part of an export."""
    if _holds(values):
        return rest[0] in ',:"]}{' or _resembles(rest)
    if "\n@@ " in before:  # a diff, whose files are withheld one by one
        return False
    if values or before:  # more likely a log, so only JSON's own syntax counts
        broken = rest.partition("\n")[0] if values else rest
        return bool(re.match(r'[\s[]*\{\s*"', broken)) and _resembles(broken)
    return _resembles(rest)


def _resembles(text: str) -> bool:
    keys = {key + opening for key, opening in _KEY.findall(text)}
    leading = {key + opening for key, opening in _KEY.findall(text[:200])}
    return bool(
        _RUOYI_KEY.search(text)
        or {"steps[", "state", "operator"} <= keys
        or ("form{" in keys and keys & {"steps[", "attachments["})
        or {"id", "form{"} <= leading
        or re.match(r'\{\s*(?:"id"\s*:[^,]{1,100},\s*)?"attachments"\s*:\s*\[\s*\{', text)
    )


def _is_own(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    steps = value.get("steps")
    listed = steps if isinstance(steps, list) else ()
    keys = _STEP_KEYS & {key for step in listed if isinstance(step, dict) for key in step}
    if value.get("format") == FORMAT or ("state" in keys and len(keys) > 1):
        return True
    is_process = bool(keys) or steps == [] or {"id", "attachments"} <= value.keys()
    return is_process and isinstance(value.get("form"), dict)


def _holds(value: Any, depth: int = _DEEPEST_WRAPPER) -> bool:
    if _is_own(value) or ruoyi.is_reply(value):
        return True
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and any(_holds(one, depth - 1) for one in inner)


def rewrite(value: Any, shown: Callable[[Process], object], other: Callable[[Any], Any]) -> Any:
    """The same JSON, with each process read and passed through `shown`, and all else through `other`."""
    if _is_own(value):
        return shown(_read_own(value))
    if ruoyi.is_reply(value):
        return shown(ruoyi.read_replies(value))
    if not _holds(value):
        return other(value)
    if isinstance(value, dict):
        return {other(key): rewrite(one, shown, other) for key, one in value.items()}
    return [rewrite(one, shown, other) for one in value]


def _take(values: dict[str, Any], name: str, shape: type[Any]) -> Any:
    value = values.pop(name, None)
    if value is not None and not isinstance(value, shape):
        raise Unreadable(f"its `{name}` is not {'a list' if shape is list else 'an object'}")
    return value or shape()


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _read_own(export: dict[str, Any]) -> Process:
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
