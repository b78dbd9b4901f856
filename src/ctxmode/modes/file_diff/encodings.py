"""The encoding in which a patch must be written to apply. git writes each hunk in its file's own."""

from ctxmode.modes.file_diff.unified import for_git_apply
from ctxmode.readers.patch import FilePatch, Patch
from ctxmode.text.decoding import BINARY
from ctxmode.types import Metadata

_UTF8 = "utf-8"
_BYTE_FOR_BYTE = "latin-1"


def encoded_patch(patch: Patch, files: list[FilePatch], metadata: Metadata) -> tuple[str | None, str]:
    """The patch of these files, and its encoding. None if decoding lost some of their bytes."""
    text = for_git_apply(patch, files)
    by_path = _encodings_by_path(metadata)
    encodings = {by_path[file.path] for file in files if file.path in by_path}
    if not encodings:
        return text, _UTF8
    if BINARY in encodings:
        return None, _UTF8
    content = b"".join(_file_bytes(patch, file, by_path.get(file.path, _UTF8)) for file in files)
    encoding = min(encodings)
    if text.encode(encoding, "replace") == content:
        return text, encoding
    return content.decode(_BYTE_FOR_BYTE), _BYTE_FOR_BYTE


def _encodings_by_path(metadata: Metadata) -> dict[str, str]:
    """The git connector lists each file that is not UTF-8 as `ENCODING:PATH`."""
    if not metadata.origin.startswith("git:"):
        return {}
    entries = (entry.partition(":") for entry in metadata.fields.get("encodings", ()))
    return {path: encoding for encoding, _, path in entries}


def _file_bytes(patch: Patch, file: FilePatch, encoding: str) -> bytes:
    """Paths are UTF-8, whatever the hunks are."""
    header, separator, hunks = for_git_apply(patch, [file]).partition("\n@@ ")
    return (header + separator).encode() + hunks.encode(encoding, "replace")
