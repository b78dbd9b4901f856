"""A selection in an HTML page."""

import hashlib
from collections.abc import Iterator
from difflib import get_close_matches

import msgspec
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ctxmode.connectors import browser
from ctxmode.errors import BadInput, NotFound, Unavailable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection import history, measuring
from ctxmode.modes.selection.refining import Wanted, refined
from ctxmode.modes.selection.shapes import Change, Selected, SelectionParams
from ctxmode.modes.selection.stylesheets import Loader, Styles
from ctxmode.modes.selection.tokens import DesignSystem
from ctxmode.modes.selection.writing import write
from ctxmode.ranking.bm25 import Bm25
from ctxmode.readers.designs.css import Screen, media_holds
from ctxmode.readers.designs.design import well_formed
from ctxmode.readers.designs.differences import differences
from ctxmode.readers.designs.element import Binding, Element
from ctxmode.readers.designs.html import STATES, Page, lineage, name_of
from ctxmode.text.source import Source
from ctxmode.types import Slice

_MOST_VERSIONS = 10
_MOST_SCENES = 16


def cut(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    selected, wanted = Selected("html"), Wanted(request.params.properties)
    system = DesignSystem(request, source, None)
    with well_formed(source.name, "an HTML page"):
        reader = _Reader(request, system, selected.notes)
        written, element = reader.read(source, selected)
        if "history" in wanted:
            selected.history = history.latest(request, written, reader.versions(source, written.id), wanted)
    selected.element = refined(element, wanted, system, selected.notes)
    selected.design_system_version = system.version
    return write(source, selected, request, ranking)


def _scenes(source: Source) -> dict[bytes, dict[str, browser.Scene]]:
    """Starting a browser takes most of a second, so its answers are kept with the page."""
    return {}


class _Reader:
    def __init__(self, request: Request[SelectionParams], system: DesignSystem, notes: list[str]) -> None:
        self._request, self._system, self._notes = request, system, notes
        self._loader, self._styles = Loader(request, notes), list[Styles]()
        width, height = map(int, request.params.viewport.split("x"))
        self._screen = Screen(width, height, "dark" if "dark" in request.params.theme.lower() else "light")

    def read(self, source: Source, selected: Selected) -> tuple[Element, Element]:
        """The element as written, and with its states and what the browser measured."""
        tree = LexborHTMLParser(source.text)
        node = self._find(source, tree, str(self._request.params.node) or "body")
        selected.path = [name_of(outer) for outer in lineage(node)]
        self._styles = self._loader.styles(source, tree, lambda current: current)
        page = self._page(tree, node, self._styles)
        written = page.element(node)
        drawn = {"": written} | {
            name: one
            for name, state in STATES.items()
            if (one := page.element_in(node, state)) and one != written
        }
        as_written = drawn
        if self._request.params.browser and browser.find_browser(self._request.settings):
            forced = {name: state for name, state in STATES.items() if name in drawn}
            job = measuring.job_for(
                source, self._styles, self._loader, self._screen, list(drawn.values()), forced
            )
            try:
                scenes = self._measure(source, job)
                drawn = {name: measuring.measured(one, job, scenes[name]) for name, one in drawn.items()}
            except Unavailable as error:
                self._notes.append(f"Values are as written, without boxes. {error}")
        elif self._request.params.browser:
            self._notes.append("Values are as written, without boxes: there is no Chromium here.")
        default = drawn[""]
        states = {
            name: [one for one in differences(default, element) if one.property not in STATES[name].own]
            for name, element in drawn.items()
        }
        page.add_inner_states(node, default, as_written)
        default.states = {name: found for name, found in states.items() if found}
        for element in default.walk():
            # Pressing implies hovering, and may add nothing to it.
            if "pressed" in element.states and element.states["pressed"] == element.states.get("hover"):
                del element.states["pressed"]
        return written, default

    def versions(self, source: Source, id: str) -> Iterator[history.Step]:
        """The page and its stylesheets are taken back one stored version at a time."""
        files = {own.about.origin: own for own in (*(styles.source for styles in self._styles), source)}
        earlier = [version for own in files.values() for version in history.earlier(own, self._request)]
        for version in sorted(earlier, key=lambda version: -version.captured)[:_MOST_VERSIONS]:
            files[version.about.origin] = self._request.open(version.handle)
            tree = LexborHTMLParser((page := files[source.about.origin]).text)
            styles = self._loader.styles(page, tree, lambda current: files.get(current.about.origin, current))
            node = tree.css_first(id) or tree.css_first(str(self._request.params.node) or "body")
            yield history.Step(
                self._page(tree, node, styles).element(node) if node else None, version, Change()
            )

    def _find(self, source: Source, tree: LexborHTMLParser, selector: str) -> LexborNode:
        try:
            nodes = tree.css(selector)
        except SelectolaxError:
            raise BadInput(
                f"{selector[:100]!r} is not a CSS selector. Write one such as #id or nav > .item."
            ) from None
        if not nodes:
            known = {f"#{node.id}" for node in tree.css("[id]")}
            known |= {
                f".{name}"
                for node in tree.css("[class]")
                for name in (node.attributes["class"] or "").split()
            }
            near = ", ".join(get_close_matches(selector[:100], sorted(known)[:3000], 3, 0.4)) or "none"
            raise NotFound(
                f"No element matches {selector[:100]} in {source.name or source.handle}. Nearest: {near}."
            )
        if (count := len({node.mem_id for node in nodes})) > 1:
            self._notes.append(f"This is the first of {count} elements that match.")
        return nodes[0]

    def _page(self, tree: LexborHTMLParser, node: LexborNode, styles: list[Styles]) -> Page:
        queries = {query for own in styles for rule in own.sheet.rules for query in (*own.media, *rule.media)}
        holding = {query for query in queries if media_holds(query, self._screen)}
        rules = [
            rule for own in styles for rule in own.sheet.rules if holding.issuperset(own.media + rule.media)
        ]
        return Page(tree, node, rules, [layer for own in styles for layer in own.sheet.layers], self._token)

    def _token(self, name: str) -> Binding | None:
        found = self._system.named(name)
        return replace(found, chain=(name, *found.chain)) if found else None

    def _measure(self, source: Source, job: browser.Job) -> dict[str, browser.Scene]:
        known, key = source.derive(_scenes), hashlib.sha256(msgspec.msgpack.encode(job)).digest()
        if not (scenes := known.get(key)):
            if len(known) >= _MOST_SCENES:
                known.clear()
            scenes = known[key] = browser.measure(job, self._request.settings)
        return scenes
