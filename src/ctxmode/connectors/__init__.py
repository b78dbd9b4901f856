"""Fetches files, URLs and git revisions. A mode brings its own connectors, through `Mode.fetch`.

A connector is a module with `fetch(ref, context)`. It makes the access check itself, and returns a Capture,
or the handle of a stored source that is still current.
"""

import os
import re

from ctxmode.connectors import files
from ctxmode.connectors.context import Context
from ctxmode.types import Capture

_URL = re.compile(r"https?://", re.IGNORECASE)
_GIT_RANGE = re.compile(r"[^\s./\\][^\s\\]*?(?<![./])\.\.\.?(?![./\\])\S*")
_LONGEST_RANGE = 500


def fetch(ref: str, context: Context, *, expects_revision: bool = False) -> Capture | str:
    """Fetch a reference. With `expects_revision`, any name that no file has is git's."""
    if _URL.match(ref):
        from ctxmode.connectors import urls

        return urls.fetch(ref, context)
    is_range = len(ref) < _LONGEST_RANGE and _GIT_RANGE.fullmatch(ref)
    is_revision = (expects_revision or is_range) and not os.path.lexists(context.folder / ref)
    if ref.startswith("git:") or is_revision:
        from ctxmode.connectors import git

        return git.fetch(ref, context)
    return files.fetch(ref, context)
