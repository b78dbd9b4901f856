"""Stylesheets as a flat list of rules, for one viewport and colour scheme."""

import operator
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import tinycss2

Specificity = tuple[int, int, int]
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_LENGTH = re.compile(r"(\d*\.?\d+)(px|r?em)?")
# What a desktop browser answers.
_FEATURES = {"hover": "hover", "any-hover": "hover", "pointer": "fine", "any-pointer": "fine"}
_FEATURES |= {"prefers-reduced-motion": "no-preference", "prefers-contrast": "no-preference"}


class Screen(NamedTuple):
    width: int = 1280
    height: int = 800
    scheme: str = "light"


class Declaration(NamedTuple):
    name: str
    value: str
    is_important: bool


class Rule(NamedTuple):
    selector: str
    specificity: Specificity
    layer: str
    declarations: list[Declaration]
    media: tuple[str, ...]
    classes: frozenset[str]
    """Those that a page must have for it to match, in lower case."""


class Sheet:
    def __init__(self, text: str) -> None:
        self.rules: list[Rule] = []
        self.layers: list[str] = []
        """In the order that they are first named."""
        self.imports: list[tuple[str, str]] = []
        """Each address, with its media query."""
        self._read(tinycss2.parse_stylesheet(text, skip_comments=True, skip_whitespace=True), "", "", ())

    def _read(self, nodes: list[Any], parent: str, layer: str, media: tuple[str, ...]) -> None:
        if parent and (own := declarations(nodes)):
            for tokens in _split(tinycss2.parse_component_value_list(parent)):
                named = (
                    name.lower_value for dot, name in pairwise(tokens) if dot == "." and name.type == "ident"
                )
                self.rules.append(
                    Rule(_text(tokens), _specificity(tokens), layer, own, media, frozenset(named))
                )
        for node in (node for node in nodes if node.type in ("qualified-rule", "at-rule")):
            prelude, kind = _text(node.prelude), getattr(node, "lower_at_keyword", "")
            inner = tinycss2.parse_blocks_contents(
                node.content or [], skip_comments=True, skip_whitespace=True
            )
            if not kind:
                self._read(inner, _nested(node.prelude, parent) if parent else prelude, layer, media)
            elif kind == "media":
                self._read(inner, parent, layer, (*media, prelude))
            elif kind == "supports" and not prelude.startswith("not"):
                self._read(inner, parent, layer, media)
            elif kind == "layer":
                names = [f"{layer}.{name.strip() or node.source_line}" for name in prelude.split(",")]
                self.layers += names
                self._read(inner, parent, names[0], media)
            elif kind == "import" and (
                found := re.match(r"""(?:url\()?["']?([^"')]+)["']?\)?(.*)""", prelude)
            ):
                self.imports.append(
                    (found[1], re.sub(r"\b(layer|supports)(\([^)]*\))?", "", found[2]).strip())
                )


def declarations(nodes: Iterable[Any]) -> list[Declaration]:
    return [
        Declaration(
            node.name if node.name.startswith("--") else node.lower_name, _text(node.value), node.important
        )
        for node in nodes
        if node.type == "declaration"
    ]


def inline_style(text: str) -> list[Declaration]:
    return declarations(tinycss2.parse_blocks_contents(text, skip_comments=True))


def _text(tokens: Iterable[Any]) -> str:
    return " ".join(tinycss2.serialize([token for token in tokens if token.type != "comment"]).split())


def _split(tokens: Iterable[Any]) -> Iterator[list[Any]]:
    part: list[Any] = []
    for token in tokens:
        if token == ",":
            yield part
            part = []
        else:
            part.append(token)
    yield part


def _nested(prelude: list[Any], parent: str) -> str:
    selectors = (own if "&" in own else f"& {own}" for own in map(_text, _split(prelude)))
    if len(nested := ", ".join(selectors).replace("&", f":is({parent})")) > 100_000:
        raise RecursionError
    return nested


def _specificity(tokens: list[Any]) -> Specificity:
    ids = classes = types = 0
    for at, token in enumerate(tokens):
        before = tokens[at - 1] if at else None
        if token.type == "hash":
            ids += 1
        elif token.type == "function" and token.lower_name in ("is", "not", "has"):
            most = max(map(_specificity, _split(token.arguments)))
            ids, classes, types = ids + most[0], classes + most[1], types + most[2]
        elif token.type == "[] block" or (token.type == "function" and token.lower_name != "where"):
            classes += 1
        elif token.type == "ident":
            is_class = before in (".", ":") and not (at > 1 and tokens[at - 2] == ":" == before)
            classes, types = classes + is_class, types + (not is_class)
    return ids, classes, types


def media_holds(query: str, screen: Screen) -> bool:
    for alternative in query.lower().split(","):
        kinds = set(re.sub(r"\(.*\)", " ", alternative).split())
        features = [_feature_holds(one, screen) for one in re.findall(r"\(([^()]*)\)", alternative)]
        holds = (any if ") or (" in alternative else all)(features) and not kinds & {"print", "speech"}
        if holds != ("not" in kinds):
            return True
    return False


def _feature_holds(feature: str, screen: Screen) -> bool:
    name, colon, value = (part.strip() for part in feature.partition(":"))
    known = _FEATURES | {"prefers-color-scheme": screen.scheme}
    known["orientation"] = "landscape" if screen.width > screen.height else "portrait"
    if name in known:
        return known[name] == value or not (colon or known[name] == "no-preference")
    if colon:
        feature = (
            name.removeprefix("min-").removeprefix("max-")
            + {"min": ">=", "max": "<="}.get(name[:3], "=")
            + value
        )
    parts = [part.strip() for part in re.split(r"([<>]=?|=)", feature)]
    sizes: list[float] = []
    for part in parts[::2]:
        if length := _LENGTH.fullmatch(part):
            sizes.append(float(length[1]) * (16 if "em" in part else 1))
        elif part.removeprefix("device-") in ("width", "height"):
            sizes.append(getattr(screen, part.removeprefix("device-")))
        else:
            return False
    return all(_COMPARISONS[sign](*sizes[at : at + 2]) for at, sign in enumerate(parts[1::2]))
