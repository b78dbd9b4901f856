"""grep output by file, and directory listings by folder."""

import re
from collections import Counter
from collections.abc import Iterator
from posixpath import commonprefix, splitext

from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import is_log_like, sample, share
from ctxmode.readers.symbols import language_of
from ctxmode.readers.tiles import Tiles, counted, listed
from ctxmode.text.source import Source
from ctxmode.types import FieldValue

_FILE = r"(?:[A-Z]:)?(?:(?:[^\s:/\\]{0,99}[/\\][^:]{0,200}?|[^\s:]{0,99}?)\.[A-Za-z]\w{0,9}|[^\s:]{1,200}?)"
_MATCH = re.compile(rf"({_FILE}):(?!:|//)")
_NAMED = re.compile(r"(?:[A-Z]:)?[^:]*\.[a-z]\w{0,9}:")
_CONTEXT = re.compile(rf"--$|({_FILE})-\d+-|(?:grep|rg): |Binary file ")
_DIAGNOSTIC = re.compile(
    r"[^:]+:\d+(?::\d+)?: +(?:(?:fatal )?error|warning|note|[A-Z]{1,4}\d{3,4}|[CWEFR]:)|.*\(\w+\)$"
)
_GREP = re.compile(r"\b(?:[ef]?grep|rg|ag|ack|findstr|Grep)\b")
_PATH = re.compile(r"(?:[A-Z]:)?(?:[^\s:=<>|\"]+(?: [^\s:=<>|\"]+){0,2}) *$")
_LONG = re.compile(r"[-dlcbps][-rwxsStT]{9}\S? +\d+ |total \S+$")
_BRANCH = re.compile(r"((?:[│|\s]\s{3})*)[├└|`][─-]{2}\s(.*)")
_SECONDARY = re.compile(
    r"(?:^|/)(?:\..*|_*(?:(?:\w+_)?tests?|testing|docs?|examples?|fixtures|locales?|static|assets|templates|vendor"
    r"|node_modules|[^/]*-info|build|dist|target|pycache)_*)(?:/|$)"
)
_RUN = 300  # characters


def read_grep(source: Source, with_fields: bool) -> Reading | None:
    lines = sample(source)
    matches = [line for line in lines if _MATCH.match(line)]
    rest = [line for line in lines if not _MATCH.match(line)]
    if not matches or len(rest) * (1 - share(_CONTEXT, rest)) > len(lines) / 20:
        return None
    is_doubtful = source.about.exit_code or share(_DIAGNOSTIC, matches) > 0.2 or is_log_like(matches)
    if share(_NAMED, matches) < 0.7 or (is_doubtful and not _GREP.search(source.name)):
        return None
    paths, counts = [], Counter[str]()
    for line in source.lines:
        context = _CONTEXT.match(line)
        found = None if context and context[1] and ":" not in context[1] else _MATCH.match(line)
        paths.append(found[1] if found and not line.startswith(("grep: ", "rg: ")) else "")
        counts[paths[-1]] += 1
    del counts[""]
    tiles, seen, path = Tiles(source), Counter[str](), ""
    for number, own in enumerate(paths, 1):
        path, label, weight = own or path, "", 0.01
        if own:
            seen[own] += 1
            weight = 1 / (seen[own] + 1 / (1 + counts[own]))
            label = f"{counted(counts[own], 'match')} in this file" * (seen[own] == 1 and counts[own] > 2)
        fields: dict[str, FieldValue] | None = {"file": path} if with_fields else None
        tiles.take_lines(number, weight, path if with_fields else "", -1, label, fields)
    summary = f"{counted(counts.total(), 'match')} in {counted(len(counts), 'file')}"
    return Reading("grep", tiles.units, summary)


