"""A reader's units, regrouped to the size that makes a good search hit."""

from collections.abc import Iterable, Iterator

from ctxmode.text.decoding import valid
from ctxmode.text.ranges import split
from ctxmode.types import FieldValue, Unit, as_field

LONGEST = 3000  # characters
_ENOUGH = 1500


def passages(units: Iterable[Unit]) -> Iterator[Unit]:
    """Cut long units, and join short neighbours that have the same title and fields."""
    group: list[Unit] = []
    size = 0
    for whole in units:
        for unit in split(whole, LONGEST):
            if group and (size + len(unit.text) > _ENOUGH or not _continues(group[-1], unit)):
                yield from _joined(group)
                group, size = [], 0
            group.append(unit)
            size += len(unit.text) + 1
    yield from _joined(group)


def _continues(before: Unit, unit: Unit) -> bool:
    follows = (before.last, before.end_column + 1) if before.end_column else (before.last + 1, 1)
    return (unit.first, max(unit.column, 1)) == follows and (before.title, before.fields) == (
        unit.title,
        unit.fields,
    )


def _joined(group: list[Unit]) -> Iterator[Unit]:
    if group:
        text = (
            "".join(unit.text if unit.end_column else unit.text + "\n" for unit in group[:-1])
            + group[-1].text
        )
        if text.strip():
            first, last = group[0], group[-1]
            fields = first.fields and {valid(name): _storable(value) for name, value in first.fields.items()}
            yield Unit(
                text, first.first, last.last, first.column, last.end_column, valid(first.title), fields
            )


def _storable(given: object) -> FieldValue:
    """Whatever a mode put in a field: one that cannot be stored would stop every search."""
    value = as_field(given)
    return valid(value) if isinstance(value, str) else list(map(valid, value))
