"""Which declarations win on each element of a page, and what it inherits."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache

import tinycss2
from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ctxmode.modes.selection.readers.css import INITIAL_LAYER, Declaration, Rule, Sheet, Within, declarations
from ctxmode.modes.selection.readers.css_conditions import Screen
from ctxmode.modes.selection.readers.css_variables import Scope
from ctxmode.modes.selection.readers.element import Binding

FORCED = "data-ctxmode-"
"""A state is forced with an attribute, which weighs what a pseudo-class does."""
INHERITED = frozenset(
    {"color", "cursor", "direction", "letter-spacing", "line-height", "visibility", "white-space"}
    | {"font", "font-family", "font-size", "font-style", "font-weight", "text-align", "text-transform"}
)
# Escapes and preludes are matched to be skipped: `.hover\:big`, `@media (hover:hover)`.
_DYNAMIC = re.compile(
    r"\\.|@(?:media|supports)[^{};]*|:(hover|active|focus-within|focus)(?:-visible)?(?![\w-])"
)
_PSEUDO_ELEMENT = re.compile(r"(?<!\\)::?(before|after|placeholder)$")
_ONE_COLOUR = re.compile(r"#\w+|(?!none$)[a-z]+|(rgb|hsl|oklch|oklab|lab|lch|color)a?\([^()]*\)|var\([^ ]*\)")
_SIDE = "(top|right|bottom|left)"
# For a shorthand, the longhands that it resets. Most reset all that start with their name.
_RESETS = {
    **dict.fromkeys(("margin", "padding", "margin-inline", "padding-inline", "margin-block"), "{}-.*"),
    **dict.fromkeys(("padding-block", "background", "transition", "animation", "list-style"), "{}-.*"),
    **dict.fromkeys(("border-top", "border-right", "border-bottom", "border-left"), "{}-(?!.*radius).*"),
    **{f"border-{part}": f"border-{_SIDE}-{part}" for part in ("color", "style", "width")},
    **{"border": "{}-(?!.*radius|collapse|spacing).*", "border-radius": "border-.*-radius"},
    **{"font": "font-.*|line-height", "flex": "flex-(grow|shrink|basis)", "outline": "{}-(?!offset).*"},
    **{"overflow": "{}-[xy]", "text-decoration": "{}-.*", "inset": _SIDE, "gap": "(row|column)-gap"},
}


class Style(Struct, eq=False):
    """Elements that match the same rules under the same parent's style share one."""

    scope: Scope
    values: dict[str, tuple[str, list[Binding]]] = {}
    """Those that it sets, with the variables that they use. An empty one is for a browser to tell."""
    inherited: dict[str, tuple[str, list[Binding]]] = {}
    """What its children inherit."""
    pseudos: dict[str, "Style"] = {}


def forceable(css: str) -> str:
    return _DYNAMIC.sub(lambda found: f"[{FORCED}{found[1]}]" if found[1] else found[0], css)


