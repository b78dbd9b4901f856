"""Dates that a question names, and how well each message's date matches them."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_NAMES = "|".join([*_MONTHS.split(), *_NUMBERS, "sept"])
_ORDINAL = r"(?:st|nd|rd|th)?"
_DATES = (
    re.compile(r"(?<!\d)(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)"),
    re.compile(r"(?:(?P<year>\d{4})\s*年\s*)?(?P<month>\d\d?)\s*月份?(?:\s*(?P<day>\d\d?)\s*[日号號])?"),
    re.compile(
        rf"(?:\b(?P<before>\d\d?){_ORDINAL}\s+(?:of\s+)?)?\b(?P<month>{_NAMES})\b\.?"
        rf"(?:\s+(?P<day>\d\d?){_ORDINAL}\b)?(?:,?\s*(?P<year>\d{{4}}))?",
        re.IGNORECASE,
    ),
)
_RELATIVE = {"yesterday": (1, 1), "昨天": (1, 1), "前天": (2, 1), "last week": (13, 10), "上周": (13, 10)}
_TOLD_WITHIN = 8  # days: people tell of a thing on the day, or soon after


class Period(NamedTuple):
    year: int = 0
    month: int = 0
    day: int = 0
    days_ago: int = 0
    days: int = 1


def take_periods(text: str) -> tuple[str, list[Period]]:
    """The text without the dates that it names, and those dates."""
    periods = [
        Period(days_ago=ago, days=days) for word, (ago, days) in _RELATIVE.items() if word in text.lower()
    ]

    def take(match: re.Match[str]) -> str:
        name, day = match["month"].lower(), match["day"] or match.groupdict().get("before")
        if len(name) == 3 and not (day or match["year"] or text[: match.start()].endswith("in ")):
            return match[0]  # "may", "Jan"
        month = _NUMBERS.get(name[:3]) or int(name)
        periods.append(Period(int(match["year"] or 0), month, int(day or 1), days=1 if day else 31))
        return " "

    for pattern in _DATES:
        text = pattern.sub(take, text)
    return text, periods


def matches(periods: list[Period], days: NDArray[np.float64], today: int) -> NDArray[np.float64]:
    """From 0 to 1 for each day, which is an ordinal."""
    found = np.zeros(len(days))
    years = range(date.fromordinal(int(days.min())).year, date.fromordinal(int(days.max())).year + 1)[-5:]
    for period in periods[:4]:
        for year in [period.year] if period.year or period.days_ago else years:
            with suppress(ValueError):  # 30 February
                first = today - period.days_ago if period.days_ago else date(year, *period[1:3]).toordinal()
                inside, near = (1.0, 0.7) if period.days == 1 else (0.7, 0.3)
                after = days - first
                match = np.where(after < period.days, inside, near * (after < period.days + _TOLD_WITHIN))
                found = np.maximum(found, match * (after >= 0))
    return found
