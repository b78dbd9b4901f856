"""What happened in one session of an agent, as lines of JSON.

A plain file, so that a hook can add to it without loading the store, and a sandbox can read it.
Each event has `at`, `kind` and `text`. A `request` is the user's words; an `edit` is a path, with a `note` of
the change; a `command` is a command line or a tool's name, with any of `code`, `failed`, `cause`, `handle`.
"""

import json
import os
import re
import time

from ctxmode.settings.places import make_private_folder
from ctxmode.text.decoding import valid, visible
from ctxmode.text.masking import mask_secrets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

_LONGEST = 4000  # characters of one field


class Journal:
    def __init__(self, workspace_folder: str, session: str) -> None:
        self.session = (
            "".join(c for c in session if c.isascii() and (c.isalnum() or c in "-_"))[:80] or "unnamed"
        )
        self.folder = os.path.join(workspace_folder, "sessions")
        self.file = os.path.join(self.folder, f"{self.session}.jsonl")

    def add(self, kind: str, text: str, **details: object) -> None:
        event = {"at": round(time.time(), 3), "kind": kind, "text": text, **details}
        kept = {key: _safe(value) for key, value in event.items() if value not in (None, "")}
        make_private_folder(self.folder)
        # One write in append mode, so that parallel hooks never mix their lines. The line break comes first,
        # so that a line torn by a crash does not take the next with it.
        with open(self.file, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(b"\n" + json.dumps({"text": "", **kept}).encode())

    def events(self) -> "list[Event]":
        if not os.path.exists(self.file):
            return []
        found = []
        with open(self.file, "rb") as file:
            for line in file:
                try:
                    found.append(json.loads(line))
                except ValueError:
                    continue
        return found

    def last_request(self) -> str:
        return next(
            (str(event["text"]) for event in reversed(self.events()) if event["kind"] == "request"), ""
        )

    def owe_brief(self) -> None:
        """Note a compaction, in a host that takes no text at that moment."""
        if os.path.exists(self.file):
            open(self.file + ".owed", "wb").close()

    def take_owed_brief(self) -> bool:
        try:
            os.unlink(self.file + ".owed")
        except FileNotFoundError:
            return False
        return True


def _safe(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = mask_secrets(valid(value))
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} … {text[-_LONGEST // 2 :]}"


_CAUSES = (
    (
        *("Error: ", "Exception: ", "E   ", "error: ", "error[", "error TS", "panic", "fatal: ", "错误"),
        *("Expected: ", "expected: ", ", want "),
    ),
    ("FAILED", "FAIL", "ERROR", "✕", "失败"),
    ("rror", "ailed", "not found", "No such", "denied", "refused"),
)
_VERDICT = (
    r"(?m)\b[1-9]\d* (?:failed|failing|errors?)\b|BUILD FAIL"
    r"|^(?:FAIL|[\w.]*(?:Error|Exception): |error: |make: \*\*\*|test result: FAILED)"
    r"|^(?:\[ERROR\]|npm (?:ERR!|error)|.*\berror TS\d)"
)


def ends_in_failure(output: str) -> bool:
    """Whether its last lines are a test runner's, a compiler's or a traceback's report of a failure."""
    return bool(re.search(_VERDICT, "\n".join(output.rstrip().split("\n")[-4:])))


def cause_of(output: str) -> str:
    """The line or two of a failure's output that best say why."""
    lines = [
        line for line in map(str.strip, visible(output).split("\n")) if line and not line.startswith("[… ")
    ]
    lines = [line for line in lines if " · more: " not in line and not line.startswith("raise ")]
    # A traceback ends with its cause, while a compiler or a test runner starts with it.
    ordered = lines[::-1] if "Traceback (most recent call last):" in lines else lines
    found = [next((line for line in ordered if any(s in line for s in signs)), "") for signs in _CAUSES]
    best = list(dict.fromkeys(filter(None, found[:2]))) or list(filter(None, found)) or lines[-1:]
    return " | ".join(mask_secrets(line)[:200] for line in best)
