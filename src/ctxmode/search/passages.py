"""A reader's units, regrouped to the size that makes a good search hit."""

from collections.abc import Iterable, Iterator

from ctxmode.text.decoding import valid
from ctxmode.text.ranges import split
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import FieldValue, Unit, as_field

LONGEST = 3000  # characters
_LONGEST_JOINED = 1500
_LONGEST_HEADING = 400
_NOT_WORDS = lazy_regex(r"[\W_]+")


def passages(units: Iterable[Unit]) -> Iterator[Unit]:
    """Cut long units, and join short neighbours that have the same title and fields."""
    heading = None
    has_body = False
    for group in _groups(units):
        passage = _joined(group)
        if _is_only_heading(passage):  # what stands under it has it as its title
            heading = passage
        elif passage.text.strip():
            has_body = True
            yield passage
    if heading and not has_body:
        yield heading


def _is_only_heading(passage: Unit) -> bool:
    if not passage.title or len(passage.text) > _LONGEST_HEADING:
        return False
    words = _NOT_WORDS.sub("", passage.text)
    return bool(words) and words == _NOT_WORDS.sub("", passage.title.rpartition(" > ")[2])


def _groups(units: Iterable[Unit]) -> Iterator[list[Unit]]:
    group: list[Unit] = []
    size = 0
    for unit in units:
        for piece in split(unit, LONGEST):
            if group and (size + len(piece.text) > _LONGEST_JOINED or not _continues(group[-1], piece)):
                yield group
                group = []
                size = 0
            group.append(piece)
            size += len(piece.text) + 1
    if group:
        yield group


def _continues(before: Unit, unit: Unit) -> bool:
    if before.title != unit.title or before.fields != unit.fields:
        return False
    start = (unit.first, max(unit.column, 1))
    if before.end_column:
        return start == (before.last, before.end_column + 1)
    return start == (before.last + 1, 1)


def _joined(group: list[Unit]) -> Unit:
    first = group[0]
    last = group[-1]
    texts = [unit.text if unit.end_column else unit.text + "\n" for unit in group[:-1]]
    return Unit(
        text="".join(texts) + last.text,
        first=first.first,
        last=last.last,
        column=first.column,
        end_column=last.end_column,
        title=valid(first.title),
        fields=first.fields and {valid(name): _storable(value) for name, value in first.fields.items()},
    )


def _storable(given: object) -> FieldValue:
    """Whatever a mode put in a field: one that cannot be stored would stop every search."""
    value = as_field(given)
    if isinstance(value, str):
        return valid(value)
    return [valid(item) for item in value]