def read_listing(source: Source) -> Reading | None:
    lines = sample(source)
    headed = [line for line in lines if not (line.endswith(":") and _PATH.match(line[:-1]))]
    folders = len(lines) - len(headed)
    is_recursive = folders > 2 and any(re.fullmatch(r"(?:\.|\S*/\S*):", line) for line in lines[:2])
    is_recursive = is_recursive and source.text.count(":\n") <= source.text.count("\n\n") + 1
    is_known = source.about.origin.startswith("folder:") or is_recursive or _is_tree(lines)
    if not (is_known or _are_entries(headed[1:])):
        return None
    placed = source.derive(placed_in)
    sizes = Counter(folder for folder, names in placed for _ in names)
    tiles, seen = Tiles(source), Counter[str]()
    root = len(commonprefix(list(sizes)).rpartition("/")[0])
    heading, is_headed, has_code = -1, False, False
    for number, (folder, names) in enumerate(placed, 1):
        is_headed |= not names and source.lines[number - 1].endswith(":")
        has_code |= any(map(language_of, names))
        is_last = number == len(placed) or placed[number][0] != folder
        room = _RUN if seen[folder] else _RUN // 4
        if is_last or (names and tiles.line_starts[number + 1] - tiles.position > room):
            seen[folder] += 1
            below = folder[root:].strip("/")
            distance = seen[folder] + below.count("/") + bool(below) + 1 / (1 + sizes[folder])
            weight = (1 if has_code else 0.5) * (0.2 if is_secondary(below) else 1) / distance
            label = f"{sizes[folder]:,} in this folder" * (seen[folder] == 1 and not is_last)
            # In `ls -R`, a folder's heading and first names stand above all its other names.
            own = tiles.take_lines(
                number, weight if sizes[folder] else 0.001, folder, -1 if is_headed else heading, label
            )
            heading, is_headed, has_code = own if is_headed else heading, False, False
    return Reading("listing", tiles.units, _shape(placed, sizes))


def placed_in(source: Source) -> list[tuple[str, list[str]]]:
    """The folder and the names on each line of a listing."""
    return list((_tree if _is_tree(sample(source)) else _listed)(source.lines))


def is_secondary(path: str) -> bool:
    """Whether it is hidden, generated, or there to support the code."""
    return bool(_SECONDARY.search(path))


def _is_tree(lines: list[str]) -> bool:
    return share(_BRANCH, lines[1:-1]) > 0.95


def _are_entries(lines: list[str]) -> bool:
    if share(_LONG, lines) > 0.95:
        return True
    named = sum(bool(re.search(r"[/\\]|\.[A-Za-z]\w{0,5} *$", line)) for line in lines)
    return share(_PATH, lines) > 0.97 and named > 0.6 * len(lines) > 3 * sum(
        " " in line.strip() for line in lines
    )


def _listed(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each line's folder and names, from `find`, `git ls-files`, `ls -l` or `ls -R`."""
    heading = ""
    for line in lines:
        if is_long := _LONG.match(line):
            line = "" if is_long[0].startswith("total") else line.split(None, 8)[-1].partition(" -> ")[0]
        elif line.endswith(":"):
            heading, line = line[:-1] + "/", ""
        folder, _, name = (heading + line.rstrip("/ ")).replace("\\", "/").rpartition("/")
        names = [one for one in re.split(r"\s{2,}|\t", name) if one.strip(".")]  # a terminal has columns
        yield "" if folder == "." else folder.removeprefix("./"), names


def _tree(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    above: list[str] = []
    for line in lines:
        branch = _BRANCH.match(line)
        del above[len(branch[1]) // 4 if branch else 0 :]
        yield "/".join(above), [branch[2]] if branch else []
        above += [branch[2].rstrip("/")] if branch else []


def _shape(placed: list[tuple[str, list[str]]], sizes: Counter[str]) -> str:
    """The counts under each folder, at the first depth where the listing branches."""
    tops: Counter[str] = Counter()
    for depth in range(1, 12):
        tops = Counter()
        for folder, size in sizes.items():
            tops["/".join(folder.split("/")[:depth]) or "."] += size
        if sum(size > 1 for size in tops.values()) > 1:
            break
    shared = len(commonprefix(list(tops)).rpartition("/")[0])
    folders = [f"{folder[shared + bool(shared) :]}/ {size:,}" for folder, size in tops.most_common()]
    kinds = Counter(splitext(name)[1] for _, names in placed for name in names)
    del kinds[""]
    parts = (
        f"{sizes.total():,} entries in {counted(len(sizes), 'folder')}",
        listed(folders, 200) * (len(tops) > 1),
        ", ".join(f"{kind[:12]} ×{count:,}" for kind, count in kinds.most_common(5)),
    )
    return "; ".join(filter(None, parts))
