"""`read`, `find` and `grep`. They see a file as `slice` would, decoded and masked, but store nothing."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from ctxmode.codemode.tools import patterns
from ctxmode.codemode.tools.tool import MB, Caller
from ctxmode.connectors import files
from ctxmode.connectors.context import MAX_SOURCE_BYTES
from ctxmode.errors import BadInput, NotFound, TooLarge, Unreadable
from ctxmode.models.images import data_url, mime_type_of
from ctxmode.text.decoding import decode, visible
from ctxmode.text.expressions import Expression
from ctxmode.text.ranges import units_of
from ctxmode.text.source import Source
from ctxmode.types import Capture, Metadata
from ctxmode.workspace import Workspace

_MOST_RESULTS = 100_000
_LONGEST_LINE = 1000
_BEFORE_MATCH = 200  # characters shown of a longer line before its match
_Predicate = Callable[[str], object]
_Count = Annotated[int, Meta(ge=0)]


class Line(Struct, gc=False):
    path: str
    line: int
    text: str


class Files:
    """The file tools. Their docstrings are what a model is told of them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._context = workspace.context()

    def read(self, path: str, lines: str = "", offset: _Count = 0, limit: _Count = 0) -> str:
        """Read a file's text. An image comes as a data URL, for image().

        For a part, give `lines` such as "10-40", or `limit` lines from line `offset`.
        """
        source = self._open(path)
        if source.metadata.origin.startswith("folder:"):
            raise BadInput(f"{path} is a folder. List it with find({{path}}).")
        if source.is_binary or not (lines or offset or limit):
            return text_or_image(source)
        if lines:
            return "\n".join(unit.text for unit in units_of(source.lines, lines))
        rest = source.lines[max(offset - 1, 0) :]
        return "\n".join(rest[: limit or None])

    def find(self, pattern: str = "", path: str = ".", limit: _Count = 0, *, caller: Caller) -> list[str]:
        """List the paths of files that match a glob: "*.h" at any depth, or "src/**/*.{ts,tsx}".

        It skips what git ignores.
        """
        names = [name for name, _ in self._walk(path, pattern, caller)]
        return names[: limit or None]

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
        """Find the lines that match a regular expression, in files or in a stored output's handle."""
        expression = Expression(pattern, ignore_case=ignoreCase, literal=literal)
        texts: Iterable[tuple[str, str]]
        if path.startswith("ctx:"):
            texts = [(path, text_or_image(self._workspace.open(path)))]
        else:
            texts = self.texts(path, glob, caller, wants_text=expression.may_match)

        found: list[Line] = []
        for name, text in texts:
            for match in expression.lines_of(text):
                caller.check()
                found.append(Line(name, match.number, _around(match.text, match.start)))
                if len(found) == limit:
                    return found
                check_count(found)
        return found

    def texts(
        self, path: str, glob: str, caller: Caller, *, wants_text: _Predicate, wants_name: _Predicate = bool
    ) -> Iterator[tuple[str, str]]:
        """The name and masked text of each wanted text file. One that `path` names needs no wanted name."""
        for name, file in self._walk(path, glob, caller):
            caller.check()
            if not wants_name(name) and file.name != os.path.basename(path):
                continue
            content = _read_or_note(file, name, caller)
            if content is None or mime_type_of(content):
                continue
            text, encoding = decode(content)
            if encoding != "binary" and wants_text(visible(text)):  # masking is slow, so it comes last
                capture = Capture(content, Metadata(name, files.origin_of(file)))
                yield name, self._masked(capture).text

    def _open(self, path: str) -> Source:
        if path.startswith("ctx:"):
            return self._workspace.open(path)
        fetched = files.fetch(path, self._context)
        if isinstance(fetched, str):  # the handle of a stored copy that is still current
            return self._workspace.open(fetched)
        return self._masked(fetched)

    def _masked(self, capture: Capture) -> Source:
        return self._workspace.library.ingest.shown(capture)

    def _walk(self, path: str, glob: str, caller: Caller) -> list[tuple[str, Path]]:
        """The files under a path that match a glob, in order, each with its name in the project."""
        if "\0" in path:
            raise BadInput(f"{path!r:.40} is not a path.")
        project = self._context.folder
        access = self._context.access
        top = access.check_path(project / os.path.expanduser(path))
        if not top.exists():
            raise NotFound(f"No file or folder {path}.")

        wanted = patterns.Glob(glob) if glob else None
        project_prefix = _as_prefix(project)
        top_prefix = _as_prefix(top)
        candidates = [top] if top.is_file() else files.walk(top, access)
        found = []
        for file in candidates:
            caller.check()
            absolute = file.as_posix().encode("utf-8", "backslashreplace").decode()
            name = absolute.removeprefix(project_prefix)
            if wanted is None or wanted.matches(absolute.removeprefix(top_prefix), name, absolute):
                found.append((name, file))
        return sorted(found)


def check_count(found: list[Any]) -> None:
    """A silent cut would make a script's count wrong, so too many results are an error."""
    if len(found) > _MOST_RESULTS:
        raise TooLarge(
            f"There are more than {_MOST_RESULTS:,} results. Narrow `path` or `glob`, or set `limit`."
        )


def text_or_image(source: Source) -> str:
    """A source's text, or an image's data URL."""
    if mime_type_of(source.content):
        return data_url(source.content)
    if source.is_binary:
        stored = f" It is stored as {source.handle}." if source.handle else ""
        raise Unreadable(f"{source.name} is binary ({len(source.content):,} bytes), and has no text.{stored}")
    return source.text


def _read_or_note(file: Path, name: str, caller: Caller) -> bytes | None:
    """A file's bytes. If there are none to be had, the model is told that its results lack that file."""
    try:
        if file.stat().st_size <= MAX_SOURCE_BYTES:
            return file.read_bytes()
        reason = f"it is over {MAX_SOURCE_BYTES // MB} MB"
    except OSError as error:
        reason = str(error.strerror)
    caller.notes.add(f"{name} was not searched: {reason}.")
    return None


def _as_prefix(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _around(line: str, position: int) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    start = max(position - _BEFORE_MATCH, 0)
    return line[start : start + _LONGEST_LINE]
