"""`name=value` in a question, and the words that join several."""

import re
from collections.abc import Callable

Filter = list[tuple[str, str]]
"""Fields with values, of which a unit must have at least one."""
FilterOf = Callable[[str, str], Filter]
"""What a name and a value ask for in some corpus. Empty if they are only words there."""

_SEPARATORS = r"\s，；、"
_PAIR = rf"""(?x)
    (?<![^{_SEPARATORS}])
    (?P<name> [\w.-]{{1,64}} ) [=＝]
    (?: "(?P<quoted>[^"]{{1,300}})" | “(?P<curly>[^”]{{1,300}})” | (?P<bare>[^{_SEPARATORS}"=]{{1,300}}) )
    (?![^{_SEPARATORS}])
"""
_AND = frozenset({"AND", "and", "And", "&&", "&", "且", "并且", "而且", "和", "与"})
_OR = frozenset({"OR", "or", "Or", "||", "|", "或", "或者"})


def take_filters(text: str, filter_of: FilterOf) -> tuple[str, list[Filter]]:
    """The text without its filters, and those filters, all of which a unit must pass.

    Two that name the same field, or have OR between them, become one that matches either.
    """
    if "=" not in text and "＝" not in text:
        return text, []
    filters: list[Filter] = []
    latest: Filter = []
    words: list[str] = []
    position = 0
    for pair in re.finditer(_PAIR, text):
        wanted = filter_of(pair["name"], pair["quoted"] or pair["curly"] or pair["bare"])
        if not wanted:
            continue
        between = text[position : pair.start()].split()
        position = pair.end()
        if not (latest and len(between) == 1 and between[0] in _OR):
            words += _without_and(between)
            latest = _filter_on(wanted[0][0], filters)
        latest += wanted
    if not filters:
        return text, []
    words += _without_and(text[position:].split())
    return " ".join(words), filters


def _without_and(words: list[str]) -> list[str]:
    """Words that stand beside a filter, less an AND at either end."""
    if words and words[0] in _AND:
        words = words[1:]
    if words and words[-1] in _AND:
        words = words[:-1]
    return words


def _filter_on(field: str, filters: list[Filter]) -> Filter:
    """The filter that starts with this field. It is added, empty, if there is none."""
    for known in filters:
        if known[0][0] == field:
            return known
    filters.append([])
    return filters[-1]
