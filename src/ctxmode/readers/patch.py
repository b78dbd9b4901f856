"""Unified diffs, as git, diff, hg, svn and bzr write them."""

import codecs
import re

from msgspec import Struct

from ctxmode.errors import Unreadable

NO_FILE = "/dev/null"
GIT_HEADER = "diff --git "

_HUNK = re.compile(
    r"@@ -(?P<old_start>\d{1,12})(?:,(?P<old_size>\d{1,12}))?"
    r" \+(?P<new_start>\d{1,12})(?:,(?P<new_size>\d{1,12}))?"
    r" @@ ?(?P<heading>.*)"
)
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_EXTENDED_HEADER = re.compile(
    r"(?P<key>(?:old|new|deleted file|new file) mode|(?:rename|copy) (?:from|to)"
    r"|(?:dis)?similarity index|index) (?P<value>.*)"
)
_FILE_MODE_OPERATIONS = {"new file mode": "add", "deleted file mode": "remove"}
_BINARY_NOTE = re.compile(r"Binary files .* and (?P<path>.*) differ$")
_BINARY_DATA = re.compile(r"(?:literal|delta) \d+$|[A-Za-z][!-~]{5,65}$|$")  # a size, base 85, or a blank
_NEVER_EXISTED = re.compile(r"\t(?:1970-01-01|1969-12-31|\(nonexistent\)|\(revision 0\))")
_CHANGED_LINE = re.compile(r"\+(?!\+\+ )|-(?!-)")
_COLOUR = r"\x1b\[[\d;]*m"


class Hunk(Struct):
    """Changed lines with their context."""

    first: int
    """The line of the patch that holds its `@@`, counted from 1."""
    last: int
    old_start: int
    new_start: int
    heading: str
    added: int = 0
    removed: int = 0


class FilePatch(Struct):
    """One file's part of a patch, which is its lines from `first` to `last`."""

    first: int
    last: int
    path: str = ""
    old_path: str = ""
    hunks: list[Hunk] = []
    operation: str = "replace"
    """add, remove, replace, rename, copy or mode."""
    binary: bool = False
    old_mode: str = ""
    new_mode: str = ""
    blobs: tuple[str, ...] = ()


class Patch(Struct):
    """A patch's text, and the files that it changes."""

    lines: list[str]
    """Carriage returns are kept: the patch would not apply without them."""
    files: list[FilePatch]

    def body(self, hunk: Hunk) -> list[str]:
        """A hunk's lines after its `@@`."""
        return self.lines[hunk.first : hunk.last]


class _Corrupt(Exception):
    """What is wrong at the line with this index."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"line {index + 1}: {cause}")


def read_patch(text: str, name: str = "The patch") -> Patch:
    """Parse a patch. Other text may stand between its files.

    Raises:
        Unreadable: A hunk does not match its counts, or it is a merge's combined diff.
    """
    text = _as_written(text)
    lines = text.removesuffix("\n").split("\n") if text else []
    try:
        return Patch(lines, _read_files(lines, name))
    except _Corrupt as error:
        advice = "Make it again, or read it with the digest mode."
        raise Unreadable(f"{name} is corrupt at {error}. {advice}") from None


def mark_of(line: str) -> str:
    """The first character of a hunk's line. Editors strip the space of a blank one."""
    return line[:1].strip("\r") or " "


def path_of(written: str) -> str:
    """A header's path, without its quotes, escapes and date."""
    quoted = re.match(_QUOTED, written) if written.startswith('"') else None
    if not quoted:
        return written.partition("\t")[0] if "\t" in written else written.rstrip()
    escaped = quoted[0][1:-1].encode("utf-8", "surrogateescape")
    try:
        return codecs.escape_decode(escaped)[0].decode("utf-8", "backslashreplace")
    except ValueError:
        return quoted[0]


def _as_written(text: str) -> str:
    """Without colours, and without Windows line ends if the whole patch was saved with them."""
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if "\x1b" in text and re.search(rf"(?m)^{_COLOUR}(?:diff |--- |@@ )", text):
        text = re.sub(_COLOUR, "", text)
    has_windows_header = "\r" in text and re.search(r"(?m)^\+\+\+ .*\r$", text)
    if has_windows_header and not re.search(r"(?m)^@@ .*[^\r\n]$", text):
        return text.replace("\r\n", "\n")
    return text


def _read_files(lines: list[str], name: str) -> list[FilePatch]:
    files = []
    index = 0
    while index < len(lines):
        file = _read_header(lines, index)
        if file:
            _read_hunks(lines, file)
            files.append(file)
            index = file.last
        elif _HUNK.match(lines[index]):
            raise _Corrupt(index, "a hunk stands without its file's header, or after a miscounted one")
        elif lines[index].startswith(("diff --cc ", "diff --combined ")):
            raise Unreadable(
                f"{name} is a merge's combined diff, which cannot be applied. Use the digest mode, "
                "or compare with one parent: git:REV^! for a commit, git: during a merge."
            )
        else:
            index += 1
    return files


def _line(lines: list[str], index: int) -> str:
    return lines[index] if index < len(lines) else ""


