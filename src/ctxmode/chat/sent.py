"""The record of the windows that a stored conversation built.

A window is stored as a difference. Messages that it has word for word become references to the conversation's
log. What is left is compressed against the window before it, and the messages that it is likely to quote.
The latest windows are in a conversation's tip, and move to a page once they are enough to fill one.
"""

import time
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from ctxmode.chat.formats.material import with_frames_emptied
from ctxmode.chat.formats.messages import Json, copied
from ctxmode.chat.log.events import Rewound, Said, Usage
from ctxmode.chat.log.history import History
from ctxmode.chat.log.journal import (
    HEADS,
    LOGS,
    SENT,
    Conversation,
    Journal,
    decode_events,
    decode_head,
    key_of,
)
from ctxmode.chat.window.explanation import Explanation, Window
from ctxmode.sources.sent import ROWS_NOT_KEPT
from ctxmode.store.records import SqlRecords, Write
from ctxmode.types import Metadata
from ctxmode.workspace import Workspace

_TIP = "tip"
_PAGE_BYTES = 3400  # of differences, so that a page fills one of the database's
_LOOK_AROUND = (0, -1, 1, -2, 2, -3, 3)  # where a window's next message may be, from where it is expected
_MOST_QUOTED = 16  # new messages, and as many evicted ones, to compress against
_LARGEST_QUOTED = 1 << 16  # bytes of each
_LEVEL = 9
_SMALLEST_WINDOW_LOG = 12
_AWAITING_USAGE = 64  # windows
_KIND_KEYS = ("role", "type")


class SentWindow(Struct, kw_only=True):
    """A window as it was built to be sent."""

    number: int
    """Its place among the conversation's windows, counted from 1."""
    at: float
    """Seconds since 1970."""
    caller: str
    """`python`, `proxy` or `service`."""
    format: str
    request: dict[str, Any]
    """As `Window.request`."""
    explanation: Explanation
    usage: Usage | None = None
    """What the provider reported for it, if that was recorded."""


class _Run(Struct, array_like=True):
    """So many of the conversation's messages, as they are, from position `first`."""

    first: int
    count: int


class _Outline(Struct):
    """A window with references in place of messages. It is stored, so fields are only ever added."""

    caller: str
    format: str
    lists: dict[str, list[_Run | Json]]
    others: Json
    """The request's fields that are no list of messages."""
    explanation: Explanation


class _Difference(Struct, array_like=True):
    """A stored window."""

    at: int
    version: int
    """How many entries the conversation's log had."""
    quoted: list[int]
    """The positions of the messages that it was compressed against."""
    frame: bytes
    usage: list[int] = []
    """Input, cached, written and output tokens, once they are reported."""


class _Page(Struct, array_like=True):
    """Consecutive windows, of which the first has the number `first`."""

    first: int = 1
    differences: list[_Difference] = []


class _Tip(Struct, array_like=True):
    """The page that is being filled, and what the next window is compared with."""

    page: _Page = msgspec.field(default_factory=_Page)
    outline: bytes = b""
    start: int = 0
    messages: int = 0


_decode_outline = msgspec.json.Decoder(_Outline).decode
_decode_page = msgspec.msgpack.Decoder(_Page).decode
_decode_tip = msgspec.msgpack.Decoder(_Tip).decode


