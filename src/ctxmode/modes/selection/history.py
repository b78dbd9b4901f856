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
from ctxmode.modes.selection.readers.differences import PRESENCE, differences
from ctxmode.modes.selection.readers.element import Difference, Element
from ctxmode.modes.selection.refining import Wanted
from ctxmode.modes.selection.schema import Change, SelectionParams
from ctxmode.readers.json import parse_json
from ctxmode.store.sources import Version
from ctxmode.text.source import Source
from ctxmode.types import as_field

KEPT = 3


class Step(NamedTuple):
    """One version back."""

    element: Element | None
    version: Version
    undone: Change
    """What is known of the edit that followed it."""


class Edit(msgspec.Struct, rename={"before": "from", "after": "to"}):
    node: str
    at: datetime | float
    by: str | None = ""
    description: str | None = ""
    property: str = ""
    before: Any = None
    after: Any = None


def latest(
    request: Request[SelectionParams], element: Element, steps: Iterable[Step], wanted: Wanted
) -> list[Change]:
    changes = list(islice(_between(element, steps, wanted), KEPT))
    if not request.params.edits:
        return changes
    ids = {inner.id for inner in element.walk()} | {element.name}
    recorded = request.open(request.params.edits).derive(_edits)
    edits = [_change(edit, element) for edit in recorded if edit.node in ids]
    # A stored version may hold an edit that was also recorded, with its author.
    told = {one for edit in edits for one in _outcome(edit)}
    untold = [change for change in changes if not _outcome(change) <= told]
    return nlargest(KEPT, [*untold, *reversed(edits)], key=lambda change: change.at or change.after)


def _outcome(change: Change) -> set[tuple[str, str]]:
    return {(one.property, (one.after or "").removesuffix("px").lower()) for one in change.differences}


def _between(element: Element, steps: Iterable[Step], wanted: Wanted) -> Iterator[Change]:
    for before, version, undone in steps:
        if before is None:
            found = [Difference(PRESENCE, after=element.type)]
        else:
            found = [] if before == element else wanted.among(differences(before, element))
        if found:
            at = undone.at and _moment(msgspec.convert(undone.at, datetime))
            after = _moment(version.captured)
            yield replace(undone, at=at, after=after, before=version.handle, differences=found)
        if before is None:
            return
        element = before


def _moment(at: datetime | float) -> str:
    if not isinstance(at, datetime):
        at = datetime.fromtimestamp(at / 1000 if at > 1e11 else at, UTC)
    return (at.astimezone(UTC) if at.tzinfo else at).strftime("%Y-%m-%dT%H:%M:%SZ")


def _edits(source: Source) -> list[Edit]:
    try:
        if not (document := parse_json(source)):  # for the cause
            return msgspec.json.Decoder(Edit).decode_lines(source.content)
        found = document.root.value
        return msgspec.convert(found if isinstance(found, list) else [found], list[Edit])
    except (msgspec.MsgspecError, RecursionError) as error:
        raise Unreadable(
            f"The edits in {source.name} cannot be read: {error}. Give JSON objects, in a list or one a "
            'line, with "node" and "at", and "description" or "property", "from" and "to".'
        ) from None


def _change(edit: Edit, element: Element) -> Change:
    before, after = (None if value is None else str(as_field(value)) for value in (edit.before, edit.after))
    inner = "" if edit.node in (element.id, element.name) else f"#{edit.node}"
    found = [Difference(edit.property, before, after, inner)] if edit.property else []
    return Change(_moment(edit.at), by=edit.by or "", description=edit.description or "", differences=found)
