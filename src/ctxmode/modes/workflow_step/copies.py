"""An approval's personal data, once it has been copied into a table, a log or any other text."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ctxmode.masking.personal import MASKED, PERSONAL_NAME, Masker, has_identity, identity_offsets
from ctxmode.masking.signs import number_offsets
from ctxmode.modes.workflow_step.detection import APPROVAL_WORDS, HEAD_SIZE, MODE_NAME
from ctxmode.modes.workflow_step.tables import (
    APPROVAL_WORD,
    Header,
    is_telling_header,
    mask_table_lines,
    mask_tables,
    read_project_header,
)
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store
from ctxmode.text.literals import find_literals, line_at, lines_holding
from ctxmode.text.pieces import head_of, joined, pieces_of, texts_of
from ctxmode.text.regexes import lazy_regex

_LOG_LINE = lazy_regex(
    r"""^ \W* (?:[A-Z]+\W+)? (?:\d[\d/-]+[ T])? \d\d:\d\d (?![-~–])  # it starts with a time, and no range
    | (?<![^\s,;|]) \w+=\S                                          # or it has a key and a value""",
    re.VERBOSE,
)
_APPROVAL_LABEL = lazy_regex(
    rf"""^[ "|]* \w{{0,4}} (?:{APPROVAL_WORD.pattern}) \w{{0,4}} [ "]* [,;|\t]""",
    re.VERBOSE | re.IGNORECASE,
)
_STEP_KEYS = lazy_regex(r"^(?=.*operator=).*(?:state|comment)=", re.IGNORECASE)
_LABELLED_CELL = lazy_regex(
    rf"""(?:^|[,;|\t]) [\ "]* \w{{0,8}} (?:{PERSONAL_NAME.pattern}) \w{{0,8}} [\ "]*   # a cell with a name
    [,;|\t] [\ "']* \+?\d  # and one with a number""",
    re.VERBOSE | re.IGNORECASE,
)
_RECENT_SOURCES = 5000


class _Exports(NamedTuple):
    """What is known of a store's exports, so that each capture reads only what is new."""

    last_entry: int
    masks_by_entry: dict[int, frozenset[str]]


_EXPORTS: WeakKeyDictionary[Store, _Exports] = WeakKeyDictionary()


def redact_copy(content: bytes, *, tables: list[Path], settings: Settings, store: Store) -> bytes:
    """Mask the tables that are copies of approvals, and each other line that shows a sign of one.

    Args:
        content: Text in UTF-8.
        tables: The files that it may have been cut from.
        settings: The workspace's.
        store: For the masks' key, and the exports that are already stored.
    """
    copy = _Copy(content, settings.section("masking", MaskingSettings).fields, store)
    masked = copy.with_masked_lines()
    headers = [read_project_header(table, settings.project, copy.trial, copy.is_evident) for table in tables]
    for header in dict.fromkeys(filter(None, headers)):
        masked = copy.with_masked_tables(masked, header)
    if masked != content or copy.has_table_to_mask():
        return copy.with_masked_tables(masked)
    return content


