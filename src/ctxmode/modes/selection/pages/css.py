"""A stylesheet as a flat list of rules."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import tinycss2

Within = tuple[str, ...]
"""The at-rules around something, outermost first, such as `@media print` and `@layer base`."""
INITIAL_LAYER = "@layer ctxmode-initial"
"""Holds the initial values of `@property`, below all that a page sets."""
PSEUDO_ELEMENT = re.compile(r"(?<!\\)::?(before|after|placeholder)$")

_LONGEST_SELECTOR = 100_000
_FOREIGN = re.compile(r"-(moz|ms|o)-|-webkit-sticky")  # for other browsers, and dropped by Chromium
_PARENT_REFERENCE = re.compile(r"(?<!\\)&|:scope\b")
_SCOPE = re.compile(r"\((?P<root>.*?)\)(?: ?to ?\((?P<limit>.*)\))?")
_IMPORT_CONDITION = re.compile(r"(?P<kind>layer|supports)(?:\((?P<argument>.*)\))?")


class Declaration(NamedTuple):
    """`name: value`"""

    name: str
    value: str
    is_important: bool = False


class Specificity(NamedTuple):
    """A selector's weight."""

    ids: int
    classes: int
    types: int


class Rule(NamedTuple):
    """One selector, with nesting worked out, and its declarations."""

    selector: str
    specificity: Specificity
    within: Within
    declarations: list[Declaration]
    classes: frozenset[str]
    """Those that a page must have for it to match, in lower case."""


class Import(NamedTuple):
    """An `@import`."""

    address: str
    within: Within
    layers_before: int
    """How many of the sheet's layers are named before it."""


class _Block(NamedTuple):
    """Where in a sheet some rules stand."""

    selector: str = ""
    within: Within = ()
    scope_limit: str = ""
    """A weightless selector that leaves out what is past the limit of an `@scope`."""


class Sheet:
    """A parsed stylesheet."""

    def __init__(self, text: str) -> None:
        self.rules: list[Rule] = []
        self.layers: list[Within] = []
        """In the order that they are named."""
        self.imports: list[Import] = []
        self._read(tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True), _Block())

    def _read(self, nodes: list[Any], block: _Block) -> None:
        declarations = read_declarations(nodes)
        if block.selector and declarations:
            self._add_rules(block, declarations)
        for node in nodes:
            if node.type == "qualified-rule":
                selector = _nest(node.prelude, block.selector) if block.selector else serialize(node.prelude)
                self._read(_contents(node), block._replace(selector=selector))
            elif node.type == "at-rule":
                self._read_at_rule(node, block)

    def _read_at_rule(self, node: Any, block: _Block) -> None:
        prelude = serialize(node.prelude)
        match node.lower_at_keyword:
            case "media" | "supports" | "container" as kind:
                self._read(_contents(node), block._replace(within=(*block.within, f"@{kind} {prelude}")))
            case "layer":
                layers = [(*block.within, _layer(name, node)) for name in prelude.split(",")]
                self.layers += layers
                self._read(_contents(node), block._replace(within=layers[0]))
            case "scope":
                self._read_scope(_contents(node), prelude, block)
            case "import":
                self._read_import(node.prelude, block.within)
            case "property":
                descriptors = {name: value for name, value, _ in read_declarations(_contents(node))}
                selector = "*, ::before, ::after" if descriptors.get("inherits") == "false" else ":root"
                initial = Declaration(prelude, descriptors.get("initial-value", "initial"))
                self._add_rules(_Block(selector, (INITIAL_LAYER,)), [initial])

    def _read_scope(self, nodes: list[Any], prelude: str, block: _Block) -> None:
        scope = _SCOPE.fullmatch(prelude)
        if not scope:
            return
        root = f":where({scope['root']})"
        scope_limit = block.scope_limit
        if scope["limit"]:
            limit = _nest(tinycss2.parse_component_value_list(scope["limit"]), root)
            scope_limit += f":where(:not({limit}, :is({limit}) *))"
        self._read(nodes, _Block(root, block.within, scope_limit))

    def _read_import(self, prelude: list[Any], within: Within) -> None:
        parts = [token for token in prelude if token.type != "whitespace"]
        if not parts:
            return
        address, *conditions = parts
        if address.type == "function":  # url("…")
            address = next((token for token in address.arguments if token.type == "string"), address)
        media = []
        for token in conditions:
            text = serialize([token])
            condition = _IMPORT_CONDITION.fullmatch(text)
            if not condition:
                media.append(text)
            elif condition["kind"] == "layer":
                within += (_layer(condition["argument"] or "", token),)
            else:
                within += (f"@supports ({condition['argument'] or ''})",)
        if media:
            within += (f"@media {' '.join(media)}",)
        if address.type in ("string", "url"):
            self.imports.append(Import(address.value, within, layers_before=len(self.layers)))

    def _add_rules(self, block: _Block, declarations: list[Declaration]) -> None:
        for tokens in split_at_commas(tinycss2.parse_component_value_list(block.selector)):
            selector = serialize(tokens)
            if block.scope_limit:
                subject = PSEUDO_ELEMENT.sub("", selector)
                selector = subject + block.scope_limit + selector.removeprefix(subject)
            classes = frozenset(
                name.lower_value for dot, name in pairwise(tokens) if dot == "." and name.type == "ident"
            )
            self.rules.append(Rule(selector, _specificity(tokens), block.within, declarations, classes))


