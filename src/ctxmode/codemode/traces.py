"""Deletes what codemode has copied from sources that are being removed.

A script can pass text anywhere, so a copy is known by its content: it shares a line or a JSON string with
a source, or names its handle. That can be chance, as with a common import. So a value or an output that is
mostly something else loses only what it shares.
"""

import sys
from collections.abc import Sequence

from ctxmode.codemode import call_log, images, stored_values
from ctxmode.codemode.result import OUTPUT_NAME
from ctxmode.models.images import mime_type_of
from ctxmode.sources import copies
from ctxmode.text.source import Source
from ctxmode.types import Capture, Metadata
from ctxmode.workspace import Workspace

_SHORTEST_BLANKED = 6  # bytes. What is shared by chance matters less when only it is lost
_LEAST_SHARE_KEPT = 0.5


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

    for batch in copies.batches(copies.read(workspace.store, removed)):
        for source in batch:
            if mime_type_of(source.content):
                images.file_of(workspace, source.content).unlink(missing_ok=True)
        finder = _Finder(batch)
        call_log.erase_arguments(records, set(filter(finder.short.is_copy, arguments)))

        quoting = filter(finder.long.is_copy, values)
        stored_values.replace_values(records, {value: finder.rest_of_value(value) for value in quoting})
        values = stored_values.all_values(records)

        for output in copies.read(workspace.store, list(outputs)):
            if finder.long.is_copy(output.text):
                _replace_output(workspace, output, finder.rest_of_output(output.text))


class _Finder:
    """Knows a copy by a long line, and then blanks its short ones too."""

    def __init__(self, sources: list[Source]) -> None:
        self.long = copies.CopyFinder(sources)
        self.short = copies.CopyFinder(sources, _SHORTEST_BLANKED)

    def rest_of_value(self, json: str) -> str:
        return self._if_worth_keeping(self.short.blank_strings(json), json)

    def rest_of_output(self, text: str) -> str:
        rest = self.short.blank_lines(self.short.blank_strings(text))
        return self._if_worth_keeping(rest, text)

    def _if_worth_keeping(self, rest: str, whole: str) -> str:
        kept = rest.replace(copies.REMOVED, "")
        if len(kept) < len(whole) * _LEAST_SHARE_KEPT or self.long.is_copy(rest):
            return ""
        return rest


def _replace_output(workspace: Workspace, output: Source, rest: str) -> None:
    """The rest keeps the handle, which a model may hold."""
    workspace.erase([output.handle])
    if rest:
        ingest = workspace.library.ingest
        capture = Capture(rest.encode(), Metadata(OUTPUT_NAME))
        _, digest = ingest.identify(capture)
        workspace.store.sources.put([ingest.prepare(capture, output.handle, digest)])


def _output_handles(workspace: Workspace) -> set[str]:
    without_origin = workspace.store.sources.versions("", limit=sys.maxsize)
    return {version.handle for version in without_origin if version.metadata.name == OUTPUT_NAME}
