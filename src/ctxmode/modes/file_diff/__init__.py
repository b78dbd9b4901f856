"""The file-diff mode. Every capture imports this file, so the rest is imported on use."""

import re
from collections.abc import Mapping
from typing import Any

from ctxmode.errors import TooLarge
from ctxmode.modes.file_diff.schema import DiffData, DiffParams
from ctxmode.modes.mode import Mode, Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.readers.limits import passed_limit
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Slice, Unit

_PATCH_START = lazy_regex(
    rb"""
      \s* (?:\x1b\[[\d;]*m)? (?:                       # perhaps in colour:
          diff\ - | ---\  | Index:\  | ===\ \w+\ file | Only\ in\  | \#\ HG\   # a file's header
        | (?:From|commit)\ [0-9a-f]{40}                # a commit's
      )
    | \s* \[ \s* \{ \s* "(?:op|path|value|from)"       # RFC 6902
    """,
    re.VERBOSE,
)
_HEAD_SIZE = 200


class FileDiff(Mode[DiffParams]):
    """What changed in a patch, a git range or a file since `before`: hunks, or changes in words."""

    name = "file-diff"
    params = DiffParams
    data = DiffData
    ranking = Bm25(field_weights={"path": 3.0, "title": 2.0, "added": 2.0, "removed": 1.0, "text": 0.5})

    def recognises(self, source: Source) -> bool:
        if source.is_binary or passed_limit(source):
            return False
        origin = source.metadata.origin
        is_named = origin.startswith(("file:", "http")) and source.name.lower().endswith((".patch", ".diff"))
        if origin.startswith("git:") or (is_named and re.search(rb"(?m)^(?:@@ |diff -)", source.content)):
            return True
        if not _PATCH_START.match(source.content, 0, _HEAD_SIZE):
            return False
        from ctxmode.modes.file_diff.parsing import is_patch, operations_of

        return source.derive(operations_of) is not None or is_patch(source)

    def reads(self, source: Source) -> bool:
        return True

    def expects_revision(self, params: Mapping[str, Any]) -> bool:
        return "before" not in params

    def cut(self, source: Source, request: Request[DiffParams]) -> Slice:
        from ctxmode.modes.file_diff.slices import cut

        try:
            return cut(source, request, self.ranking)
        except RecursionError:
            name = source.name or source.handle
            raise TooLarge(f"{name} is nested too deeply to compare as data.") from None

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.file_diff.units import patch_units

        return patch_units(source)
