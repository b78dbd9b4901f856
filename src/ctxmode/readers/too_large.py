"""A source that is too large for its format's reader, in plain blocks. Only its start is read closely."""

from collections.abc import Callable, Iterator

from ctxmode.readers.chunks import CHUNK_SIZE, counted, shortened
from ctxmode.readers.json import starts_as_json
from ctxmode.readers.limits import passed_limit
from ctxmode.readers.reading import DATA, Reading
from ctxmode.readers.signs import is_log_like, sample
from ctxmode.readers.xml import starts_as_xml
from ctxmode.text.source import Source
from ctxmode.types import Unit

_START_BYTES = 1 << 18
_PATCH_STARTS = ("diff ", "--- ", "From ", "Index: ")
_BREAKS = (b"\n", b"},", b">", b". ", "。".encode(), b",", b" ")  # the best first
_CONTINUING_BYTES = range(0x80, 0xC0)  # of a character in UTF-8
_LONGEST_TITLE = 200  # characters
_HALF_WEIGHT_AFTER = 4  # blocks
_LAST_WEIGHT = 0.9  # after the first block, and before the second


def read_too_large(
    source: Source, read: Callable[[Source], Reading | None], with_fields: bool
) -> Reading | None:
    """None for a log, which is read line by line at any size.

    Args:
        source: What to read.
        read: Reads a smaller source in its own format.
        with_fields: Whether the units are for search, which shows a table's header as their title.
    """
    buffer = source.buffer
    start = Source(buffer[: buffer.rfind(b"\n", 0, _START_BYTES) + 1 or _START_BYTES], source.metadata)
    opening = read(start) or _unfinished(start)
    if not opening or source.metadata.exit_code or (opening.format == "jsonl" and is_log_like(sample(start))):
        return None

    units = _down_to_header(opening)
    parent = len(units) - 1
    title = shortened(units[-1].text, _LONGEST_TITLE) if units and with_fields else ""
    for number, block in enumerate(_blocks(source.plain, skipped_lines=units[-1].last if units else 0)):
        block.weight = 1 / (1 + number / _HALF_WEIGHT_AFTER)
        block.parent = parent
        block.title = title
        units.append(block)
    units[-1].weight = _LAST_WEIGHT

    summary = f"over {passed_limit(source)}, so read as plain text"
    if opening.summary:
        summary += f"; the first {counted(len(start.lines), 'line')} alone: {opening.summary}"
    format = opening.format if opening.format in (*DATA, "table") else "text"
    return Reading(format, units, summary)


def _unfinished(start: Source) -> Reading | None:
    """The start of one large value, element or patch cannot be parsed."""
    if start.text.startswith(_PATCH_STARTS) and "\n@@ -" in start.text:
        return Reading("text", [])
    if starts_as_json(start):
        return Reading("json", [])
    return Reading("xml", []) if starts_as_xml(start) else None


def _down_to_header(opening: Reading) -> list[Unit]:
    """A table's titles and header. Its rows name the header as their parent."""
    if opening.format != "table" or opening.units[-1].parent < 0:
        return []
    return [unit for unit in opening.units if unit.parent < 0]


def _blocks(plain: bytes, skipped_lines: int) -> Iterator[Unit]:
    """Each is decoded alone, as one emoji makes a whole string take four bytes a character."""
    start = 0
    for _ in range(skipped_lines):
        start = plain.find(b"\n", start) + 1
    line = skipped_lines + 1
    column = 0  # the characters of this line that earlier blocks hold
    while start < len(plain):
        end = _block_end(plain, start)
        text = plain[start:end].decode("utf-8", "replace")
        ends_line = text.endswith("\n") or end == len(plain)
        text = text.removesuffix("\n")
        last = line + text.count("\n")
        reached = column + len(text) if last == line else len(text.rpartition("\n")[2])
        end_column = 0 if ends_line else reached
        yield Unit(text, line, last, column + 1 if column else 0, end_column)
        start = end
        line = last + 1 if ends_line else last
        column = end_column


def _block_end(plain: bytes, start: int) -> int:
    limit = start + CHUNK_SIZE
    if limit >= len(plain):
        return len(plain)
    for mark in _BREAKS:
        position = plain.rfind(mark, start + CHUNK_SIZE // 4, limit)
        if position >= 0:
            limit = position + len(mark)
            break
    while limit < len(plain) and plain[limit] in _CONTINUING_BYTES:
        limit += 1
    return limit + 1 if plain.startswith(b"\n", limit) else limit
