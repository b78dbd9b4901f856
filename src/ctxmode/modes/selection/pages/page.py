"""The elements of an HTML page, styled by its CSS. An element's id is a selector that finds only it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ctxmode.modes.selection.checks import check_count, check_depth
from ctxmode.modes.selection.elements.element import Element
from ctxmode.modes.selection.pages.cascade import FORCED, Cascade, Matches, Style
from ctxmode.modes.selection.pages.conditions import Screen
from ctxmode.modes.selection.pages.css import Sheet
from ctxmode.modes.selection.pages.variables import FindToken, Scope

_UNSEEN_TAGS = frozenset({"head", "script", "style", "template", "noscript", "link", "meta", "title"})
_STRUCK_TAGS = frozenset({"del", "s", "strike"})
_LAYOUT_PROPERTY = re.compile(
    r"""
    (   display | position | top | right | bottom | left | inset | z-index | float | clear | order
        | (min-|max-)?(width|height) | (row-|column-)?gap | box-sizing | aspect-ratio
        | transform | rotate | scale | translate | overflow(-[xy])?
    )$
    | margin | padding | flex | grid | align- | justify- | place-  # and all that start so
    """,
    re.VERBOSE,
)
_DATA_URL = re.compile(
    r"""
    (?P<head> data:[^,]{0,60}, )
    (?: [^"]+(?=") | [^)]+ )  # to its closing quote, or bracket
    """,
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*")  # needs no escape in a selector
_LONGEST_DATA_URL = 300
_CLASSES_IN_NAME = 2


class State(NamedTuple):
    """How a state is forced."""

    attributes: dict[str, str]
    ancestor_attributes: dict[str, str]
    selectors: str
    """A pattern for those that could notice."""
    descendants: str
    """A selector for those that can be in it."""


_HOVER = {f"{FORCED}hover": ""}
_PRESSED = _HOVER | {f"{FORCED}active": ""}
_FOCUS_WITHIN = {f"{FORCED}focus-within": ""}
_FOCUS = _FOCUS_WITHIN | {f"{FORCED}focus": ""}
_CONTROLS = "button, input, select, textarea"
STATES = {
    "hover": State(_HOVER, _HOVER, selectors=":hover", descendants="*"),
    "focus": State(
        _FOCUS, _FOCUS_WITHIN, selectors=":focus", descendants=f"{_CONTROLS}, a[href], [tabindex]"
    ),
    "pressed": State(_PRESSED, _PRESSED, selectors=":hover|:active", descendants="*"),
    "disabled": State(
        {"disabled": "", "aria-disabled": "true"}, {}, selectors="disabled|enabled", descendants=_CONTROLS
    ),
    "checked": State({"checked": ""}, {}, selectors="checked", descendants="[type=checkbox], [type=radio]"),
}


class Node(Struct, gc=False):
    """An element of the page before it is styled."""

    mem_id: int
    parent: int
    """Its parent's index in the page's list of nodes."""
    place: int
    """Among its parent's child elements."""
    unstyled: Element
    inline_style: str


