"""An approval's personal data, once it has been copied into a table, a log or any other text."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ctxmode.masking.personal import MASKED, PERSONAL_NAME, Masker, has_identity
from ctxmode.masking.signs import may_hold_identity, number_offsets
from ctxmode.modes.workflow_step.detection import HEAD_SIZE, MODE_NAME, has_column_word
from ctxmode.modes.workflow_step.tables import (
    APPROVAL_WORD,
    has_telling_header,
    mask_tables,
    read_project_header,
)
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store

_LOG_LINE = re.compile(
    r"""^ \W* (?:[A-Z]+\W+)? (?:\d[\d/-]+[ T])? \d\d:\d\d (?![-~–])  # it starts with a time, and no range
    | (?<![^\s,;|]) \w+=\S                                          # or it has a key and a value""",
    re.VERBOSE,
)
_APPROVAL_LABEL = re.compile(
    rf"""^[ "|]* \w{{0,4}} (?:{APPROVAL_WORD.pattern}) \w{{0,4}} [ "]* [,;|\t]""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_STEP_KEYS = re.compile(r"^(?=.*operator=).*(?:state|comment)=", re.IGNORECASE)
_LABELLED_CELL = re.compile(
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
    fields = settings.section("masking", MaskingSettings).fields
    copy = _Copy(content, fields, store)
    has_sign = has_column_word(content, fields) or may_hold_identity(content)
    masked = copy.with_masked_lines() if has_sign or copy.stored_masks else content

    # Most text turns out to need no mask, and making the real key is a write to the store.
    trial = Masker(b"", fields)
    headers = [read_project_header(table, settings.project, trial, copy.is_evident) for table in tables]
    has_table = has_sign and has_telling_header(content, trial, fields)
    if masked == content and not has_table and not any(headers):
        return content
    text = masked.decode("utf-8", "replace")
    for header in dict.fromkeys(filter(None, headers)):
        text = mask_tables(text, copy.masker, evidence=copy.is_evident, header=header)
    head = text[:HEAD_SIZE]
    if text != copy.text or (has_table and (copy.offsets or mask_tables(head, trial) != head)):
        text = mask_tables(text, copy.masker, evidence=copy.is_evident)
    return content if text == copy.text else text.encode()


class _Copy:
    """A text that may hold an approval's data. Each fact about it is worked out only if it is needed."""

    def __init__(self, content: bytes, fields: tuple[str, ...], store: Store) -> None:
        self._content = content
        self._fields = fields
        self._store = store

    @cached_property
    def text(self) -> str:
        return self._content.decode("utf-8", "replace")

    @cached_property
    def masker(self) -> Masker:
        return Masker(self._store.key("masking"), self._fields)

    @cached_property
    def offsets(self) -> list[int]:
        return number_offsets(self._content)

    @cached_property
    def stored_masks(self) -> frozenset[str]:
        return _stored_masks(self._store)

    @cached_property
    def _is_form(self) -> bool:
        """Whether it is one approval, with a label and a value on each row."""
        return _APPROVAL_LABEL.search(self.text) is not None

    def is_evident(self, text: str) -> bool:
        """Whether text holds an identity number or a stored export's value, masked or not."""
        if "[id:" in text or has_identity(text):
            return True
        if not self.stored_masks:
            return False
        return not self.stored_masks.isdisjoint(MASKED.findall(self.masker.numbers(text)))

    def with_masked_lines(self) -> bytes:
        """The content with masks in each line that is an approval's by its own signs."""
        parts = []
        position = 0
        for start, end in _lines_at(self._content, self.offsets):
            line = self._content[start:end].decode("utf-8", "replace")
            if self._is_approval_record(line) or self.is_evident(line):
                parts += [self._content[position:start], self.masker.text(line).encode()]
                position = end
        return b"".join([*parts, self._content[position:]])

    def _is_approval_record(self, line: str) -> bool:
        """A sentence that says which number to call about approvals is not one."""
        if len(line) > HEAD_SIZE:
            return False  # words so far apart say nothing of each other
        if _STEP_KEYS.match(line):
            return True
        if not PERSONAL_NAME.search(line):
            return False
        if APPROVAL_WORD.search(line) and _LOG_LINE.search(line):
            return True
        return bool(_LABELLED_CELL.search(line)) and self._is_form


def _lines_at(content: bytes, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """The start and end of each line that holds one of the offsets."""
    end = 0
    for offset in offsets:
        if offset >= end:
            start = content.rfind(b"\n", 0, offset) + 1
            end = content.find(b"\n", offset) + 1 or len(content)
            yield start, end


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
