"""The values that every layer passes around."""

from typing import Any

from msgspec import Struct, json

FieldValue = str | list[str]
READING_RULES = 4
"""The version of decoding and masking. Under a new one, the same bytes are read again as a new source."""


class Unit(Struct, gc=False):
    """A piece of a source that makes sense alone. A reader's units are in order and never overlap."""

    text: str
    first: int = 1
    """Its first line, counted from 1."""
    last: int = 1
    column: int = 0
    """The character of the first line that it starts at, counted from 1; 0 for the line's start."""
    end_column: int = 0
    """The character of the last line that it ends with; 0 for the line's end."""
    title: str = ""
    """Its heading path or symbol: searched and cited, not quoted."""
    fields: dict[str, FieldValue] | None = None
    """Searched as text, and matched exactly by filters."""
    label: str = ""
    """Our own words, shown in brackets above it: a pointer, a count of repeats."""
    weight: float = 1.0
    """How much it deserves to be shown when nothing is asked."""
    parent: int = -1
    """The index of an earlier unit that it is never shown without: a heading, a table's header."""

    @property
    def lines(self) -> str:
        return format_range(self.first, self.column, self.last, self.end_column)


def format_range(first: int, column: int, last: int, end_column: int) -> str:
    """Write a range as `120-180`, or as `1:2001-1:4000` where it cuts a line."""
    start = f"{first}:{column}" if column > 1 else str(first)
    end = f"{last}:{end_column}" if end_column else str(last)
    return f"{start}-{end}"


class Metadata(Struct, frozen=True, omit_defaults=True):
    """What is known of a source apart from its bytes. It is stored, so fields are only ever added."""

    name: str = ""
    """What a reader calls it: a path, a URL, a command line."""
    origin: str = ""
    """What its versions share, such as `file:/abs/path`, `text:ID`, `run:FOLDER:COMMAND` or a URL."""
    kind: str = "outputs"
    """`code`, `docs`, `outputs` or `memory`."""
    title: str = ""
    fields: dict[str, FieldValue] = {}
    exit_code: int | None = None
    is_error: bool = False
    stderr: tuple[tuple[int, int], ...] = ()
    """The line ranges that came from standard error."""
    mode: str = ""
    """The mode that recognised it, when that is not `digest`."""
    encoding: str = ""
    """What the stored bytes were decoded from, when that is not UTF-8: a codec, `pdf`, or `binary`."""
    is_redacted: bool = False
    """Whether a mode hid part of it, so that its original bytes must not be passed on either."""
    is_unmasked: bool = False
    """Whether the owner asked that what looks like a secret in it be shown."""
    given_encoding: str = ""
    """The encoding that the caller named, in place of a guess."""

    @property
    def is_row(self) -> bool:
        """Whether it stands for a row of the user's own database, whose text is never stored."""
        return self.origin.startswith("row:")


class Capture(Struct):
    """Bytes on their way into a workspace."""

    content: bytes
    metadata: Metadata = Metadata()
    searchable: bool = True
    keep: bool = False
    """Whether it is exempt from retention."""
    stamp: str = ""
    """Changes whenever the origin does, so that an unchanged origin need not be read again."""


class Hit(Struct):
    """A passage that a search found."""

    id: str
    """The id that its text was added with, or else its source's name."""
    title: str
    """Its heading path or symbol."""
    text: str
    score: float
    handle: str
    lines: str
    """Its range in the source, as `lines=` takes it."""
    name: str = ""
    kind: str = ""
    fields: dict[str, FieldValue] = {}
    relevance: float = 0.0
    """The score on a scale that is the same for every question and corpus."""
    parts: dict[str, float] = {}
    """With `explain`, what each of the question's terms, and each bonus, adds to the score."""


class Slice(Struct):
    """What a mode returns: text inside a budget, the same as data, and what was left out."""

    text: str
    tokens: int
    handle: str = ""
    mode: str = ""
    data: Any = None
    omitted: list[str] = []
    """What the text leaves out: ranges that `lines=` takes, or a mode's own ids."""
    hits: list[Hit] = []
    """The relevant passages that a retrieval shows."""
    weak: list[Hit] = []
    """Those that it shows as only possibly relevant."""

    def __str__(self) -> str:
        return self.text


def as_field(value: object) -> FieldValue:
    """A field's value as text, spelt as JSON spells it."""
    if isinstance(value, list | tuple | set):
        return [_as_text(item) for item in value]
    return _as_text(value)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.encode(value, enc_hook=str).decode().strip('"')
