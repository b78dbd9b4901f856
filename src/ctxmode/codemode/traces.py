"""Deletes what codemode has copied from sources that are being removed.

A script can pass text anywhere, so a copy is known by its content: it shares a line or a JSON string with
a source, or names its handle.
"""

import sys
from collections.abc import Sequence

from ctxmode.codemode import call_log, images, stored_values
from ctxmode.codemode.result import OUTPUT_NAME
from ctxmode.models.images import mime_type_of
from ctxmode.sources import copies
from ctxmode.workspace import Workspace

_SHORTEST_LOGGED_COPY = 6  # bytes. What is shared by chance matters less in a log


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
        in_log = copies.CopyFinder(batch, _SHORTEST_LOGGED_COPY)
        call_log.erase_arguments(records, set(filter(in_log.is_copy, arguments)))
        finder = copies.CopyFinder(batch)
        stored_values.erase_values(records, set(filter(finder.is_copy, values)))
        stored = copies.read(workspace.store, list(outputs))
        quoting = [output.handle for output in stored if finder.is_copy(output.text)]
        workspace.erase(quoting)
        outputs.difference_update(quoting)


def _output_handles(workspace: Workspace) -> set[str]:
    without_origin = workspace.store.sources.versions("", limit=sys.maxsize)
    return {version.handle for version in without_origin if version.metadata.name == OUTPUT_NAME}
