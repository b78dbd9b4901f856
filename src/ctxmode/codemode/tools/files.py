"""`read`, `find` and `grep`. They see a file as `slice` would, decoded and masked, but store nothing."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from ctxmode.codemode.tools.tool import Caller
from ctxmode.connectors import files
from ctxmode.connectors.context import MAX_SOURCE_BYTES
from ctxmode.errors import BadInput, NotFound, TooLarge, Unreadable
from ctxmode.models.images import data_url, mime_type_of
from ctxmode.text.decoding import decode, visible
from ctxmode.text.ranges import unit_of
from ctxmode.text.source import Source
from ctxmode.types import Capture, Metadata
from ctxmode.workspace import Workspace

MOST_RESULTS = 100_000
_PATTERN_SECONDS = 3
_MOST_REPEATS = 1_000_000
_LONGEST_LINE = 1000
_PEERING = re.compile(r"\(\?<?[=!]|\\[AZz]")
_Test = Callable[[str], object]
_Count = Annotated[int, Meta(ge=0)]


class Line(Struct, gc=False):
    path: str
    line: int
    text: str


def check_count(found: list[Any]) -> None:
    """A silent cut would make a script's count wrong, so too many is an error."""
    if len(found) > MOST_RESULTS:
        raise TooLarge(
            f"There are more than {MOST_RESULTS:,} results. Narrow `path` or `glob`, or set `limit`."
        )


def text_or_image(source: Source) -> str:
    """An image comes as a data URL."""
    if mime_type_of(source.content):
        return data_url(source.content)
    if source.is_binary:
        stored = f" It is stored as {source.handle}." if source.handle else ""
        raise Unreadable(f"{source.name} is binary ({len(source.content):,} bytes), and has no text.{stored}")
    return source.text


class Files:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._context = workspace, workspace.context()
        self._shown = workspace.library.ingest.shown

    def read(self, path: str, lines: str = "", offset: _Count = 0, limit: _Count = 0) -> str:
        """Read a file's text. An image comes as a data URL, for image().

        For a part, give `lines` such as "10-40", or `limit` lines from line `offset`.
        """
        fetched = path if path.startswith("ctx:") else files.fetch(path, self._context)
        source = self._workspace.open(fetched) if isinstance(fetched, str) else self._shown(fetched)
        if source.metadata.origin.startswith("folder:"):
            raise BadInput(f"{path} is a folder. List it with find({{path}}).")
        if source.is_binary or not (lines or offset or limit):
            return text_or_image(source)
        if lines:
            return unit_of(source.lines, lines).text
        return "\n".join(source.lines[max(offset - 1, 0) :][: limit or None])

    def find(self, pattern: str = "", path: str = ".", limit: _Count = 0, *, caller: Caller) -> list[str]:
        """List the paths of files that match a glob: "*.h" at any depth, or "src/**/*.{ts,tsx}".

        It skips what git ignores.
        """
        return [name for name, _ in self._walk(path, pattern, caller)][: limit or None]

    def grep(
        self,
        pattern: str,
        path: str = ".",
        glob: str = "",
        ignoreCase: bool = False,
        literal: bool = False,
        limit: _Count = 0,
        *,
        caller: Caller,
    ) -> list[Line]:
        """Find the lines of files that match a regular expression."""
        compiled, found = _compile(pattern, ignoreCase, literal), list[Line]()
        # Searching whole texts for candidates is quick, but these would then see past a line's ends.
        is_peering = not literal and _PEERING.search(pattern)
        candidate = partial((_compile("^") if is_peering else compiled).search, timeout=_PATTERN_SECONDS)
        try:
            for name, text in self.texts(path, glob, caller, candidate):
                for number, line in _lines_with(candidate, text):
                    caller.check()
                    if match := compiled.search(line, timeout=_PATTERN_SECONDS):
                        left = max(match.start() - 200, 0) if len(line) > _LONGEST_LINE else 0
                        found.append(Line(name, number, line[left : left + _LONGEST_LINE]))
                        if len(found) == limit:
                            return found
                        check_count(found)
        except (TimeoutError, MemoryError):
            raise TooLarge(
                f"The pattern ran past grep's time limit of {_PATTERN_SECONDS} s. Avoid nested repeats."
            ) from None
        return found

    def texts(
        self, path: str, glob: str, caller: Caller, wants_text: _Test, wants_name: _Test = bool
    ) -> Iterator[tuple[str, str]]:
        """The name and masked text of each wanted text file. One that `path` names needs no wanted name."""
        for name, file in self._walk(path, glob, caller):
            caller.check()
            if not wants_name(name) and file.name != os.path.basename(path):
                continue
            try:
                content = file.read_bytes() if file.stat().st_size <= MAX_SOURCE_BYTES else b""
            except OSError:
                continue
            # Guessing an encoding is slow, and only UTF-16 and UTF-32 text holds NULs.
            if b"\0\0\0\0\0" in content[:8000] or mime_type_of(content):
                continue
            text, encoding = decode(content)
            if encoding != "binary" and wants_text(visible(text)):
                yield name, self._shown(Capture(content, Metadata(name, files.origin_of(file)))).text

    def _walk(self, path: str, glob: str, caller: Caller) -> list[tuple[str, Path]]:
        project, access = self._context.folder, self._context.access
        if "\0" in path:
            raise BadInput(f"{path[:40]!r} is not a path.")
        top = access.check_path(project / os.path.expanduser(path))
        if not top.exists():
            raise NotFound(f"No file or folder {path}.")
        inside, below = f"{project.as_posix().rstrip('/')}/", f"{top.as_posix().rstrip('/')}/"
        matches, found = _glob(glob) if glob else None, []
        for file in [top] if top.is_file() else files.walk(top, access):
            caller.check()
            name = file.as_posix().encode("utf-8", "backslashreplace").decode()
            if not matches or matches(name.removeprefix(below), name.removeprefix(inside), name):
                found.append((name.removeprefix(inside), file))
        return sorted(found)


