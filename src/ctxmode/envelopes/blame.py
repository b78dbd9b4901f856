"""Who set each field of an envelope, when, and over whose value."""

from typing import Any

import msgspec
from msgspec import Struct

from ctxmode.envelopes.changes import Change, Path, field_name, format_time, unpack_change
from ctxmode.envelopes.signing import now_ms
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.stored import StoredEnvelope, Trace

_MAX_SHOWN_CHARS = 80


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
    """The changes of one field of one entity, oldest first."""

    type: str
    field: str
    history: list[Event]


class Blame(Struct):
    """`complete` is false when the oldest changes are left out. Once `expired`, every value is null."""

    id: str
    fields: list[FieldHistory]
    complete: bool
    expired: bool = False


def blame(envelopes: Envelopes, id: str) -> Blame:
    """The history of an envelope's living entities, or the trace of an envelope that has expired.

    Args:
        envelopes: The envelopes of the tenant that holds it.
        id: The envelope's id.

    Raises:
        NotFound: Neither the envelope nor its trace is there.
    """
    remains = envelopes.load_or_trace(id)
    if isinstance(remains, Trace):
        return _blame_expired(envelopes, id, remains)
    return _blame_living(envelopes, remains)


def _blame_living(envelopes: Envelopes, stored: StoredEnvelope) -> Blame:
    first_versions = {type: entity.first_version for type, entity in stored.live(now_ms()).items()}
    changes = [
        change
        for change in envelopes.changes(stored)
        if change.type in first_versions and change.version >= first_versions[change.type]
    ]
    seen = {(change.type, change.version) for change in changes}
    return Blame(
        stored.id, _by_field(changes, has_values=True), complete=seen.issuperset(first_versions.items())
    )


def _blame_expired(envelopes: Envelopes, id: str, trace: Trace) -> Blame:
    pages = list(envelopes.histories.pages(trace.history, of_trace=True))
    changes: list[Change] = []
    for page in pages:
        changes += map(unpack_change, reversed(page.changes))
    fields = _by_field(changes, has_values=False)
    return Blame(id, fields, complete=not pages[-1].earlier, expired=True)


def _by_field(newest_first: list[Change], *, has_values: bool) -> list[FieldHistory]:
    fields: dict[tuple[str, Path], FieldHistory] = {}
    created_versions: dict[str, int] = {}
    for change in reversed(newest_first):
        if change.is_first:
            created_versions[change.type] = change.version
        for path, json in change.fields:
            name = field_name(change.type, path)
            events = fields.setdefault((change.type, path), FieldHistory(change.type, name, [])).history
            previous = events[-1] if events else None
            if previous and (previous.removed or previous.version < created_versions.get(change.type, 0)):
                previous = None  # it was gone already, so nothing was overwritten
            events.append(_event(change, name, json, previous, has_values=has_values))
    return [fields[key] for key in sorted(fields)]


def _event(
    change: Change, name: str, json: bytes | None, previous: Event | None, *, has_values: bool
) -> Event:
    value = msgspec.json.decode(json) if json else None
    if json is None:
        action = f"removed {printable(name)}"
    elif has_values:
        action = f"set {printable(name)}={printable(value)}"
    else:
        action = f"set {printable(name)}"
    text = f"{printable(change.source)} {action} at {format_time(change.timestamp)}"
    if previous:
        overwritten = printable(previous.value) if has_values else "value"
        text += f", over {printable(previous.source)}'s {overwritten}"
    return Event(
        source=change.source,
        timestamp=change.timestamp,
        version=change.version,
        context_id=change.context_id,
        value=value,
        removed=json is None,
        previous_source=previous.source if previous else None,
        previous_value=previous.value if previous else None,
        text=text,
    )


def printable(value: object) -> str:
    """On one line, and without control characters that a terminal would obey."""
    is_text = isinstance(value, str) and value != ""
    text = str(value) if is_text else msgspec.json.encode(value).decode()
    if len(text) > _MAX_SHOWN_CHARS:
        text = text[:_MAX_SHOWN_CHARS] + "…"
    return text if text.isprintable() else repr(text)
