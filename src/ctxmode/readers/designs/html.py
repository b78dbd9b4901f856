"""The elements of an HTML page, styled by its CSS. An element's id is a selector that finds only it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ctxmode.readers.designs.cascade import FORCED, Cascade
from ctxmode.readers.designs.css import Rule
from ctxmode.readers.designs.css_variables import Scope
from ctxmode.readers.designs.design import check_depth, count_elements
from ctxmode.readers.designs.differences import differences
from ctxmode.readers.designs.element import Binding, Element

INHERITED = frozenset(
    {"color", "cursor", "direction", "letter-spacing", "line-height", "visibility", "white-space"}
    | {"font", "font-family", "font-size", "font-style", "font-weight", "text-align", "text-transform"}
)
_UNSEEN = frozenset({"head", "script", "style", "template", "noscript", "link", "meta", "title"})
_LAYOUT = re.compile(
    r"(display|position|top|right|bottom|left|inset|z-index|float|clear|order|(min-|max-)?(width|height)|"
    r"(row-|column-)?gap|box-sizing|aspect-ratio|transform|rotate|scale|translate)$|"
    r"margin|padding|flex|grid|align-|justify-|place-|overflow(-[xy])?$"
)
_ONE_COLOUR = re.compile(r"#\w+|(?!none$)[a-z]+|(rgb|hsl|oklch|oklab|lab|lch|color)a?\([^()]*\)|var\([^ ]*\)")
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


class _Inherited(NamedTuple):
    scope: Scope
    values: dict[str, tuple[str, list[Binding]]]


_HOVER, _ACTIVE, _WITHIN = ({FORCED + name: ""} for name in ("hover", "active", "focus-within"))
_CONTROLS = "button, input, select, textarea"
STATES = {
    "hover": State(_HOVER, _HOVER, ":hover", "*"),
    "focus": State(_WITHIN | {f"{FORCED}focus": ""}, _WITHIN, ":focus", f"{_CONTROLS}, a[href], [tabindex]"),
    "pressed": State(_HOVER | _ACTIVE, _HOVER | _ACTIVE, ":hover|:active", "*"),
    "disabled": State({"disabled": "", "aria-disabled": "true"}, {}, "disabled|enabled", _CONTROLS),
    "checked": State({"checked": ""}, {}, "checked", "[type=checkbox], [type=radio]"),
}


def lineage(node: LexborNode) -> list[LexborNode]:
    nodes = [node]
    while (parent := nodes[-1].parent) is not None and parent.is_element_node:
        check_depth(len(nodes))
        nodes.append(parent)
    return nodes[::-1]


def name_of(node: LexborNode) -> str:
    own = (
        [f"#{node.id}"]
        if node.id
        else [f".{name}" for name in (node.attributes.get("class") or "").split()[:2]]
    )
    return "".join([node.tag or "", *own])


def set_property(element: Element, name: str, value: str) -> None:
    (element.layout if _LAYOUT.match(name) else element.style)[name] = value


class Page:
    """A page around one chosen element. It changes its tree to force states, so it is for one caller."""

    def __init__(
        self,
        tree: LexborHTMLParser,
        chosen: LexborNode,
        rules: Sequence[Rule],
        layers: Sequence[str],
        tokens: Callable[[str], Binding | None],
    ) -> None:
        self._cascade, self._tokens = Cascade(tree, lineage(chosen), rules, layers), tokens
        self._ids = Counter(node.id for node in tree.css("[id]"))

    def element(self, node: LexborNode) -> Element:
        """The chosen element has what it inherits; its descendants, only what they set."""
        inherited, id = _Inherited(Scope({}, None, self._tokens), {}), ""
        for outer in lineage(node):
            siblings = _children(outer.parent) if id and outer.parent else [("", outer)]
            id = self._id(outer, id, next(step for step, one in siblings if one.mem_id == outer.mem_id))
            if outer.mem_id != node.mem_id:
                inherited = self._style(Element("", "", ""), self._cascade.declared(outer), inherited)
        element = self._build(node, id, inherited, count_elements(), 0)
        for name, (value, used) in inherited.values.items():
            if name not in element.style and not (
                "font" in element.style and name.startswith(("font", "line-"))
            ):
                element.style[name] = value
                element.tokens |= {name: tuple(used)} if used else {}
        return element

    def element_in(self, node: LexborNode, state: State, inner: Sequence[LexborNode] = ()) -> Element | None:
        """The element with it and `inner` in a state, or None when no rule notices."""
        changed = [(one, state.own) for one in (node, *inner)]
        changed += [(outer, state.ancestors) for outer in lineage(node)[:-1]]
        before = [(one, name, one.attributes.get(name, False)) for one, own in changed for name in own]
        for one, own in changed:
            for name, value in own.items():
                one.attrs[name] = value
        element = self.element(node) if self._cascade.rematch(state.words) else None
        for one, name, old in before:
            if isinstance(old, bool):
                del one.attrs[name]
            else:
                one.attrs[name] = old
        self._cascade.rematch(state.words)
        return element

    def add_inner_states(self, node: LexborNode, element: Element, drawn: dict[str, Element]) -> None:
        """Give its descendants what their own states add, as written. `drawn` has it in its own states."""
        by_id = {one.id: one for one in element.walk() if one is not element}
        for name, state in STATES.items() if by_id else ():
            inner = [one for one in node.css(state.takers) if one.mem_id != node.mem_id]
            own = {one.id: one for one in drawn.get(name, drawn[""]).walk()}
            forced = self.element_in(node, state, inner) if inner else None
            for one in forced.walk() if forced else ():
                if one.id in by_id and one.id in own:
                    found = differences(replace(own[one.id], children=[]), replace(one, children=[]))
                    if kept := [change for change in found if change.property not in state.own]:
                        by_id[one.id].states = by_id[one.id].states | {name: kept}

    def _id(self, node: LexborNode, parent: str, step: str) -> str:
        if node.id and self._ids[node.id] == 1 and re.fullmatch(r"[^\W\d][\w-]*", node.id):
            return f"#{node.id}"
        return node.tag or "" if node.tag in ("html", "body") else f"{parent}>{step}"

    def _build(
        self, node: LexborNode, id: str, outer: _Inherited, count: Iterator[int], depth: int
    ) -> Element:
        check_depth(depth)
        next(count)
        element = Element(id, name_of(node), node.tag or "", _own_text(node))
        inherited = self._style(element, self._cascade.declared(node), outer)
        element.attributes = {
            name: _clipped(value or "true")
            for name, value in node.attributes.items()
            if name not in ("id", "class", "style") and not name.startswith((FORCED, "on"))
            if not (name == "value" and node.attributes.get("type") in ("password", "hidden"))
        }
        element.hidden = (
            element.layout.get("display", "none" if "hidden" in node.attributes else "") == "none"
        )
        for step, child in _children(node) if node.tag != "svg" else ():
            if child.tag not in _UNSEEN:
                element.children.append(
                    self._build(child, self._id(child, id, step), inherited, count, depth + 1)
                )
        for pseudo in ("before", "placeholder", "after"):
            declared = self._cascade.declared(node, pseudo)
            if declared and (pseudo in node.attributes or declared.get("content", "none") != "none"):
                extra = Element(f"{id}::{pseudo}", f"::{pseudo}", "pseudo")
                self._style(extra, declared, inherited)
                element.children.insert(0 if pseudo == "before" else len(element.children), extra)
        return element

    def _style(self, element: Element, declared: dict[str, str], outer: _Inherited) -> _Inherited:
        """Give the element its declared values, and return what its children inherit."""
        scope = outer.scope.within({name: value for name, value in declared.items() if name.startswith("--")})
        values = dict(outer.values)
        for name, written in declared.items():
            if name.startswith("--"):
                continue
            value, used = (
                outer.values[name] if written == "inherit" and name in values else scope.substitute(written)
            )
            name = "background-color" if name == "background" and _ONE_COLOUR.fullmatch(value) else name
            set_property(element, name, _clipped(value))
            element.tokens.pop(name, None)
            element.tokens |= {name: tuple(dict.fromkeys(used))} if used else {}
            values |= {name: (value, used)} if name in INHERITED else {}
        return _Inherited(scope, values)


def _children(node: LexborNode) -> list[tuple[str, LexborNode]]:
    """Each child element, with the shortest step of a selector that picks it."""
    children = [child for child in node.iter() if child.is_element_node]
    tags = Counter(child.tag for child in children)
    return [
        (
            child.tag or "" if tags[child.tag] == 1 and ":" not in (child.tag or "") else f":nth-child({at})",
            child,
        )
        for at, child in enumerate(children, 1)
    ]


def _own_text(node: LexborNode) -> str:
    """`…` stands where a child element interrupts it."""
    parts = [
        part.text_content or "" if part.is_text_node else "\0" * part.is_element_node
        for part in node.iter(include_text=True)
    ]
    text = re.sub(r"\0[\0\s]*\0|\0", "…", re.sub(r"^[\0\s]+", "", "".join(parts)).rstrip("\0 \t\n"))
    return text if node.tag in ("pre", "textarea") else " ".join(text.split())


def _clipped(value: str) -> str:
    is_long_data = len(value) > _LONGEST_ATTRIBUTE and "data:" in value
    return re.sub(r"(data:[^,]{0,60},)[^\"')]+", r"\1…", value) if is_long_data else value
