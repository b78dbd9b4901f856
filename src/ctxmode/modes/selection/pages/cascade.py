"""Which declarations win on each element of a page, and what it inherits."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache

import tinycss2
from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ctxmode.modes.selection.pages.conditions import Screen
from ctxmode.modes.selection.pages.css import (
    INITIAL_LAYER,
    PSEUDO_ELEMENT,
    Declaration,
    Rule,
    Sheet,
    Within,
    read_declarations,
)
from ctxmode.modes.selection.pages.variables import Scope, Value

FORCED = "data-ctxmode-"
"""A state is forced with an attribute, which weighs what a pseudo-class does."""
INHERITED = frozenset(
    {"color", "cursor", "direction", "letter-spacing", "line-height", "visibility", "white-space"}
    | {"font", "font-family", "font-size", "font-style", "font-weight", "text-align", "text-transform"}
)
Matches = dict[int, tuple[int, ...]]
"""The indices of the rules that match each node, by its `mem_id`."""

_STATE_PSEUDO_CLASS = re.compile(
    r"""
    \\.                             # skipped: an escape, as in .hover\:big
    | @(?:media|supports)[^{};]*    # skipped: a prelude, as in @media (hover:hover)
    | :(?P<state>hover|active|focus-within|focus) (?:-visible)? (?![\w-])
    """,
    re.VERBOSE,
)
_ONE_COLOUR = re.compile(
    r"""
    \#\w+
    | (?!none$) [a-z]+
    | (rgb|hsl|oklch|oklab|lab|lch|color)a? \( [^()]* \)
    | var\( [^ ]* \)
    """,
    re.VERBOSE,
)
_LEADING_FUNCTION = re.compile(
    r"""
    \\. | \[ [^]]* \]                            # skipped: an escape, or an attribute's selector
    | (?<![^\s,(>+~]) (?P<function> :[\w-]+\( )  # such as :is( at the start of a compound
    """,
    re.VERBOSE,
)
_SIBLING_COMBINATOR = re.compile("[+~]")
_RELATIVE_SIZE = re.compile(r"\d(em|%)$")
_SIDE = "(top|right|bottom|left)"
# For a shorthand, a pattern for the longhands that it resets. {} is its own name.
_LONGHANDS = {
    **dict.fromkeys(("margin", "margin-inline", "margin-block"), "{}-.*"),
    **dict.fromkeys(("padding", "padding-inline", "padding-block"), "{}-.*"),
    **dict.fromkeys(("background", "transition", "animation", "list-style", "text-decoration"), "{}-.*"),
    **dict.fromkeys(("border-top", "border-right", "border-bottom", "border-left"), "{}-(?!.*radius).*"),
    **{f"border-{part}": f"border-{_SIDE}-{part}" for part in ("color", "style", "width")},
    "border": "{}-(?!.*radius|collapse|spacing).*",
    "border-radius": "border-.*-radius",
    "font": "font-.*|line-height",
    "flex": "flex-(grow|shrink|basis)",
    "outline": "{}-(?!offset).*",
    "overflow": "{}-[xy]",
    "inset": _SIDE,
    "gap": "(row|column)-gap",
}


class Style(Struct, eq=False):
    """Elements that match the same rules under the same parent's style share one."""

    scope: Scope
    values: dict[str, Value] = {}
    """Those that it sets. An empty one is for a browser to tell."""
    inherited: dict[str, Value] = {}
    """What its children inherit."""
    pseudo_elements: dict[str, "Style"] = {}


def with_forcible_states(css: str) -> str:
    """`:hover` and its like as attribute selectors."""

    def replacement(match: re.Match[str]) -> str:
        return f"[{FORCED}{match['state']}]" if match["state"] else match[0]

    return _STATE_PSEUDO_CLASS.sub(replacement, css)


def select(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    """Lexbor tries only the parent for `:is(a) b`, but each ancestor for `*:is(a) b`."""

    def replacement(match: re.Match[str]) -> str:
        return f"*{match[0]}" if match["function"] else match[0]

    return tree.css(_LEADING_FUNCTION.sub(replacement, selector))


class Cascade:
    """Styles one element, its ancestors and its descendants."""

    def __init__(
        self, tree: LexborHTMLParser, lineage: list[LexborNode], sheets: Sequence[Sheet], screen: Screen
    ) -> None:
        self._tree = tree
        self._rules = _possible_rules(tree, lineage, sheets, screen)
        self._selected = [self._select(rule) for rule in self._rules]
        indices = defaultdict(list)
        for index, nodes in enumerate(self._selected):
            for node in nodes:
                indices[node].append(index)
        self.matches: Matches = {node: tuple(rules) for node, rules in indices.items()}
        self._layer_ranks: dict[tuple[str, ...], int] = {}
        self._layer_order((INITIAL_LAYER,))
        for sheet in sheets:
            for layer in sheet.layers:
                self._layer_order(layer)
        self.style = cache(self._style)

    def has_selector(self, pattern: str) -> bool:
        return any(re.search(pattern, rule.selector) for rule in self._rules)

    def changed_matches(self, pattern: str) -> Matches:
        """After the page was changed in a way that only selectors with this pattern notice: what differs."""
        toggled = defaultdict(set)
        for index, rule in enumerate(self._rules):
            if re.search(pattern, rule.selector):
                for node in self._select(rule) ^ self._selected[index]:
                    toggled[node].add(index)
        return {
            node: tuple(sorted(rules.symmetric_difference(self.matches.get(node, ()))))
            for node, rules in toggled.items()
        }

    def _select(self, rule: Rule) -> set[int]:
        selector = PSEUDO_ELEMENT.sub("", with_forcible_states(rule.selector))
        if not selector or selector.endswith((" ", ">")):
            selector += "*"
        try:
            return {node.mem_id for node in select(self._tree, selector)}
        except SelectolaxError:  # as in a browser, a rule with an unknown selector is dropped
            return set()

    def _layer_order(self, within: Within) -> list[float]:
        """Layers rank as they are first named, and what is in no layer above its sublayers."""
        path: list[str] = []
        for at_rule in within:
            if at_rule.startswith("@layer "):
                path += at_rule.removeprefix("@layer ").split(".")
        ranks = self._layer_ranks
        order = [ranks.setdefault(tuple(path[: end + 1]), len(ranks)) for end in range(len(path))]
        return [*order, math.inf]

    def _style(self, parent: Style, matching: tuple[int, ...], inline: str) -> Style:
        rules = []
        pseudo_rules = defaultdict(list)
        for index in matching:
            rule = self._rules[index]
            pseudo_element = PSEUDO_ELEMENT.search(rule.selector)
            if pseudo_element:
                pseudo_rules[pseudo_element[1]].append(rule)
            else:
                rules.append(rule)
        style = _compute(self._winners(rules, inline), parent)
        for name, rules in pseudo_rules.items():
            style.pseudo_elements[name] = _compute(self._winners(rules), style)
        return style

    def _winners(self, rules: list[Rule], inline: str = "") -> dict[str, str]:
        """The winning value of each property, a shorthand before the longhands that refine it."""
        # A rank is: whether it is important, whether it is inline, its layers, and its specificity.
        ranked: list[tuple[tuple[object, ...], Declaration]] = []
        winners: dict[str, str] = {}
        for rule in rules:
            if any(at_rule.startswith("@container") for at_rule in rule.within):
                winners |= {name: "" for name, _, _ in rule.declarations if not name.startswith("--")}
                continue
            layers = self._layer_order(rule.within)
            for declaration in rule.declarations:
                order = [-rank for rank in layers] if declaration.is_important else layers
                ranked.append(((declaration.is_important, False, order, rule.specificity), declaration))
        for declaration in read_declarations(tinycss2.parse_blocks_contents(inline, skip_comments=True)):
            ranked.append(((declaration.is_important, True), declaration))
        for _, declaration in sorted(ranked, key=lambda entry: entry[0]):
            for name in _reset_by(declaration.name, winners):
                del winners[name]
            winners[declaration.name] = declaration.value
        return winners


def _possible_rules(
    tree: LexborHTMLParser, lineage: list[LexborNode], sheets: Sequence[Sheet], screen: Screen
) -> list[Rule]:
    """Matching a rule walks the whole page, so those that cannot apply are dropped first."""
    classes_nearby = _classes_of([*lineage, *lineage[-1].css("[class]")])
    classes_anywhere = _classes_of(tree.css("[class]"))
    allows: Callable[[str], bool] = cache(screen.allows)
    rules = []
    for sheet in sheets:
        for rule in sheet.rules:
            classes = classes_anywhere if _SIBLING_COMBINATOR.search(rule.selector) else classes_nearby
            if rule.classes <= classes and all(map(allows, rule.within)):
                rules.append(rule)
    return rules


def _compute(declared: dict[str, str], parent: Style) -> Style:
    """An element's style from its winning declarations, with variables and `inherit` worked out."""
    variables = {name: text for name, text in declared.items() if name.startswith("--")}
    style = Style(parent.scope.extended(variables), inherited=dict(parent.inherited))
    for name, written in declared.items():
        if name in variables or (name == "font" and written == "inherit"):
            continue
        value = style.scope.substitute(written)
        if value.text == "inherit":
            value = parent.inherited.get(name) or parent.values.get(name) or value
        elif value.bindings and not value.text and name in parent.inherited:  # an empty variable
            value = Value(parent.inherited[name].text, value.bindings)
        if name == "background" and _ONE_COLOUR.fullmatch(value.text):
            name = "background-color"
        style.values[name] = value

        if name in INHERITED and written not in ("", "inherit"):
            for longhand in _reset_by(name, style.inherited):
                del style.inherited[longhand]
            if name == "font-size" and _RELATIVE_SIZE.search(value.text):
                value = Value(f"{value.text} (set on an ancestor)", value.bindings)
            style.inherited[name] = value
    return style


def _reset_by(name: str, names: Collection[str]) -> list[str]:
    """Those of the names that a declaration of this one replaces."""
    if name not in _LONGHANDS:
        return [name] if name in names else []
    pattern = re.compile(f"{name}|{_LONGHANDS[name].format(name)}")
    return list(filter(pattern.fullmatch, names))


def _classes_of(nodes: list[LexborNode]) -> set[str]:
    return set(" ".join(node.attributes.get("class") or "" for node in nodes).lower().split())
