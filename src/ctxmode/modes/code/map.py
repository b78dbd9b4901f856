"""The map mode: a folder's files, with the symbols that the rest of it leans on most."""

import posixpath
import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first, choose, fit
from ctxmode.ranking.scoring import Scores
from ctxmode.ranking.weights import scaled
from ctxmode.readers.chunks import counted
from ctxmode.readers.symbols import Symbol, language_of
from ctxmode.readers.uses import CodeFile, plain_name
from ctxmode.search.code_marks import Role, role_of_code, stem_of
from ctxmode.sources.folders import Folder
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice, Unit

_LARGEST_FILE = 1 << 20
_MOST_PARSED_BYTES = 6 << 20  # about two seconds' work
_MOST_SCANNED_BYTES = 24 << 20
_DAMPING = 0.5
_ROUNDS = 12
_KINDS = {"function": 0.6, "macro": 0.3, "variable": 0.1, "method": 0.1, "property": 0.03, "impl": 0}
_PRIVATE = 0.1
_PLAIN_WORD = 0.15  # a name such as `get` is mostly met by chance
_NAMES_ITS_FILE = 3
_NEXT_OF_FILE = 0.8
_QUESTION_WEIGHT = 3
_OPENING_LINES = 12  # of a definition, which a question is matched with
_BARE_FILE = 1e-6
_FOLDERS_SHARE = 0.25  # of the budget
_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]+")


class _Entry(NamedTuple):
    file: CodeFile
    symbol: Symbol


