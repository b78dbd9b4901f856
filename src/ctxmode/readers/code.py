"""Source code: each definition's signature as the outline, with its body whole beneath it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import accumulate

from msgspec.structs import replace

from ctxmode.readers.chunks import CHUNK_SIZE, Chunker, counted
from ctxmode.readers.layout import pieces, without_bodies
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import file_name, is_log_like, sample, share
from ctxmode.readers.symbols import MAX_CHARACTERS, Symbol, language_of, symbols
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Unit

_LONG = 200_000  # characters, from which code is parsed in pieces
_PIECE = 4000  # characters, at least
_KEPT_READINGS = 4
_FILE = -1  # stands for the whole file where a symbol's index is wanted
_WHOLE_BODY = 3000  # characters
_DEEPEST = 20
_SMALL_VALUE_LINES = 5  # a shorter variable or macro is left out of the outline
_KINDS_COUNTED = 4

_OUTLINE_WEIGHT = 2
_OPENING_WEIGHT = 1.0
_BODY_WEIGHT = 0.6
_COMMENT_WEIGHT = 0.5
_OTHER_WEIGHT = 0.4
_TYPE_BONUS = 0.2
_PRIVATE_DEPTH = 1.5  # a private symbol ranks as if nested so much deeper
_LATENESS_PENALTY = 100  # divides it: among equals, the earlier comes first

_LINE_NUMBER = lazy_regex(r" *\d+(?:\t|→|\| ?|: ?|$)")  # as `cat -n` and agents' file viewers print it
_NUMBERED_SHARE = 0.9
_FEWEST_NUMBERED = 6
_NAME_AT_END = lazy_regex(r"\S+\.\w+(?=\W*$)")
_LONGEST_CAPTION = 300
_COMMENT_OR_ANNOTATION = lazy_regex(r"\s*(?:#(?!include|define|if|endif|else)|//|/\*|\*|--|@|\[\w)")
_FIRST_LINE = lazy_regex(
    r"""
      \#! | \#\  | // | /\* | r?\"\"\" | ['"]use\  | \#(?:include|pragma|if)
    | (?:import|from|package|use|using|const|export|class|def|function|namespace|mod|pub|fn)[ ]
    """,
    re.VERBOSE,
)
_TYPICAL_LINES = {
    "python": r"\s*(?:async )?def \w+\(|class \w+.*:$|from [\w.]+ import |import [\w.]+$",
    "go": r"package \w+$|func (?:\(.*\) )?\w+\(.*\{$|\s+if err != nil",
    "rust": r"\s*(?:pub(?:\(\w+\))? )?fn \w+|use \w+::|impl\b",
    "csharp": r"using [\w.]+;|namespace [\w.]+;?$|.*\{ get;",
    "java": r"(?:import|package) [\w.* ]+;|\s*(?:public|private|protected) .*[{;]$",
    "cpp": r"#(?:include|define|ifndef)\b|(?:static |const )*(?:void|int|bool|char)\b.*\(|.*\bstd::",
    "tsx": r"import .*from ['\"]|export |\s*(?:async )?function\b|\s*(?:const|let|var) \w+ = ",
}
_FEWEST_TYPICAL_LINES = 4
_INDENTED_SHARE = 0.25


class Code:
    """A source's code, in pieces that are each parsed when first needed. A short source is one piece.

    Args:
        text: The code, without any line numbers.
        language: What to parse it as.
    """

    def __init__(self, text: str, language: str) -> None:
        self._language = language
        self._symbols: dict[int, list[Symbol]] = {}
        self._readings: dict[frozenset[int], Reading] = {}
        self.pieces = list(pieces(text, _PIECE)) if len(text) > _LONG else [text]
        self.lines_before = [0, *accumulate(piece.count("\n") for piece in self.pieces[:-1])]
        """For each piece."""

    def symbols(self, index: int) -> list[Symbol]:
        """The definitions of one piece, as if it were a file. A function that is one unit has none inside."""
        if index not in self._symbols:
            piece = self.pieces[index]
            if len(piece) <= MAX_CHARACTERS:
                piece = without_bodies(piece, self._language, _WHOLE_BODY)
            self._symbols[index] = symbols(piece, self._language, with_declared=True)
        return self._symbols[index]

    def read(self, source: Source, indices: Collection[int]) -> Reading:
        """The source's units: definitions in these pieces, and plain chunks elsewhere."""
        key = frozenset(indices)
        reading = self._readings.get(key) or self._read(source, key)
        if len(self._readings) >= _KEPT_READINGS:
            self._readings = {}
        self._readings[key] = reading
        return reading

    def _read(self, source: Source, indices: Collection[int]) -> Reading:
        definitions: list[Symbol] = []
        for index in sorted(indices):
            lines = self.lines_before[index]
            earlier = len(definitions)
            definitions += [_moved(symbol, lines, earlier) for symbol in self.symbols(index)]
        chunks = Chunker(source)
        code = "".join(self.pieces).removesuffix("\n").split("\n")
        _Cutter(code, definitions, chunks).cut(_FILE, last=len(code), parent=-1, title="", depth=1)

        kinds = Counter(symbol.kind for symbol in definitions if symbol.kind not in ("variable", "property"))
        summary = ", ".join(counted(count, kind) for kind, count in kinds.most_common(_KINDS_COUNTED))
        if summary and len(indices) < len(self.pieces):
            summary = f"at least {summary}"
        return Reading("code", chunks.units, summary)


