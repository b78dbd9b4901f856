"""What `git diff` prints, file by file. It stays as bytes: as strings, its lines may not fit in memory."""

import re

from msgspec import Struct

from ctxmode.readers.headings import name_hunks
from ctxmode.readers.patch import FilePatch, read_patch
from ctxmode.text.decoding import BINARY, to_utf8
from ctxmode.text.pieces import joined, pieces_of

_UNMERGED = "* Unmerged path "
# A file's own lines cannot match these: git marks each of them.
_BEFORE_FILE = re.compile(rb"\n(?=diff --git |\* Unmerged path )")
_AFTER_HEADER = re.compile(rb"\n(?:--- |GIT binary patch)")
_HUNK_START = b"\n@@ "
_HUNK_HEADER = re.compile(rb"\n@@ .*")


class Change(Struct):
    """One file's part of a diff."""

    file: FilePatch
    """What its header says. It has no hunks."""
    text: bytes
    """In UTF-8, without the last line end."""
    encoding: str
    """The file's own: "" for UTF-8, and `binary` if the text no longer gives its bytes."""

    def has_hunks(self) -> bool:
        return _HUNK_START in self.text

    def name_symbols(self, old: bytes, new: bytes) -> None:
        """Head each hunk with the symbols that it changes, from the file's whole content on both sides."""
        patch = read_patch(self.text.decode() + "\n")
        old_text = old.decode("utf-8-sig", "replace")
        new_text = new.decode("utf-8-sig", "replace")
        name_hunks(patch, patch.files[0], old_text, new_text)
        self.text = "\n".join(patch.lines).encode()


def read_changes(output: bytes) -> list[Change]:
    """Each file's change, in git's order."""
    parts = _BEFORE_FILE.split(output)
    parts[-1] = parts[-1].removesuffix(b"\n")
    return [_read_change(part) for part in parts if part]


def _read_change(part: bytes) -> Change:
    """Paths are UTF-8, but each file has an encoding of its own."""
    start = part.find(_HUNK_START)
    header = part if start < 0 else part[:start]
    hunks, encoding = _recoded(part[len(header) :])
    valid_header = header.decode(errors="replace").encode()
    return Change(_file_of(header), valid_header + hunks, encoding)


def _file_of(header: bytes) -> FilePatch:
    git_header = _AFTER_HEADER.split(header, maxsplit=1)[0]
    text = git_header.decode("utf-8", "surrogateescape")
    if text.startswith(_UNMERGED):
        path = text.removeprefix(_UNMERGED)
        return FilePatch(first=1, last=1, path=path, old_path=path)
    return read_patch(text + "\n").files[0]


def _recoded(hunks: bytes) -> tuple[bytes, str]:
    """In UTF-8, with the encoding that gives their bytes back."""
    utf8, encoding = to_utf8(hunks)
    if utf8.count(b"\n") != hunks.count(b"\n"):  # the hunks' counts must still hold
        utf8, encoding = to_utf8(hunks, "utf-8")
    if utf8 == hunks:
        return hunks, ""
    written = _without_headers(hunks)
    shown = _without_headers(utf8)
    if shown == written:
        return utf8, ""
    if not encoding:
        return utf8, BINARY
    restored = joined(piece.decode().encode(encoding, "replace") for _, piece in pieces_of(shown))
    if restored != written:
        return utf8, BINARY
    return utf8, encoding


def _without_headers(hunks: bytes) -> bytes:
    """git may cut a hunk's heading inside a character."""
    return _HUNK_HEADER.sub(b"", hunks)
