"""Names the symbol that each hunk of a patch changes."""

import re
from collections.abc import Iterator

from ctxmode.readers.patch import FilePatch, Hunk, Patch
from ctxmode.readers.symbols import enclosing, language_of, symbols

_EXACT = "in "
_TOP_LEVEL = "at the top level"
_MOST_NAMES = 3
_DEFINITION = re.compile(
    r"(\s*)(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|final|abstract) )*"
    r"(?:(?:def|class|function\*?|fn|fun|struct|interface|trait|enum|func(?: \([^)]*\))?) (\w+)"
    r"|(?!(?:if|for|while|switch|catch|return|else|new|await)\b)"
    r"(?:[\w<>\[\],:*&]+ ){0,3}\*?(\w+)\([^;()]*\)[^;=()]*\{)"
)


def name_hunks(patch: Patch, file: FilePatch, old: str, new: str) -> None:
    """Write into each `@@` line the symbols that it changes, from the file's whole text on both sides."""
    language = language_of(file.path)
    needs_old = any(_loses_code(patch.body(hunk)) for hunk in file.hunks if hunk.removed)
    sides = {
        "-": enclosing(symbols(old, language) if needs_old else []),
        "+": enclosing(symbols(new, language)),
    }
    for hunk in file.hunks if sides["-"] or sides["+"] else ():
        found: dict[str, None] = {}
        for mark, number in _changed(patch, hunk):
            if symbol := sides[mark].get(number):
                found[symbol.path] = None
            if len(found) > _MOST_NAMES:
                break
        names = [*found][:_MOST_NAMES] + ["…"] * (len(found) > _MOST_NAMES)
        hunk.heading = _EXACT + ", ".join(names) if names else _TOP_LEVEL
        patch.lines[hunk.first - 1] = f"{counts_of(patch, hunk)} {hunk.heading}"


def _loses_code(body: list[str]) -> bool:
    """Lines that are only rewritten stay in their symbol, which the new side names alone."""
    is_deleted = re.search(r"-(?![-+\\])", "".join(line[:1] or " " for line in body))
    return bool(is_deleted) or any(_DEFINITION.match(line[1:300]) for line in body if line[:1] == "-")


def counts_of(patch: Patch, hunk: Hunk) -> str:
    return patch.lines[hunk.first - 1].partition(" @@")[0] + " @@"


def guess_headings(patch: Patch) -> Patch:
    """git's own heading names what stands above a hunk; a definition inside the hunk is nearer."""
    for file in patch.files:
        for hunk in file.hunks if language_of(file.path) else ():
            if not hunk.heading.startswith((_EXACT, _TOP_LEVEL)):
                hunk.heading = _guessed(patch, hunk)
    return patch


def _guessed(patch: Patch, hunk: Hunk) -> str:
    body = [line for line in patch.body(hunk) if line[1:].strip()]
    first = next((at for at, line in enumerate(body) if line[0] in "+-"), None)
    if first is None:
        return hunk.heading
    indent = len(body[first][1:]) - len(body[first][1:].lstrip())
    for line in reversed(body[: first + 1]):
        found = _DEFINITION.match(line[1:300])
        if found and (len(found[1]) < indent or line is body[first]):
            return _EXACT + (found[2] or found[3])
    return hunk.heading


def symbol_of(heading: str) -> str:
    return "" if heading == _TOP_LEVEL else heading.removeprefix(_EXACT)


def _changed(patch: Patch, hunk: Hunk) -> Iterator[tuple[str, int]]:
    """The sign of each changed line that is not blank, and its number on its own side."""
    old, new = hunk.old_start, hunk.new_start
    for line in patch.body(hunk):
        mark = line[:1].strip("\r") or " "
        if mark in "+-" and line[1:].strip():
            yield mark, new if mark == "+" else old
        old, new = old + (mark in " -"), new + (mark in " +")
