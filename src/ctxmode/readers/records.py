"""The schema of a collection of records, and which of them are unusual."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from heapq import nlargest, nsmallest
from itertools import chain
from typing import Any, NamedTuple

from ctxmode.readers.chunks import listed, shortened
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import FieldValue, as_field

Columns = Mapping[str, Sequence[Any]]
WHOLE_RECORD = 1500
"""Characters up to which a record is never cut."""
MOST_COLUMNS = 60

_COLUMN_DEPTH = 3
_MOST_NESTED_KEYS = 20
_MOST_NESTED_COLUMNS = 40
_MOST_FIELDS = 40
_MOST_FIELD_ITEMS = 10
_LONGEST_FIELD = 80  # characters, as are the next three
_SCHEMA_SIZE = 260
_NAME_SIZE = 40
_VALUE_SIZE = 24

# Weights: the first record, then the unusual ones, the last, and the rest in order.
_FIRST_WEIGHT = 1.0
_UNUSUAL_WEIGHT = 0.31
_STRENGTH_WEIGHT = 0.68
_LAST_WEIGHT = 0.305
_USUAL_WEIGHT = 0.3
_HALF_WEIGHT_AFTER = 50  # records

# The strength of each kind of anomaly.
_SEVERE = 1.0
_RARE_VALUE = 0.8
_NOT_A_NUMBER = 0.7
_EXTREME_NUMBER = 0.7
_RARE_OR_MISSING_KEY = 0.6
_LONG_TEXT = 0.3
_SHOWN_OF_A_KIND = 20

_SEVERE_WORD = lazy_regex(
    r"error|fail|fatal|panic|crash|exception|denied|reject|timeout|失败|错误|异常|拒绝|驳回", re.IGNORECASE
)
_SEARCHED_FOR_SEVERITY = 200  # characters
_RARE_ONE_IN = 10
_FEWEST_FOR_RARITY = 5  # records
_MOST_CATEGORIES = 12
_LISTED_CATEGORIES = 6
_RARE_CATEGORIES = 8
_TIMES_RARER = 8  # than the commonest value
_LEAST_REPEATS = 3  # of the average value, in a column of categories
_NEARLY_ALL = 0.9

_LARGEST_NUMBER = 1e300  # leaves out infinity and NaN
_SAMPLED_NUMBERS = 2000
_FEWEST_FOR_OUTLIERS = 8
_TAIL_ONE_IN = 10  # the usual range leaves out a tenth at each end
_OUTLIER_DISTANCE = 3  # widths of the usual range
_NEGATIVE_ONE_IN = 50

_SCALARS = {str, int, float, bool, type(None)}
_MISSING = (None, "")
_ARRAY = "[…]"
_OBJECT = "{…}"


class Profile(NamedTuple):
    """What a collection of records holds."""

    schema: str
    weights: list[float]
    """From 0 to 1: the first record, the unusual ones, then the rest in order."""
    reasons: dict[int, str]
    """Why a record is unusual, by its index."""


class _Anomaly(NamedTuple):
    """Records that are unusual in the same way."""

    reason: str
    strength: float
    records: list[int]


def profile(columns: Columns, count: int) -> Profile:
    """Describe `count` records that are given column by column. A missing value is None."""
    weights = [_USUAL_WEIGHT / (1 + index / _HALF_WEIGHT_AFTER) for index in range(count)]
    reasons: dict[int, str] = {}
    descriptions = []
    for name, values in list(columns.items())[:MOST_COLUMNS]:
        description, anomalies = _Column(name, values).examine()
        descriptions.append(description)
        for anomaly in sorted(anomalies, key=lambda anomaly: -anomaly.strength):
            # One record of each kind comes before a second of any.
            unseen = [record for record in anomaly.records if record not in reasons]
            already_shown = len(anomaly.records) - len(unseen)
            for rank, record in enumerate(unseen, already_shown + 1):
                weights[record] = _UNUSUAL_WEIGHT + _STRENGTH_WEIGHT * anomaly.strength / rank
                reasons[record] = anomaly.reason
    if count:
        weights[-1] = max(weights[-1], _LAST_WEIGHT)
        weights[0] = _FIRST_WEIGHT
    descriptions += list(columns)[MOST_COLUMNS:]
    return Profile(listed(descriptions, _SCHEMA_SIZE), weights, reasons)


def columns_of(
    records: Sequence[Any], prefix: str = "", depth: int = _COLUMN_DEPTH
) -> dict[str, Sequence[Any]]:
    """The values under each key. Nested objects give columns of their own, after the plain ones."""
    rows = [record if type(record) is dict else {} for record in records]
    key_counts = Counter(chain.from_iterable(rows))
    keys = list(key_counts)
    if len(keys) > MOST_COLUMNS:
        keys = [key for key, _ in key_counts.most_common(MOST_COLUMNS)]
    plain: dict[str, Sequence[Any]] = {}
    nested: dict[str, Sequence[Any]] = {}
    for key in keys:
        values = [row.get(key) for row in rows]
        is_small_object = type(values[0]) is dict and len(values[0]) <= _MOST_NESTED_KEYS
        inner = {}
        if is_small_object and depth > 1 and len(nested) < MOST_COLUMNS:
            inner = columns_of(values, f"{prefix}{key}.", depth - 1)
        if 0 < len(inner) <= _MOST_NESTED_COLUMNS:
            nested |= inner
        else:
            plain[prefix + key] = values
    return plain | nested


def fields_of(members: Iterable[tuple[str, Any]], prefix: str = "") -> dict[str, FieldValue]:
    """A record's short values, and those one object further in, for filters."""
    fields: dict[str, FieldValue] = {}
    for key, value in members:
        if type(value) is dict:
            if not prefix:
                fields |= fields_of(value.items(), prefix=key + ".")
        elif type(value) is list:
            if 0 < len(value) <= _MOST_FIELD_ITEMS and all(map(_is_short_text, value)):
                fields[prefix + key] = value
        elif value is not None:
            text = as_field(value)
            if 0 < len(text) <= _LONGEST_FIELD:
                fields[prefix + key] = text
        if len(fields) >= _MOST_FIELDS:
            break
    return fields


