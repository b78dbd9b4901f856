"""The rules of a page's own style sheets that strike text through."""

import re
from collections.abc import Iterable

from ctxmode.readers.pages.tags import LINE_THROUGH, StartTag

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_PLAIN_SELECTOR = re.compile(r"[\w\s.#>-]{1,200}")  # no state, such as :hover, and no attribute
_NAME = re.compile(r"[.#]?[\w-]+")
_MOST_SELECTORS = 50

_Names = set[str]
"""A tag's name, `.classes` and `#id`."""


class StrikeRules:
    """Selectors made of tags, classes and ids, alone or inside each other."""

    def __init__(self) -> None:
        self.selectors: list[list[_Names]] = []

    def add_sheet(self, css: str) -> None:
        if "line-through" not in css:
            return
        for rule in _COMMENT.sub("", css.lower()).split("}"):
            head, _, declarations = rule.rpartition("{")
            is_conditional = "{" in head  # inside @media
            if is_conditional or not LINE_THROUGH.search(declarations):
                continue
            for selector in head.rpartition(";")[2].split(","):
                steps = selector.replace(">", " ").split()
                if steps and _PLAIN_SELECTOR.fullmatch(selector) and len(self.selectors) < _MOST_SELECTORS:
                    self.selectors.append([set(_NAME.findall(step)) for step in steps])

    def match(self, tag: StartTag, ancestors: Iterable[StartTag]) -> bool:
        """Whether a rule strikes the element. Its ancestors are given from the outermost."""
        names = _names(tag)
        candidates = [selector[:-1] for selector in self.selectors if selector[-1] <= names]
        if not candidates:
            return False
        outer_names = list(map(_names, ancestors))
        return any(_are_nested(steps, outer_names) for steps in candidates)


def _names(tag: StartTag) -> _Names:
    return {tag.name, f"#{tag.id}", *(f".{name}" for name in tag.classes.split())}


def _are_nested(steps: list[_Names], ancestors: list[_Names]) -> bool:
    remaining = iter(ancestors)
    return all(any(step <= names for names in remaining) for step in steps)
