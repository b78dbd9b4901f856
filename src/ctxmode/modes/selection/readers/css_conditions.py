"""Whether `@media` and `@supports` hold, as a desktop Chromium answers."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import tinycss2

from ctxmode.modes.selection.readers.css import split, written

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_LENGTH = re.compile(r"((?:\d*\.)?\d+)(px|r?em)?")
_FEATURES = {"hover": "hover", "any-hover": "hover", "pointer": "fine", "any-pointer": "fine"}
_FEATURES |= {"prefers-reduced-motion": "no-preference", "prefers-contrast": "no-preference"}
_FEATURES |= {"forced-colors": "none"}
_OF_OTHER_BROWSERS = re.compile(r"-moz-|-ms-|-webkit-(hyphens|touch-callout)|-apple-")


class Screen(NamedTuple):
    width: int
    height: int
    scheme: str

    def allows(self, at_rule: str) -> bool:
        kind, _, query = at_rule.lower().partition(" ")
        tokens = tinycss2.parse_component_value_list(query)
        if kind == "@supports":
            return _holds(tokens, lambda feature: not _OF_OTHER_BROWSERS.search(feature))
        return kind != "@media" or any(_holds(one, self._has) for one in split(tokens))

    def _has(self, feature: str) -> bool:
        name, colon, value = (part.strip() for part in feature.partition(":"))
        known = _FEATURES | {"prefers-color-scheme": self.scheme}
        known["orientation"] = "landscape" if self.width > self.height else "portrait"
        if name in known:
            return known[name] == value if colon else known[name] not in ("no-preference", "none")
        if colon:
            feature = re.sub("^(min|max)-", "", name) + {"min": ">=", "max": "<="}.get(name[:3], "=") + value
        parts = [part.strip().removeprefix("device-") for part in re.split(r"([<>]=?|=)", feature)]
        sizes: list[float] = []
        for part in parts[::2]:
            if length := _LENGTH.fullmatch(part):
                sizes.append(float(length[1]) * (16 if "em" in part else 1))
            elif part in ("width", "height"):
                sizes.append(getattr(self, part))
            else:
                return False
        return all(_COMPARISONS[sign](*sizes[at : at + 2]) for at, sign in enumerate(parts[1::2]))


def _holds(tokens: list[Any], has: Callable[[str], bool]) -> bool:
    words = {token.lower_value for token in tokens if token.type == "ident"}
    found = [
        _holds(inner, has) if any(one.type == "() block" for one in inner) else has(written(inner))
        for inner in (token.content for token in tokens if token.type == "() block")
    ]
    holds = (any if "or" in words else all)(found) and words <= {"and", "or", "not", "only", "all", "screen"}
    return holds != ("not" in words)
