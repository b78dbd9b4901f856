"""A selection in an HTML page."""

import hashlib
from collections.abc import Iterator
from functools import cache
from itertools import islice

import msgspec
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ctxmode.errors import BadInput, NotFound, Unavailable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection import history, measuring
from ctxmode.modes.selection.connectors import browser
from ctxmode.modes.selection.design_system import DesignSystem
from ctxmode.modes.selection.finding import nearest
from ctxmode.modes.selection.readers.cascade import Style
from ctxmode.modes.selection.readers.css_conditions import Screen
from ctxmode.modes.selection.readers.design import well_formed
from ctxmode.modes.selection.readers.differences import differences
from ctxmode.modes.selection.readers.element import Binding, Difference, Element
from ctxmode.modes.selection.readers.html import STATES, Page
from ctxmode.modes.selection.refining import Wanted, refined
from ctxmode.modes.selection.schema import Change, Selected, SelectionParams
from ctxmode.modes.selection.sources import earlier_versions
from ctxmode.modes.selection.stylesheets import Loader, Styles
from ctxmode.modes.selection.writing import write
from ctxmode.ranking.bm25 import Bm25
from ctxmode.text.source import Source
from ctxmode.types import Slice

_MOST_VERSIONS = 10
_MOST_KEPT = 8
_MOST_FAILURES = 5
_Read = tuple[list[str], Element, Element]
"""The path, the element as written, and the element with its states and what the browser measured."""


def cut(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    system, wanted = DesignSystem(request, source, None), Wanted(request.params.properties)
    selected = Selected("html", design_system_version=system.version)
    with well_formed(source.name, "an HTML page"):
        reader = _Reader(source, request, system, selected.notes)
        selected.path, written, element = reader.read()
        if "history" in wanted:
            selected.history = history.latest(request, written, reader.versions(written.id), wanted)
    selected.element = refined(element, wanted, system, selected.notes)
    return write(source, selected, request, ranking)


def _kept(source: Source) -> dict[object, _Read]:
    """Measuring takes from half a second up, so the last selections are kept with the page."""
    return {}


class _Reader:
    def __init__(
        self, source: Source, request: Request[SelectionParams], system: DesignSystem, notes: list[str]
    ) -> None:
        self._source, self._request, self._system, self._notes = source, request, system, notes
        width, height = map(int, request.params.viewport.split("x"))
        self._screen = Screen(width, height, "dark" if "dark" in request.params.theme.lower() else "light")
        self._tree, self._selector = LexborHTMLParser(source.text), str(request.params.node) or "body"
        self._node, self._loader = self._find(), Loader(request)
        self._styles = self._loader.styles(source, self._tree, {})

    def read(self) -> _Read:
        params, document = self._request.params, None
        if params.browser and browser.find_browser(self._request.settings):
            document = measuring.document_for(self._source, self._styles, self._loader, self._screen)
        elif params.browser:
            self._notes.append("Values are as written, without boxes: there is no Chromium here.")
        failures = list(self._loader.failures)
        if len(failures) > _MOST_FAILURES:
            failures[_MOST_FAILURES:] = [f"{len(failures) - _MOST_FAILURES} more files."]
        self._notes += [f"Not loaded: {cause}" for cause in failures]
        inputs = self._selector, params.theme, self._screen, document or [own.text for own in self._styles]
        key = hashlib.sha256(msgspec.msgpack.encode(inputs)).digest(), *self._system.sets
        if not (found := (kept := self._source.derive(_kept)).get(key)):
            try:
                found = self._drawn(document)
            except Unavailable as error:
                self._notes.append(f"Values are as written, without boxes. {error}")
                return self._drawn(None)
            if len(kept) >= _MOST_KEPT:
                kept.clear()
            kept[key] = found
        return found

    def versions(self, id: str) -> Iterator[history.Step]:
        """The page and its stylesheets are taken back one stored version at a time."""
        files = {own.metadata.origin: own for own in (*(one.source for one in self._styles), self._source)}
        earlier = [version for own in files.values() for version in earlier_versions(own, self._request)]
        for version in sorted(earlier, key=lambda version: -version.captured)[:_MOST_VERSIONS]:
            files[version.metadata.origin] = self._request.open(version.handle)
            tree = LexborHTMLParser((source := files[self._source.metadata.origin]).text)
            node = tree.css_first(id) or tree.css_first(self._selector)
            page = self._page(tree, node, self._loader.styles(source, tree, files)) if node else None
            yield history.Step(page.elements(page.styles)[page.chosen] if page else None, version, Change())

    def _drawn(self, document: browser.Document | None) -> _Read:
        page = self._page(self._tree, self._node, self._styles)
        in_state = {name: page.styles_in(state) for name, state in STATES.items()}
        styles = {"": page.styles} | {name: own for name, own in in_state.items() if own != page.styles}
        if document:
            scenes = browser.measure(document, measuring.job_for(page, styles), self._request.settings)
            drawn = {name: measuring.measured(page, own, scenes[name]) for name, own in styles.items()}
        else:
            drawn = {name: page.elements(own) for name, own in styles.items()}
        elements = drawn.pop("")
        chosen = elements[page.chosen]
        for name, state in STATES.items():
            if name in drawn:
                _add_state(chosen, name, list(differences(chosen, drawn[name][page.chosen])))
            all_in_state = page.styles_in(state, with_descendants=True)
            _add_inner_states(page, elements, name, in_state[name], all_in_state)
        path = [node.bare.name for node in page.nodes[: page.chosen + 1]]
        return path, page.elements(page.styles)[page.chosen], chosen

    def _find(self) -> LexborNode:
        tree, selector = self._tree, self._selector
        try:
            nodes = tree.css(selector)
        except SelectolaxError:
            raise BadInput(f"{selector[:100]!r} is not a CSS selector, such as #id or nav > .item.") from None
        if not nodes:
            classes = " ".join(node.attributes["class"] or "" for node in tree.css("[class]")).split()
            known = {f"#{node.id}" for node in tree.css("[id]")} | {f".{name}" for name in classes}
            raise NotFound(
                f"No element matches {selector[:100]} in {self._source.name or self._source.handle}. "
                f"Nearest: {', '.join(nearest(selector, sorted(known))) or 'none'}."
            )
        if (count := len({node.mem_id for node in nodes})) > 1:
            self._notes.append(f"This is the first of {count} elements that match.")
        return nodes[0]

    def _page(self, tree: LexborHTMLParser, node: LexborNode, styles: list[Styles]) -> Page:
        return Page(tree, node, [own.sheet for own in styles], self._screen, self._token)

    def _token(self, name: str) -> Binding | None:
        found = self._system.named(name)
        return replace(found, chain=(name, *found.chain)) if found else None


def _add_inner_states(
    page: Page, elements: list[Element], name: str, old: list[Style], new: list[Style]
) -> None:
    """Give descendants what their own state adds to the chosen element's, as written."""

    @cache
    def apart(before: Style, after: Style) -> list[Difference]:
        return list(differences(page.look(before, False), page.look(after, False)))

    for element, before, after in islice(zip(elements, old, new, strict=True), page.chosen + 1, None):
        if before is not after:
            _add_state(element, name, apart(before, after))
            for own in before.pseudos.keys() & after.pseudos.keys():
                for extra in (child for child in element.children if child.name == f"::{own}"):
                    _add_state(extra, name, apart(before.pseudos[own], after.pseudos[own]))


def _add_state(element: Element, name: str, found: list[Difference]) -> None:
    # Pressing implies hovering, and may add nothing to it.
    if found and (name != "pressed" or found != element.states.get("hover")):
        element.states = element.states | {name: found}
