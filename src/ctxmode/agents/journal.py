"""What happened in one session of an agent, as lines of JSON.

A plain file, so that a hook can add to it without loading the store, and a sandbox can read it.
Each event has `at`, `kind` and `text`. A `request` is the user's words; an `edit` is a path, with a `note` of
the change; a `command` is a command line or a tool's name, with any of `code`, `failed`, `cause`, `handle`.
"""

import json
import os
import re
import time

from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings.places import make_private_folder
from ctxmode.text.decoding import valid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Event = dict[str, "Any"]
_LONGEST = 4000  # characters of one field


class Journal:
    def __init__(self, workspace_folder: str, session: str) -> None:
        self.session = re.sub(r"[^A-Za-z0-9_-]", "", session)[:80] or "unnamed"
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

    def events(self) -> list[Event]:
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
        requests = [event["text"] for event in self.events() if event["kind"] == "request"]
        return str(requests[-1]) if requests else ""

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


def status_of(event: Event) -> str:
    return f"exit {event['code']}" if "code" in event else "failed" if event.get("failed") else ""
