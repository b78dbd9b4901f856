"""Unified diffs, as git, diff, hg, svn and bzr write them."""

import codecs
import re
from collections.abc import Mapping

from msgspec import Struct

from ctxmode.errors import Unreadable

_HUNK = re.compile(r"@@ -(\d{1,12})(?:,(\d{1,12}))? \+(\d{1,12})(?:,(\d{1,12}))? @@ ?(.*)")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_EXTENDED = re.compile(
    r"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index"
    r"|index) (.*)"
)
_BINARY = re.compile(r"Binary files .* and (.*) differ$")
_BINARY_DATA = re.compile(r"(?:literal|delta) \d+$|[A-Za-z][!-~]{5,65}$|$")
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31|\(nonexistent\)|\(revision 0\))")
NO_FILE = "/dev/null"


class Hunk(Struct):
    first: int
    """The line of the patch that holds its `@@`, counted from 1."""
    last: int
    old_start: int
    new_start: int
    heading: str
    added: int = 0
    removed: int = 0


class FilePatch(Struct):
    first: int
    last: int
    path: str
    old_path: str
    hunks: list[Hunk]
    operation: str = "replace"
    """add, remove, replace, rename, copy or mode."""
    binary: bool = False
    old_mode: str = ""
    new_mode: str = ""
    blobs: tuple[str, ...] = ()


class Patch(Struct):
    lines: list[str]
    """Carriage returns are kept: the patch would not apply without them."""
    files: list[FilePatch]

    def body(self, hunk: Hunk) -> list[str]:
        return self.lines[hunk.first : hunk.last]

    def withholding(self, reasons: Mapping[int, str]) -> str:
        """Its text with a note, which `git apply` skips, in place of each file with one of these indices."""
        lines = self.lines[:]
        for index in sorted(reasons, reverse=True):
            del lines[self.files[index].first - 1 : self.files[index].last]
        notes = [f"withheld: {reason}" for reason in reasons.values()]
        return "".join(line + "\n" for line in notes + lines)


def read_patch(text: str, name: str = "The patch") -> Patch:
    """Raises Unreadable, with the line, when a hunk does not match its counts."""
    text = _as_written(text)
    patch = Patch(text.removesuffix("\n").split("\n") if text else [], [])
    lines, at = patch.lines, 0
    try:
        while at < len(lines):
            if file := _header(lines, at):
                while file.last < len(lines) and lines[file.last].startswith("@@ "):
                    file.hunks.append(_hunk(lines, file.last))
                    file.last = file.hunks[-1].last
                if file.operation == "replace" and not file.hunks and not file.binary and file.new_mode:
                    file.operation = "mode"
                patch.files.append(file)
                at = file.last - 1
            elif _HUNK.match(lines[at]):
                raise ValueError(at, "a hunk stands without its file's header, or after a miscounted one")
            elif lines[at].startswith(("diff --cc ", "diff --combined ")):
                raise Unreadable(
                    f"{name} is a merge's combined diff, which cannot be applied. Use the digest mode, "
                    "or compare with one parent: git:REV^! for a commit, git: during a merge."
                )
            at += 1
    except ValueError as error:
        at, cause = error.args
        raise Unreadable(
            f"{name} is corrupt at line {at + 1}: {cause}. Make it again, or read it with the digest mode."
        ) from None
    return patch


def _as_written(text: str) -> str:
    """Without colours, and without Windows line ends if the whole patch was saved with them."""
    text = text if "\n" in text else text.replace("\r", "\n")
    if "\x1b" in text and re.search(r"(?m)^\x1b\[[\d;]*m(?:diff |--- |@@ )", text):
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if "\r" in text and re.search(r"(?m)^\+\+\+ .*\r$", text) and not re.search(r"(?m)^@@ .*[^\r\n]$", text):
        return text.replace("\r\n", "\n")
    return text


