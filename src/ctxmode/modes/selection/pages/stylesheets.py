"""What a page links to: its stylesheets in cascade order, with their imports, and its images and fonts."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.pages.css import Sheet, Within, wrap
from ctxmode.modes.selection.sources import open_link
from ctxmode.text.source import Source

_MOST_FILES = 200
_MOST_SHEETS = 100
_STYLE_ELEMENTS = (
    'style:is(:not([type]), [type=""], [type="text/css" i]), '
    "link[rel~=stylesheet i][href]:not([rel~=alternate], [disabled])"
)


class Stylesheet(NamedTuple):
    """CSS, and where it came from."""

    text: str
    """Inside the at-rules that its link or import puts it in."""
    source: Source
    """What its addresses are relative to."""

    @property
    def parsed(self) -> Sheet:
        return self.source.derive(_cached_parser)(self.text)


def _cached_parser(source: Source) -> Callable[[str], Sheet]:
    return cache(Sheet)


def base_of(tree: LexborHTMLParser) -> str:
    """The folder that a page's `<base>` names, or ""."""
    base = tree.css_first("base[href]")
    if not base:
        return ""
    folder, slash, _ = (base.attributes["href"] or "").rpartition("/")
    return folder + slash


def with_base(base: str, address: str) -> str:
    is_absolute = address.startswith("/") or ":" in address
    return address if is_absolute else base + address


class Loader:
    """Opens each address once for a request, so that all of it sees one snapshot."""

    def __init__(self, request: Request[Any]) -> None:
        self._request = request
        self._opened: dict[tuple[str, str], Source | None] = {}
        self.failures: list[str] = []

    def open(self, referrer: Source, address: str, suffixes: tuple[str, ...]) -> Source | None:
        key = (referrer.metadata.origin, address)
        if key in self._opened:
            return self._opened[key]
        if len(self._opened) >= _MOST_FILES:
            self._fail(f"what the page links to after its first {_MOST_FILES} files.")
            return None
        try:
            self._opened[key] = open_link(self._request, referrer, address, suffixes)
        except CtxmodeError as error:
            self._opened[key] = None
            self._fail(str(error))
        return self._opened[key]

    def stylesheets(
        self, page: Source, tree: LexborHTMLParser, versions: Mapping[str, Source]
    ) -> list[Stylesheet]:
        """`versions` stand in for the files of those origins."""
        seen: set[tuple[str, Within]] = set()

        def load(referrer: Source, address: str, within: Within) -> Iterator[Stylesheet]:
            source = self.open(referrer, address, (".css",))
            if not source or (source.handle, within) in seen:
                return
            if len(seen) >= _MOST_SHEETS:
                self._fail(f"the page's stylesheets after its first {_MOST_SHEETS}.")
                return
            seen.add((source.handle, within))
            source = versions.get(source.metadata.origin, source)
            yield from with_imports(Stylesheet(wrap(source.text, within), source))

        def with_imports(sheet: Stylesheet) -> Iterator[Stylesheet]:
            for imported in sheet.parsed.imports:
                layers = sheet.parsed.layers[: imported.layers_before]
                if layers:  # they rank as they are first named, which is before the import
                    yield Stylesheet("".join(wrap("", layer) for layer in layers), sheet.source)
                yield from load(sheet.source, imported.address, tuple(dict.fromkeys(imported.within)))
            yield sheet

        sheets: list[Stylesheet] = []
        base = base_of(tree)
        for node in tree.css(_STYLE_ELEMENTS):
            media = node.attributes.get("media")
            within = (f"@media {media}",) if media else ()
            if node.tag == "link":
                sheets += load(page, with_base(base, node.attributes["href"] or ""), within)
            else:
                sheets += with_imports(Stylesheet(wrap(node.text(), within), page))
        return sheets

    def _fail(self, cause: str) -> None:
        if cause not in self.failures:
            self.failures.append(cause)
