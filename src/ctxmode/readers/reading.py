"""What a reader gives back."""

from msgspec import Struct

from ctxmode.types import Unit


class Reading(Struct):
    format: str
    units: list[Unit]
    summary: str = ""
    """The source's shape and counts, in our words."""