class Recorder:
    """Records the windows of one conversation. Whatever goes wrong, it raises nothing."""

    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self._records = workspace.store.records
        self._sources = workspace.store.sources
        self._caller = workspace.caller
        self._journal = journal
        self._recent = deque[tuple[str, int]](maxlen=_AWAITING_USAGE)

    def add(self, window: Window, history: History, format: str) -> int:
        """Record a window that was built from the journal as last read. Returns its number, or else 0."""
        with suppress(Exception):  # the window matters more than its record
            return self._add(window, history, format)
        return 0

    def add_usage(self, number: int, usage: Usage) -> None:
        """Note what the provider reported for a window that this object recorded."""
        prefix = self._journal.prefix
        if (prefix, number) not in self._recent:
            return
        with suppress(Exception), self._records.database.writing(durable=False):
            for record in self._records.scan(SENT, prefix, limit=_AWAITING_USAGE, reverse=True):
                stored = (
                    _decode_tip(record.value) if record.key.endswith(_TIP) else _decode_page(record.value)
                )
                page = stored.page if isinstance(stored, _Tip) else stored
                if page.first <= number:
                    difference = page.differences[number - page.first]
                    difference.usage = [usage.input, usage.cached, usage.written, usage.output]
                    value = msgspec.msgpack.encode(stored)
                    self._records.overwrite(Write(SENT, record.key, value, expires=record.expires))
                    return

    def _add(self, window: Window, history: History, format: str) -> int:
        journal = self._journal
        explanation = window.explanation
        outline = msgspec.json.encode(_outline(window, history, format, self._caller))
        if self._quotes_rows(explanation):
            outline = _edited(outline, partial(with_frames_emptied, kind="knowledge", mark=ROWS_NOT_KEPT))
        with self._records.database.writing(durable=False):
            if not journal.is_stored():
                return 0  # it has no messages yet, or was deleted a moment ago
            record = self._records.get(SENT, journal.prefix + _TIP)
            tip = _decode_tip(record.value) if record else _Tip()
            writes = []
            page = tip.page
            if sum(len(difference.frame) for difference in page.differences) > _PAGE_BYTES:
                writes.append((_page_key(journal.prefix, page), msgspec.msgpack.encode(page)))
                page = _Page(page.first + len(page.differences))

            quoted = _likely_quoted(explanation, tip)
            basis = _basis([history.messages[position].raw for position in quoted], tip.outline)
            frame = _compress(outline, basis)
            page.differences.append(_Difference(int(time.time()), journal.version, quoted, frame))
            tip = _Tip(page, outline, start=explanation.start, messages=explanation.messages)
            writes.append((journal.prefix + _TIP, msgspec.msgpack.encode(tip)))
            self._records.overwrite(*(Write(SENT, *write, expires=journal.expires) for write in writes))
        number = page.first + len(page.differences) - 1
        self._recent.append((journal.prefix, number))
        return number

    def _quotes_rows(self, explanation: Explanation) -> bool:
        origins = self._sources.origins([citation.handle for citation in explanation.citations])
        return any(Metadata(origin=origin).is_row for origin in origins)


class Recorded(NamedTuple):
    """One recorded window, which is put together only when it is asked for."""

    number: int
    difference: _Difference
    outline: bytes
    said: list[Said]
    """The conversation's messages. Those that it had by then come first, and later ones may follow."""

    @property
    def version(self) -> int:
        """How many entries the conversation's log had."""
        return self.difference.version

    @property
    def explanation(self) -> Explanation:
        explanation = _decode_outline(self.outline).explanation
        return replace(explanation, cache_share=explanation.cached_tokens / (explanation.tokens or 1))

    def window(self) -> SentWindow:
        outline = _decode_outline(self.outline)
        request = outline.others
        for key, items in outline.lists.items():
            request[key] = []
            for item in items:
                if isinstance(item, _Run):
                    run = self.said[item.first : item.first + item.count]
                    request[key] += copied([said.message for said in run])
                else:
                    request[key].append(item)
        usage = self.difference.usage
        return SentWindow(
            number=self.number,
            at=self.difference.at,
            caller=outline.caller,
            format=outline.format,
            request=request,
            explanation=self.explanation,
            usage=replace(Usage(*usage), requests=1) if usage else None,
        )


def recorded(records: SqlRecords, prefix: str) -> Iterator[Recorded]:
    """The windows of the conversation whose journal has this prefix, oldest first."""
    with records.database.reading():
        pages, _ = _pages(records, prefix)
        entries = records.scan(LOGS, prefix) if pages else []
    said: list[Said] = []
    version = 0
    outline = b""
    for page in pages:
        for number, difference in enumerate(page.differences, page.first):
            for entry in entries[version : difference.version]:
                said = _after(said, entry.value)
            if difference.version < version:  # its writer had read less than the one before
                said = []
                for entry in entries[: difference.version]:
                    said = _after(said, entry.value)
            version = difference.version
            basis = _basis([said[position].message for position in difference.quoted], outline)
            outline = _decompress(difference.frame, basis)
            yield Recorded(number, difference, outline, said)
    for entry in entries[version:]:
        said = _after(said, entry.value)


def prefix_of(head: Conversation) -> str:
    """That of the conversation's journal."""
    return key_of(head.user) + key_of(head.session) + head.epoch


def stored_prefixes(records: SqlRecords, start: str = "") -> list[str]:
    """The prefixes of the journals that have recorded windows, among those that start so."""
    prefixes = [prefix_of(decode_head(head.value)) for head in records.scan(HEADS, start)]
    return [prefix for prefix in prefixes if records.get(SENT, prefix + _TIP)]


def own_texts(records: SqlRecords, prefix: str) -> set[str]:
    """The texts that a conversation's windows hold themselves, and not by reference."""
    texts: set[str] = set()

    def note(text: str) -> str:
        texts.add(text)
        return text

    for window in recorded(records, prefix):
        _edited(window.outline, note)
    return texts


