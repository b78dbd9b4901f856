"""What a Figma URL, or `figma:KEY`, names."""

import re
from urllib.parse import parse_qs, urlsplit

from ctxmode.modes.selection.formats import FIGMA_LINK

_LINK = re.compile(rf"(?:{FIGMA_LINK})(?P<file>[A-Za-z0-9]+)(?:/branch/(?P<branch>[A-Za-z0-9]+))?(?:[/?#]|$)")


def key_in(link: str) -> str:
    """The file's key, or the branch's. Empty if this is not a Figma link."""
    match = _LINK.match(link)
    if not match:
        return ""
    return match["branch"] or match["file"]


def parameter_in(link: str, name: str) -> str:
    if not key_in(link):
        return ""
    return parse_qs(urlsplit(link).query).get(name, [""])[0]


def node_in(link: str) -> str:
    return parameter_in(link, "node-id").replace("-", ":")
