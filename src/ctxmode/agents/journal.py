"""What happened in one session of an agent, as lines of JSON.

It is a plain file, so that a hook can add to it without loading the store, and a sandbox can read it.
Each event has `at`, `kind` and `text`. The kinds are:

    request     The user's words.
    answer      The agent's last words in a turn.
    edit        A path, with a `note` that quotes the change.
    command     A command line or a tool's name, with any of `code`, `failed`, `cause` and `handle`.
    compacted   No text. The agent has just been given a brief.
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
_LONGEST_FIELD = 4000  # characters
_LONGEST_ID = 80
_SUFFIX = ".jsonl"


class Journal:
    """One session's events, and the small files beside them that say how far it has been dealt with."""

    def __init__(self, workspace_folder: str, session_id: str) -> None:
        self.session_id = re.sub(r"[^A-Za-z0-9_-]", "", session_id)[:_LONGEST_ID] or "unnamed"
        self.file = os.path.join(journals_folder(workspace_folder), self.session_id + _SUFFIX)
        self.indexed_file = self.file + ".indexed"
        """Holds the number of events that are searchable."""
        self.transcript_position_file = self.file + ".seen"
        """Holds how far the host's own transcript has been read."""
        self._owed_brief_file = self.file + ".owed"

    def exists(self) -> bool:
        return os.path.exists(self.file)

    def add(self, kind: str, text: str, **details: object) -> None:
        """Append an event, with its secrets masked. Empty details are left out."""
        event = {"at": round(time.time(), 3), "kind": kind, "text": masked_field(text)}
        for name, value in details.items():
            if value not in (None, ""):
                event[name] = masked_field(value) if isinstance(value, str) else value
        make_private_folder(os.path.dirname(self.file))
        # One write in append mode, so that parallel hooks never mix their lines. The line break comes first,
        # so that a line torn by a crash does not take the next with it.
        with open(self.file, "ab", buffering=0, opener=_open_private) as file:
            file.write(b"\n" + json.dumps(event).encode())

    def events(self) -> list[Event]:
        """Every whole event, oldest first."""
        if not self.exists():
            return []
        with open(self.file, "rb") as file:
            return [event for event in map(_parse, file) if event]

    def shorten(self, events: list[Event]) -> None:
        """Write these over the first events, which are no shorter. Torn lines among them are wiped.

        Each line keeps its length, so that a hook that is adding to the file meanwhile loses nothing.
        """
        replacements = iter(events)
        with open(self.file, "r+b") as file:
            lines = []
            for line in file.read().split(b"\n"):
                replacement = next(replacements, None) if _parse(line) else {}
                if replacement is None:
                    break
                text = json.dumps(replacement).encode() if replacement else b""
                lines.append(text.ljust(len(line)))
            file.seek(0)
            file.write(b"\n".join(lines))

    def last_request(self) -> str:
        for event in reversed(self.events()):
            if event["kind"] == "request":
                return str(event["text"])
        return ""

    def owe_brief(self) -> None:
        """Note a compaction, in a host that takes no text at that moment."""
        if self.exists():
            open(self._owed_brief_file, "wb").close()

    def take_owed_brief(self) -> bool:
        """Whether a brief is owed. Of parallel hooks, only one is told so."""
        return _unlink(self._owed_brief_file)

    def delete(self) -> bool:
        """Returns whether there was anything to delete."""
        for file in (self.indexed_file, self.transcript_position_file, self._owed_brief_file):
            _unlink(file)
        return _unlink(self.file)


def journals_folder(workspace_folder: str) -> str:
    return os.path.join(workspace_folder, "sessions")


def all_journals(workspace_folder: str) -> list[Journal]:
    folder = journals_folder(workspace_folder)
    if not os.path.isdir(folder):
        return []
    names = [name for name in os.listdir(folder) if name.endswith(_SUFFIX)]
    return [Journal(workspace_folder, name.removesuffix(_SUFFIX)) for name in names]


def status_of(event: Event) -> str:
    """How a command ended, in words. Empty if that is not known."""
    if "code" in event:
        return f"exit {event['code']}"
    return "failed" if event.get("failed") else ""


def masked_field(text: str) -> str:
    """A text as a journal holds it."""
    text = mask_secrets(valid(text))
    if len(text) <= _LONGEST_FIELD:
        return text
    half = _LONGEST_FIELD // 2
    return f"{text[:half]} … {text[-half:]}"


def _parse(line: bytes) -> Event | None:
    """None for a line that a crash has torn."""
    try:
        event: Event = json.loads(line)
    except ValueError:
        return None
    return event


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _unlink(file: str) -> bool:
    try:
        os.unlink(file)
    except FileNotFoundError:
        return False
    return True
