"""A stylesheet as a flat list of rules."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import tinycss2

Specificity = tuple[int, int, int]
Within = tuple[str, ...]
"""The at-rules around something, outermost first, such as `@media print` and `@layer base`."""
INITIAL_LAYER = "@layer ctxmode-initial"
_LONGEST_SELECTOR = 100_000
_FOREIGN = re.compile(r"-(moz|ms|o)-|-webkit-sticky")  # for other browsers, and dropped by Chromium


class Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool


class Rule(NamedTuple):
    selector: str
    specificity: Specificity
    within: Within
    declarations: list[Declaration]
    classes: frozenset[str]
    """Those that a page must have for it to match, in lower case."""


class Sheet:
    def __init__(self, text: str) -> None:
        self.rules: list[Rule] = []
        self.layers: list[Within] = []
        """In the order that they are named."""
        self.imports: list[tuple[str, Within, int]] = []
        """Each address, what its rules are within, and how many layers are named before it."""
        self._read(tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True), "", ())

    def _read(self, nodes: list[Any], parent: str, within: Within) -> None:
        if parent and (own := declarations(nodes)):
            self._add(parent, within, own)
        for node in (node for node in nodes if node.type in ("qualified-rule", "at-rule")):
            prelude, kind = written(node.prelude), getattr(node, "lower_at_keyword", "")
            inner = tinycss2.parse_blocks_contents(node.content or [], True, True)
            if not kind:
                self._read(inner, _nested(node.prelude, parent) if parent else prelude, within)
            elif kind in ("media", "supports", "container"):
                self._read(inner, parent, (*within, f"@{kind} {prelude}"))
            elif kind == "scope":
                if root := re.fullmatch(r"\((.*)\)", prelude) if ") to" not in prelude else None:
                    self._read(inner, f":where({root[1]})", within)
            elif kind == "layer":
                self.layers += (named := [(*within, _layer(name, node)) for name in prelude.split(",")])
                self._read(inner, parent, named[0])
            elif kind == "import" and (parts := [one for one in node.prelude if one.type != "whitespace"]):
                self._import(parts, within)
            elif kind == "property":
                said = {one.name: one.value for one in declarations(inner)}
                everywhere = "*, ::before, ::after" if said.get("inherits") == "false" else ":root"
                initial = Declaration(prelude, said.get("initial-value", "initial"), False)
                self._add(everywhere, (INITIAL_LAYER,), [initial])

    def _add(self, selectors: str, within: Within, own: list[Declaration]) -> None:
        for tokens in split(tinycss2.parse_component_value_list(selectors)):
            named = (one.lower_value for dot, one in pairwise(tokens) if dot == "." and one.type == "ident")
            self.rules.append(Rule(written(tokens), _specificity(tokens), within, own, frozenset(named)))

    def _import(self, parts: list[Any], within: Within) -> None:
        address, *rest = parts
        address = next((one for one in getattr(address, "arguments", ()) if one.type == "string"), address)
        while rest and (found := re.fullmatch(r"(layer|supports)(?:\((.*)\))?", written(rest[:1]))):
            part, said = rest.pop(0), found[2] or ""
            within += (_layer(said, part) if found[1] == "layer" else f"@supports ({said})",)
        if address.type in ("string", "url"):
            media = (f"@media {' '.join(written([one]) for one in rest)}",) if rest else ()
            self.imports.append((address.value, within + media, len(self.layers)))


def wrapped(text: str, within: Within) -> str:
    return "".join(f"{rule} {{" for rule in within) + text + "}" * len(within)


def declarations(nodes: Iterable[Any]) -> list[Declaration]:
    found = (
        Declaration(one.name if one.name[:2] == "--" else one.lower_name, written(one.value), one.important)
        for one in nodes
        if one.type == "declaration"
    )
    return [one for one in found if not (_FOREIGN.match(one.name) or _FOREIGN.match(one.value))]


def written(tokens: Iterable[Any]) -> str:
    return " ".join(tinycss2.serialize([token for token in tokens if token.type != "comment"]).split())


def split(tokens: Iterable[Any]) -> list[list[Any]]:
    return [list(part) for is_comma, part in groupby(tokens, lambda one: one == ",") if not is_comma] or [[]]


def _layer(name: str, node: Any) -> str:
    return f"@layer {name.strip() or f'unnamed-{node.source_line}-{node.source_column}'}"


def _nested(prelude: list[Any], parent: str) -> str:
    selectors = (own if re.search("&|:scope", own) else f"& {own}" for own in map(written, split(prelude)))
    nested = re.sub(r"(?<!\\)&|:scope\b", lambda _: f":is({parent})", ", ".join(selectors))
    if len(nested) > _LONGEST_SELECTOR:
        raise RecursionError
    return nested


def _specificity(tokens: list[Any]) -> Specificity:
    ids = classes = types = 0
    for at, token in enumerate(tokens):
        before = tokens[at - 1] if at else None
        if token.type == "hash":
            ids += 1
        elif token.type == "function" and token.lower_name in ("is", "not", "has"):
            most = max(map(_specificity, split(token.arguments)))
            ids, classes, types = ids + most[0], classes + most[1], types + most[2]
        elif token.type == "[] block" or (token.type == "function" and token.lower_name != "where"):
            classes += 1
        elif token.type == "ident":
            is_class = before in (".", ":") and not (at > 1 and tokens[at - 2] == ":" == before)
            classes, types = classes + is_class, types + (not is_class)
    return ids, classes, types
