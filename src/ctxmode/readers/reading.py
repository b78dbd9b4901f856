"""What a reader gives back."""

from msgspec import Struct

from ctxmode.types import Unit


class Reading(Struct):
    """A source as units, with the format that it was read as."""

    format: str
    units: list[Unit]
    summary: str = ""
    """The source's shape and counts, in our words."""
