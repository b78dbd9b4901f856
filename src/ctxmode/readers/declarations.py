"""Where code gives a variable its type, as far as the words around its name tell."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import regex

_CAPITALISED_FUNCTIONS = frozenset({"go", "csharp"})  # where `Load()` constructs nothing
_NAME = r"\b[\w$]++"
_TYPE = r"(?:\w+(?:\.|::))*(?P<type>[A-Z]\w*|str|bytes|list|dict|set|tuple|string)\b"
_FORMS = (
    rf"{_NAME}\??\s*:\s*[&\"']?(?:mut |(?:\w+\.)?Optional\[)?{_TYPE}",  # cart: Cart
    rf"{_NAME}\s*:?=\s*(?:await |new |&)?{_TYPE}\s*(?:[({{<]|(?:\.|::)new\b)",  # cart = Cart()
    rf"{_NAME}\s*=\s*(?P<type>[\[{{\"'`])",  # a literal, whose type is the language's own
    rf"{_NAME}(?:, \w+)*\s*:=(?P<type>)",  # cart := load(), which hides any earlier type
    rf"(?<={_TYPE}(?:<[^;=()]*>)?[ *&]+){_NAME}\s*[=;,)]",  # Cart cart
    rf"(?<=[(,] ?){_NAME} \*?{_TYPE}",  # func (cart *Cart)
    rf"(?<={_TYPE}\([^\n]*\) as ){_NAME}",  # with Cart() as cart
    rf"(?<=\b(?:let|const|var|for)[ (]+(?:mut )?){_NAME}(?P<type>)",  # it too hides any earlier type
)


class Declaration(NamedTuple):
    """A place where a name is given a value or a type."""

    line: int
    type: str
    """A type's name, a literal's first character, or nothing where it cannot be told."""


def declarations_of(name: str, text: str, language: str) -> list[Declaration]:
    """Those of one name, in order."""
    found = []
    line = 1
    counted_to = 0
    for mention in re.finditer(rf"{re.escape(name)}(?![\w$])", text):
        declared = _declaration().match(text, mention.start())
        if not declared:
            continue
        line += text.count("\n", counted_to, mention.start())
        counted_to = mention.start()
        is_call = declared[0].endswith("(") and "new " not in declared[0]
        is_unknown = is_call and language in _CAPITALISED_FUNCTIONS
        found.append(Declaration(line, "" if is_unknown else declared["type"]))
    return found


@cache
def _declaration() -> "regex.Pattern[str]":
    """It matches at a name. `re` cannot look behind for a type, whose length varies."""
    import regex

    return regex.compile("|".join(_FORMS))
