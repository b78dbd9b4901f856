"""Lines of an approval export cannot be masked apart from the rest of it, so a diff of one is withheld."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ctxmode.masking.personal import APART, MASKED, Masker
from ctxmode.modes.workflow_step.detection import TABLE_SUFFIXES, may_be_export
from ctxmode.modes.workflow_step.readers.exports import (
    JSON_SUFFIXES,
    MOST_VALUES,
    export_in,
    read_project_export,
)
from ctxmode.modes.workflow_step.tables import is_personal_table, read_project_header
from ctxmode.readers.limits import estimated_values
from ctxmode.readers.patch import NO_FILE, path_of
from ctxmode.text.decoding import to_utf8, visible

_REASON = "an approval export: slice the file itself"
_TABLE_REASON = "a table of personal data: slice the file itself"
_UNCHECKED_REASON = "which may hold approval exports, and is too large to be checked"
_COLOUR = r"(?:\x1b\[[\d;]*m)*"
_GIT_HEADER = rf"{_COLOUR}diff .*\n(?:{_COLOUR}[a-z]+ .*\n){{0,9}}"
# Hunks are not counted, so that a log, and a patch that is corrupt or cut short, are covered too.
_FILE_HEADER = re.compile(rf"^(?:{_GIT_HEADER})?{_COLOUR}--- .*\n{_COLOUR}\+\+\+ .*\n", re.MULTILINE)
# A word diff's lines start as the file's own do.
_HUNK_LINE = rf'{_COLOUR}(?:[-+ \\\r\n\t\[\]{{}}"]|@@)'
_MAIL_SIGNATURE = r"-- \r?$"
_AFTER_HUNKS = re.compile(rf"^(?!{_HUNK_LINE})(?=.)|^{_MAIL_SIGNATURE}", re.MULTILINE)
_EXPORT_KEY = re.compile(r'"(formVariables|activityNodes|operator|state|comment|form|ocr_text)"\s*:')


class _Section(NamedTuple):
    """One file's part of a diff."""

    start: int
    end: int
    path: str
    reason: str


def without_exports(text: str, project: Path) -> str:
    """The text with a note, which `git apply` skips, in place of each export's diff."""
    searched = text if "\n" in text else text.replace("\r", "\n")
    parts = []
    position = 0
    for section in _export_sections(searched, project):
        parts.append(text[position : section.start])
        parts.append(f"withheld: {section.path!r}, {section.reason}\n")
        position = section.end
    return "".join(parts) + text[position:]


def why_no_diff(content: bytes) -> str:
    """The reason to withhold the diff of a file with this content, or ""."""
    utf8, _ = to_utf8(content)
    if is_personal_table(utf8):
        return _TABLE_REASON
    if not may_be_export(utf8):
        return ""
    if estimated_values(utf8) > MOST_VALUES:  # only its start would be read
        return _UNCHECKED_REASON
    return "" if export_in(utf8) is None else _REASON


def _export_sections(text: str, project: Path) -> Iterator[_Section]:
    headers = list(_FILE_HEADER.finditer(text))
    limits = [header.start() for header in headers[1:]] + [len(text)]
    for header, limit in zip(headers, limits, strict=False):
        path = _path_in(header[0])
        if not path.lower().endswith((*JSON_SUFFIXES, *TABLE_SUFFIXES)):
            continue
        after = _AFTER_HUNKS.search(text, header.end(), limit)
        end = after.start() if after else limit
        hunks = text[header.end() : end]
        # A few lines from the middle of a form do not say what they are part of. The project's file does.
        if path.lower().endswith(TABLE_SUFFIXES):
            if read_project_header(project / path, project, Masker(b"")):
                yield _Section(header.start(), end, path, _TABLE_REASON)
        elif _shows_export(hunks) or read_project_export(project / path, project) is not None:
            yield _Section(header.start(), end, path, _REASON)


def _path_in(header: str) -> str:
    *_, old_line, new_line = visible(header).rstrip("\n").split("\n")
    new_path = path_of(new_line.removeprefix("+++ "))
    if new_path == NO_FILE:
        return path_of(old_line.removeprefix("--- ")).removeprefix("a/")
    return new_path.removeprefix("b/")


def _shows_export(hunks: str) -> bool:
    keys = set(_EXPORT_KEY.findall(hunks))
    if keys & {"formVariables", "activityNodes"} or {"operator", "state"} <= keys:
        return True
    if not keys - {"state"}:
        return False
    return re.search(APART + MASKED.pattern, Masker(b"").numbers(hunks)) is not None
