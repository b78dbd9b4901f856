"""The elements of an HTML page, styled by its CSS. An element's id is a selector that finds only it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ctxmode.modes.selection.readers.cascade import FORCED, Cascade, Style
from ctxmode.modes.selection.readers.css import Sheet
from ctxmode.modes.selection.readers.css_conditions import Screen
from ctxmode.modes.selection.readers.css_variables import Scope
from ctxmode.modes.selection.readers.design import check_count, check_depth
from ctxmode.modes.selection.readers.element import Binding, Element

_UNSEEN = frozenset({"head", "script", "style", "template", "noscript", "link", "meta", "title"})
_LAYOUT = re.compile(
    r"(display|position|top|right|bottom|left|inset|z-index|float|clear|order|(min-|max-)?(width|height)|"
    r"(row-|column-)?gap|box-sizing|aspect-ratio|transform|rotate|scale|translate)$|"
    r"margin|padding|flex|grid|align-|justify-|place-|overflow(-[xy])?$"
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*")
_LONGEST_ATTRIBUTE = 300


class State(NamedTuple):
    """How a state is forced."""

    own: dict[str, str]
    """Attributes for the element."""
    ancestors: dict[str, str]
    words: str
    """Those of the selectors that could notice."""
    takers: str
    """The descendants that can be in it."""


_HOVER, _ACTIVE, _WITHIN = ({FORCED + name: ""} for name in ("hover", "active", "focus-within"))
_CONTROLS = "button, input, select, textarea"
STATES = {
    "hover": State(_HOVER, _HOVER, ":hover", "*"),
    "focus": State(_WITHIN | {f"{FORCED}focus": ""}, _WITHIN, ":focus", f"{_CONTROLS}, a[href], [tabindex]"),
    "pressed": State(_HOVER | _ACTIVE, _HOVER | _ACTIVE, ":hover|:active", "*"),
    "disabled": State({"disabled": "", "aria-disabled": "true"}, {}, "disabled|enabled", _CONTROLS),
    "checked": State({"checked": ""}, {}, "checked", "[type=checkbox], [type=radio]"),
}


class Node(Struct, gc=False):
    """An element of the page before it is styled."""

    raw: LexborNode
    parent: int
    """Its parent's place in the page's list of nodes."""
    place: int
    """Among its parent's child elements."""
    bare: Element
    inline: str