def _lines_with(candidate: Callable[[str, int], Any], text: str) -> Iterator[tuple[int, str]]:
    """Each line in which a match starts, with its number."""
    start, number = 0, 1
    while start < len(text) and (match := candidate(text, start)):
        first = max(text.rfind("\n", start, match.start()) + 1, start)
        end = at if (at := text.find("\n", first)) >= 0 else len(text)
        number += text.count("\n", start, first)
        if first < len(text):
            yield number, text[first:end]
        start, number = end + 1, number + 1


def _glob(glob: str) -> Callable[..., bool]:
    """Whether a file matches under any of its names."""
    import regex
    from wcmatch import glob as globs

    flags = globs.GLOBSTAR | globs.BRACE | globs.DOTGLOB | globs.MATCHBASE
    try:
        wanted = glob.removeprefix("!").removeprefix("./")
        # A name such as [id].tsx also stands for itself, and a folder for all that is under it.
        forms = [wanted, globs.escape(wanted), *([f"{wanted}**"] if wanted.endswith("/") else [])]
        compiled = regex.compile("|".join(globs.translate(forms, flags=flags)[0]) or "^$")
    except Exception as error:  # its limit on braces has no public class
        raise BadInput(f"{glob[:80]!r} is not a usable glob: {error}.") from None
    return lambda *names: (
        any(compiled.match(name, timeout=_PATTERN_SECONDS) for name in names) != glob.startswith("!")
    )


def _compile(pattern: str, ignore_case: bool = False, literal: bool = False) -> Any:
    import regex

    # Compiling unrolls counted repeats, and has no time limit.
    groups = prod(int(n) or 1 for n in re.findall(r"\)[?+]?\{(\d{1,12})", pattern))
    single = max(map(int, re.findall(r"[^)]\{(\d{1,12})", pattern)), default=1)
    if not literal and groups * single > _MOST_REPEATS:
        raise TooLarge(f"The pattern's counted repeats multiply to more than {_MOST_REPEATS:,}. Use * or +.")
    try:
        flags = regex.MULTILINE | (regex.IGNORECASE if ignore_case else 0)
        return regex.compile(regex.escape(pattern) if literal else pattern, flags)
    except (regex.error, RecursionError) as error:
        raise BadInput(
            f"{pattern[:80]!r} is not a regular expression: {error}. Or set literal: true."
        ) from None
