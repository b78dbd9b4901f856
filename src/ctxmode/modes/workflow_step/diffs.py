"""Lines of an approval export cannot be masked apart from the rest of it, so a diff of one is withheld."""

import re
from collections.abc import Iterator
from pathlib import Path

from ctxmode.masking.personal import APART, MASKED, Masker
from ctxmode.modes.workflow_step.excerpts import export_in
from ctxmode.modes.workflow_step.readers.exports import parse_or_empty
from ctxmode.readers.patch import path_of
from ctxmode.text.decoding import decode, visible

WITHHELD_EXPORT = "an approval export: slice the file itself"
_COLOUR = r"(?:\x1b\[[\d;]*m)*"
# Hunks are not counted, so that a log, and a patch that is corrupt or cut short, are covered too.
_FILE = re.compile(
    rf"^(?:{_COLOUR}diff .*\n(?:{_COLOUR}[a-z]+ .*\n){{0,9}})?"
    rf"{_COLOUR}--- .*\n{_COLOUR}\+\+\+ .*\n",
    re.MULTILINE,
)
# A word diff's lines start as the file's own do.
_AFTER_HUNKS = re.compile(rf'^(?!{_COLOUR}(?:[-+ \\\r\n\t\[\]{{}}"]|@@))(?=.)|^-- \r?$', re.MULTILINE)
_KEY = re.compile(r'"(formVariables|activityNodes|operator|state|comment|form|ocr_text)"\s*:')


def _exports_in(text: str, project: Path) -> Iterator[tuple[int, int, str]]:
    """Where each export's part of the text starts and ends, and its path."""
    headers = list(_FILE.finditer(text)) if re.search(r"(?i)\.json", text) else []
    for header, limit in zip(headers, [*(one.start() for one in headers[1:]), len(text)], strict=False):
        old, new = (path_of(line[4:]) for line in visible(header[0]).rstrip("\n").split("\n")[-2:])
        path = old.removeprefix("a/") if new == "/dev/null" else new.removeprefix("b/")
        if path.lower().endswith((".json", ".jsonl")):
            after = _AFTER_HUNKS.search(text, header.end(), limit)
            end = after.start() if after else limit
            # A few lines from the middle of a form do not say what they are part of. The project's file does.
            if _shows_export(text[header.end() : end]) or export_in(project / path, project) is not None:
                yield header.start(), end, path


def without_exports(text: str, project: Path) -> str:
    """A note, which `git apply` skips, takes the place of each."""
    parts, done = [], 0
    for start, end, path in _exports_in(text if "\n" in text else text.replace("\r", "\n"), project):
        parts += [text[done:start], f"withheld: {path!r}, {WITHHELD_EXPORT}\n"]
        done = end
    return "".join(parts) + text[done:]


def why_no_diff(content: bytes) -> str:
    text, _ = decode(content)
    return "" if parse_or_empty(text) is None else WITHHELD_EXPORT


def _shows_export(hunks: str) -> bool:
    keys = set(_KEY.findall(hunks))
    if keys & {"formVariables", "activityNodes"} or {"operator", "state"} <= keys:
        return True
    return bool(keys - {"state"}) and bool(re.search(APART + MASKED.pattern, Masker(b"").numbers(hunks)))
