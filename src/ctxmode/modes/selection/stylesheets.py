"""What a page links to: its stylesheets in cascade order, with their imports, and its images and fonts."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.readers.css import Sheet, Within, wrapped
from ctxmode.modes.selection.sources import linked
from ctxmode.text.source import Source

_MOST_LOADED = 200
_STYLES = (
    'style:is(:not([type]), [type=""], [type="text/css" i]), '
    "link[rel~=stylesheet i][href]:not([rel~=alternate], [disabled])"
)


class Styles(NamedTuple):
    text: str
    """Inside the at-rules that its link or import puts it in."""
    source: Source
    """What its addresses are relative to."""

    @property
    def sheet(self) -> Sheet:
        return self.source.derive(_parser)(self.text)


def _parser(source: Source) -> Callable[[str], Sheet]:
    return cache(Sheet)


def base_of(tree: LexborHTMLParser) -> str:
    base = tree.css_first("base[href]")
    return "".join((base.attributes["href"] or "").rpartition("/")[:2]) if base else ""


def based(base: str, address: str) -> str:
    return address if address.startswith("/") or ":" in address else base + address


class Loader:
    """Opens each address once for a request, so that all of it sees one snapshot."""

    def __init__(self, request: Request[Any]) -> None:
        self._request = request
        self._opened: dict[tuple[str, str], Source | None] = {}
        self.failures: dict[str, None] = {}

    def open(self, holder: Source, address: str, suffixes: tuple[str, ...]) -> Source | None:
        if (key := (holder.metadata.origin, address)) in self._opened:
            return self._opened[key]
        if len(self._opened) >= _MOST_LOADED:
            self.failures[f"what the page links to after its first {_MOST_LOADED} files."] = None
            return None
        try:
            self._opened[key] = linked(self._request, holder, address, suffixes)
        except CtxmodeError as error:
            self._opened[key] = self.failures[str(error)] = None
        return self._opened[key]

    def styles(self, page: Source, tree: LexborHTMLParser, versions: Mapping[str, Source]) -> list[Styles]:
        """`versions` stand in for the files of those origins."""
        seen: set[tuple[str, Within]] = set()

        def from_address(holder: Source, address: str, within: Within) -> Iterator[Styles]:
            source = self.open(holder, address, (".css",))
            if source and (source.handle, within) not in seen and len(seen) < _MOST_LOADED // 2:
                seen.add((source.handle, within))
                source = versions.get(source.metadata.origin, source)
                yield from with_imports(Styles(wrapped(source.text, within), source))

        def with_imports(own: Styles) -> Iterator[Styles]:
            for address, within, named in own.sheet.imports:
                if named:  # layers rank as they are first named, which may be before the import
                    yield Styles("".join(wrapped("", one) for one in own.sheet.layers[:named]), own.source)
                yield from from_address(own.source, address, tuple(dict.fromkeys(within)))
            yield own

        found, base = list[Styles](), base_of(tree)
        for node in tree.css(_STYLES):
            within = (f"@media {media}",) if (media := node.attributes.get("media")) else ()
            if node.tag == "link":
                found += from_address(page, based(base, node.attributes["href"] or ""), within)
            else:
                found += with_imports(Styles(wrapped(node.text(), within), page))
        return found
