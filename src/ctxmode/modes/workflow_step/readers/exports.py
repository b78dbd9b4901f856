"""Finds approval processes in JSON, wherever they stand."""

import json
import re
from collections.abc import Callable
from typing import Any

from ctxmode.errors import Unreadable
from ctxmode.modes.workflow_step.readers import own, ruoyi
from ctxmode.modes.workflow_step.readers.process import Process

_DEEPEST_WRAPPER = 6
_START = re.compile(r"""^[ \t]*(?=\{\s*(?:["'/]|\w+\s*:)|\[\s*\{)""", re.MULTILINE)
_NUMBERED = re.compile(r"^ *1[\t→][{\[]", re.MULTILINE)
_KEY = re.compile(r"""["'](form|steps|attachments|state|operator|comment|id)["']\s*:\s*([{\[]?)""")
_RUOYI_KEY = re.compile(r'"(?:activityNodes|formVariables|taskDefinitionKey)"\s*:')
_BETWEEN = re.compile(r"[\s\0\x1a\ufeff]*")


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


def _holds(value: Any, depth: int = _DEEPEST_WRAPPER) -> bool:
    if own.is_export(value) or ruoyi.is_reply(value):
        return True
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > 0 and any(_holds(one, depth - 1) for one in inner)


def rewrite(value: Any, shown: Callable[[Process], object], other: Callable[[Any], Any]) -> Any:
    """The same JSON, with each process read and passed through `shown`, and all else through `other`."""
    if own.is_export(value):
        return shown(own.read_export(value))
    if ruoyi.is_reply(value):
        return shown(ruoyi.read_replies(value))
    if not _holds(value):
        return other(value)
    if isinstance(value, dict):
        return {other(key): rewrite(one, shown, other) for key, one in value.items()}
    return [rewrite(one, shown, other) for one in value]
