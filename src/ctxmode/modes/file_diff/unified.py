"""Writes patches: of two texts, and for `git apply`. And applies one file's."""

import json
from collections.abc import Iterator

from ctxmode.modes.file_diff.alignment import Gap, align, gaps_between
from ctxmode.readers.patch import GIT_HEADER, NO_FILE, FilePatch, Patch, path_of

_CONTEXT = 3  # lines


def unified(old: str, new: str, path: str) -> str:
    """The patch from one text to the other, as git would write it."""
    old_lines = _lines(old)
    new_lines = _lines(new)
    whole = Gap(range(len(old_lines)), range(len(new_lines)))
    hunks: list[list[Gap]] = []
    for edit in gaps_between(align(old_lines, new_lines), whole):
        if not hunks or edit.old.start - hunks[-1][-1].old.stop > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(edit)
    if not hunks:
        return ""
    name_end = "\t\n" if " " in path else "\n"
    parts = [file_header(path), f"--- {_name('a', path)}{name_end}", f"+++ {_name('b', path)}{name_end}"]
    for edits in hunks:
        for line in _hunk(old_lines, new_lines, edits):
            parts.append(line)
            if not line.endswith("\n"):
                parts.append("\n\\ No newline at end of file\n")
    return "".join(parts)


def file_header(path: str) -> str:
    """The first line of a file's patch."""
    return f"{GIT_HEADER}{_name('a', path)} {_name('b', path)}\n"


def for_git_apply(patch: Patch, files: list[FilePatch]) -> str:
    """The part of a patch that changes these files."""
    lines: list[str] = []
    for file in files:
        file_lines = patch.lines[file.first - 1 : file.last]
        if _lacks_prefixes(file_lines[0], file):
            _add_prefixes(file_lines, file)
        lines += file_lines
    return "\n".join([*lines, ""])


def apply(patch: Patch, file: FilePatch, old: str) -> str:
    """A file's new text."""
    old_lines = old.split("\n")
    new_lines = []
    position = 0
    for hunk in file.hunks:
        body = [line or " " for line in patch.body(hunk) if not line.startswith("\\")]
        old_size = len(body) - hunk.added
        start = hunk.old_start - 1 if old_size else hunk.old_start
        new_lines += old_lines[position:start]
        new_lines += [line[1:] for line in body if not line.startswith("-")]
        position = start + old_size
    return "\n".join(new_lines + old_lines[position:])


def _lacks_prefixes(first_line: str, file: FilePatch) -> bool:
    """With `diff.noprefix`, git writes what its own `apply` does not read."""
    if not first_line.startswith(GIT_HEADER):
        return False
    names = first_line.removeprefix(GIT_HEADER)
    if names.startswith('"'):
        return path_of(names) == file.old_path
    return names.startswith(f"{file.old_path} ")


def _add_prefixes(lines: list[str], file: FilePatch) -> None:
    old_name = _name("a", file.old_path)
    new_name = _name("b", file.path)
    header_end = file.hunks[0].first if file.hunks else file.last
    for index, line in enumerate(lines[: header_end - file.first]):
        for mark, name in (("--- ", old_name), ("+++ ", new_name)):
            if line.startswith(mark) and line != mark + NO_FILE:
                lines[index] = f"{mark}{name}\t"
    lines[0] = f"{GIT_HEADER}{old_name} {new_name}"


def _lines(text: str) -> list[str]:
    """With their ends. Only a line feed ends one, as in git."""
    *ended, last = text.split("\n")
    lines = [line + "\n" for line in ended]
    if last:
        lines.append(last)
    return lines


def _name(side: str, path: str) -> str:
    name = f"{side}/{path}"
    is_plain = path.isprintable() and '"' not in path and "\\" not in path
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _hunk(old_lines: list[str], new_lines: list[str], edits: list[Gap]) -> Iterator[str]:
    lead = min(edits[0].old.start, _CONTEXT)
    trail = min(len(old_lines) - edits[-1].old.stop, _CONTEXT)
    old = range(edits[0].old.start - lead, edits[-1].old.stop + trail)
    new = range(edits[0].new.start - lead, edits[-1].new.stop + trail)
    yield f"@@ -{_counts(old)} +{_counts(new)} @@\n"
    position = old.start
    for edit in edits:
        yield from (" " + line for line in old_lines[position : edit.old.start])
        yield from ("-" + old_lines[index] for index in edit.old)
        yield from ("+" + new_lines[index] for index in edit.new)
        position = edit.old.stop
    yield from (" " + line for line in old_lines[position : old.stop])


def _counts(lines: range) -> str:
    """An empty side is placed by the line before it."""
    first = lines.start + 1 if lines else lines.start
    return f"{first},{len(lines)}"
