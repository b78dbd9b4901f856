"""An element's last changes, from the stored versions of its source and from recorded edits."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.elements.differences import PRESENCE, differences
from ctxmode.modes.selection.elements.element import Difference, Element
from ctxmode.modes.selection.output.properties import PropertyFilter
from ctxmode.modes.selection.schema import Change, SelectionParams
from ctxmode.readers.json import parse_json
from ctxmode.store.sources import Version
from ctxmode.text.source import Source
from ctxmode.types import as_field

MOST_CHANGES = 3
_LATEST_SECONDS = 1e11  # a larger timestamp is in milliseconds


class Revision(NamedTuple):
    """The element in an earlier version of its source."""

    element: Element | None
    version: Version
    next_edit: Change
    """What is known of the edit that followed it."""


class Edit(msgspec.Struct, rename={"before": "from", "after": "to"}):
    """An entry in the file that `edits` names."""

    node: str
    at: datetime | float
    by: str | None = ""
    description: str | None = ""
    property: str = ""
    before: Any = None
    after: Any = None


def latest_changes(
    request: Request[SelectionParams], element: Element, revisions: Iterable[Revision], wanted: PropertyFilter
) -> list[Change]:
    """Newest first, as `revisions` must be."""
    stored = list(islice(_stored_changes(element, revisions, wanted), MOST_CHANGES))
    if not request.params.edits:
        return stored
    nodes = {inner.id for inner in element.walk()} | {element.name}
    edits = request.open(request.params.edits).derive(_read_edits)
    recorded = [_recorded_change(edit, element) for edit in edits if edit.node in nodes]
    # A stored version may hold an edit that was also recorded, with its author.
    recorded_outcomes = set[tuple[str, str]]().union(*map(_outcomes, recorded))
    unrecorded = [change for change in stored if not _outcomes(change) <= recorded_outcomes]
    return nlargest(
        MOST_CHANGES, [*unrecorded, *reversed(recorded)], key=lambda change: change.at or change.after
    )


def _outcomes(change: Change) -> set[tuple[str, str]]:
    return {
        (difference.property, (difference.after or "").removesuffix("px").lower())
        for difference in change.differences
    }


def _stored_changes(
    element: Element, revisions: Iterable[Revision], wanted: PropertyFilter
) -> Iterator[Change]:
    for revision in revisions:
        if revision.element is None:
            yield _stored_change(revision, [Difference(PRESENCE, after=element.type)])
            return
        if revision.element != element:
            changed = wanted.among(differences(revision.element, element))
            if changed:
                yield _stored_change(revision, changed)
        element = revision.element


def _stored_change(revision: Revision, changed: list[Difference]) -> Change:
    edit = revision.next_edit
    return replace(
        edit,
        at=_format_time(msgspec.convert(edit.at, datetime)) if edit.at else "",
        after=_format_time(revision.version.captured),
        before=revision.version.handle,
        differences=changed,
    )


def _recorded_change(edit: Edit, element: Element) -> Change:
    change = Change(at=_format_time(edit.at), by=edit.by or "", description=edit.description or "")
    if edit.property:
        label = "" if edit.node in (element.id, element.name) else f"#{edit.node}"
        change.differences = [
            Difference(edit.property, _as_text(edit.before), _as_text(edit.after), element=label)
        ]
    return change


def _as_text(value: Any) -> str | None:
    return None if value is None else str(as_field(value))


def _format_time(time: datetime | float) -> str:
    if not isinstance(time, datetime):
        seconds = time / 1000 if time > _LATEST_SECONDS else time
        time = datetime.fromtimestamp(seconds, UTC)
    if time.tzinfo:
        time = time.astimezone(UTC)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def _read_edits(source: Source) -> list[Edit]:
    try:
        document = parse_json(source)
        if not document:  # the decoder names the cause
            return msgspec.json.Decoder(Edit).decode_lines(source.content)
        value = document.root.value
        return msgspec.convert(value if isinstance(value, list) else [value], list[Edit])
    except (msgspec.MsgspecError, RecursionError) as error:
        raise Unreadable(
            f"The edits in {source.name} cannot be read: {error}. Give JSON objects, in a list or one a "
            'line, with "node" and "at", and "description" or "property", "from" and "to".'
        ) from None
