"""What a Figma URL, or `figma:KEY`, names."""

import re
from urllib.parse import parse_qs, urlsplit

_LINK = re.compile(
    r"(?:figma:|https://(?:www\.|embed\.)?figma\.com/(?:design|file|proto|board)/)"
    r"([A-Za-z0-9]+)(?:/branch/([A-Za-z0-9]+))?(?:[/?#]|$)"
)


def key_in(link: str) -> str:
    """The file's key, or the branch's. Empty if this is not a Figma link."""
    found = _LINK.match(link)
    return found[2] or found[1] if found else ""


def asked_in(link: str, name: str) -> str:
    return parse_qs(urlsplit(link).query).get(name, [""])[0] if key_in(link) else ""


def node_in(link: str) -> str:
    return asked_in(link, "node-id").replace("-", ":")