def wrap(text: str, within: Within) -> str:
    return "".join(f"{rule} {{" for rule in within) + text + "}" * len(within)


def read_declarations(nodes: Iterable[Any]) -> list[Declaration]:
    declarations = []
    for node in nodes:
        if node.type != "declaration":
            continue
        name = node.name if node.name.startswith("--") else node.lower_name
        value = serialize(node.value)
        if not _FOREIGN.match(name) and not _FOREIGN.match(value):
            declarations.append(Declaration(name, value, node.important))
    return declarations


def serialize(tokens: Iterable[Any]) -> str:
    """Without comments, and with single spaces."""
    return " ".join(tinycss2.serialize([token for token in tokens if token.type != "comment"]).split())


def split_at_commas(tokens: Iterable[Any]) -> list[list[Any]]:
    parts = [list(part) for is_comma, part in groupby(tokens, lambda token: token == ",") if not is_comma]
    return parts or [[]]


def _contents(rule: Any) -> list[Any]:
    return list(tinycss2.parse_blocks_contents(rule.content or [], skip_comments=True, skip_whitespace=True))


def _layer(name: str, node: Any) -> str:
    name = name.strip() or f"unnamed-{node.source_line}-{node.source_column}"
    return f"@layer {name}"


def _nest(prelude: list[Any], parent: str) -> str:
    selectors = []
    for selector in map(serialize, split_at_commas(prelude)):
        selectors.append(selector if _PARENT_REFERENCE.search(selector) else f"& {selector}")
    nested = _PARENT_REFERENCE.sub(lambda _: f":is({parent})", ", ".join(selectors))
    if len(nested) > _LONGEST_SELECTOR:  # each level can double it
        raise RecursionError
    return nested


def _specificity(tokens: list[Any]) -> Specificity:
    ids = classes = types = 0
    previous = before_previous = None
    for token in tokens:
        if token.type == "hash":
            ids += 1
        elif token.type == "function" and token.lower_name in ("is", "not", "has"):
            heaviest = max(map(_specificity, split_at_commas(token.arguments)))
            ids += heaviest.ids
            classes += heaviest.classes
            types += heaviest.types
        elif token.type == "[] block" or (token.type == "function" and token.lower_name != "where"):
            classes += 1
        elif token.type == "ident":
            is_pseudo_class = previous == ":" and before_previous != ":"
            if previous == "." or is_pseudo_class:
                classes += 1
            else:
                types += 1
        before_previous = previous
        previous = token
    return Specificity(ids, classes, types)