class Page:
    """One chosen element, its ancestors and its descendants, as a list with each after its parent.

    It changes its tree to force states, so it is for one caller.
    """

    def __init__(
        self,
        tree: LexborHTMLParser,
        chosen: LexborNode,
        *,
        sheets: Sequence[Sheet],
        screen: Screen,
        find_token: FindToken,
    ) -> None:
        self._lineage = _lineage_of(chosen)
        self._id_counts = Counter(node.id for node in tree.css("[id]"))
        self.chosen = len(self._lineage) - 1
        """The chosen element's index. Those before it are its ancestors."""
        self.nodes: list[Node] = []
        self._add(self._lineage[0], parent=-1, place=0, id="", depth=0)
        self._cascade = Cascade(tree, self._lineage, sheets, screen)
        self._root_style = Style(Scope({}, None, find_token))
        self.styles = self._styles(self._cascade.matches)
        self.appearance = cache(_appearance)

    def styles_in(self, state: State, *, with_descendants: bool = False) -> list[Style]:
        """Each node's style while the chosen one, and perhaps all inside it, are in a state."""
        if not self._cascade.has_selector(state.selectors):
            return self.styles
        *ancestors, chosen = self._lineage
        forced = [(ancestor, state.ancestor_attributes) for ancestor in ancestors]
        forced.append((chosen, state.attributes))
        if with_descendants:
            forced += [(descendant, state.attributes) for descendant in chosen.css(state.descendants)]
        added = []
        for node, attributes in forced:
            present = node.attrs
            for name, value in attributes.items():
                if name not in present:
                    present[name] = value
                    added.append((present, name))
        changed = self._cascade.changed_matches(state.selectors)
        for present, name in added:
            del present[name]
        return self._styles(self._cascade.matches | changed) if changed else self.styles

    def elements(self, styles: list[Style]) -> list[Element]:
        """One for each node. They share their dicts, so those must be replaced and never changed."""
        elements: list[Element] = []
        for index, (node, style) in enumerate(zip(self.nodes, styles, strict=True)):
            appearance = self.appearance(style, index == self.chosen)
            element = replace(
                node.unstyled,
                layout=appearance.layout,
                style=appearance.style,
                tokens=appearance.tokens,
                children=[],
            )
            if "display" in element.layout:
                element.hidden = element.layout["display"] == "none"
            if elements:
                elements[node.parent].children.append(element)
            elements.append(element)
        for element, style in zip(elements, styles, strict=True):
            if style.pseudo_elements:
                self._add_pseudo_elements(element, style)
        return elements

    def chosen_among(self, elements: list[Element]) -> Element:
        """The chosen element, with what its ancestors do to its meaning: hide it, or strike it through."""
        chosen = elements[self.chosen]
        ancestors = elements[: self.chosen]
        if any(ancestor.hidden for ancestor in ancestors):
            chosen.hidden = True
        if any(map(_is_struck, ancestors)):
            chosen.style = chosen.style | {"text-decoration-line": "line-through (set on an ancestor)"}
        return chosen

    def _add_pseudo_elements(self, element: Element, style: Style) -> None:
        for name, pseudo_style in sorted(style.pseudo_elements.items(), reverse=True):
            content = pseudo_style.values.get("content")
            has_content = content is not None and content.text != "none"
            if has_content or name in element.attributes:  # the latter is a placeholder
                child = replace(self.appearance(pseudo_style), id=f"{element.id}::{name}", name=f"::{name}")
                element.children.insert(0 if name == "before" else len(element.children), child)

    def _styles(self, matches: Matches) -> list[Style]:
        styles: list[Style] = []
        for node in self.nodes:
            parent = styles[node.parent] if styles else self._root_style
            styles.append(self._cascade.style(parent, matches.get(node.mem_id, ()), node.inline_style))
        return styles

    def _add(self, raw: LexborNode, *, parent: int, place: int, id: str, depth: int) -> None:
        index = len(self.nodes)
        check_depth(depth)
        check_count(index)
        tag = raw.tag or ""
        attributes = raw.attributes
        children, text = _contents(raw)
        element = Element(id, tag, tag, text)
        if tag in ("html", "body"):
            element.id = tag
        elif tag == "dialog":
            element.hidden = "open" not in attributes
        if attributes:
            self._read_attributes(element, attributes)
        self.nodes.append(Node(raw.mem_id, parent, place, element, attributes.get("style") or ""))
        if not children or (tag == "svg" and index >= self.chosen):
            return

        tags = [child.tag or "" for child in children]
        tag_counts = Counter(tags) if len(set(tags)) < len(tags) else {}
        for place, child in enumerate(children):
            tag = tags[place]
            if index < self.chosen:
                is_wanted = child.mem_id == self._lineage[index + 1].mem_id
            else:
                is_wanted = tag not in _UNSEEN_TAGS
            if is_wanted:
                is_unique = tag_counts.get(tag, 1) == 1 and _PLAIN_NAME.fullmatch(tag)
                step = tag if is_unique else f":nth-child({place + 1})"
                self._add(child, parent=index, place=place, id=f"{element.id}>{step}", depth=depth + 1)

    def _read_attributes(self, element: Element, attributes: dict[str, str | None]) -> None:
        id = attributes.get("id")
        if id:
            element.name += f"#{id}"
            if self._id_counts[id] == 1 and _PLAIN_NAME.fullmatch(id):
                element.id = f"#{id}"
        else:
            classes = (attributes.get("class") or "").split()
            element.name = ".".join([element.name, *classes[:_CLASSES_IN_NAME]])
        if "hidden" in attributes:
            element.hidden = True
        has_secret_value = (attributes.get("type") or "").lower() in ("password", "hidden")
        for name, value in attributes.items():
            is_handler = name.startswith("on")
            if (
                name not in ("id", "class", "style")
                and not is_handler
                and not (name == "value" and has_secret_value)
            ):
                element.attributes[name] = _clip_data_urls(value or "true")


def set_property(element: Element, name: str, value: str) -> None:
    group = element.layout if _LAYOUT_PROPERTY.match(name) else element.style
    group[name] = _clip_data_urls(value)


def _appearance(style: Style, is_chosen: bool = False) -> Element:
    """A style as an element's properties. The chosen element has what it inherits; others, what they set."""
    element = Element("", "", "pseudo")
    values = style.inherited | style.values if is_chosen else style.values
    for name, value in values.items():
        if value.text or value.bindings:
            set_property(element, name, value.text)
        if value.bindings:
            element.tokens[name] = tuple(dict.fromkeys(value.bindings))
    return element


def _is_struck(element: Element) -> bool:
    decoration = element.style.get("text-decoration-line") or element.style.get("text-decoration")
    if decoration:
        return "line-through" in decoration
    return element.type in _STRUCK_TAGS


def _lineage_of(node: LexborNode) -> list[LexborNode]:
    lineage = [node]
    while node.parent is not None and node.parent.is_element_node:
        check_depth(len(lineage))
        node = node.parent
        lineage.append(node)
    return lineage[::-1]


def _contents(node: LexborNode) -> tuple[list[LexborNode], str]:
    """Its child elements, and its own text, with `…` where a child interrupts that."""
    children = []
    stretches = [""]
    for part in node.iter(include_text=True):
        if part.is_element_node:
            children.append(part)
            stretches.append("")
        else:
            stretches[-1] += part.text_content or ""
    text = "…".join(filter(str.strip, stretches)) if children else stretches[0]
    if node.tag in ("pre", "textarea"):
        return children, text.strip("\n")
    return children, " ".join(text.split())


def _clip_data_urls(value: str) -> str:
    if len(value) <= _LONGEST_DATA_URL:
        return value
    return _DATA_URL.sub(r"\g<head>…", value)
