"""Source code: each definition's signature as the outline, with its body whole beneath it."""

import re
from collections import Counter, defaultdict

from ctxmode.readers.chunks import Tiles, counted
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import file_name, is_log_like, sample, share
from ctxmode.readers.symbols import Symbol, language_of, symbols
from ctxmode.text.source import Source

_WHOLE_BODY = 3000  # characters
_NUMBERED = re.compile(r" *\d+(?:\t|→|\| ?|: ?|$)")
_NOTE = re.compile(r"\s*(?:#(?!include|define|if|endif|else)|//|/\*|\*|--|@|\[\w)")
_OPENING = re.compile(
    r"""#!|# |//|/\*|r?\"\"\"|['"]use |#include|#pragma|#if|(?:import|from|package|use|using"""
    r"|const|export|class|def|function|namespace|mod|pub|fn) "
)
_SIGNS = {
    "python": r"\s*(?:async )?def \w+\(|class \w+.*:$|from [\w.]+ import |import [\w.]+$",
    "go": r"package \w+$|func (?:\(.*\) )?\w+\(.*\{$|\s+if err != nil",
    "rust": r"\s*(?:pub(?:\(\w+\))? )?fn \w+|use \w+::|impl\b",
    "csharp": r"using [\w.]+;|namespace [\w.]+;?$|.*\{ get;",
    "java": r"(?:import|package) [\w.* ]+;|\s*(?:public|private|protected) .*[{;]$",
    "cpp": r"#(?:include|define|ifndef)\b|(?:static |const )*(?:void|int|bool|char)\b.*\(|.*\bstd::",
    "tsx": r"import .*from ['\"]|export |\s*(?:async )?function\b|\s*(?:const|let|var) \w+ = ",
}


def read_code(source: Source) -> Reading | None:
    language, lines = language_of(file_name(source)), sample(source)
    is_numbered = len(lines) > 5 and share(_NUMBERED, lines) > 0.9
    if is_numbered:  # as `cat -n` and agents' file viewers print it, perhaps under a line that names it
        named = re.search(r"\S+\.\w+(?=\W*$)", lines[0][:300])
        language = language or (language_of(named[0]) if named and not _NUMBERED.match(lines[0]) else "")
        lines = [line for line in map(_unnumbered, lines) if line.strip()]
    if not (language := language or _guess(lines, is_numbered or not source.metadata.exit_code)):
        return None
    code = list(map(_unnumbered, source.lines)) if is_numbered else source.lines
    found = symbols("\n".join(code), language, with_declared=True)
    tiles = Tiles(source)
    _Cutter(code, found, tiles).cut(-1, len(code), -1, "", 1)
    kinds = Counter(symbol.kind for symbol in found if symbol.kind not in ("variable", "property"))
    counts = [counted(count, kind) for kind, count in kinds.most_common(4)]
    return Reading("code", tiles.units, ", ".join(counts))


def _unnumbered(line: str) -> str:
    number = _NUMBERED.match(line)
    return line[number.end() :] if number else ""


def _guess(lines: list[str], is_likely: bool) -> str:
    """Test output quotes code too, but does not start with it."""
    if not (lines and is_likely and _OPENING.match(lines[0])) or is_log_like(lines):
        return ""
    shares = {language: share(re.compile(signs), lines) for language, signs in _SIGNS.items()}
    best = max(shares, key=shares.__getitem__)
    best = "csharp" if best == "java" and shares["csharp"] else best
    is_indented = sum(line[0] in " \t" for line in lines) * 4 > len(lines)
    has_fences = any(line.startswith("```") for line in lines)
    return best if max(shares.values()) * len(lines) >= 4 and is_indented and not has_fences else ""


class _Cutter:
    def __init__(self, lines: list[str], found: list[Symbol], tiles: Tiles) -> None:
        self._lines, self._tiles, self._done = lines, tiles, 0
        self._children = defaultdict[int, list[tuple[int, Symbol]]](list)
        for index, symbol in enumerate(found):
            self._children[symbol.parent].append((index, symbol))

    def cut(self, index: int, last: int, head: int, title: str, depth: int) -> None:
        """Cut the rest of a symbol, or of the file: its members, and what stands between them."""
        for inner, symbol in self._children[index] if depth < 20 else ():
            is_small = symbol.kind in ("variable", "macro", "property") and symbol.last - symbol.first < 5
            if symbol.first <= self._done or is_small:
                continue
            start = symbol.first - 1
            while start > self._done and _NOTE.match(self._lines[start - 1]):
                start -= 1
            self._take(start, 1.0 if index < 0 and not self._done else 0.4, title, head)
            self._take(symbol.first - 1, 0.5, symbol.path, head)
            is_minor = symbol.name.startswith("_") or symbol.kind == "variable"
            is_minor = is_minor or symbol.signature.startswith("private ")
            weight = 2 + 1 / (depth + 1.5 * is_minor + symbol.first / len(self._lines) / 2)
            weight += 0.2 * (symbol.kind in ("class", "interface", "struct", "impl"))
            own = self._take(
                symbol.head_last, weight, symbol.path, head, blanks=symbol.last == symbol.head_last
            )
            starts = self._tiles.line_starts
            is_large = starts[min(symbol.last, len(self._lines))] - starts[symbol.first - 1] > _WHOLE_BODY
            if is_large or symbol.kind not in ("function", "method"):
                self.cut(inner, symbol.last, own, symbol.path, depth + 1)
            else:
                self._take(symbol.last, 0.6 / depth, symbol.path, own, _WHOLE_BODY)
        is_body = index >= 0 and not self._children[index]
        self._take(last, 0.4, title, head, _WHOLE_BODY if is_body else 600)

    def _take(
        self, last: int, weight: float, title: str, parent: int, longest: int = 600, blanks: bool = True
    ) -> int:
        if last <= self._done:
            return parent
        while blanks and last < len(self._lines) and not self._lines[last].strip():
            last += 1
        self._done = last
        weight -= min(weight, 1) * last / len(self._lines) / 100  # among equals, the earlier
        return self._tiles.take_lines(last, weight, title, parent, longest=longest)