class Cascade:
    def __init__(
        self, tree: LexborHTMLParser, lineage: list[LexborNode], sheets: Sequence[Sheet], screen: Screen
    ) -> None:
        """It styles only a lineage and what is inside its last element, as each rule walks the whole page."""
        near, anywhere = _classes([*lineage, *lineage[-1].css("[class]")]), _classes(tree.css("[class]"))
        allows: Callable[[str], bool] = cache(screen.allows)
        self._tree = tree
        self._rules = [
            rule
            for sheet in sheets
            for rule in sheet.rules
            if rule.classes <= (anywhere if re.search("[+~]", rule.selector) else near)
            and all(map(allows, rule.within))
        ]
        self._pseudos = [_PSEUDO_ELEMENT.search(rule.selector) for rule in self._rules]
        self._layers: dict[tuple[str, ...], int] = {}
        for within in ((INITIAL_LAYER,), *(layer for sheet in sheets for layer in sheet.layers)):
            self._layer_order(within)
        self._selected = [self._select(rule) for rule in self._rules]
        self.style = cache(self._style)

    def notices(self, words: str) -> bool:
        return any(re.search(words, rule.selector) for rule in self._rules)

    def matches(self, words: str = "") -> dict[int, tuple[int, ...]]:
        """The rules of each node. The page may have changed for selectors that have one of the `words`."""
        found: dict[int, tuple[int, ...]] = {}
        for at, (rule, nodes) in enumerate(zip(self._rules, self._selected, strict=True)):
            for node in self._select(rule) if words and re.search(words, rule.selector) else nodes:
                found[node] = (*found.get(node, ()), at)
        return found

    def _select(self, rule: Rule) -> set[int]:
        selector = _PSEUDO_ELEMENT.sub("", forceable(rule.selector))
        selector += "*" if selector[-1:] in ("", " ", ">") else ""
        # As in a browser, a rule with an unknown selector is dropped.
        with suppress(SelectolaxError):
            return {node.mem_id for node in self._tree.css(selector)}
        return set()

    def _layer_order(self, within: Within) -> list[float]:
        """Layers rank as they are first named, and what is in no layer above its sublayers."""
        path = tuple(name for rule in within if rule.startswith("@layer") for name in rule[7:].split("."))
        places = [self._layers.setdefault(path[: end + 1], len(self._layers)) for end in range(len(path))]
        return [*places, math.inf]

    def _style(self, outer: Style, matching: tuple[int, ...], inline: str) -> Style:
        rules: dict[str, list[Rule]] = {"": []}
        for at in matching:
            rules.setdefault(pseudo[1] if (pseudo := self._pseudos[at]) else "", []).append(self._rules[at])
        style = _applied(self._winners(rules.pop(""), inline), outer)
        style.pseudos = {name: _applied(self._winners(own, ""), style) for name, own in rules.items()}
        return style

    def _winners(self, rules: list[Rule], inline: str) -> dict[str, str]:
        """The winning value of each property, a shorthand before the longhands that refine it."""
        ranked: list[tuple[tuple[object, ...], Declaration]] = []
        won: dict[str, str] = {}
        for rule in rules:
            if any(one.startswith("@container") for one in rule.within):
                won |= {one.name: "" for one in rule.declarations if one.name[:2] != "--"}
                continue
            layers = self._layer_order(rule.within)
            for one in rule.declarations:
                order = [-place for place in layers] if one.is_important else layers
                ranked.append(((one.is_important, False, order, rule.specificity), one))
        own = declarations(tinycss2.parse_blocks_contents(inline, skip_comments=True))
        ranked += [((one.is_important, True), one) for one in own]
        for _, (name, value, _) in sorted(ranked, key=lambda entry: entry[0]):
            for earlier in _reset_by(name, won):
                del won[earlier]
            won[name] = value
        return won


def _applied(declared: dict[str, str], outer: Style) -> Style:
    variables = {name: value for name, value in declared.items() if name.startswith("--")}
    style = Style(outer.scope.within(variables), inherited=dict(outer.inherited))
    for name, said in declared.items():
        if name in variables or (name, said) == ("font", "inherit"):
            continue
        value, used = style.scope.substitute(said)
        if value == "inherit":
            value, used = outer.inherited.get(name) or outer.values.get(name) or (value, used)
        elif used and not value and name in outer.inherited:  # an empty variable
            value = outer.inherited[name][0]
        name = "background-color" if name == "background" and _ONE_COLOUR.fullmatch(value) else name
        style.values[name] = value, used
        if name in INHERITED and said not in ("", "inherit"):
            for earlier in _reset_by(name, style.inherited):
                del style.inherited[earlier]
            is_relative = name == "font-size" and re.search(r"\d(em|%)$", value)
            style.inherited[name] = f"{value} (set on an ancestor)" if is_relative else value, used
    return style


def _reset_by(name: str, values: Collection[str]) -> list[str]:
    if name not in _RESETS:
        return [name] if name in values else []
    return list(filter(re.compile(f"{name}|{_RESETS[name].format(name)}").fullmatch, values))


def _classes(nodes: list[LexborNode]) -> set[str]:
    return set(" ".join(node.attributes.get("class") or "" for node in nodes).lower().split())
