"""The digest of records, sections or functions when nothing is asked: their reader's weights decide."""

from ctxmode.modes.digest.plan import Plan
from ctxmode.readers.reading import Reading
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import Unit

_REPORTS_FAILURE = lazy_regex(r'": ?"(?:fail(?:ed)?|error|fatal)"')
_CAUSE_CARRY = 0.9  # of a record's weight, to the one before it


def plan_units(reading: Reading, *, has_failed: bool) -> Plan:
    """A score for each of a reading's units."""
    units = list(reading.units)
    is_failed_run = has_failed and reading.format == "jsonl"
    weights = _with_causes(units) if is_failed_run else [unit.weight for unit in units]
    return Plan(units, weights, summary=reading.summary)


def _with_causes(records: list[Unit]) -> list[float]:
    """As in `go test -json`, the cause stands in the records before the one that reports a failure."""
    import numpy as np

    from ctxmode.modes.digest.neighbours import backward

    weights = np.array([record.weight for record in records])
    reports = [_REPORTS_FAILURE.search(record.text) is not None for record in records]
    return list(np.maximum(weights, backward(weights * reports, _CAUSE_CARRY)).tolist())