def read_code(source: Source) -> Reading | None:
    """None unless the source is code. Code in several pieces gets no units, as a digest needs only some."""
    code = source.derive(code_of)
    if not code:
        return None
    return code.read(source, [0]) if len(code.pieces) == 1 else Reading("code", [])


def read_all_code(source: Source) -> Reading | None:
    """As `read_code`, with the units of any length of code."""
    code = source.derive(code_of)
    if not code:
        return None
    return code.read(source, range(len(code.pieces)) if len(source.text) <= MAX_CHARACTERS else [])


def code_of(source: Source) -> Code | None:
    """None unless the source's name or its text tells a language."""
    language = language_of(file_name(source))
    lines = sample(source)
    is_numbered = len(lines) >= _FEWEST_NUMBERED and share(_LINE_NUMBER, lines) > _NUMBERED_SHARE
    if is_numbered:
        language = language or _language_in_caption(lines[0])
        lines = [line for line in map(_without_number, lines) if line.strip()]
    if not language and (is_numbered or not source.metadata.exit_code):
        language = _guess_language(lines)
    if not language:
        return None
    text = "".join(f"{_without_number(line)}\n" for line in source.lines) if is_numbered else source.text
    return Code(text, language)


def is_signature(unit: Unit) -> bool:
    """Whether a unit of code is a definition's first lines."""
    return unit.weight > _OUTLINE_WEIGHT


def _moved(symbol: Symbol, lines: int, earlier: int) -> Symbol:
    """A piece's symbol in its file, where so many lines and symbols come before that piece."""
    if not lines:
        return symbol
    return replace(
        symbol,
        first=symbol.first + lines,
        last=symbol.last + lines,
        line=symbol.line + lines,
        head_last=symbol.head_last + lines,
        parent=_FILE if symbol.parent == _FILE else symbol.parent + earlier,
    )


def _without_number(line: str) -> str:
    number = _LINE_NUMBER.match(line)
    return line[number.end() :] if number else ""


def _language_in_caption(line: str) -> str:
    """A file viewer may name the file above its numbered lines."""
    name = _NAME_AT_END.search(line[:_LONGEST_CAPTION])
    if not name or _LINE_NUMBER.match(line):
        return ""
    return language_of(name[0])


