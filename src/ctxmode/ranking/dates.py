"""Dates that a question names, and how well a day matches them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np

from ctxmode.ranking.scoring import Scores

_MONTHS = "january february march april may june july august september october november december"
_ABBREVIATION = 3  # letters
_MONTH_NUMBERS = {name[:_ABBREVIATION]: number for number, name in enumerate(_MONTHS.split(), 1)}
_MONTH_NAMES = "|".join([*_MONTHS.split(), *_MONTH_NUMBERS, "sept"])
_ORDINAL = r"(?:st|nd|rd|th)?"
_NUMERIC_DATE = r"(?<!\d)(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?!\d)"
_CHINESE_DATE = r"(?:(?P<year>\d{4})\s*年\s*)?(?P<month>\d\d?)\s*月份?(?:\s*(?P<day>\d\d?)\s*[日号號])?"
_ENGLISH_DATE = rf"""(?ix)
    (?: \b (?P<day_before>\d\d?) {_ORDINAL} \s+ (?:of\s+)? )?
    \b (?P<month>{_MONTH_NAMES}) \b \.?
    (?: \s+ (?P<day>\d\d?) {_ORDINAL} \b )?
    (?: ,? \s* (?P<year>\d{{4}}) )?
"""

_DAYS_IN_A_MONTH = 31
_MOST_PERIODS = 4
_MOST_YEARS = 5  # that a date without a year is tried in
_TOLD_WITHIN = 8  # days: people tell of a thing on the day, or soon after
# The match inside a period, and soon after it.
_DAY_MATCH = (1.0, 0.7)
_SPAN_MATCH = (0.7, 0.3)


class Period(NamedTuple):
    """So many `days`, from a date or from `days_ago`. A year of 0 is any year."""

    year: int = 0
    month: int = 0
    day: int = 0
    days_ago: int = 0
    days: int = 1


_RELATIVE = {
    "yesterday": Period(days_ago=1),
    "昨天": Period(days_ago=1),
    "前天": Period(days_ago=2),
    "last week": Period(days_ago=13, days=10),
    "上周": Period(days_ago=13, days=10),
}


def take_periods(text: str) -> tuple[str, list[Period]]:
    """The text without the dates that it names, and those dates."""
    lowered = text.lower()
    periods = [period for word, period in _RELATIVE.items() if word in lowered]

    def take(match: re.Match[str]) -> str:
        month = match["month"].lower()
        day = match["day"] or match.groupdict().get("day_before")
        is_dated = day or match["year"] or match.string.endswith("in ", 0, match.start())
        if len(month) == _ABBREVIATION and not is_dated:
            return match[0]  # "may" and "Jan" are also a word and a name
        period = Period(
            year=int(match["year"] or 0),
            month=_MONTH_NUMBERS.get(month[:_ABBREVIATION]) or int(month),
            day=int(day or 1),
            days=1 if day else _DAYS_IN_A_MONTH,
        )
        periods.append(period)
        return " "

    for pattern in (_NUMERIC_DATE, _CHINESE_DATE, _ENGLISH_DATE):
        text = re.sub(pattern, take, text)
    return text, periods


def match_days(periods: list[Period], days: Scores, today: int) -> Scores:
    """How well each day matches any of the periods, from 0 to 1. Days are ordinals."""
    first_year = date.fromordinal(int(days.min())).year
    last_year = date.fromordinal(int(days.max())).year
    years = range(first_year, last_year + 1)[-_MOST_YEARS:]
    best = np.zeros(len(days))
    for period in periods[:_MOST_PERIODS]:
        inside, soon_after = _DAY_MATCH if period.days == 1 else _SPAN_MATCH
        for first_day in _first_days(period, years, today):
            elapsed = days - first_day
            match = np.select(
                [elapsed < 0, elapsed < period.days, elapsed < period.days + _TOLD_WITHIN],
                [0, inside, soon_after],
            )
            best = np.maximum(best, match)
    return best


def _first_days(period: Period, years: range, today: int) -> Iterator[int]:
    if period.days_ago:
        yield today - period.days_ago
        return
    for year in [period.year] if period.year else years:
        with suppress(ValueError):  # 30 February
            yield date(year, period.month, period.day).toordinal()
