"""Lists of paths, from `ls`, `find`, `tree` or `git ls-files`, by folder."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from posixpath import commonprefix
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxmode.readers.chunks import Chunker, counted, listed
from ctxmode.readers.patterns import Numbers
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import sample, share
from ctxmode.readers.symbols import language_of
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

_PATH = lazy_regex(r"(?:[A-Z]:)?(?:[^\s:=<>|\"]+(?: [^\s:=<>|\"]+){0,2}) *$")
_LONG = lazy_regex(r"[-dlcbps][-rwxsStT]{9}\S? +\d+ |total \S+$")
_BRANCH = lazy_regex(r"((?:[│|\s]\s{3})*)[├└|`][─-]{2}\s(.*)")
_SECONDARY = lazy_regex(
    r"(?:^|/)(?:\..*|_*(?:(?:\w+_)?tests?|testing|docs?|examples?|fixtures|locales?|static|assets|templates|vendor"
    r"|node_modules|[^/]*-info|build|dist|target|pycache)_*)(?:/|$)"
)
_COLUMNS = lazy_regex(r"\s{2,}|\t")  # as `ls` prints them to a terminal
_MESSAGES = ("ls: ", "find: ", "ls -", "$ ")  # a complaint, or the echo of the command
_RUN = 300  # characters


class Listing(NamedTuple):
    folder_of_line: list[str]
    folders: list[str]
    """This and the next four have an item for each name."""
    names: list[str]
    extensions: list[str]
    lines: Numbers
    is_code: NDArray[np.bool_]
    root: str
    """The folder that all are under, with its closing slash."""

    def below(self, folder: str) -> str:
        """A folder's path from the root, with a closing slash unless it is the root."""
        return f"{folder}/".removeprefix(self.root).lstrip("/")


def read_listing(source: Source) -> Reading | None:
    lines = sample(source)
    headed = [line for line in lines if not (line.endswith(":") and _PATH.match(line[:-1]))]
    folders = len(lines) - len(headed)
    is_recursive = folders > 2 and any(re.fullmatch(r"(?:\.|\S*/\S*):", line) for line in lines[:2])
    is_recursive = is_recursive and source.text.count(":\n") <= source.text.count("\n\n") + 1
    is_known = source.metadata.origin.startswith("folder:") or is_recursive or _is_tree(lines)
    if not (is_known or _are_entries(headed[1:])):
        return None
    listing = source.derive(entries_of)
    sizes = Counter(listing.folders)
    chunker, seen = Chunker(source), Counter[str]()
    starts = chunker.line_starts
    code_before = np.bincount(listing.lines, listing.is_code, len(starts)).cumsum().tolist()
    is_named = np.bincount(listing.lines, minlength=len(starts)).tolist()
    done = 0
    for folder, group in groupby(listing.folder_of_line):
        end, heading = done + len(list(group)), -1
        below = listing.below(folder)
        worth = 0.2 if is_secondary(below) else 1
        while done < end:
            seen[folder] += 1
            last = bisect_right(starts, starts[done] + (_RUN if seen[folder] > 1 else _RUN // 4), done, end)
            last = next((line for line in range(last, end) if is_named[line]), end)
            distance = seen[folder] + below.count("/") + 1 / (1 + sizes[folder])
            weight = worth * (1 if code_before[last] > code_before[done] else 0.5) / distance
            label = f"{sizes[folder]:,} in this folder" * (seen[folder] == 1 and last < end)
            own = chunker.take_lines(
                last, weight if sizes[folder] else 0.001, title=folder, parent=heading, label=label
            )
            # In `ls -R`, a folder's heading and first names stand above all its other names.
            if heading < 0 and any(line.endswith(":") for line in source.lines[done:last]):
                heading = own
            done = last
    return Reading("listing", chunker.units, _shape(listing, sizes))


def entries_of(source: Source) -> Listing:
    placed = list((_tree if _is_tree(sample(source)) else _listed)(list(source.lines)))
    folders = [folder for folder, names in placed for _ in names]
    names = [name for _, names in placed for name in names]
    kinds = [name[at:] if (at := name.rfind(".")) > 0 else "" for name in names]
    code = set(filter(language_of, set(kinds)))
    root = commonprefix([f"{folder}/" for folder in set(folders)])
    return Listing(
        [folder for folder, _ in placed],
        folders,
        names,
        kinds,
        np.arange(1, len(placed) + 1).repeat([len(names) for _, names in placed]),
        np.fromiter(map(code.__contains__, kinds), bool, len(kinds)),
        root[: root.rfind("/") + 1],
    )


def is_secondary(path: str) -> bool:
    """Whether it is hidden, generated, or there to support the code."""
    return bool(_SECONDARY.search(path))


def _is_tree(lines: list[str]) -> bool:
    return share(_BRANCH, lines[1:-1]) > 0.95


def _are_entries(lines: list[str]) -> bool:
    if share(_LONG, lines) > 0.95:
        return True
    named = sum(bool(re.search(r"[/\\]|\.[A-Za-z]\w{0,5} *$", line)) for line in lines)
    spaced = sum(" " in line.strip() for line in lines)
    return share(_PATH, lines) > 0.97 and named > 0.6 * len(lines) and spaced < 0.2 * len(lines)


def _listed(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each line's folder and names, from `find`, `git ls-files`, `ls -l` or `ls -R`."""
    heading = ""
    for line in lines:
        if line.startswith(_MESSAGES):
            line = ""
        elif " " in line and (is_long := _LONG.match(line)):
            line = "" if is_long[0].startswith("total") else line.split(None, 8)[-1].partition(" -> ")[0]
        elif line.endswith(":"):
            heading, line = line[:-1] + "/", ""
        folder, _, name = (heading + line.rstrip("/ ")).replace("\\", "/").rpartition("/")
        names = _COLUMNS.split(name) if " " in name or "\t" in name else [name]
        names = [one for one in names if one.strip(".")] if names[1:] or not name.strip(".") else names
        yield "" if folder == "." else folder.removeprefix("./"), names


def _tree(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    above: list[str] = []
    for line in lines:
        branch = _BRANCH.match(line)
        del above[len(branch[1]) // 4 if branch else 0 :]
        yield "/".join(above), [branch[2]] if branch else []
        above += [branch[2].rstrip("/")] if branch else []


def _shape(listing: Listing, sizes: Counter[str]) -> str:
    """The counts under each folder, at the first depth where the listing branches."""
    for depth in range(1, 12):
        tops = Counter[str]()
        for folder, size in sizes.items():
            steps = listing.below(folder).split("/")
            tops["/".join(steps[:depth]).rstrip("/") or "."] += size
        if sum(size > 1 for size in tops.values()) > 1:
            break
    folders = [f"{folder}/ {size:,}" for folder, size in tops.most_common()]
    kinds = Counter(listing.extensions)
    del kinds[""]
    parts = (
        f"{sizes.total():,} entries in {counted(len(sizes), 'folder')}",
        listed(folders, 200) * (len(tops) > 1),
        ", ".join(f"{kind[:12]} ×{count:,}" for kind, count in kinds.most_common(5)),
    )
    return "; ".join(filter(None, parts))