def cut(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    folder = request.folder(source)
    code = [name for name in folder.names if language_of(name) and folder.size(name) <= _LARGEST_FILE]
    # Roles are told from below the folder, as one may well ask for a map of the tests.
    own_code = [name for name in code if role_of_code(name.removeprefix(source.name)) == Role.SOURCE] or code
    parsed = _within(folder, own_code, _MOST_PARSED_BYTES, ranking, request.query)
    entries = _entries([CodeFile(name, folder.text(name)) for name in parsed])
    scores = _centrality(folder, entries, _within(folder, code, _MOST_SCANNED_BYTES, ranking, None))
    files = [Unit(name, weight=0) for name in folder.names]
    file_scores = np.where(np.isin(folder.names, own_code), 2 * _BARE_FILE, _BARE_FILE)
    matched = None
    if request.query:
        matches = scaled(ranking.score([*files, *map(_as_unit, entries)], request.query)) ** 2
        matched = bool(matches.any())
        file_scores += _QUESTION_WEIGHT * matches[: len(files)]
        scores += _QUESTION_WEIGHT * matches[len(files) :]

    notes = [source.name, counted(len(folder.names), "file")]
    if len(parsed) < len(own_code):
        notes.append(f"symbols from {len(parsed):,} of {len(own_code):,} source files: map a subfolder")
    if matched is False:
        notes.append("nothing matches the question")
    if entries:
        notes.append('more: mode "symbol" with a name')
    page = _Page(f"[{' · '.join(notes)}]", folder.names, own_code, entries)
    cut = page.pack(np.concatenate([file_scores, scores]), request.budget)
    cut.data["matched"] = matched
    return cut


def _within(folder: Folder, names: list[str], size: int, ranking: Bm25, question: str | None) -> list[str]:
    """As many of the files as `size` bytes hold: those that the question names, then the shallowest."""
    matches = dict(zip(names, ranking.score(list(map(Unit, names)), question), strict=True))
    ordered = sorted(names, key=lambda name: (-matches[name], name.count("/")))
    totals = np.cumsum([folder.size(name) for name in ordered])
    return sorted(ordered[: totals.searchsorted(size, "right")])


def _entries(files: list[CodeFile]) -> list[_Entry]:
    """Each file's symbols, once for each name, without those inside functions and tests."""
    entries: list[_Entry] = []
    for file in files:
        by_path = {}
        for symbol in file.symbols:
            is_local = symbol.parent >= 0 and file.symbols[symbol.parent].kind in ("function", "method")
            if not is_local and symbol.kind != "impl" and not symbol.path.startswith("tests."):
                by_path[symbol.path] = _Entry(file, symbol)
        entries += by_path.values()
    return entries


def _as_unit(entry: _Entry) -> Unit:
    file, symbol = entry
    opening = file.lines[max(symbol.first - 3, 0) : min(symbol.last, symbol.line + _OPENING_LINES)]
    return Unit("\n".join(opening), title=f"{symbol.path} {stem_of(file.name)}")


def _centrality(folder: Folder, entries: list[_Entry], users: list[str]) -> Scores:
    """From 0 to 1: the PageRank that reaches each symbol, where a file links to the symbols that it names."""
    numbers = {name: number for number, name in enumerate(folder.names)}
    by_word = defaultdict(list)
    for index, entry in enumerate(entries):
        by_word[plain_name(entry.symbol.name).encode("utf-8", "replace")].append(index)
    links = [
        (numbers[name], index)
        for name in users
        for word in by_word.keys() & set(_WORD.findall(folder.raw(name)))
        for index in by_word[word]
    ]
    if not links:
        return np.zeros(len(entries))
    user, target = np.array(links).T
    home = np.array([numbers[entry.file.name] for entry in entries])
    namesakes = np.array(
        [len(by_word[plain_name(entry.symbol.name).encode("utf-8", "replace")]) for entry in entries]
    )
    weights = (np.array(list(map(_prior, entries))) / np.sqrt(namesakes))[target]
    weights *= np.where(home[target] == user, _PRIVATE, 1)
    weights /= np.sqrt(np.bincount(user, weights))[user]

    ranks = np.ones(len(numbers))
    for _ in range(_ROUNDS):
        reaching = np.bincount(target, ranks[user] * weights, len(entries)).astype(np.float64)
        by_file = np.bincount(home, reaching, len(numbers))
        ranks = 1 - _DAMPING + _DAMPING * np.sqrt(by_file / by_file.mean())

    better: Counter[int] = Counter()
    for index in best_first(reaching):
        reaching[index] *= _NEXT_OF_FILE ** better[home[index]]
        better[home[index]] += 1
    return scaled(reaching)


def _prior(entry: _Entry) -> float:
    """How likely it is that a mention of this name means this symbol, and that it matters."""
    name = plain_name(entry.symbol.name)
    prior = _KINDS.get(entry.symbol.kind, 1.0)
    if name.startswith("_"):
        prior *= _PRIVATE
    if name.isalpha() and name.islower():
        prior *= _PLAIN_WORD
    if name.lower().replace("_", "") == re.sub(r"[\W_]", "", stem_of(entry.file.name).lower()):
        prior *= _NAMES_ITS_FILE
    return prior


class _Page:
    """Files under their folders, each with its symbols. Folders with no file shown are counted at the end."""

    def __init__(self, head: str, names: list[str], code: list[str], entries: list[_Entry]) -> None:
        self._head = head
        self._names = names
        self._entries = entries
        self._sizes = Counter(map(posixpath.dirname, names))
        self._source_folders = set(map(posixpath.dirname, code))
        folder_rows = {folder: number for number, folder in enumerate(self._sizes, len(names) + len(entries))}
        file_rows = {name: number for number, name in enumerate(names)}
        self._units = [
            *(
                Unit(f" {posixpath.basename(name)}:", parent=folder_rows[posixpath.dirname(name)])
                for name in names
            ),
            *(Unit(f" {_label(entry)}", parent=file_rows[entry.file.name]) for entry in entries),
            *(Unit(f"{folder}/ (+0)") for folder in self._sizes),
        ]

    def pack(self, scores: Scores, budget: int) -> Slice:
        room = int(budget * _FOLDERS_SHARE)
        spare = budget - count_tokens(self._head) - count_tokens(self._rest(set(self._sizes), room))
        # `choose` counts a line break for each symbol, which has none: the second round spends that.
        order = best_first(scores)
        chosen = choose(self._units, order, spare, gap_tokens=0)
        chosen = choose(self._units, order, spare + len(chosen), gap_tokens=0)
        cut = fit(chosen, budget, lambda shown: (self._render(shown, room), []))
        cut.data = {"files": self._symbols_by_file(set(chosen))}
        return cut

    def _symbols_by_file(self, shown: set[int]) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {name: [] for number, name in enumerate(self._names) if number in shown}
        for number, entry in enumerate(self._entries, len(self._names)):
            if number in shown:
                files[entry.file.name].append(_label(entry))
        return files

    def _render(self, shown: set[int], room: int) -> str:
        rows = defaultdict(list)
        for name, labels in self._symbols_by_file(shown).items():
            folder, file = posixpath.split(name)
            rows[folder].append(f" {file}: {' '.join(labels)}" if labels else f" {file}")
        lines = [self._head]
        for folder in sorted(rows):
            unnamed = self._sizes[folder] - len(rows[folder])
            lines.append(f"{folder or '.'}/" + (f" (+{unnamed})" if unnamed else ""))
            lines += rows[folder]
        return "\n".join(lines) + self._rest(self._sizes.keys() - rows.keys(), room)

    def _rest(self, folders: set[str], room: int) -> str:
        """Their counts of files. Folders without source join their top one, and the rest if they must."""
        if not folders:
            return ""
        deepest = max(folder.count("/") for folder in folders) + 1
        files = sum(self._sizes[folder] for folder in folders)
        fitting = f"\n[… {files} files in {len(folders)} more folders]"
        for source_depth in range(1, deepest + 1):
            sizes: Counter[str] = Counter()
            for folder in sorted(folders):
                depth = source_depth if folder in self._source_folders else 1
                sizes["/".join(folder.split("/")[:depth]) or "."] += self._sizes[folder]
            line = f"\n[… files in {', '.join(f'{folder}/ {size}' for folder, size in sizes.items())}]"
            if count_within(line, room) is None:
                break
            fitting = line
        return fitting


def _label(entry: _Entry) -> str:
    """A member goes with its type, but nothing with its namespace."""
    file, symbol = entry
    is_in_namespace = symbol.parent >= 0 and file.symbols[symbol.parent].kind == "module"
    return symbol.name if is_in_namespace else ".".join(symbol.path.split(".")[-2:])