def _read_header(lines: list[str], index: int) -> FilePatch | None:
    """The file whose header starts at this line, if one does."""
    file = FilePatch(first=index + 1, last=index + 1)
    is_git = lines[index].startswith(GIT_HEADER)
    if is_git:
        index = _read_git_header(lines, index, file)
    elif lines[index].startswith(("diff ", "=== ", "Index: ")):
        index += 1
        if _line(lines, index).startswith("====="):
            index += 1
    line = _line(lines, index)
    has_names = line.startswith("--- ") and _line(lines, index + 1).startswith("+++ ")
    binary_note = _BINARY_NOTE.match(line.rstrip("\r"))
    if has_names and _line(lines, index + 2).startswith("@@ "):
        _read_names(file, old_line=line, new_line=lines[index + 1], hunk_line=lines[index + 2])
        index += 2
    elif has_names and is_git:
        raise _Corrupt(index + 2, "a file's header has no hunk after it")
    elif binary_note:
        file.binary = True
        file.path = file.path or path_of(binary_note["path"])
        index += 1
    elif is_git and line.startswith("GIT binary patch"):
        file.binary = True
        index += 1
        while index < len(lines) and _BINARY_DATA.match(lines[index].rstrip("\r")):
            index += 1
    elif not is_git:
        return None
    file.last = index
    return file


def _read_git_header(lines: list[str], index: int, file: FilePatch) -> int:
    """Returns the index of the line after it."""
    file.old_path, file.path = _git_paths(lines[index].removeprefix(GIT_HEADER).rstrip("\r"))
    while True:
        index += 1
        extended = _EXTENDED_HEADER.match(_line(lines, index).rstrip("\r"))
        if not extended:
            return index
        key, value = extended.groups()
        if key.endswith(" from"):
            file.operation = key.removesuffix(" from")
            file.old_path = path_of(value)
        elif key.endswith(" to"):
            file.operation = key.removesuffix(" to")
            file.path = path_of(value)
        elif key in ("new mode", "new file mode"):
            file.new_mode = value
        elif key in ("old mode", "deleted file mode"):
            file.old_mode = value
        elif key == "index":
            file.blobs = tuple(value.partition(" ")[0].split(".."))
        file.operation = _FILE_MODE_OPERATIONS.get(key, file.operation)


def _read_names(file: FilePatch, *, old_line: str, new_line: str, hunk_line: str) -> None:
    old = path_of(old_line.removeprefix("--- "))
    new = path_of(new_line.removeprefix("+++ "))
    if old == NO_FILE or (_NEVER_EXISTED.search(old_line) and hunk_line.startswith("@@ -0,0 ")):
        file.operation = "add"
    elif new == NO_FILE or (_NEVER_EXISTED.search(new_line) and " +0,0 @@" in hunk_line):
        file.operation = "remove"
    if not file.path:
        old, new = _unprefixed(old, new)
        file.path = old if new == NO_FILE else new
        file.old_path = file.path


def _read_hunks(lines: list[str], file: FilePatch) -> None:
    while _line(lines, file.last).startswith("@@ "):
        hunk = _read_hunk(lines, file.last)
        file.hunks.append(hunk)
        file.last = hunk.last
    if file.operation == "replace" and file.new_mode and not file.hunks and not file.binary:
        file.operation = "mode"


def _read_hunk(lines: list[str], index: int) -> Hunk:
    counts = _HUNK.match(lines[index])
    if not counts:
        raise _Corrupt(index, "the hunk's header is not `@@ -A,B +C,D @@`")
    hunk = Hunk(
        first=index + 1,
        last=index + 1,
        old_start=int(counts["old_start"]),
        new_start=int(counts["new_start"]),
        heading=counts["heading"].strip(),
    )
    old_left = int(counts["old_size"] or 1)
    new_left = int(counts["new_size"] or 1)
    index += 1
    while old_left or new_left or _line(lines, index).startswith("\\ "):
        if index == len(lines):
            raise _Corrupt(index, f"it ends inside the hunk that starts at line {hunk.first}")
        mark = mark_of(lines[index])
        if mark == " ":
            old_left -= 1
            new_left -= 1
        elif mark == "+":
            new_left -= 1
            hunk.added += 1
        elif mark == "-":
            old_left -= 1
            hunk.removed += 1
        if mark not in " +-\\" or old_left < 0 or new_left < 0:
            raise _Corrupt(index, f"the hunk at line {hunk.first} does not have the lines that it counts")
        index += 1
    if _CHANGED_LINE.match(_line(lines, index)):
        raise _Corrupt(index, f"the hunk at line {hunk.first} has more lines than it counts")
    hunk.last = index
    return hunk


def _git_paths(both: str) -> tuple[str, str]:
    """Unquoted names may hold spaces. They are equal then, unless later lines give a rename's names."""
    quoted = re.fullmatch(f"({_QUOTED}) ({_QUOTED})", both)
    if quoted:
        return _unprefixed(path_of(quoted[1]), path_of(quoted[2]))
    for line in (both.rstrip(), both):
        middle = len(line) // 2
        old, new = _unprefixed(line[:middle], line[middle + 1 :])
        if old == new:
            return old, new
    return "", ""


def _unprefixed(old: str, new: str) -> tuple[str, str]:
    """Without git's a/ and b/, or the two folders that diff compared."""
    if old == new:
        return old, new
    inner = old.partition("/")[2]
    if inner and inner == new.partition("/")[2]:
        return inner, inner
    return old.removeprefix("a/"), new.removeprefix("b/")
