"""Names the symbol that each hunk of a patch changes."""

import re
from collections.abc import Iterator

from ctxmode.readers.patch import FilePatch, Hunk, Patch, mark_of
from ctxmode.readers.symbols import enclosing, language_of, symbols

_EXACT = "in "
_TOP_LEVEL = "at the top level"
_MOST_NAMES = 3
_LONGEST_LINE = 300
_MODIFIER = r"export|default|async|pub(?:\(\w+\))?|public|private|protected|static|final|abstract"
_KEYWORD = r"def|class|function\*?|fn|fun|struct|interface|trait|enum|func(?: \([^)]*\))?"
_STATEMENT = r"if|for|while|switch|catch|return|else|new|await"
_TYPE = r"[\w<>\[\],:*&]+"
_C_FUNCTION = rf"(?!(?:{_STATEMENT})\b)(?:{_TYPE} ){{0,3}}\*?(?P<function>\w+)\([^;()]*\)[^;=()]*\{{"
_DEFINITION = re.compile(
    rf"(?P<indent>\s*)(?:(?:{_MODIFIER}) )*(?:(?:{_KEYWORD}) (?P<name>\w+)|{_C_FUNCTION})"
)
_UNREPLACED_REMOVAL = re.compile(r"-(?![-+\\])")  # among a hunk's marks


def name_hunks(patch: Patch, file: FilePatch, old: str, new: str) -> None:
    """Write into each `@@` line the symbols that it changes, from the file's whole text on both sides."""
    language = language_of(file.path)
    needs_old = any(_loses_code(patch.body(hunk)) for hunk in file.hunks if hunk.removed)
    sides = {
        "-": enclosing(symbols(old, language) if needs_old else []),
        "+": enclosing(symbols(new, language)),
    }
    if not any(sides.values()):
        return
    for hunk in file.hunks:
        names: list[str] = []
        for mark, number in _changed_lines(patch, hunk):
            symbol = sides[mark].get(number)
            if not symbol or symbol.path in names:
                continue
            if len(names) == _MOST_NAMES:
                names.append("…")
                break
            names.append(symbol.path)
        hunk.heading = _EXACT + ", ".join(names) if names else _TOP_LEVEL
        patch.lines[hunk.first - 1] = f"{counts_of(patch, hunk)} {hunk.heading}"


def guess_headings(patch: Patch) -> Patch:
    """git's own heading names what stands above a hunk; a definition inside the hunk is nearer."""
    for file in patch.files:
        if not language_of(file.path):
            continue
        for hunk in file.hunks:
            if not hunk.heading.startswith((_EXACT, _TOP_LEVEL)):
                hunk.heading = _guess_heading(patch, hunk)
    return patch


def counts_of(patch: Patch, hunk: Hunk) -> str:
    """A hunk's `@@` line without its heading."""
    return patch.lines[hunk.first - 1].partition(" @@")[0] + " @@"


def symbol_of(heading: str) -> str:
    """The symbols that a heading names."""
    return "" if heading == _TOP_LEVEL else heading.removeprefix(_EXACT)


def _loses_code(body: list[str]) -> bool:
    """Lines that are only rewritten stay in their symbol, which the new side names alone."""
    marks = "".join(line[:1] or " " for line in body)
    if _UNREPLACED_REMOVAL.search(marks):
        return True
    return any(_DEFINITION.match(line[1:_LONGEST_LINE]) for line in body if line.startswith("-"))


def _guess_heading(patch: Patch, hunk: Hunk) -> str:
    body = [line for line in patch.body(hunk) if line[1:].strip()]
    first_change = next((index for index, line in enumerate(body) if line[0] in "+-"), None)
    if first_change is None:
        return hunk.heading
    code = body[first_change][1:]
    indent = len(code) - len(code.lstrip())
    for index in range(first_change, -1, -1):
        definition = _DEFINITION.match(body[index][1:_LONGEST_LINE])
        if definition and (index == first_change or len(definition["indent"]) < indent):
            return _EXACT + (definition["name"] or definition["function"])
    return hunk.heading


def _changed_lines(patch: Patch, hunk: Hunk) -> Iterator[tuple[str, int]]:
    """The sign of each changed line that is not blank, and its number on its own side."""
    old_number = hunk.old_start
    new_number = hunk.new_start
    for line in patch.body(hunk):
        mark = mark_of(line)
        if mark in "+-" and line[1:].strip():
            yield mark, new_number if mark == "+" else old_number
        if mark in " -":
            old_number += 1
        if mark in " +":
            new_number += 1
