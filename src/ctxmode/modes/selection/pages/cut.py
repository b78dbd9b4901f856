"""A selection in an HTML page."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import cache
from typing import NamedTuple

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ctxmode.errors import BadInput, NotFound, TooLarge, Unavailable
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.checks import nearest, well_formed
from ctxmode.modes.selection.elements.differences import differences
from ctxmode.modes.selection.elements.element import Binding, Difference, Element
from ctxmode.modes.selection.output.history import Revision, latest_changes
from ctxmode.modes.selection.output.properties import PropertyFilter, narrow
from ctxmode.modes.selection.output.render import render
from ctxmode.modes.selection.pages import browser, computed
from ctxmode.modes.selection.pages.cascade import Style, select
from ctxmode.modes.selection.pages.conditions import Screen
from ctxmode.modes.selection.pages.page import STATES, Page
from ctxmode.modes.selection.pages.stylesheets import Loader, Stylesheet
from ctxmode.modes.selection.schema import Change, Selected, SelectionParams
from ctxmode.modes.selection.sources import earlier_versions
from ctxmode.modes.selection.tokens.design_system import DesignSystem
from ctxmode.ranking.bm25 import Bm25
from ctxmode.readers.limits import passed_limit
from ctxmode.store.sources import Version
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice

_MOST_VERSIONS = 10
_MOST_CACHED = 8
_MOST_FAILURES = 5
_CACHE_LOCK = threading.Lock()


class _Reading(NamedTuple):
    """The chosen element, with its states and what the browser measured."""

    path: list[str]
    element: Element


def cut_page(source: Source, request: Request[SelectionParams], ranking: Bm25) -> Slice:
    limit = passed_limit(source)
    if limit:
        raise TooLarge(f"{source.name or 'The page'} is over {limit}. Use the digest mode, or grep.")
    system = DesignSystem(request, source)
    wanted = PropertyFilter(request.params.properties)
    selected = Selected("html", design_system_version=system.version)
    with well_formed(source.name, "an HTML page"):
        reader = _PageReader(source, request, system, selected.notes)
        selected.path, element = reader.read()
        if wanted.keeps_group("history"):
            selected.history = reader.history(element, wanted)
    selected.element = narrow(element, wanted, system, selected.notes)
    return render(source, selected, request, ranking)


def _cached_readings(source: Source) -> "LRUCache[object, _Reading]":
    """Measuring takes up to seconds, so the last selections are cached with the page."""
    return LRUCache(_MOST_CACHED)


class _PageReader:
    """Reads one selection from a page and its stylesheets, and adds to `notes` what it could not do."""

    def __init__(
        self, source: Source, request: Request[SelectionParams], system: DesignSystem, notes: list[str]
    ) -> None:
        self._source = source
        self._request = request
        self._system = system
        self._notes = notes
        params = request.params
        width, height = map(int, params.viewport.split("x"))
        self._screen = Screen(width, height, scheme="dark" if "dark" in params.theme.lower() else "light")
        self._selector = str(params.node) or "body"
        self._tree = LexborHTMLParser(source.text)
        self._node = self._find_node()
        self._loader = Loader(request)
        self._sheets = self._loader.stylesheets(source, self._tree, {})

    def read(self) -> _Reading:
        document = self._document()
        self._note_failures()
        content = document or [sheet.text for sheet in self._sheets]
        inputs = msgspec.msgpack.encode((self._selector, self._request.params.theme, self._screen, content))
        key = (hashlib.sha256(inputs).digest(), *self._system.sets)
        cached = self._source.derive(_cached_readings)
        with _CACHE_LOCK:
            reading = cached.get(key)
        if reading:
            return reading
        try:
            reading = self._read(document)
        except Unavailable as error:
            self._notes.append(f"Values are as written, without boxes. {error}")
            return self._read(None)
        with _CACHE_LOCK:
            cached[key] = reading
        return reading

    def history(self, element: Element, wanted: PropertyFilter) -> list[Change]:
        """The page and its stylesheets are taken back one stored version at a time."""
        sources = [*(sheet.source for sheet in self._sheets), self._source]
        files = {source.metadata.origin: source for source in sources}
        versions: list[Version] = []
        for source in files.values():
            versions += earlier_versions(source, self._request)
        versions.sort(key=lambda version: version.captured, reverse=True)

        def revisions() -> Iterator[Revision]:
            for version in versions[:_MOST_VERSIONS]:
                files[version.metadata.origin] = self._request.open(version.handle)
                yield Revision(self._as_written(element.id, files), version, next_edit=Change())

        # Earlier versions are not measured, so they are compared with the present one as it is written.
        written = self._as_written(element.id, files) if versions else None
        return latest_changes(self._request, written or element, revisions(), wanted)

    def _as_written(self, id: str, files: Mapping[str, Source]) -> Element | None:
        source = files[self._source.metadata.origin]
        tree = LexborHTMLParser(source.text)
        node = tree.css_first(id) or tree.css_first(self._selector)
        if not node:
            return None
        page = self._page(tree, node, self._loader.stylesheets(source, tree, files))
        return page.chosen_among(page.elements(page.styles))

    def _document(self) -> browser.Document | None:
        """What the browser is to be given, if one is wanted and there is one."""
        if not self._request.params.browser:
            return None
        if not browser.find_browser(self._request.settings):
            self._notes.append("Values are as written, without boxes: there is no Chromium here.")
            return None
        return computed.document_for(self._source, self._sheets, self._loader, self._screen)

    def _note_failures(self) -> None:
        failures = self._loader.failures
        self._notes += [f"Not loaded: {cause}" for cause in failures[:_MOST_FAILURES]]
        if len(failures) > _MOST_FAILURES:
            self._notes.append(f"Not loaded: {len(failures) - _MOST_FAILURES} more files.")

    def _read(self, document: browser.Document | None) -> _Reading:
        # The browser takes the longest, so all that needs no boxes is done meanwhile.
        with browser.opened(document, self._request.settings) if document else nullcontext() as measure:
            page = self._page(self._tree, self._node, self._sheets)
            state_styles = {name: page.styles_in(state) for name, state in STATES.items()}
            to_draw = {"": page.styles}
            to_draw |= {name: styles for name, styles in state_styles.items() if styles != page.styles}
            measuring = measure(computed.job_for(page, to_draw)) if measure else None
            drawn = {name: page.elements(styles) for name, styles in to_draw.items()}
            all_in_state = {
                name: page.styles_in(state, with_descendants=True) for name, state in STATES.items()
            }
            count_tokens("")  # loads the tokenizer
            scenes = measuring.result() if measuring else {}
        for name, scene in scenes.items():
            computed.apply_scene(page, drawn[name], to_draw[name], scene)

        chosen = page.chosen_among(drawn[""])
        for name in STATES:
            if name in drawn:
                _add_state(chosen, name, list(differences(chosen, page.chosen_among(drawn[name]))))
            _add_descendants_states(
                page, drawn[""], name, chosen_in_state=state_styles[name], all_in_state=all_in_state[name]
            )
        path = [node.unstyled.name for node in page.nodes[: page.chosen + 1]]
        return _Reading(path, chosen)

    def _find_node(self) -> LexborNode:
        selector = self._selector
        try:
            nodes = select(self._tree, selector)
        except SelectolaxError:
            raise BadInput(f"{selector!r:.100} is not a CSS selector, such as #id or nav > .item.") from None
        if not nodes:
            offered = ", ".join(nearest(selector, _simple_selectors(self._tree))) or "none"
            name = self._source.name or self._source.handle
            raise NotFound(f"No element matches {selector:.100} in {name}. Nearest: {offered}.")
        count = len({node.mem_id for node in nodes})
        if count > 1:
            self._notes.append(f"This is the first of {count} elements that match.")
        return nodes[0]

    def _page(self, tree: LexborHTMLParser, node: LexborNode, sheets: list[Stylesheet]) -> Page:
        parsed = [sheet.parsed for sheet in sheets]
        return Page(tree, node, sheets=parsed, screen=self._screen, find_token=self._find_token)

    def _find_token(self, name: str) -> Binding | None:
        binding = self._system.find(name)
        return replace(binding, chain=(name, *binding.chain)) if binding else None


def _simple_selectors(tree: LexborHTMLParser) -> list[str]:
    selectors = {f"#{node.id}" for node in tree.css("[id]")}
    for node in tree.css("[class]"):
        selectors.update(f".{name}" for name in (node.attributes["class"] or "").split())
    return sorted(selectors)


def _add_descendants_states(
    page: Page,
    elements: list[Element],
    state: str,
    *,
    chosen_in_state: list[Style],
    all_in_state: list[Style],
) -> None:
    """Give descendants what their own state adds to the chosen element's, as written."""
    if all_in_state is chosen_in_state:
        return

    @cache
    def changes(before: Style, after: Style) -> list[Difference]:
        return list(differences(page.appearance(before), page.appearance(after)))

    for index in range(page.chosen + 1, len(elements)):
        before = chosen_in_state[index]
        after = all_in_state[index]
        if before is after:
            continue
        _add_state(elements[index], state, changes(before, after))
        for name in before.pseudo_elements.keys() & after.pseudo_elements.keys():
            for child in elements[index].children:
                if child.name == f"::{name}":
                    _add_state(
                        child, state, changes(before.pseudo_elements[name], after.pseudo_elements[name])
                    )


def _add_state(element: Element, state: str, changes: list[Difference]) -> None:
    # Pressing implies hovering, and may add nothing to it.
    repeats_hover = state == "pressed" and changes == element.states.get("hover")
    if changes and not repeats_hover:
        element.states = element.states | {state: changes}