class Page:
    """One chosen element, its ancestors and its descendants, as a list with each after its parent.

    It changes its tree to force states, so it is for one caller.
    """

    def __init__(
        self,
        tree: LexborHTMLParser,
        chosen: LexborNode,
        sheets: Sequence[Sheet],
        screen: Screen,
        tokens: Callable[[str], Binding | None],
    ) -> None:
        lineage = [chosen]
        while (parent := lineage[0].parent) is not None and parent.is_element_node:
            check_depth(len(lineage))
            lineage.insert(0, parent)
        self.nodes: list[Node] = []
        self.chosen, self._lineage = len(lineage) - 1, lineage
        self._ids = Counter(node.id for node in tree.css("[id]"))
        self._add(lineage[0], -1, 0, "", 0)
        self._cascade, self._top = Cascade(tree, lineage, sheets, screen), Style(Scope({}, None, tokens))
        self._matches = self._cascade.matches()
        self.styles = self._styled(self._matches)
        self.look = cache(self._look)

    def styles_in(self, state: State, with_descendants: bool = False) -> list[Style]:
        """Each node's style while the chosen one, and perhaps all inside it, are in a state."""
        *ancestors, chosen = self._lineage
        if not self._cascade.notices(state.words):
            return self.styles
        inner = chosen.css(state.takers) if with_descendants else []
        takers = {one.mem_id: one for one in (chosen, *inner)}
        forced = [(one, state.own) for one in takers.values()] + [(one, state.ancestors) for one in ancestors]
        added = [(one.attrs, name, own[name]) for one, own in forced for name in own if name not in one.attrs]
        for attributes, name, value in added:
            attributes[name] = value
        matches = self._cascade.matches(state.words)
        for attributes, name, _ in added:
            del attributes[name]
        return self.styles if matches == self._matches else self._styled(matches)

    def elements(self, styles: list[Style]) -> list[Element]:
        """One for each node. They share their dicts, so those must be replaced and never changed."""
        elements: list[Element] = []
        for at, (node, style) in enumerate(zip(self.nodes, styles, strict=True)):
            bare, look = node.bare, self.look(style, at == self.chosen)
            is_hidden = look.layout.get("display", "none" if bare.hidden else "") == "none"
            own = replace(bare, layout=look.layout, style=look.style, tokens=look.tokens, hidden=is_hidden)
            own.children = []
            if elements:
                elements[node.parent].children.append(own)
            elements.append(own)
        for own, style in zip(elements, styles, strict=True):
            for name, inner in sorted(style.pseudos.items(), reverse=True):
                if name in own.attributes or inner.values.get("content", ("none",))[0] != "none":
                    extra = replace(self.look(inner, False), id=f"{own.id}::{name}", name=f"::{name}")
                    own.children.insert(0 if name == "before" else len(own.children), extra)
        return elements

    def _look(self, style: Style, is_chosen: bool) -> Element:
        """The chosen element has what it inherits; its descendants, only what they set."""
        look = Element("", "", "pseudo")
        for name, (value, used) in (style.inherited | style.values if is_chosen else style.values).items():
            if value or used:
                set_property(look, name, value)
                look.tokens |= {name: tuple(dict.fromkeys(used))} if used else {}
        return look

    def _styled(self, matches: dict[int, tuple[int, ...]]) -> list[Style]:
        styles: list[Style] = []
        for node in self.nodes:
            outer = styles[node.parent] if styles else self._top
            styles.append(self._cascade.style(outer, matches.get(node.raw.mem_id, ()), node.inline))
        return styles

    def _add(self, raw: LexborNode, parent: int, place: int, id: str, depth: int) -> None:
        check_depth(depth)
        check_count(at := len(self.nodes))
        tag, said, parts = raw.tag or "", raw.attributes, list(raw.iter(include_text=True))
        if (own := said.get("id")) and self._ids[own] == 1 and _PLAIN_NAME.fullmatch(own):
            id = f"#{own}"
        elif tag in ("html", "body"):
            id = tag
        name = f"{tag}#{own}" if own else ".".join([tag, *(said.get("class") or "").split()[:2]])
        bare = Element(id, name, tag, _own_text(tag, parts), hidden="hidden" in said)
        bare.attributes = {
            name: _clipped(value or "true")
            for name, value in said.items()
            if name not in ("id", "class", "style") and not name.startswith("on")
            if not (name == "value" and (said.get("type") or "").lower() in ("password", "hidden"))
        }
        self.nodes.append(Node(raw, parent, place, bare, said.get("style") or ""))
        children = [(part.tag or "", part) for part in parts if part.is_element_node]
        tags = Counter(tag for tag, _ in children) if len(children) > 1 else {}
        for place, (inner, child) in enumerate(children):
            if at < self.chosen:
                is_wanted = child.mem_id == self._lineage[at + 1].mem_id
            else:
                is_wanted = tag != "svg" and inner not in _UNSEEN
            if is_wanted:
                is_alone = tags.get(inner, 1) == 1 and _PLAIN_NAME.fullmatch(inner)
                step = inner if is_alone else f":nth-child({place + 1})"
                self._add(child, at, place, f"{id}>{step}", depth + 1)


def set_property(element: Element, name: str, value: str) -> None:
    (element.layout if _LAYOUT.match(name) else element.style)[name] = _clipped(value)


def _own_text(tag: str, parts: list[LexborNode]) -> str:
    """`…` stands where a child element interrupts it."""
    text = "".join([part.text_content or "\0" * part.is_element_node for part in parts])
    if "\0" in text:
        text = "…".join(filter(str.strip, text.split("\0")))
    return text.strip("\n") if tag in ("pre", "textarea") else " ".join(text.split())


def _clipped(value: str) -> str:
    is_long_data = len(value) > _LONGEST_ATTRIBUTE and "data:" in value
    return re.sub(r'(data:[^,]{0,60},)(?:[^"]+(?=")|[^)]+)', r"\1…", value) if is_long_data else value
