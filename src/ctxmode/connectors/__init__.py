"""Everything that fetches a source. A connector is a module with `fetch(ref, context)`.

It returns a Capture, or the handle of a stored source that is still current, and it makes the access
check itself.
"""

import os
import re
from importlib import import_module

from ctxmode.connectors.context import Context
from ctxmode.types import Capture

_BY_REF = (
    (re.compile(r"figma:|https://(?:www\.|embed\.)?figma\.com/(?:design|file|proto|board)/"), "figma"),
    (re.compile(r"https?://", re.IGNORECASE), "urls"),
    (re.compile(r"git:"), "git"),
    (re.compile(r"ruoyi:"), "ruoyi"),
    (re.compile(r"workflow:"), "workflows"),
    (re.compile(r"debugger:"), "debuggers"),
)
_GIT_RANGE = re.compile(r"[^\s./\\][^\s\\]*?(?<![./])\.\.\.?(?![./\\])\S*")


def fetch(ref: str, context: Context, mode: str = "") -> Capture | str:
    name = next((name for pattern, name in _BY_REF if pattern.match(ref)), "files")
    is_revision = mode == "file-diff" or (len(ref) < 500 and _GIT_RANGE.fullmatch(ref))
    if (
        name == "files"
        and is_revision
        and "before" not in context.params
        and not os.path.lexists(context.folder / ref)
    ):
        name = "git"
    fetched: Capture | str = import_module(f"{__name__}.{name}").fetch(ref, context)
    return fetched