class _Copy:
    """A text that may hold an approval's data. Each fact about it is worked out only if it is needed."""

    def __init__(self, content: bytes, fields: tuple[str, ...], store: Store) -> None:
        self._content = content
        self._fields = fields
        self._store = store
        self._words = _telling_words(fields)
        # Most text turns out to need no mask, and making the real key is a write to the store.
        self.trial = Masker(b"", fields)

    @cached_property
    def masker(self) -> Masker:
        return Masker(self._store.key("masking"), self._fields)

    @cached_property
    def stored_masks(self) -> frozenset[str]:
        return _stored_masks(self._store)

    @cached_property
    def _is_form(self) -> bool:
        """Whether it is one approval, with a label and a value on each row."""
        return any(_APPROVAL_LABEL.match(line) for line, _ in self._lines_with_words())

    @cached_property
    def _pieces_with_words(self) -> set[int]:
        """Their offsets."""
        pieces = pieces_of(self._content)
        return {offset for offset, piece in pieces if find_literals(piece.lower(), self._words)}

    def is_evident(self, text: str) -> bool:
        """Whether text holds an identity number or a stored export's value, masked or not."""
        if has_identity(text) or any(mask.startswith("[id:") for mask in MASKED.findall(text)):
            return True
        if not self.stored_masks:
            return False
        return not self.stored_masks.isdisjoint(MASKED.findall(self.masker.numbers(text)))

    def has_table_to_mask(self) -> bool:
        """Whether it has a telling header, and a number or its first rows show something to mask."""
        lines = self._lines_with_words()
        if not any(is_telling_header(line, self.trial, is_first=is_first) for line, is_first in lines):
            return False
        head = head_of(self._content, HEAD_SIZE)
        if mask_tables(head, self.trial) != head:
            return True
        return any(number_offsets(piece) for _, piece in pieces_of(self._content))

    def with_masked_tables(self, content: bytes, header: Header | None = None) -> bytes:
        """A version of the content, with masks in its tables. `header` is as for `mask_tables`."""
        lines = mask_table_lines(_lines_of(content), self.masker, evidence=self.is_evident, header=header)
        masked = joined(map(str.encode, lines))
        return content if masked == content else masked

    def with_masked_lines(self) -> bytes:
        """The content with masks in each line that is an approval's by its own signs."""
        content = memoryview(self._content)
        parts: list[bytes | memoryview] = []
        position = 0
        for start, end in self._lines_with_numbers():
            line = self._content[start:end]
            is_record = self._is_approval_record(head_of(line, HEAD_SIZE + 1))
            if is_record or any(map(self.is_evident, texts_of(line))):
                parts.append(content[position:start])
                parts += [self.masker.text(text).encode() for text in texts_of(line)]
                position = end
        return b"".join([*parts, content[position:]]) if parts else self._content

    def _lines_with_numbers(self) -> Iterator[tuple[int, int]]:
        """The span of each line with a personal number. Without a sign, only an identity counts."""
        has_sign_anywhere = self.stored_masks or self._is_form
        end = 0
        for offset, piece in pieces_of(self._content):
            has_sign = has_sign_anywhere or offset in self._pieces_with_words
            for position in number_offsets(piece) if has_sign else identity_offsets(piece):
                if offset + position >= end:
                    start, end = line_at(self._content, offset + position)
                    yield start, end

    def _lines_with_words(self) -> Iterator[tuple[str, bool]]:
        """Each line with a telling word, and whether it is the first of all."""
        for offset, piece in pieces_of(self._content):
            if offset not in self._pieces_with_words:
                continue
            lines = piece.replace(b"\r", b"\n")
            for start, end in lines_holding(lines, *self._words, any_case=True):
                yield lines[start:end].decode("utf-8", "replace"), offset + start == 0

    def _is_approval_record(self, line: str) -> bool:
        """A sentence that says which number to call about approvals is not one."""
        if len(line) > HEAD_SIZE:
            return False  # words so far apart say nothing of each other
        if _STEP_KEYS.match(line):
            return True
        if APPROVAL_WORD.search(line) and _LOG_LINE.search(line) and PERSONAL_NAME.search(line):
            return True
        return self._is_form and bool(_LABELLED_CELL.search(line))


def _telling_words(fields: tuple[str, ...]) -> tuple[str, ...]:
    """One of these is in every header or line of an approval, once its ASCII is in lower case."""
    words = ["operator", "[id:", *APPROVAL_WORDS]
    for field in filter(str.strip, fields):
        word = field.split()[0]
        spellings = (word, word.lower(), word.title(), word.upper())
        words += [spelling.encode("utf-8", "replace").lower().decode() for spelling in spellings]
    return tuple(dict.fromkeys(words))


def _lines_of(content: bytes) -> Iterator[str]:
    for text in texts_of(content):
        yield from text.splitlines(keepends=True)


def _stored_masks(store: Store) -> frozenset[str]:
    """Read from the exports themselves, so that nothing of one outlasts its removal."""
    listing = store.sources.listing
    last = listing.last_entry()
    floor = last - _RECENT_SOURCES
    known = _EXPORTS.get(store, _Exports(0, {}))
    first_new = max(known.last_entry, floor) + 1
    entries = [entry for entry in known.masks_by_entry if entry > floor]
    entries += range(first_new, last + 1)

    masks = {}
    for entry, (handle, metadata) in listing.at_entries(entries).items():
        if entry in known.masks_by_entry:
            masks[entry] = known.masks_by_entry[entry]
        elif metadata.mode == MODE_NAME:
            export = store.sources.get([handle]).get(handle)
            masks[entry] = frozenset(MASKED.findall(export.text) if export else ())
    _EXPORTS[store] = _Exports(last, masks)
    return frozenset().union(*masks.values())