def _is_short_text(value: Any) -> bool:
    return type(value) is str and len(value) <= _LONGEST_FIELD


class _Column:
    """One key's values, through all the records."""

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self._name = shortened(name, _NAME_SIZE)
        self._types = Counter(map(type, values))
        if not _SCALARS.issuperset(self._types):
            values = [value if type(value) in _SCALARS else _placeholder(value) for value in values]
        self._values = values
        self._counts = Counter(values)
        self._missing = sum(self._counts.pop(value, 0) for value in _MISSING)
        self._total = len(values)
        self._present = self._total - self._missing
        self._few = max(self._total // _RARE_ONE_IN, 1) if self._total >= _FEWEST_FOR_RARITY else 0

    def examine(self) -> tuple[str, list[_Anomaly]]:
        """Its name with its counts or range, and the records that stand out in it."""
        name = self._name
        anomalies = []
        if 0 < self._missing <= self._few:
            anomalies.append(_Anomaly(f"no {name}", _RARE_OR_MISSING_KEY, self._records_with(_MISSING)))
        elif 0 < self._present <= self._few:
            strength = _SEVERE if _SEVERE_WORD.search(name) else _RARE_OR_MISSING_KEY
            anomaly = _Anomaly(f"has {name}", strength, self._records_with(self._counts))
            return f"{name} (in {self._present:,})", [anomaly]

        common = self._counts.most_common(_MOST_CATEGORIES)
        if not common or common[0][0] in (_ARRAY, _OBJECT):
            return name, anomalies
        values_repeat = len(self._counts) * _LEAST_REPEATS <= self._present
        if values_repeat and sum(count for _, count in common) >= _NEARLY_ALL * self._present:
            anomalies += self._rare_values(commonest=common[0][1])
            if len(self._counts) <= _LISTED_CATEGORIES:
                return f"{name} ({_categories(common)})", anomalies

        if self._types[int] + self._types[float] >= _NEARLY_ALL * self._present:
            numbers = list(filter(_is_number, self._counts))
            if numbers:
                return f"{name} ({min(numbers)} to {max(numbers)})", anomalies + self._odd_numbers()
        if self._types[str] == self._total and max(map(len, self._counts)) > _LONGEST_FIELD:
            anomalies += _outliers(f"long {name}", _LONG_TEXT, list(map(len, self._values)))
        return name, anomalies

    def _rare_values(self, commonest: int) -> list[_Anomaly]:
        anomalies = []
        for value, count in nsmallest(_RARE_CATEGORIES, self._counts.items(), key=lambda item: item[1]):
            is_minority = 2 * count < self._present
            if is_minority and type(value) is str and _SEVERE_WORD.search(value[:_SEARCHED_FOR_SEVERITY]):
                strength = _SEVERE
            elif count <= self._few and count * _TIMES_RARER <= commonest:
                strength = _RARE_VALUE - 2 * count / self._total
            else:
                continue
            reason = f"{self._name} {_render(value)}: {count:,} of {self._total:,}"
            anomalies.append(_Anomaly(reason, strength, self._records_with((value,))))
        return anomalies

    def _odd_numbers(self) -> list[_Anomaly]:
        anomalies = []
        words = {value for value in self._counts if type(value) is str}
        if words:
            reason = f"{self._name} is not a number"
            anomalies.append(_Anomaly(reason, _NOT_A_NUMBER, self._records_with(words)))
        numbers = [value if _is_number(value) else None for value in self._values]
        return anomalies + _outliers(f"extreme {self._name}", _EXTREME_NUMBER, numbers)

    def _records_with(self, wanted: Container[Any]) -> list[int]:
        records = [index for index, value in enumerate(self._values) if value in wanted]
        return records[:_SHOWN_OF_A_KIND]


def _outliers(reason: str, strength: float, numbers: Sequence[Any]) -> list[_Anomaly]:
    """The highest numbers and the lowest, of those that lie far outside the usual range."""
    step = len(numbers) // _SAMPLED_NUMBERS + 1
    sample = sorted(number for number in numbers[::step] if number is not None)
    if len(sample) < _FEWEST_FOR_OUTLIERS:
        return []
    tail = len(sample) // _TAIL_ONE_IN
    low = sample[tail]
    high = sample[-1 - tail]
    distance = _OUTLIER_DISTANCE * (high - low)
    floor = low - distance
    ceiling = high + distance
    # Among amounts that are hardly ever negative, a negative one is odd however small.
    if sample[len(sample) // _NEGATIVE_ONE_IN] >= 0:
        floor = max(floor, 0)

    above = []
    below = []
    for index, number in enumerate(numbers):
        if number is None:
            continue
        if number > ceiling:
            above.append((number, index))
        elif number < floor:
            below.append((-number, index))
    anomalies = []
    for side in (above, below):
        records = [index for _, index in nlargest(_SHOWN_OF_A_KIND, side)]
        anomalies.append(_Anomaly(reason, strength, records))
    return anomalies


def _is_number(value: Any) -> bool:
    kind = type(value)
    return (kind is int or kind is float) and abs(value) < _LARGEST_NUMBER


def _placeholder(collection: Any) -> str | None:
    if not collection:
        return None
    return _ARRAY if type(collection) is list else _OBJECT


def _categories(counts: list[tuple[Any, int]]) -> str:
    if len(counts) == 1:
        return _render(counts[0][0])
    return ", ".join(f"{_render(value)} ×{count:,}" for value, count in counts)


def _render(value: Any) -> str:
    return shortened(str(as_field(value)), _VALUE_SIZE)
