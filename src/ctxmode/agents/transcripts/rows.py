"""The rows of a JSON Lines file, and the blocks of text that every host's rows hold."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

import msgspec

from ctxmode.text.decoding import decode

Row = TypeVar("Row")

COMPRESSED_SUFFIX = ".zst"  # Codex compresses its old rollouts
_DAMAGED_ROW = b"{"  # stands for all that follows damage in a compressed file
_BUFFER_BYTES = 1 << 20
_SNIFFED_BYTES = 4


class Part(msgspec.Struct):
    """A piece of a message or a result. One that is not text, such as an image, is empty."""

    text: str = ""


def text_of(content: str | list[Part] | None) -> str:
    if isinstance(content, list):
        return "\n".join([part.text for part in content])
    return content or ""


class Rows(Generic[Row]):
    """A file's rows. Only the fields of `row_type` are built, which is what makes reading quick."""

    def __init__(self, path: Path, row_type: type[Row]) -> None:
        self._path = path
        self._row_type = row_type
        self.damaged = 0

    def __iter__(self) -> Iterator[Row]:
        decoder = msgspec.json.Decoder(self._row_type)
        for line in _lines(self._path):
            try:
                yield decoder.decode(line)
            except (ValueError, RecursionError):
                yield from self._leniently(line)

    def _leniently(self, line: bytes) -> Iterator[Row]:
        """msgspec refuses a byte order mark, and half a surrogate pair, which a host leaves where it cuts."""
        text = line.decode("utf-8-sig", "replace")
        if not text.strip():
            return
        try:
            yield msgspec.convert(json.loads(text), self._row_type, strict=False)
        except (ValueError, RecursionError):
            self.damaged += 1


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=_BUFFER_BYTES) as file:
        is_wide = b"\0" in file.read(_SNIFFED_BYTES)  # UTF-16, as PowerShell's `>` writes
        file.seek(0)
        if path.suffix == COMPRESSED_SUFFIX:
            yield from _decompressed_lines(file)
        elif is_wide:
            text, _ = decode(file.read())
            yield from text.encode().splitlines()
        else:
            yield from file


def _decompressed_lines(file: BinaryIO) -> Iterator[bytes]:
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        yield from io.BufferedReader(stream)
    except zstandard.ZstdError:
        yield _DAMAGED_ROW
