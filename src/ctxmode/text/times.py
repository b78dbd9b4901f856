"""Moments, as exports and snapshots write them."""

from contextlib import suppress
from datetime import UTC, datetime

SECONDS_A_DAY = 86_400
Moment = str | int | float | None
_MOST_SECONDS = 1e11  # the year 5138: a larger number counts milliseconds


def seconds(moment: Moment) -> float | None:
    """Since the epoch, from seconds, milliseconds or ISO 8601. A time with no zone is in UTC."""
    if isinstance(moment, int | float):
        return moment / 1000 if moment > _MOST_SECONDS else moment
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(moment or "")
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return None
