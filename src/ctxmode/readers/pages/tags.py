"""What an HTML start tag's attributes say about its element."""

import re
from functools import lru_cache

from msgspec import Struct

from ctxmode.readers.pages.boilerplate import role_of

_ATTRIBUTE = re.compile(
    r"""
    ([^\s/=]++)  # its name
    (?: \s*+=\s*+ (?: "([^"]*+)" | '([^']*+)' | (\S*+) ) )?
    """,
    re.VERBOSE,
)
_READ_ATTRIBUTES = frozenset(
    {"class", "id", "style", "role", "hidden", "aria-hidden", "href", "start", "colspan", "rowspan"}
)
_CACHED_TAGS = 1024
_MOST_DIGITS = 6
_STRUCK_TAGS = ("del", "s", "strike")
_STRUCK_CLASSES = {"line-through", "text-decoration-line-through"}  # Tailwind's and Bootstrap's
LINE_THROUGH = re.compile(r"text-decoration(?:-line)?\s*:[^;]{0,100}line-through")


class StartTag(Struct, gc=False):
    """A start tag, as far as it changes how its text is read."""

    name: str
    role: str = ""
    classes: str = ""
    id: str = ""
    is_struck: bool = False
    address: str = ""
    """Where a link leads, with its entities."""
    first_item: int = 1
    """A numbered list's first number."""
    columns: int = 1
    """How many a cell spans, as is `rows`."""
    rows: int = 1


@lru_cache(_CACHED_TAGS)
def parse_tag(name: str, attribute_text: str) -> StartTag:
    """The result is shared between equal tags, and must not be changed."""
    attributes = {}
    address = ""
    for key, double_quoted, single_quoted, bare in _ATTRIBUTE.findall(attribute_text):
        key = key.lower()
        if key in _READ_ATTRIBUTES:
            value = double_quoted or single_quoted or bare
            attributes[key] = value.lower()
            if key == "href" and name == "a":
                address = value
    role = role_of(name, attributes)
    classes = attributes.get("class", "")
    tag = StartTag(name, role, classes, attributes.get("id", ""), name in _STRUCK_TAGS, address)
    if "line-through" in attribute_text:
        has_class = not _STRUCK_CLASSES.isdisjoint(tag.classes.split())
        tag.is_struck |= has_class or bool(LINE_THROUGH.search(attributes.get("style", "")))
    if name == "ol":
        tag.first_item = _number(attributes.get("start", ""))
    elif name in ("td", "th"):
        tag.columns = _number(attributes.get("colspan", "")) or 1
        tag.rows = _number(attributes.get("rowspan", "")) or 1
    return tag


def _number(text: str) -> int:
    digits = text[:_MOST_DIGITS]
    return int(digits) if digits.isdecimal() else 1