def _guess_language(lines: list[str]) -> str:
    # Test output quotes code too, but does not start with it.
    if not lines or not _FIRST_LINE.match(lines[0]) or is_log_like(lines):
        return ""
    indented = sum(line[0] in " \t" for line in lines)
    if indented <= _INDENTED_SHARE * len(lines) or any(line.startswith("```") for line in lines):
        return ""
    shares = {language: share(re.compile(typical), lines) for language, typical in _TYPICAL_LINES.items()}
    best = max(shares, key=shares.__getitem__)
    if shares[best] * len(lines) < _FEWEST_TYPICAL_LINES:
        return ""
    if best == "java" and shares["csharp"]:  # C# has Java's typical lines as well as its own
        return "csharp"
    return best


class _Cutter:
    """Cuts code at its symbols, from the top down."""

    def __init__(self, lines: list[str], definitions: list[Symbol], chunks: Chunker) -> None:
        self._lines = lines
        self._chunks = chunks
        self._lines_done = 0
        self._members = defaultdict[int, list[tuple[int, Symbol]]](list)
        for index, symbol in enumerate(definitions):
            self._members[symbol.parent].append((index, symbol))

    def cut(self, index: int, *, last: int, parent: int, title: str, depth: int) -> None:
        """Cut the rest of a symbol, or of the file: its members, and what stands between them."""
        members = self._members[index] if depth < _DEEPEST else []
        for member_index, member in members:
            is_value = member.kind in ("variable", "macro", "property")
            is_small = is_value and member.last - member.first < _SMALL_VALUE_LINES
            if member.first <= self._lines_done or is_small:
                continue
            is_opening = index == _FILE and not self._lines_done
            weight = _OPENING_WEIGHT if is_opening else _OTHER_WEIGHT
            self._take(self._line_before_comments(member), weight, title=title, parent=parent)
            self._cut_member(member_index, member, parent=parent, depth=depth)
        is_body = index != _FILE and not self._members[index]
        longest = _WHOLE_BODY if is_body else CHUNK_SIZE
        self._take(last, _OTHER_WEIGHT, title=title, parent=parent, longest=longest)

    def _cut_member(self, index: int, symbol: Symbol, *, parent: int, depth: int) -> None:
        title = symbol.path
        self._take(symbol.line - 1, _COMMENT_WEIGHT, title=title, parent=parent)
        signature = self._take(
            symbol.head_last,
            self._outline_weight(symbol, depth),
            title=title,
            parent=parent,
            with_blanks=symbol.last == symbol.head_last,
        )
        starts = self._chunks.line_starts
        size = starts[min(symbol.last, len(self._lines))] - starts[symbol.first - 1]
        if symbol.kind in ("function", "method") and size <= _WHOLE_BODY:
            self._take(symbol.last, _BODY_WEIGHT / depth, title=title, parent=signature, longest=_WHOLE_BODY)
        else:
            self.cut(index, last=symbol.last, parent=signature, title=title, depth=depth + 1)

    def _line_before_comments(self, symbol: Symbol) -> int:
        line = symbol.first - 1
        while line > self._lines_done and _COMMENT_OR_ANNOTATION.match(self._lines[line - 1]):
            line -= 1
        return line

    def _outline_weight(self, symbol: Symbol, depth: float) -> float:
        is_private = symbol.name.startswith("_") or symbol.signature.startswith("private ")
        if is_private or symbol.kind == "variable":
            depth += _PRIVATE_DEPTH
        position = symbol.first / len(self._lines)
        weight = _OUTLINE_WEIGHT + 1 / (depth + position / 2)
        if symbol.kind in ("class", "interface", "struct", "impl"):
            weight += _TYPE_BONUS
        return weight

    def _take(
        self,
        last: int,
        weight: float,
        *,
        title: str,
        parent: int,
        longest: int = CHUNK_SIZE,
        with_blanks: bool = True,
    ) -> int:
        if last <= self._lines_done:
            return parent
        while with_blanks and last < len(self._lines) and not self._lines[last].strip():
            last += 1
        self._lines_done = last
        weight -= min(weight, 1) * last / len(self._lines) / _LATENESS_PENALTY
        return self._chunks.take_lines(last, weight, title=title, parent=parent, longest=longest)