def rewrite(
    records: SqlRecords, prefix: str, edit: Callable[[str], str], numbers: Container[int] | None = None
) -> None:
    """Edit the texts of `own_texts` for good, in the windows with these numbers or else in all."""
    with records.database.writing():
        pages, tip = _pages(records, prefix)
        record = records.get(SENT, prefix + _TIP)
        if not record:
            return
        differences = [difference for page in pages for difference in page.differences]
        previous = b""
        for difference, window in zip(differences, recorded(records, prefix), strict=True):
            outline = window.outline
            if numbers is None or window.number in numbers:
                outline = _edited(outline, edit)
            quoted = [window.said[position].message for position in difference.quoted]
            difference.frame = _compress(outline, _basis(quoted, previous))
            previous = outline
        tip.outline = previous
        values = {_page_key(prefix, page): msgspec.msgpack.encode(page) for page in pages[:-1]}
        values[record.key] = msgspec.msgpack.encode(tip)
        records.overwrite(*(Write(SENT, key, value, expires=record.expires) for key, value in values.items()))


def _outline(window: Window, history: History, format: str, caller: str) -> _Outline:
    explanation = replace(window.explanation, cache_share=0.0)  # its digits are worked out again
    lists = {}
    others = {}
    for key, value in window.request.items():
        if value is window.messages:
            lists[key] = _with_references(value, history, window.explanation.start)
        else:
            others[key] = value
    return _Outline(caller, format, lists=lists, others=others, explanation=explanation)


def _with_references(messages: list[Json], history: History, start: int) -> list[_Run | Json]:
    items: list[_Run | Json] = []
    index = 0
    expected = start
    while index < len(messages):
        position = _position_near(expected, messages[index], history)
        if position is None:
            items.append(messages[index])
            index += 1
            expected += 1
            continue
        count = 0
        for message, kept in zip(messages[index:], history.messages[position:], strict=False):
            if message != kept.raw:
                break
            count += 1
        items.append(_Run(position, count))
        index += count
        expected = position + count
    return items


def _position_near(expected: int, message: Json, history: History) -> int | None:
    for offset in _LOOK_AROUND:
        position = expected + offset
        if 0 <= position < len(history.messages) and history.messages[position].raw == message:
            return position
    return None


def _likely_quoted(explanation: Explanation, tip: _Tip) -> list[int]:
    """The messages that were recalled, summarised or added since the last window."""
    count = explanation.messages
    positions = {quote.message for quote in explanation.recalled if not quote.session}
    positions.update(range(tip.messages, count)[-_MOST_QUOTED:])
    if explanation.layers.get("summary"):
        positions.update(range(tip.start, explanation.start)[-_MOST_QUOTED:])
    return sorted(position for position in positions if 0 <= position < count)


def _basis(messages: Sequence[Json], previous: bytes) -> zstandard.ZstdCompressionDict:
    quoted = [msgspec.json.encode(message)[:_LARGEST_QUOTED] for message in messages]
    return zstandard.ZstdCompressionDict(b"".join([*quoted, previous]), zstandard.DICT_TYPE_RAWCONTENT)


def _compress(outline: bytes, basis: zstandard.ZstdCompressionDict) -> bytes:
    reach = max((len(outline) + len(basis)).bit_length(), _SMALLEST_WINDOW_LOG)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL, window_log=reach, hash_log=reach - 2, chain_log=reach - 2, min_match=4, write_dict_id=False
    )
    return zstandard.ZstdCompressor(dict_data=basis, compression_params=parameters).compress(outline)


def _decompress(frame: bytes, basis: zstandard.ZstdCompressionDict) -> bytes:
    return zstandard.ZstdDecompressor(dict_data=basis).decompress(frame)


def _pages(records: SqlRecords, prefix: str) -> tuple[list[_Page], _Tip]:
    """All the pages, of which the last is the tip's; and the tip."""
    stored = records.scan(SENT, prefix) if prefix else []
    if not stored:
        return [], _Tip()
    tip = _decode_tip(stored[-1].value)
    return [*(_decode_page(record.value) for record in stored[:-1]), tip.page], tip


def _page_key(prefix: str, page: _Page) -> str:
    """It sorts before the tip's."""
    return f"{prefix}{page.first:012}"


def _after(said: list[Said], entry: bytes) -> list[Said]:
    """The messages after a log's entry. Earlier windows share the list, so nothing is taken out of it."""
    for event in decode_events(entry):
        if isinstance(event, Said):
            said.append(event)
        elif isinstance(event, Rewound):
            said = said[: event.length]
    return said


def _edited(outline: bytes, edit: Callable[[str], str]) -> bytes:
    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: inner if key in _KIND_KEYS else walk(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [walk(inner) for inner in value]
        return edit(value) if isinstance(value, str) else value

    parsed = _decode_outline(outline)
    parsed.lists = walk(parsed.lists)
    parsed.others = walk(parsed.others)
    for citation in parsed.explanation.citations:
        citation.title = edit(citation.title)
    return msgspec.json.encode(parsed)
