"""What decoding and masking hide of a change between two files, told from their bytes as captured.

Nothing here returns a byte that a mask hides.
"""

import hashlib
import zlib
from base64 import b85encode
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ctxmode.masking.secrets import MASK
from ctxmode.modes.file_diff.unified import file_header, unified
from ctxmode.readers.chunks import listed
from ctxmode.text.source import Source

Original = Callable[[Source], bytes | None]

_SECRET_CHANGED = "secret changed"
_PUNCTUATION_TO_SPACES = str.maketrans(dict.fromkeys("\"'=:,{", " "))
_LONGEST_LIST = 80  # characters
_LONGEST_LABEL = 40
_BYTE_ORDER_MARK = "\ufeff"
_LENGTH_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"  # a binary line's bytes, from 1


class _Secret(NamedTuple):
    """The value behind one mask."""

    label: str
    """The word before it, which is most often its name."""
    value: str
    line: int


def secrets_note(old: Source, new: Source, original: Original) -> str:
    """Says which lines have another secret behind the same mask; "" if none has."""
    if MASK not in old.text or MASK not in new.text:
        return ""
    old_secrets = _secrets(old, original)
    new_secrets = _secrets(new, original)
    if old_secrets is None or new_secrets is None:
        return "masked secrets not compared"
    old_values: defaultdict[str, list[str]] = defaultdict(list)
    new_by_label: defaultdict[str, list[_Secret]] = defaultdict(list)
    for secret in old_secrets:
        old_values[secret.label].append(secret.value)
    for secret in new_secrets:
        new_by_label[secret.label].append(secret)
    lines: set[int] = set()
    for label, secrets in new_by_label.items():
        values = old_values[label]
        if len(values) == len(secrets):
            lines.update(
                secret.line for secret, was in zip(secrets, values, strict=True) if secret.value != was
            )
        elif values:
            known = set(values)
            lines.update(secret.line for secret in secrets if secret.value not in known)
    if not lines:
        return ""
    return f"{_SECRET_CHANGED} at line {listed([str(line) for line in sorted(lines)], _LONGEST_LIST)}"


def nothing_else(note: str) -> str:
    """What a header with this note says when no change can be shown."""
    return "no other changes" if _SECRET_CHANGED in note else "no changes"


def exact_patch(old: Source, new: Source, path: str, original: Original) -> str | None:
    """A patch that applies to files which are not plain UTF-8. None if they are, or if anything is masked."""
    old_bytes = original(old)
    new_bytes = original(new)
    if old_bytes is None or new_bytes is None or (old_bytes, new_bytes) == (old.content, new.content):
        return None
    if _decoded(old, old_bytes) != _shown(old) or _decoded(new, new_bytes) != _shown(new):
        return None
    if old_bytes == new_bytes:
        return ""
    if {old.metadata.encoding, new.metadata.encoding} <= {"", "utf-8-sig"}:
        return unified(old_bytes.decode(errors="replace"), new_bytes.decode(errors="replace"), path)
    return _binary_patch(old_bytes, new_bytes, path)


def _shown(source: Source) -> str:
    return source.content.decode(errors="replace")


def _decoded(source: Source, content: bytes | None) -> str | None:
    """None for a document whose text was extracted."""
    if content is None:
        return None
    try:
        return content.decode(source.metadata.encoding or "utf-8", "replace").removeprefix(_BYTE_ORDER_MARK)
    except LookupError:
        return None


def _secrets(source: Source, original: Original) -> list[_Secret] | None:
    """None if masks are not all that the text differs by from its original."""
    text = _decoded(source, original(source))
    before, *pieces = _shown(source).split(MASK)
    if text is None or not text.startswith(before) or not text.endswith(pieces[-1]):
        return None
    secrets = []
    position = len(before)
    line = 1
    for number, after in enumerate(pieces, 1):
        end = len(text) - len(after) if number == len(pieces) else text.find(after, position)
        if end < position:
            return None
        line += before.count("\n")
        words = before[-_LONGEST_LABEL:].translate(_PUNCTUATION_TO_SPACES).split()
        secrets.append(_Secret(label=words[-1] if words else "", value=text[position:end], line=line))
        position = end + len(after)
        before = after
    return secrets


def _binary_patch(old: bytes, new: bytes, path: str) -> str:
    """git's binary format is ASCII, so it applies whatever the file's encoding is."""
    lines = [f"index {_blob_id(old)}..{_blob_id(new)}", "GIT binary patch", f"literal {len(new)}"]
    packed = zlib.compress(new)
    for start in range(0, len(packed), len(_LENGTH_LETTERS)):
        chunk = packed[start : start + len(_LENGTH_LETTERS)]
        lines.append(_LENGTH_LETTERS[len(chunk) - 1] + b85encode(chunk, pad=True).decode())
    return file_header(path) + "\n".join(lines) + "\n\n"


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
