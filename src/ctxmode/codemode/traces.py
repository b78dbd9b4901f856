"""Deletes what codemode has copied from sources that are being removed.

A script can pass text anywhere, so a copy is known by its content: it shares a line or a JSON string with
a source, or names its handle.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec
from ahocorasick_rs import AhoCorasick

from ctxmode.codemode import call_log, images, stored_values
from ctxmode.codemode.result import OUTPUT_NAME
from ctxmode.codemode.tools.tool import MB
from ctxmode.models.images import mime_type_of
from ctxmode.text.source import Source
from ctxmode.workspace import Workspace

# In bytes. Shorter text, such as "completed", is shared by chance, which matters less in a log.
_SHORTEST_COPY = 16
_SHORTEST_LOGGED_COPY = 6
_COMPARED_CHARACTERS = 64  # of a longer line
_SOURCES_A_READ = 32
_BATCH_BYTES = 4 * MB
_JSON_STRING = re.compile(r'"(?P<body>(?:[^"\\\n]|\\.)*+)"?')  # the log may have cut its end
_WORD = re.compile(r"\w")


def forget(workspace: Workspace, handles: Sequence[str]) -> None:
    """Delete the images, logged arguments, stored values and stored outputs that quote these sources."""
    records = workspace.store.records
    outputs = _output_handles(workspace)
    # An output is itself a copy. Following it too would spread to all that it happens to resemble.
    removed = [handle for handle in handles if handle not in outputs]
    outputs.difference_update(handles)
    arguments = call_log.all_arguments(records)
    values = stored_values.all_values(records)
    if not (outputs or arguments or values or images.folder_of(workspace).exists()):
        return

    for batch in _batches(_read(workspace, removed)):
        for source in batch:
            if mime_type_of(source.content):
                images.file_of(workspace, source.content).unlink(missing_ok=True)
        in_log = _CopyFinder(batch, _SHORTEST_LOGGED_COPY)
        call_log.erase_arguments(records, set(filter(in_log.is_copy, arguments)))
        finder = _CopyFinder(batch, _SHORTEST_COPY)
        stored_values.erase_values(records, set(filter(finder.is_copy, values)))
        copies = [output.handle for output in _read(workspace, list(outputs)) if finder.is_copy(output.text)]
        workspace.erase(copies)
        outputs.difference_update(copies)


class _CopyFinder:
    """Tells whether a text holds a line of some sources, or they hold one of its lines or strings."""

    def __init__(self, sources: list[Source], shortest: int) -> None:
        self._shortest = shortest
        self._text = "\n".join(source.text for source in sources if not source.is_binary)
        handles = [source.handle for source in sources]
        self._lines = AhoCorasick([*handles, *self._fragments(self._text)])

    def is_copy(self, text: str) -> bool:
        text = "\n".join([text, *_json_strings(text)])
        if self._lines.find_matches_as_indexes(text):
            return True
        fragments = self._fragments(text)
        return bool(fragments and AhoCorasick(fragments).find_matches_as_indexes(self._text))

    def _fragments(self, text: str) -> set[str]:
        starts = {line.strip()[:_COMPARED_CHARACTERS] for line in text.split("\n")}
        return {start for start in starts if len(start.encode()) >= self._shortest and _WORD.search(start)}


def _json_strings(text: str) -> Iterator[str]:
    """The strings in some JSON, but for keys, which are the script's own words."""
    for found in _JSON_STRING.finditer(text):
        if not text.startswith(":", found.end()):
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(f'"{found["body"].removesuffix("…")}"')


def _output_handles(workspace: Workspace) -> set[str]:
    without_origin = workspace.store.sources.versions("", limit=sys.maxsize)
    return {version.handle for version in without_origin if version.metadata.name == OUTPUT_NAME}


def _read(workspace: Workspace, handles: list[str]) -> Iterator[Source]:
    for start in range(0, len(handles), _SOURCES_A_READ):
        yield from workspace.store.sources.get(handles[start : start + _SOURCES_A_READ]).values()


def _batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    batch: list[Source] = []
    size = 0
    for source in sources:
        batch.append(source)
        size += len(source.content)
        if size > _BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
