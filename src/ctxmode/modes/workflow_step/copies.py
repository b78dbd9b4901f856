"""An approval's personal data, once it has been copied into a table, a log or any other text."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from ctxmode.masking.personal import MASKED, PERSONAL_NAME, Masker
from ctxmode.modes.workflow_step.detection import MODE_NAME
from ctxmode.modes.workflow_step.tables import APPROVAL_WORD, mask_tables, read_project_header
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store

_IDENTITY = re.compile(
    r"""(?<![0-9a-f]) (?<!\d\.)
    [1-8]\d{5}                                                    # a region
    (?:19|20)\d\d (?:0[1-9]|1[0-2]) (?:0[1-9]|[12]\d|3[01])       # a birthday
    \d{3} [\dXx] (?![0-9a-f])""",
    re.VERBOSE | re.ASCII,
)
_CHECK_CHARACTERS = "10X98765432"  # of GB 11643, by the remainder of the weighted sum
_LABELLED_CELL = re.compile(
    rf"""(?:^|[,;|\t]) [\ "]* \w{{0,8}} (?:{PERSONAL_NAME.pattern}) \w{{0,8}} [\ "]*   # a cell with a name
    [,;|\t] [\ "']* \+?\d  # and one with a number""",
    re.VERBOSE | re.IGNORECASE,
)
_HEADER_WORDS = (
    *("phone", "mobile", "tel", "card", "passport", "identity", "ssn", "sfz", "account", "id_n", "idn"),
    *(
        "approv",
        "applicant",
        "operator",
        "证",
        "證",
        "号",
        "號",
        "手机",
        "电话",
        "電話",
        "联系",
        "审",
        "申请",
    ),
)
_HEAD_CHARACTERS = 4000
_RECENT_SOURCES = 5000
_STORED_MASKS: WeakKeyDictionary[Store, dict[str, frozenset[str]]] = WeakKeyDictionary()
"""The masks in each stored export, by its handle."""


def redact_copy(
    content: bytes, offsets: list[int], *, tables: list[Path], settings: Settings, store: Store
) -> bytes:
    """Mask the rows of personal tables, and each other line that shows a sign of an approval's data.

    Args:
        content: Text in UTF-8.
        offsets: Where its numbers stand, as `number_offsets` gives them.
        tables: The files that it may have been cut from.
        settings: The workspace's.
        store: For the masks' key, and the exports that are already stored.
    """
    fields = settings.section("masking", MaskingSettings).fields
    # Most text turns out to need no mask, and reading the real key costs more than finding that out.
    trial = Masker(b"", fields)
    real = cache(lambda: Masker(store.key("masking"), fields))
    stored_masks = cache(lambda: _stored_masks(store))

    parts = []
    position = 0
    for start, end in _lines_at(content, offsets):
        line = content[start:end].decode("utf-8", "replace")
        is_personal = _shows_personal_data(line)
        if not is_personal and stored_masks():
            is_personal = not stored_masks().isdisjoint(MASKED.findall(real().numbers(line)))
        if is_personal:
            parts += [content[position:start], real().text(line).encode()]
            position = end
    text = b"".join([*parts, content[position:]]).decode("utf-8", "replace")

    headers = [read_project_header(table, settings.project, trial) for table in tables]
    for header in dict.fromkeys(filter(None, headers)):
        text = mask_tables(text, real(), header)
    head = text[:_HEAD_CHARACTERS]
    if (offsets and _may_have_table(text, fields)) or mask_tables(head, trial) != head:
        text = mask_tables(text, real())
    return text.encode()


def _lines_at(content: bytes, offsets: list[int]) -> Iterator[tuple[int, int]]:
    """The start and end of each line that holds one of the offsets."""
    end = 0
    for offset in offsets:
        if offset >= end:
            start = content.rfind(b"\n", 0, offset) + 1
            end = content.find(b"\n", offset) + 1 or len(content)
            yield start, end


def _shows_personal_data(line: str) -> bool:
    if any(map(_has_check_character, _IDENTITY.findall(line))):
        return True
    if len(line) > _HEAD_CHARACTERS:
        return False  # words so far apart say nothing of each other
    return bool(_LABELLED_CELL.search(line) or (APPROVAL_WORD.search(line) and PERSONAL_NAME.search(line)))


def _has_check_character(identity: str) -> bool:
    digits = reversed(identity[:-1])
    total = sum(int(digit) * 2**place for place, digit in enumerate(digits, 1))
    return identity[-1].upper() == _CHECK_CHARACTERS[total % len(_CHECK_CHARACTERS)]


def _may_have_table(text: str, fields: tuple[str, ...]) -> bool:
    lower = text.lower()
    return any(word.lower() in lower for word in (*_HEADER_WORDS, *fields))


def _stored_masks(store: Store) -> frozenset[str]:
    """Read from the exports themselves, so that nothing of one outlasts its removal."""
    recent = store.sources.latest(_RECENT_SOURCES)
    handles = [version.handle for version in recent if version.metadata.mode == MODE_NAME]
    cached = _STORED_MASKS.get(store, {})
    masks = {handle: cached[handle] for handle in handles if handle in cached}
    unread = [handle for handle in handles if handle not in cached]
    for handle, export in store.sources.get(unread).items():
        masks[handle] = frozenset(MASKED.findall(export.text))
    _STORED_MASKS[store] = masks
    return frozenset().union(*masks.values())
