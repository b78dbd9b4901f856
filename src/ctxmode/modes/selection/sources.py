"""What a selection reads: a source parsed, its earlier versions, and the files that it links to."""

import posixpath
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import msgspec

from ctxmode.errors import Denied, NotFound
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.connectors.figma_links import key_in
from ctxmode.modes.selection.readers.design import Design, Json, well_formed
from ctxmode.store.sources import Version
from ctxmode.text.source import Source


def design_of(source: Source) -> Design:
    if source.is_binary:
        from ctxmode.modes.selection.readers.sketch import Sketch
        from ctxmode.modes.selection.readers.sketch_archive import unpack

        with well_formed(source.name, "a Sketch document"):
            return Sketch(unpack(source.content))
    from ctxmode.modes.selection.readers.figma import Figma

    with well_formed(source.name, "Figma's JSON"):
        return Figma(json_of(source))


def json_of(source: Source) -> Json:
    try:
        return msgspec.json.decode(source.content, type=Json)
    except msgspec.DecodeError:
        from ctxmode.readers.json import parse_json

        # Slower, but it reads past a Markdown fence, comments and trailing commas.
        if (document := parse_json(source)) and isinstance(document.root.value, dict):
            return document.root.value
        raise


def earlier_versions(source: Source, request: Request[Any]) -> list[Version]:
    versions = request.versions(source.metadata.origin) if source.metadata.origin else []
    handles = [version.handle for version in versions]
    return versions[handles.index(source.handle) + 1 :] if source.handle in handles else []


def linked(request: Request[Any], source: Source, address: str, suffixes: tuple[str, ...]) -> Source:
    """A web address, or from a local source a file with one of the suffixes. Never a live system."""
    origin, address = source.metadata.origin, address.strip()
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
