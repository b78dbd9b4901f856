"""What the indentation of code tells before it is parsed, so that the parser can be given less of it.

Indentation is trusted only where the brackets and quotes agree with it. Other code is left as it is.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ctxmode.text.regexes import lazy_regex

_MOST_BODY_LINES = 120
_PAIRS = (("{", "}"), ("(", ")"), ("[", "]"))
_QUOTES = ('"', "`", "'''", '"""')
_LONGEST_OPEN = 20_000  # characters: a quote or brace that stays open for longer is stray, as in a comment
_STEPS_A_PIECE = 4  # so that a long piece is not counted through for each of its blank lines
# A blank line, and then a line at the margin that is not a label, a directive or the end of a block.
_BETWEEN_DEFINITIONS = lazy_regex(r"\n\n (?= [A-Za-z@/] | \#[ \[] ) (?! \w+: | end\b )", re.VERBOSE)

# Each pattern of a function starts after its `indent`. Its `body` is whole lines.
_MODIFIERS = r"(?: (?: [a-z]++ (?:\(\w+\))? | @\w++ ) [ ] ){0,6}"  # `pub(crate) async `, `@Test `
_PARAMETERS = r"\( (?> (?: [^()]++ | \( (?> (?: [^()]++ | \( [^()]*+ \) )* ) \) )* ) \)"
_DEEPER_LINE = r"(?P=indent) [ \t] .*+ \n"
_FIRST_LINE = r"\n*+ (?P<inner> (?P=indent) [ \t]++ ) .*+ \n"
_OUTDENTED_LINE = r"[ \t]*+ (?: (?: \# | // | \w+: | case[ ] ) .*+ )? \n"  # blank, a comment or a label
_BLOCK = rf"""
    \{{ [ \t]* \n
    (?P<body> {_FIRST_LINE} (?> (?: {_DEEPER_LINE} | {_OUTDENTED_LINE} ){{0,{_MOST_BODY_LINES}}} ) )
    (?P=indent) \}}
"""
_UP_TO_END = rf"""
    [^(\n]*+ (?: {_PARAMETERS} .*+ )? \n
    (?P<body>
        {_FIRST_LINE}
        (?> (?: {_DEEPER_LINE} | \n | (?P=indent) (?: rescue | ensure ) .*+ \n ){{0,{_MOST_BODY_LINES}}} )
    )
    (?P=indent) end \b
"""
_NO_FUNCTION = r"""
    (?: if | else | for | while | switch | new | class | interface | record | namespace | describe ) \b
"""
_RESULT = r"(?> (?: [^{};\n]++ | \{\}(?!\n) ){0,9} )"  # what follows the parameters

_LIKE_C = rf"""
    (?= [\w~] ) (?! {_MODIFIERS} (?: {_NO_FUNCTION} | struct [ ] \w+ \( ) )
    [^\n(;=]++ {_PARAMETERS} (?: {_RESULT} \n [ \t]*+ (?= [{{:] | throws ) ){{0,2}} {_RESULT} {_BLOCK}
"""
_JAVASCRIPT = rf"""
    (?: (?: it | test ) (?:\.\w+)? \( ['"`] .* (?: \) | => ) [ ]
      | (?! {_MODIFIERS} {_NO_FUNCTION} )
        [\w$*\# ]++ (?: [.:=] [^\n(]*+ | < [^\n(]*+ )? {_PARAMETERS} {_RESULT}
    )
    {_BLOCK}
    (?! \)? \( )     # one that is called at once is a module
    (?! .* \{{ \n )  # it was the type of the result, and the body is still to come
"""
_BY_KEYWORD = rf"""
    {_MODIFIERS} (?: fn | func | fun | def | function | init ) \b
    (?> (?: [^\n({{]*+ {_PARAMETERS} ){{1,4}} ) {_RESULT}
    (?: \n (?P=indent) where [^{{;]{{0,500}}+ | \n [ \t]*+ )? {_BLOCK}
"""
_PYTHON = rf"""
    (?: async [ ] )? def [ ] [^(\n]++ {_PARAMETERS} [^:\n]*+ : [ \t]* (?: \# .* )? \n
    (?P<body>
        {_FIRST_LINE}
        (?> (?: (?: [ \t]*+ (?:\#.*+)? \n ){{0,9}}? (?P=inner) .*+ \n ){{0,{_MOST_BODY_LINES}}} )
    )
    (?! (?> (?: [ \t]*+ (?:\#.*+)? \n )* ) (?P=indent) [ \t] )
"""


class _Functions(NamedTuple):
    """How a language's functions are laid out."""

    pattern: str
    filler: str = ""
    """A statement, where a body cannot do without one."""


_FUNCTIONS = {
    **dict.fromkeys(("c", "cpp", "java", "csharp"), _Functions(_LIKE_C)),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _Functions(_JAVASCRIPT)),
    **dict.fromkeys(("go", "rust", "php", "kotlin", "swift", "scala"), _Functions(_BY_KEYWORD)),
    "python": _Functions(_PYTHON, filler="0"),
    "ruby": _Functions(rf"def [ ] {_UP_TO_END}", filler="0"),
    "lua": _Functions(rf"(?: local [ ] )? function [ ] {_UP_TO_END}", filler="return"),
    "bash": _Functions(_LIKE_C, filler=":"),
}


def without_bodies(text: str, language: str, longest: int) -> str:
    """Empty each function of up to `longest` characters. Every other line keeps its text and its number."""
    filler = _FUNCTIONS[language].filler

    def emptied(function: re.Match[str]) -> str:
        whole = function[0]
        body = function["body"]
        if len(whole) > longest or not _is_whole_block(body):
            return whole
        start = function.start("body") - function.start()
        blank_lines = "\n" * (body.count("\n") - 1)
        return f"{whole[:start]}{blank_lines}{function['inner']}{filler}\n{whole[start + len(body) :]}"

    return _function_regex(language).sub(emptied, text)


def pieces(text: str, size: int) -> Iterator[str]:
    """Cut code between its outermost definitions, into stretches of at least `size` characters."""
    start = 0
    while start < len(text):
        stop = _next_cut(text, start, start + size)
        yield text[start:stop]
        start = stop


def _next_cut(text: str, start: int, earliest: int) -> int:
    """The first place between definitions at which all that was opened since `start` is closed."""
    tried: list[tuple[int, int]] = []  # each place, after its doubts
    while between := _BETWEEN_DEFINITIONS.search(text, earliest):
        stop = between.end()
        piece = text[start:stop]
        doubts = sum([piece.count("{") != piece.count("}"), _ends_in_string(piece)])
        tried.append((doubts, stop))
        if not doubts or stop - tried[0][1] > _LONGEST_OPEN:
            return min(tried)[1]
        earliest = stop + len(piece) // _STEPS_A_PIECE
    return len(text)


@cache
def _function_regex(language: str) -> re.Pattern[str]:
    return re.compile(rf"^ (?P<indent> [ \t]*+ ) {_FUNCTIONS[language].pattern}", re.VERBOSE | re.MULTILINE)


def _is_whole_block(body: str) -> bool:
    """Whether it closes what it opens, and nothing else, as far as counting can tell."""
    for opener, closer in _PAIRS:
        if body.count(opener) != body.count(closer):
            return False
    return body.find("{") <= body.find("}") and not _ends_in_string(body)


def _ends_in_string(code: str) -> bool:
    """Or in a comment."""
    code = code.replace('\\"', "")
    for quote in _QUOTES:
        if code.count(quote) % 2:
            return True
    return code.rfind("/* ") > code.rfind("*/")
