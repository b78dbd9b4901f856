"""Who set each field of an envelope, when, and over whose value."""

from typing import Any

import msgspec
from msgspec import Struct

from ctxmode.envelopes.fields import Path, field_name, moment
from ctxmode.envelopes.signing import now_ms
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.stored import Change

_SHOWN = 80  # characters of a value in a sentence


class Event(Struct):
    """One change of one field. `context_id` is the envelope, or its ancestor, in which it was made."""

    source: str
    timestamp: int
    version: int
    context_id: str
    value: Any
    removed: bool
    previous_source: str | None
    previous_value: Any
    text: str


class FieldHistory(Struct):
    type: str
    field: str
    history: list[Event]


class Blame(Struct):
    """Histories run oldest first. `complete` is false when the oldest changes are left out."""

    id: str
    fields: list[FieldHistory]
    complete: bool


def blame(envelopes: Envelopes, id: str) -> Blame:
    """An expired entity's history is as gone as the entity."""
    stored = envelopes.load(id)
    live = stored.live(now_ms())
    fields: dict[tuple[str, Path], FieldHistory] = {}
    unseen = {(type, held.first_version) for type, held in live.items()}
    for change in reversed(list(envelopes.changes(stored))):
        if change.type in live and change.version >= live[change.type].first_version:
            unseen.discard((change.type, change.version))
            for path, value in change.fields:
                name = field_name(change.type, path)
                events = fields.setdefault((change.type, path), FieldHistory(change.type, name, [])).history
                events.append(_event(change, name, value, events[-1] if events else None))
    return Blame(id, [fields[key] for key in sorted(fields)], not unseen)


def _event(change: Change, name: str, json: bytes | None, before: Event | None) -> Event:
    value = None if json is None else msgspec.json.decode(json)
    did = f"removed {shown(name)}" if json is None else f"set {shown(name)}={shown(value)}"
    text = f"{shown(change.source)} {did} at {moment(change.timestamp)}"
    over_source, over_value = (before.source, before.value) if before and not before.removed else (None, None)
    if over_source:
        text += f", over {shown(over_source)}'s {shown(over_value)}"
    made = (change.source, change.timestamp, change.version, change.context_id)
    return Event(*made, value, json is None, over_source, over_value, text)


def shown(value: object) -> str:
    """On one line, and without control characters that a terminal would obey."""
    text = value if isinstance(value, str) and value else msgspec.json.encode(value).decode()
    short = text[:_SHOWN] + ("…" if len(text) > _SHOWN else "")
    return short if short.isprintable() else repr(short)
