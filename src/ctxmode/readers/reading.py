"""What a reader gives back."""

from msgspec import Struct

from ctxmode.types import Unit

# Families of formats.
DATA = ("json", "jsonl", "yaml", "xml")
PROSE = ("markdown", "prose")
MARKUP = ("html", "notebook")
"""Their units' text was read out of markup, so a part of a unit has no range of its own."""


class Reading(Struct):
    """A source as units, with the format that it was read as."""

    format: str
    units: list[Unit]
    summary: str = ""
    """The source's shape and counts, in our words."""
