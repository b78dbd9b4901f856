"""Writes the Markdown-like text that documents become."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

LONGEST_REPEAT = 80
"""Characters of a merged cell that are repeated in each further row that it spans."""
_TITLE_ROWS = 10
_HEADER_FILL = 0.6  # of the fullest row
_LIKE_HEADING = re.compile(r"^(?=#+ )", re.MULTILINE)
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
_ALWAYS_RAISED = "®™©°*†‡"


class Format(NamedTuple):
    """The formatting that changes what a text means."""

    is_struck: bool = False
    script: str = ""
    """`^` for a superscript, and `_` for a subscript."""
    link: str = ""


PLAIN = Format()
Span = tuple[str, Format]


def inline(spans: Iterable[Span]) -> str:
    """Join spans of text, marked as `~~struck~~`, `10^3`, `H_(2)O` and `[a link](address)`."""
    parts: list[str] = []
    with_text = (span for span in spans if span[0])
    for link, linked in groupby(with_text, key=lambda span: span[1].link):
        text = _formatted(linked)
        parts.append(as_link(text, link) if link else text)
    return "".join(parts)


def _formatted(spans: Iterable[Span]) -> str:
    groups = []
    for format, alike in groupby(spans, key=lambda span: span[1]):
        groups.append((format, "".join(text for text, _ in alike)))
    parts = []
    for index, (format, text) in enumerate(groups):
        if format.script:
            following = groups[index + 1][1] if index + 1 < len(groups) else ""
            text = as_script(text, format.script, following)
        if format.is_struck:
            text = as_struck(text)
        parts.append(text)
    return "".join(parts)


def as_script(text: str, mark: str, following: str = "") -> str:
    """A superscript or subscript, in brackets unless it is plain where it ends."""
    core = text.strip()
    if core in _ORDINAL_ENDINGS or core in _ALWAYS_RAISED or core.startswith("[^"):
        return text
    following = following[:1]
    runs_on = following.isascii() and following.isalnum() and not text[-1].isspace()
    is_simple = core.isdigit() or len(core) == 1
    if is_simple and not runs_on:
        return _wrapped(text, mark, "")
    return _wrapped(text, f"{mark}(", ")")


def as_struck(text: str) -> str:
    return _wrapped(text, "~~", "~~")


def as_link(text: str, address: str) -> str:
    if text.strip() in (address, address.removeprefix("mailto:")):
        return text
    return _wrapped(text, "[", f"]({address})")


def _wrapped(text: str, opening: str, closing: str) -> str:
    """White space at either end stays outside the marks."""
    core = text.strip()
    return text.replace(core, opening + core + closing, 1) if core else text


def one_line(text: str) -> str:
    return " ".join(text.split())


def no_heading(text: str) -> str:
    """Text that only looks like a heading, as a comment in code does, is indented."""
    return _LIKE_HEADING.sub("    ", text) if "# " in text else text


def table(rows: Iterable[list[str]]) -> Iterator[str]:
    """Any title rows, which have few cells filled, and then the table."""
    rest = filter(any, rows)
    top = list(islice(rest, _TITLE_ROWS))
    if not top:
        return
    filled = [len(row) - row.count("") for row in top]
    header = next(index for index, count in enumerate(filled) if count >= _HEADER_FILL * max(filled))
    for title in top[:header]:
        yield no_heading(one_line(" ".join(title)))
    rule = "|" + "-|" * len(top[header])
    yield "\n".join([_row(top[header]), rule, *map(_row, chain(top[header + 1 :], rest))])


def _row(cells: list[str]) -> str:
    # No cell holds a zero byte, so a whole row can be tidied at once.
    line = " ".join(" \0 ".join(cells).split())
    return "| " + line.replace("|", "\\|").replace("\0", "|") + " |"
