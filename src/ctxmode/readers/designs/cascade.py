"""Which declarations win on each element of a page."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ctxmode.readers.designs.css import Declaration, Rule, inline_style

FORCED = "data-ctxmode-"
"""A state is forced with an attribute, which weighs what a pseudo-class does."""
_DYNAMIC = re.compile(r"(?<![\\:]):(hover|active|focus-within|focus-visible|focus)(?![\w-])")
_PSEUDO_ELEMENT = re.compile(r"(?<!\\)::?(before|after|placeholder)$")
_SIBLING = re.compile("[+~]")
_ALSO_SETS = {
    "font": ("line-height",),
    "inset": ("top", "right", "bottom", "left"),
    "gap": ("row-gap", "column-gap"),
}
_NOT_LONGHANDS = re.compile(r"border-(.*radius|collapse|spacing)|flex-(direction|wrap|flow)|outline-offset")
_SHORTHANDS = re.compile(
    r"(margin|padding|border|background|font|flex|outline|transition|animation|overflow|list-style|text-decoration)"
    r"(-(top|right|bottom|left))?"
)


def forceable(css: str) -> str:
    return _DYNAMIC.sub(lambda found: f"[{FORCED}{found[1].removesuffix('-visible')}]", css)


class Cascade:
    def __init__(
        self, tree: LexborHTMLParser, lineage: list[LexborNode], rules: Sequence[Rule], layers: Sequence[str]
    ) -> None:
        """It styles only a lineage and what is inside its last element, as each rule walks the whole page."""
        near, anywhere = _classes([*lineage, *lineage[-1].css("[class]")]), _classes(tree.css("[class]"))
        self._tree = tree
        self._rules = [r for r in rules if r.classes <= (anywhere if _SIBLING.search(r.selector) else near)]
        self._winners = cache(self._won)
        self._layers = {name: at for at, name in enumerate(dict.fromkeys(layers))} | {"": len(layers)}
        self._matches: dict[tuple[int, str], list[int]] = {}
        self._selected = [self._select(rule) for rule in self._rules]
        self.rematch("")

    def rematch(self, words: str) -> bool:
        """After the page changed, match the selectors with these words. Returns whether any differs."""
        pattern, before = re.compile(words), self._selected
        if words:
            self._selected = [
                self._select(r) if pattern.search(r.selector) else old
                for r, old in zip(self._rules, before, strict=True)
            ]
        self._matches = {}
        for at, keys in enumerate(self._selected):
            for key in keys:
                self._matches.setdefault(key, []).append(at)
        return self._selected != before

    def declared(self, node: LexborNode, pseudo: str = "") -> dict[str, str]:
        """The winning value of each property, a shorthand before the longhands that refine it."""
        inline = "" if pseudo else node.attributes.get("style") or ""
        return self._winners(tuple(self._matches.get((node.mem_id, pseudo), ())), inline)

    def _won(self, matching: tuple[int, ...], inline: str) -> dict[str, str]:
        ranked: list[tuple[tuple[object, ...], Declaration]] = []
        for at in matching:
            rule = self._rules[at]
            for one in rule.declarations:
                layer = self._layers[rule.layer] * (-1 if one.is_important else 1)
                ranked.append(((one.is_important, False, layer, rule.specificity, at), one))
        ranked += [((one.is_important, True), one) for one in inline_style(inline)]
        won: dict[str, str] = {}
        for _, (name, value, _) in sorted(ranked, key=lambda entry: entry[0]):
            for earlier in [earlier for earlier in won if _covers(name, earlier)] if name[:2] != "--" else ():
                del won[earlier]
            won[name] = value
        return won

    def _select(self, rule: Rule) -> list[tuple[int, str]]:
        selector, pseudo = forceable(rule.selector), ""
        if ending := _PSEUDO_ELEMENT.search(selector):
            selector, pseudo = selector[: ending.start()], ending[1]
            selector += "*" if selector[-1:] in ("", " ", ">") else ""
        # As in a browser, a rule with an unknown selector is dropped.
        with suppress(SelectolaxError):
            return [(node.mem_id, pseudo) for node in self._tree.css(selector)]
        return []


def _classes(nodes: list[LexborNode]) -> set[str]:
    return set(" ".join(node.attributes.get("class") or "" for node in nodes).lower().split())


def _covers(name: str, earlier: str) -> bool:
    if name == earlier or earlier in _ALSO_SETS.get(name, ()):
        return True
    return (
        earlier.startswith(name + "-")
        and bool(_SHORTHANDS.fullmatch(name))
        and not _NOT_LONGHANDS.fullmatch(earlier)
    )
