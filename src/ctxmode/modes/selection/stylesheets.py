"""The stylesheets of a page, in cascade order, with what they import."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.links import linked
from ctxmode.readers.designs.css import Sheet
from ctxmode.text.source import Source

_MOST_SHEETS = 100


class Styles(NamedTuple):
    text: str
    sheet: Sheet
    source: Source
    """What its addresses are relative to."""
    media: tuple[str, ...]


def _sheet(source: Source) -> Sheet:
    return Sheet(source.text)


def _inline_sheets(source: Source) -> dict[str, Sheet]:
    return {}


class Loader:
    """Opens each address once for a request, so that all of it sees one snapshot."""

    def __init__(self, request: Request[Any], notes: list[str]) -> None:
        self._request, self._notes = request, notes
        self._opened: dict[tuple[str, str], Source | None] = {}

    def open(self, holder: Source, address: str, suffixes: tuple[str, ...]) -> Source | None:
        key = holder.about.origin, address
        if key not in self._opened and len(self._opened) < 2 * _MOST_SHEETS:
            try:
                self._opened[key] = linked(self._request, holder, address, suffixes)
            except CtxmodeError as error:
                self._opened[key] = None
                self._notes.append(f"Not loaded: {error}")
        return self._opened.get(key)

    def styles(
        self, page: Source, tree: LexborHTMLParser, version_of: Callable[[Source], Source]
    ) -> list[Styles]:
        seen: set[tuple[str, tuple[str, ...]]] = set()

        def from_address(holder: Source, address: str, media: tuple[str, ...]) -> Iterator[Styles]:
            source = self.open(holder, address, (".css",))
            if source and (source.handle, media) not in seen and len(seen) < _MOST_SHEETS:
                seen.add((source.handle, media))
                source = version_of(source)
                yield from with_imports(Styles(source.text, source.derive(_sheet), source, media))

        def with_imports(own: Styles) -> Iterator[Styles]:
            for address, query in own.sheet.imports:
                yield from from_address(own.source, address, (*own.media, query) if query else own.media)
            yield own

        found: list[Styles] = []
        inline, base = page.derive(_inline_sheets), tree.css_first("base[href]")
        for node in tree.css("style, link[rel~=stylesheet i][href]:not([rel~=alternate], [disabled])"):
            media = tuple(filter(None, [node.attributes.get("media")]))
            if node.tag == "link":
                address = node.attributes["href"] or ""
                folder = "".join((base.attributes["href"] or "").rpartition("/")[:2]) if base else ""
                is_relative = not address.startswith("/") and ":" not in address
                found += from_address(page, folder * is_relative + address, media)
            else:
                text = node.text()
                found += with_imports(
                    Styles(text, inline.get(text) or inline.setdefault(text, Sheet(text)), page, media)
                )
        return found
