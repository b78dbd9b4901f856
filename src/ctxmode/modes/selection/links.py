"""Opens what a source points to. A source's own words choose only among files and web addresses."""

import posixpath
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from ctxmode.connectors.figma_links import key_in
from ctxmode.errors import Denied, NotFound
from ctxmode.modes.mode import Request
from ctxmode.text.source import Source


def linked(request: Request[Any], source: Source, address: str, suffixes: tuple[str, ...]) -> Source:
    """A local file must have one of the suffixes, and only a local source may name one."""
    origin, address = source.about.origin, address.strip()
    is_remote = origin.startswith(("http://", "https://"))
    try:
        url = urljoin(origin if is_remote else "https:" if address.startswith("//") else "", address)
        parts = urlsplit(url)
    except ValueError:
        raise NotFound(f"{address[:100]} is not an address.") from None
    if parts.scheme in ("http", "https") and not key_in(url):
        return request.open(url)
    path = unquote(parts.path).replace("\\", "/")
    if parts.scheme or parts.netloc or not origin.startswith("file:") or not path.lower().endswith(suffixes):
        raise Denied(f"{address[:100]} is not something that {source.name or 'this source'} may load.")
    folder = posixpath.dirname(origin.removeprefix("file:"))
    try:
        return request.open(posixpath.normpath(f"{folder}/{path}"))
    except NotFound:
        if not path.startswith("/"):
            raise NotFound(f"There is no {address[:100]} beside {source.name}.") from None
        return request.open(posixpath.normpath(f"{request.settings.project.as_posix()}/{path}"))