def _header(lines: list[str], at: int) -> FilePatch | None:
    line, file = lines[at], FilePatch(at + 1, at + 1, "", "", [])
    is_git = line.startswith("diff --git ")
    if is_git:
        file.old_path, file.path = _git_paths(line[11:].rstrip("\r"))
        while (at := at + 1) < len(lines) and (found := _EXTENDED.match(lines[at].rstrip("\r"))):
            _note(file, found[1], found[2])
    elif line.startswith(("diff ", "=== ", "Index: ")):
        at += 1 + "".join(lines[at + 1 : at + 2]).startswith("=====")
    old, new, hunk = [*lines[at : at + 3], "", "", ""][:3]
    if old.startswith("--- ") and new.startswith("+++ ") and (is_git or hunk.startswith("@@ ")):
        if not hunk.startswith("@@ "):
            raise ValueError(at + 2, "a file's header has no hunk after it")
        at += 2
        before, after = path_of(old[4:]), path_of(new[4:])
        if before == NO_FILE or (_EPOCH.search(old) and hunk.startswith("@@ -0,0 ")):
            file.operation = "add"
        elif after == NO_FILE or (_EPOCH.search(new) and " +0,0 @@" in hunk):
            file.operation = "remove"
        if not file.path:
            before, after = _unprefixed(before, after)
            file.old_path = file.path = before if after == NO_FILE else after
    elif binary := _BINARY.match(old.rstrip("\r")):
        file.binary, at = True, at + 1
        file.path = file.path or path_of(binary[1])
    elif is_git and old.startswith("GIT binary patch"):
        file.binary = True
        while (at := at + 1) < len(lines) and _BINARY_DATA.match(lines[at].rstrip("\r")):
            pass
    elif not is_git:
        return None
    file.last = at
    return file


def _note(file: FilePatch, key: str, value: str) -> None:
    if key.endswith(("from", "to")):
        file.operation = key.split()[0]
        setattr(file, "old_path" if key.endswith("from") else "path", path_of(value))
    elif key.endswith("mode"):
        setattr(file, "new_mode" if key.startswith("new") else "old_mode", value)
        file.operation = {"new file mode": "add", "deleted file mode": "remove"}.get(key, file.operation)
    elif key == "index":
        file.blobs = tuple(value.partition(" ")[0].split(".."))


def _hunk(lines: list[str], at: int) -> Hunk:
    if not (found := _HUNK.match(lines[at])):
        raise ValueError(at, "the hunk's header is not `@@ -A,B +C,D @@`")
    hunk = Hunk(at + 1, at + 1, int(found[1]), int(found[3]), found[5].strip())
    old, new = int(found[2] or 1), int(found[4] or 1)
    while old or new or (at + 1 < len(lines) and lines[at + 1].startswith("\\ ")):
        at += 1
        if at == len(lines):
            raise ValueError(at, f"it ends inside the hunk that starts at line {hunk.first}")
        mark = lines[at][:1].strip("\r") or " "  # editors strip the space of a blank line
        old, new = old - (mark in " -"), new - (mark in " +")
        if mark not in " +-\\" or old < 0 or new < 0:
            raise ValueError(at, f"the hunk at line {hunk.first} does not have the lines that it counts")
        hunk.added += mark == "+"
        hunk.removed += mark == "-"
    if at + 1 < len(lines) and re.match(r"\+(?!\+\+ )|-(?!-)", lines[at + 1]):
        raise ValueError(at + 1, f"the hunk at line {hunk.first} has more lines than it counts")
    hunk.last = at + 1
    return hunk


def _git_paths(both: str) -> tuple[str, str]:
    """Unquoted names may hold spaces. They are equal then, unless later lines give a rename's names."""
    if quoted := re.fullmatch(f"({_QUOTED}) ({_QUOTED})", both):
        return _unprefixed(path_of(quoted[1]), path_of(quoted[2]))
    for line in (both.rstrip(), both):
        old, new = _unprefixed(line[: len(line) // 2], line[len(line) // 2 + 1 :])
        if old == new:
            return old, new
    return "", ""


def _unprefixed(old: str, new: str) -> tuple[str, str]:
    """Without git's a/ and b/, or the two folders that diff compared."""
    (_, _, before), (_, _, after) = old.partition("/"), new.partition("/")
    if old != new and before and before == after:
        return before, after
    return (old, new) if old == new else (old.removeprefix("a/"), new.removeprefix("b/"))


def path_of(written: str) -> str:
    if not (quoted := written.startswith('"') and re.match(_QUOTED, written)):
        return written.partition("\t")[0] if "\t" in written else written.rstrip()
    escaped = quoted[0][1:-1].encode("utf-8", "surrogateescape")
    try:
        return codecs.escape_decode(escaped)[0].decode("utf-8", "backslashreplace")
    except ValueError:
        return quoted[0]
