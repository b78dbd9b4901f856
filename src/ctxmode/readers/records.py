"""The shape of a collection of records, and which of them are unusual."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest, nsmallest
from itertools import chain
from typing import Any, NamedTuple

from ctxmode.readers.chunks import listed, shortened
from ctxmode.types import FieldValue, as_field

Columns = Mapping[str, Sequence[Any]]
WHOLE_RECORD = 1500
"""Characters up to which a record is never cut."""
MOST_COLUMNS = 60
_SAMPLE = 2000
_SHOWN_OF_A_KIND = 20
_SEVERE = re.compile(
    r"error|fail|fatal|panic|crash|exception|denied|reject|timeout|失败|错误|异常|拒绝|驳回", re.I
)
_PLAIN = {str, int, float, bool, type(None)}


class Profile(NamedTuple):
    shape: str
    weights: list[float]
    """From 0 to 1: the first record, the unusual ones, then the rest in order."""
    reasons: dict[int, str]


class _Oddity(NamedTuple):
    reason: str
    strength: float
    records: list[int]


def profile(columns: Columns, count: int) -> Profile:
    """Describe records given column by column. A missing value is None."""
    weights = [0.3 / (1 + number / 50) for number in range(count)]
    reasons: dict[int, str] = {}
    shapes, seen = [], set()
    for name, values in list(columns.items())[:MOST_COLUMNS]:
        name = shortened(name, 40)
        shape, oddities = _column(name, values)
        shapes.append(name + shape)
        for reason, strength, records in sorted(oddities, key=lambda oddity: -oddity.strength):
            # One record of each kind comes before a second of any.
            known = sum(record in seen for record in records)
            for rank, record in enumerate((record for record in records if record not in seen), known):
                weights[record], reasons[record] = 0.31 + 0.68 * strength / (1 + rank), reason
            seen.update(records)
    if count:
        weights[0], weights[-1] = 1.0, max(weights[-1], 0.305)
    return Profile(listed(shapes + list(columns)[MOST_COLUMNS:], 260), weights, reasons)


def columns_of(records: Sequence[Any], prefix: str = "", depth: int = 3) -> dict[str, Sequence[Any]]:
    """The values under each key. Nested objects give columns of their own, after the plain ones."""
    rows = [record if type(record) is dict else {} for record in records]
    keys = Counter(chain.from_iterable(rows))
    plain: dict[str, Sequence[Any]] = {}
    nested: dict[str, Sequence[Any]] = {}
    for key in keys if len(keys) <= MOST_COLUMNS else dict(keys.most_common(MOST_COLUMNS)):
        values = [row.get(key) for row in rows]
        is_record = type(values[0]) is dict and len(values[0]) <= 20 and len(nested) < MOST_COLUMNS
        inner = columns_of(values, f"{prefix}{key}.", depth - 1) if is_record and depth > 1 else {}
        if 0 < len(inner) <= 40:
            nested |= inner
        else:
            plain[prefix + key] = values
    return plain | nested


def fields_of(members: Iterable[tuple[str, Any]], prefix: str = "") -> dict[str, FieldValue]:
    """A record's short values, and those one object further in, for filters."""
    fields: dict[str, FieldValue] = {}
    for key, value in members:
        if type(value) is dict:
            fields |= {} if prefix else fields_of(value.items(), key + ".")
        elif type(value) is list:
            if 0 < len(value) <= 10 and all(type(one) is str and len(one) <= 80 for one in value):
                fields[prefix + key] = value
        elif value is not None and 0 < len(text := as_field(value)) <= 80:
            fields[prefix + key] = text
        if len(fields) >= 40:
            break
    return fields


def _column(name: str, values: Sequence[Any]) -> tuple[str, list[_Oddity]]:
    types = Counter(map(type, values))
    if not _PLAIN.issuperset(types):
        values = [value if type(value) in _PLAIN else _outline(value) for value in values]
    total, few = len(values), max(len(values) // 10, len(values) >= 5)
    counts = Counter(values)
    missing = counts.pop(None, 0) + counts.pop("", 0)
    oddities = []
    if 0 < missing <= few:
        oddities.append(_Oddity(f"no {name}", 0.6, _where(values, (None, ""))))
    elif 0 < total - missing <= few:
        found = [number for number, value in enumerate(values) if value not in (None, "")]
        strength = 1.0 if _SEVERE.search(name) else 0.6
        return f" (in {total - missing:,})", [_Oddity(f"has {name}", strength, found[:_SHOWN_OF_A_KIND])]
    common = counts.most_common(12)
    present = total - missing
    if not common or common[0][0] in ("[…]", "{…}"):
        return "", oddities
    if len(counts) * 3 <= present and sum(n for _, n in common) >= 0.9 * present:
        for value, count in nsmallest(8, counts.items(), key=lambda item: item[1]):
            is_severe = type(value) is str and _SEVERE.search(value[:200]) and count * 2 < present
            if is_severe or (count <= few and count * 8 <= common[0][1]):
                strength = 1.0 if is_severe else 0.8 - 2 * count / total
                reason = f"{name} {_spelt(value)}: {count:,} of {total:,}"
                oddities.append(_Oddity(reason, strength, _where(values, (value,))))
        if len(counts) == 1:
            return f" ({_spelt(common[0][0])})", oddities
        if len(counts) <= 6:
            return f" ({', '.join(f'{_spelt(value)} ×{count:,}' for value, count in common)})", oddities
    numbers = [value for value in counts if type(value) in (int, float) and abs(value) < 1e300]
    if types[int] + types[float] >= 0.9 * present and numbers:
        if words := {value for value in counts if type(value) is str}:
            oddities.append(_Oddity(f"{name} is not a number", 0.7, _where(values, words)))
        sizes = [value if type(value) in (int, float) and abs(value) < 1e300 else None for value in values]
        return f" ({min(numbers)} to {max(numbers)})", oddities + _outliers(f"extreme {name}", 0.7, sizes)
    if types[str] == total and max(map(len, counts)) > 80:
        oddities += _outliers(f"long {name}", 0.3, list(map(len, values)))
    return "", oddities


def _outliers(reason: str, strength: float, values: Sequence[Any]) -> list[_Oddity]:
    sample = sorted(value for value in values[:: len(values) // _SAMPLE + 1] if value is not None)
    if len(sample) < 8:
        return []
    low, high = sample[len(sample) // 10], sample[-1 - len(sample) // 10]
    reach = 3 * (high - low)
    # Among amounts that are never negative, a negative one is odd however small.
    floor, ceiling = max(low - reach, 0) if sample[len(sample) // 50] >= 0 else low - reach, high + reach
    below = [(-v, number) for number, v in enumerate(values) if v is not None and v < floor]
    above = [(v, number) for number, v in enumerate(values) if v is not None and v > ceiling]
    return [
        _Oddity(reason, strength, [number for _, number in nlargest(_SHOWN_OF_A_KIND, side)])
        for side in (above, below)
    ]


def _where(values: Sequence[Any], wanted: Any) -> list[int]:
    return [number for number, value in enumerate(values) if value in wanted][:_SHOWN_OF_A_KIND]


def _outline(value: Any) -> str | None:
    return None if not value else "[…]" if type(value) is list else "{…}"


def _spelt(value: Any) -> str:
    return shortened(str(as_field(value)), 24)
