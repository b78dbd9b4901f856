"""Finds approval processes in JSON, wherever they stand."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctxmode.connectors.context import MAX_SOURCE_BYTES
from ctxmode.errors import Unreadable
from ctxmode.modes.workflow_step.detection import HEAD_SIZE, may_be_export
from ctxmode.modes.workflow_step.readers import native, ruoyi
from ctxmode.modes.workflow_step.readers.process import Process, children
from ctxmode.readers.limits import estimated_values
from ctxmode.text.decoding import to_utf8
from ctxmode.text.source import Source

JSON_SUFFIXES = (".json", ".jsonl")
MOST_VALUES = 3_000_000
"""Masking takes over 300 bytes for each."""
_TELLING_CHARACTERS = 1 << 20
_DEEPEST_WRAPPER = 6
_LEADING_CHARACTERS = 200
_OBJECT_START = r"""\{\s*(?:["'/]|\w+\s*:)"""
_JSON_START = re.compile(rf"^[ \t]*(?={_OBJECT_START}|\[\s*\{{)", re.MULTILINE)
_FIRST_LINE_NUMBER = re.compile(r"^ *1[\t→][{\[]", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
_KEY_AND_BRACKET = re.compile(
    r"""["'](form|steps|current_step|attachments|state|operator|comment|id)["']\s*:\s*([{\[]?)"""
)
_RUOYI_KEY = re.compile(r'"(?:activityNodes|formVariables|taskDefinitionKey)"\s*:')
_ATTACHMENTS_FIRST = re.compile(r'\{\s*(?:"id"\s*:[^,]{1,100},\s*)?"attachments"\s*:\s*\[\s*\{')
_NOT_PADDING = re.compile(r"[^\s\0\x1a\ufeff]")


def parse(text: str) -> Any:
    """The JSON of a text that holds a process, or None.

    JSON Lines become a list, and so does JSON with what a command printed around it, such as HTTP headers.

    Raises:
        Unreadable: It is a damaged export.
    """
    if _FIRST_LINE_NUMBER.search(text[:HEAD_SIZE]):  # from `cat -n`, or an agent's file viewer
        text = _LINE_NUMBER.sub("", text)
    start = _JSON_START.search(text[:HEAD_SIZE])
    if not start:
        return None
    position = start.end()
    before = text[:position].strip()
    if "```" in before[1:]:  # a fence after other text is a page about exports
        return None

    values = []
    decoder = json.JSONDecoder(strict=False, parse_constant=str)
    try:
        while position < len(text):
            value, end = decoder.raw_decode(text, position)
            values.append(value)
            following = _NOT_PADDING.search(text, end)
            position = following.start() if following else len(text)
    except (ValueError, RecursionError) as error:
        if _is_damaged(before, values, rest=text[position:]):
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise Unreadable(f"it is cut short or is not valid JSON ({cause})") from None
    if not _holds_process(values):
        return None
    values = [*before.splitlines(), *values, *text[position:].splitlines()]
    return values[0] if len(values) == 1 else values


def document_of(source: Source) -> Any:
    """As `parse`, but the error is returned, so that `derive` keeps it."""
    if estimated_values(source.content) <= MOST_VALUES:
        return _parsed_or_error(source.text)
    if _parsed_or_error(source.head(_TELLING_CHARACTERS)) is None:
        return None
    return Unreadable(f"it has over {MOST_VALUES:,} values, the limit for one file")


def _parsed_or_error(text: str) -> Any:
    try:
        return parse(text)
    except Unreadable as error:
        return error


def export_in(content: bytes) -> Any:
    """As `parse`, for UTF-8 of any size. A damaged export, or one over the limit, is an empty list."""
    if not may_be_export(content):
        return None
    document = document_of(Source(content))
    return [] if isinstance(document, Unreadable) else document


def read_project_export(file: Path, project: Path) -> Any:
    """As `export_in`, for a file. None if it is missing, over 256 MB or outside the project."""
    with suppress(OSError, ValueError):
        file = file.resolve()
        if file.is_relative_to(project) and file.is_file() and file.stat().st_size <= MAX_SOURCE_BYTES:
            content, _ = to_utf8(file.read_bytes())
            return export_in(content)
    return None


def rewrite(value: Any, on_process: Callable[[Process], object], on_other: Callable[[Any], Any]) -> Any:
    """The same JSON, with each process read and passed through one function, and all else the other."""
    if native.is_export(value):
        return on_process(native.read_export(value))
    if ruoyi.is_reply(value):
        return on_process(ruoyi.read_replies(value))
    if not _holds_process(value):
        return on_other(value)
    if isinstance(value, dict):
        return {on_other(key): rewrite(inner, on_process, on_other) for key, inner in value.items()}
    return [rewrite(item, on_process, on_other) for item in value]


def _holds_process(value: Any, depth: int = _DEEPEST_WRAPPER) -> bool:
    if native.is_export(value) or ruoyi.is_reply(value):
        return True
    return depth > 0 and any(_holds_process(child, depth - 1) for child in children(value))


def _is_damaged(before: str, values: list[Any], rest: str) -> bool:
    """Whether `rest`, which does not parse after these whole values, is part of an export."""
    if _holds_process(values):
        return rest[0] in ',:"]}{' or _resembles_export(rest)
    if "\n@@ " in before:  # a diff, whose files are withheld one by one
        return False
    if values or before:  # more likely a log, so only JSON's own syntax counts
        broken = rest.partition("\n")[0] if values else rest
        return bool(re.match(r'[\s[]*\{\s*"', broken)) and _resembles_export(broken)
    return _resembles_export(rest)


def _resembles_export(text: str) -> bool:
    if _RUOYI_KEY.search(text) or _ATTACHMENTS_FIRST.match(text):
        return True
    keys = _keys_in(text)
    has_steps = "steps[" in keys or "current_step{" in keys
    if has_steps and {"state", "operator"} <= keys:
        return True
    if "form{" in keys and (has_steps or "attachments[" in keys):
        return True
    return {"id", "form{"} <= _keys_in(text[:_LEADING_CHARACTERS])


def _keys_in(text: str) -> set[str]:
    """Each telling key, with the bracket that opens its value if it has one: `steps[`."""
    return {key + bracket for key, bracket in _KEY_AND_BRACKET.findall(text)}
