"""What a selection reads: a source's JSON, its earlier versions, and the files that it links to."""

import posixpath
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import msgspec

from ctxmode.errors import Denied, NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.checks import check_values
from ctxmode.modes.selection.figma_links import key_in
from ctxmode.readers.limits import estimated_values
from ctxmode.store.sources import Version
from ctxmode.text.source import Source

Json = dict[str, Any]


def json_of(source: Source) -> Json:
    check_values(estimated_values(source.content))
    try:
        return msgspec.json.decode(source.content, type=Json)
    except msgspec.DecodeError:
        from ctxmode.readers.json import parse_json

        # Slower, but it reads past a Markdown fence, comments and trailing commas.
        document = parse_json(source)
        if document and isinstance(document.root.value, dict):
            return document.root.value
        raise


def earlier_versions(source: Source, request: Request[Any]) -> list[Version]:
    """What was stored from the same origin before this source, newest first."""
    if not source.metadata.origin:
        return []
    versions = request.versions(source.metadata.origin)
    for index, version in enumerate(versions):
        if version.handle == source.handle:
            return versions[index + 1 :]
    return []


def open_link(request: Request[Any], source: Source, address: str, suffixes: tuple[str, ...]) -> Source:
    """Open a web address, or from a local source a file with one of the suffixes. Never a live system."""
    origin = source.metadata.origin
    address = address.strip()
    base = ""
    if origin.startswith(("http://", "https://")):
        base = origin
    elif address.startswith("//"):
        base = "https:"
    try:
        url = urljoin(base, address)
        parts = urlsplit(url)
    except ValueError:
        raise NotFound(f"{address:.100} is not an address.") from None
    if parts.scheme in ("http", "https") and not key_in(url):
        return request.open(url)

    path = unquote(parts.path).replace("\\", "/")
    is_local = origin.startswith("file:") and not parts.scheme and not parts.netloc
    if not is_local or not path.lower().endswith(suffixes):
        raise Denied(f"{address:.100} is not something that {source.name or 'this source'} may load.")
    folder = posixpath.dirname(origin.removeprefix("file:"))
    try:
        return request.open(posixpath.normpath(f"{folder}/{path}"))
    except NotFound:
        if not path.startswith("/"):
            raise NotFound(f"There is no {address:.100} beside {source.name}.") from None
        return request.open(posixpath.normpath(f"{request.settings.project.as_posix()}/{path}"))
