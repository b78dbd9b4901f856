"""Fetches files, URLs and git revisions. A mode brings its own connectors, through `Mode.fetch`.

A connector is a module with `fetch(ref, context)`. It makes the access check itself, and returns a Capture,
or the handle of a stored source that is still current.
"""

import os
import re

from ctxmode.connectors import files
from ctxmode.connectors.context import Context
from ctxmode.text.regexes import lazy_regex
from ctxmode.types import Capture

_URL = lazy_regex(r"https?://", re.IGNORECASE)
_GIT_RANGE = lazy_regex(
    r"""
    [^\s./\\] [^\s\\]*?    # a revision
    (?<![./]) \.\.\.? (?![./\\])    # two or three dots that are not a step of a path
    \S*    # another, or none
    """,
    re.VERBOSE,
)
_LONGEST_RANGE = 500


def fetch(ref: str, context: Context, *, expects_revision: bool = False) -> Capture | str:
    """Fetch a reference. With `expects_revision`, any name that no file has is git's."""
    if _URL.match(ref):
        from ctxmode.connectors import urls

        return urls.fetch(ref, context)
    if ref.startswith("git:") or _is_revision(ref, context, expects_revision):
        from ctxmode.connectors import git

        return git.fetch(ref, context)
    return files.fetch(ref, context)


def _is_revision(ref: str, context: Context, is_expected: bool) -> bool:
    is_range = len(ref) < _LONGEST_RANGE and _GIT_RANGE.fullmatch(ref)
    return bool(is_expected or is_range) and not os.path.lexists(context.path_of(ref))
