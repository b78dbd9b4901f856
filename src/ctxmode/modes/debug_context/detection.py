"""Quick tests of what a source is. Every capture meets them, so nothing here parses."""

import re

from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_JSON_START = lazy_regex(
    rb"""(?: \s* (?:```|//) .*\n )?   # a pasted fence, or a comment
    \s* [{\[]""",
    re.VERBOSE,
)
_FORMAT_KEY = rb'"format"\s*:\s*"ctxmode\.snapshot\\?/'
_START_BYTES = 400
_EDGE_BYTES = 4000


def is_minidump(source: Source) -> bool:
    """Whether it starts with a minidump's signature."""
    return source.content.startswith(b"MDMP")


def is_snapshot(source: Source) -> bool:
    """Whether it is JSON that names our format among its first or last keys."""
    content = source.content
    if not _JSON_START.match(content, 0, _START_BYTES):
        return False
    edges = content[:_EDGE_BYTES] + content[-_EDGE_BYTES:]
    return re.search(_FORMAT_KEY, edges) is not None
