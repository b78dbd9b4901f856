"""The digest of records, sections or functions when nothing is asked: their reader's weights decide."""

import numpy as np

from ctxmode.modes.digest.neighbours import backward
from ctxmode.modes.digest.plan import Plan
from ctxmode.readers.reading import Reading
from ctxmode.text.regexes import lazy_regex

_REPORTS_FAILURE = lazy_regex(r'": ?"(?:fail(?:ed)?|error|fatal)"')
_CAUSE_CARRY = 0.9  # of a record's weight, to the one before it


def plan_units(reading: Reading, *, has_failed: bool) -> Plan:
    """A score for each of a reading's units."""
    units = list(reading.units)
    weights = np.array([unit.weight for unit in units])
    if has_failed and reading.format == "jsonl":
        # As in `go test -json`, the cause stands in the records before the one that reports a failure.
        reports = [_REPORTS_FAILURE.search(unit.text) is not None for unit in units]
        weights = np.maximum(weights, backward(weights * reports, _CAUSE_CARRY))
    return Plan(units, weights, summary=reading.summary)
