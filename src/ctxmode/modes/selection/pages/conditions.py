"""Whether `@media` and `@supports` hold, as a desktop Chromium answers."""

import operator
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import tinycss2

from ctxmode.modes.selection.pages.css import serialize, split_at_commas

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_COMPARISON = re.compile(r"([<>]=?|=)")
_LENGTH = re.compile(r"(?P<amount>(?:\d*\.)?\d+)(?:px|(?P<em>r?em))?")
_EM_PIXELS = 16
_DESKTOP_FEATURES = {
    "hover": "hover",
    "any-hover": "hover",
    "pointer": "fine",
    "any-pointer": "fine",
    "prefers-reduced-motion": "no-preference",
    "prefers-contrast": "no-preference",
    "forced-colors": "none",
}
_OF_OTHER_BROWSERS = re.compile(r"-moz-|-ms-|-webkit-(hyphens|touch-callout)|-apple-")
_WORDS_FOR_A_SCREEN = frozenset({"and", "or", "not", "only", "all", "screen"})


class Screen(NamedTuple):
    """The viewport, and whether its scheme is `light` or `dark`."""

    width: int
    height: int
    scheme: str

    def allows(self, at_rule: str) -> bool:
        kind, _, query = at_rule.lower().partition(" ")
        tokens = tinycss2.parse_component_value_list(query)
        if kind == "@supports":
            return _holds(tokens, lambda feature: not _OF_OTHER_BROWSERS.search(feature))
        if kind == "@media":
            return any(_holds(alternative, self._has) for alternative in split_at_commas(tokens))
        return True

    def _has(self, feature: str) -> bool:
        name, colon, value = map(str.strip, feature.partition(":"))
        orientation = "landscape" if self.width > self.height else "portrait"
        features = _DESKTOP_FEATURES | {"prefers-color-scheme": self.scheme, "orientation": orientation}
        if name in features and colon:
            return features[name] == value
        if name in features:
            return features[name] not in ("no-preference", "none")
        if name.startswith("min-"):
            return self._is_in_range(f"{name.removeprefix('min-')} >= {value}")
        if name.startswith("max-"):
            return self._is_in_range(f"{name.removeprefix('max-')} <= {value}")
        return self._is_in_range(feature.replace(":", "="))

    def _is_in_range(self, expression: str) -> bool:
        """Such as `40em <= width < 2000px`."""
        parts = _COMPARISON.split(expression)
        sizes: list[float] = []
        for operand in parts[::2]:
            operand = operand.strip().removeprefix("device-")
            length = _LENGTH.fullmatch(operand)
            if length:
                sizes.append(float(length["amount"]) * (_EM_PIXELS if length["em"] else 1))
            elif operand in ("width", "height"):
                sizes.append(getattr(self, operand))
            else:
                return False
        signs = parts[1::2]
        return all(_COMPARISONS[sign](*pair) for sign, pair in zip(signs, pairwise(sizes), strict=True))


def _holds(tokens: list[Any], has: Callable[[str], bool]) -> bool:
    words = {token.lower_value for token in tokens if token.type == "ident"}
    results = []
    for token in tokens:
        if token.type == "() block":
            is_compound = any(inner.type == "() block" for inner in token.content)
            results.append(_holds(token.content, has) if is_compound else has(serialize(token.content)))
    holds = any(results) if "or" in words else all(results)
    holds = holds and words <= _WORDS_FOR_A_SCREEN
    return not holds if "not" in words else holds
