"""Writes patches: of two texts, and for `git apply`. And applies one file's."""

import json
from collections.abc import Iterator

from ctxmode.modes.file_diff.alignment import align
from ctxmode.readers.patch import FilePatch, Patch, path_of

_CONTEXT = 3  # lines
_Edit = tuple[int, int, int, int]


def unified(old: str, new: str, path: str) -> str:
    before, after = _lines(old), _lines(new)
    edits: list[list[_Edit]] = []
    i = j = 0
    for a, b in [*align(before, after), (len(before), len(after))]:
        if i < a or j < b:
            if not edits or i - edits[-1][-1][1] > 2 * _CONTEXT:
                edits.append([])
            edits[-1].append((i, a, j, b))
        i, j = a + 1, b + 1
    if not edits:
        return ""
    body = (line for group in edits for line in _hunk(before, after, group))
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in body)
    old_name, new_name = (name + "\t" * (" " in name) for name in _names(path))
    return f"{file_header(path)}--- {old_name}\n+++ {new_name}\n{''.join(ended)}"


def file_header(path: str) -> str:
    return "diff --git {} {}\n".format(*_names(path))


def for_git_apply(patch: Patch, files: list[FilePatch]) -> str:
    lines: list[str] = []
    for file in files:
        own = patch.lines[file.first - 1 : file.last]
        if own[0].startswith("diff --git ") and _lacks_prefixes(own[0], file):
            old, new = _names(file.old_path)[0], _names(file.path)[1]
            heads = (file.hunks[0].first if file.hunks else file.last) - file.first
            for at, line in enumerate(own[:heads]):
                if line[:4] in ("--- ", "+++ ") and line[4:] != "/dev/null":
                    own[at] = f"{line[:4]}{old if line[0] == '-' else new}\t"
            own[0] = f"diff --git {old} {new}"
        lines += own
    return "\n".join([*lines, ""])


def _lacks_prefixes(header: str, file: FilePatch) -> bool:
    """With `diff.noprefix`, git writes what its own `apply` does not read."""
    name = header.removeprefix("diff --git ")
    return path_of(name) == file.old_path if name.startswith('"') else name.startswith(f"{file.old_path} ")


def applied(patch: Patch, file: FilePatch, old: str) -> str:
    lines, parts, done = old.split("\n"), [], 0
    for hunk in file.hunks:
        body = [line or " " for line in patch.body(hunk) if not line.startswith("\\")]
        taken = len(body) - hunk.added
        start = hunk.old_start - bool(taken)
        parts += lines[done:start] + [line[1:] for line in body if line[0] != "-"]
        done = start + taken
    return "\n".join(parts + lines[done:])


def _lines(text: str) -> list[str]:
    *lines, last = text.split("\n")
    return [line + "\n" for line in lines] + [last] * bool(last)


def _names(path: str) -> list[str]:
    is_plain = path.isprintable() and '"' not in path and "\\" not in path
    return [name if is_plain else json.dumps(name, ensure_ascii=False) for name in (f"a/{path}", f"b/{path}")]


def _hunk(before: list[str], after: list[str], edits: list[_Edit]) -> Iterator[str]:
    lead, trail = min(edits[0][0], _CONTEXT), min(len(before) - edits[-1][1], _CONTEXT)
    at, new_start = edits[0][0] - lead, edits[0][2] - lead
    old_size, new_size = edits[-1][1] + trail - at, edits[-1][3] + trail - new_start
    yield f"@@ -{at + bool(old_size)},{old_size} +{new_start + bool(new_size)},{new_size} @@\n"
    for i, a, j, b in edits:
        for mark, lines in ((" ", before[at:i]), ("-", before[i:a]), ("+", after[j:b])):
            yield from (mark + line for line in lines)
        at = a
    yield from (" " + line for line in before[at : at + trail])
