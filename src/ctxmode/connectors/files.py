"""Files and folders."""

import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from ctxmode.connectors.access import NEVER_WALKED, Access, is_secret
from ctxmode.connectors.context import MAX_SOURCE_BYTES, Context, check_size
from ctxmode.errors import BadInput, Denied, NotFound
from ctxmode.types import READING_RULES, Capture, Metadata

_CODE_SUFFIXES = (
    ".bash .c .cc .cjs .cpp .cs .css .cxx .dart .ex .exs .go .h .hh .hpp .hs .java .js .jsx .kt .lua .m .mjs "
    ".php .pl .py .pyi .r .rb .rs .scala .scss .sh .sql .svelte .swift .ts .tsx .vue .zig"
)
_KINDS = dict.fromkeys(_CODE_SUFFIXES.split(), "code") | dict.fromkeys((".log", ".out"), "outputs")
_LONGEST_PATH = 4096
_LONGEST_QUOTED = 40
_NANOSECONDS = 10**9
_SETTLING_SECONDS = 3


def origin_of(path: Path) -> str:
    return "file:" + _printable(path.as_posix())


def stamp_of(status: os.stat_result) -> str:
    """A text that changes whenever the file does, or the way that it is read."""
    modified = status.st_mtime_ns
    # Where a file system counts whole seconds, a file just written can change again unnoticed.
    if modified % _NANOSECONDS == 0 and abs(time.time() - status.st_mtime) < _SETTLING_SECONDS:
        modified = time.time_ns()
    return f"{modified}:{status.st_ctime_ns}:{status.st_size}:{READING_RULES}"


def fetch(ref: str, context: Context) -> Capture | str:
    """A file's bytes, or a folder's list of files."""
    if "\0" in ref or "\n" in ref or len(ref) > _LONGEST_PATH:
        raise BadInput(
            f"{ref[:_LONGEST_QUOTED]!r}… is not a path, URL or handle. "
            "To slice text itself, pass it as bytes."
        )
    given = context.path_of(ref)
    path = context.access.check_path(given)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return _listing(path, context)
        if stat.S_ISREG(status.st_mode):
            check_size(status.st_size, ref)
            return context.unchanged(origin_of(path), stamp_of(status)) or _file(path, status, context)
        if not context.access.is_owner:
            raise Denied(f"{ref} is not a regular file.")
        return _stream(path, ref)
    except (FileNotFoundError, NotADirectoryError):
        if context.access.is_owner and given.exists():  # /dev/fd/N resolves to no real path
            return _stream(given, ref)
        raise NotFound(f"No file {ref}. Give a path, a URL or a handle.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {ref}: {error.strerror}.") from None


def not_ignored(folder: Path, skipped: dict[str, str] | None = None) -> Iterator[Path]:
    """A folder, and all under it that git would not ignore. Folders that cannot be read go in `skipped`."""
    import rignore

    def is_left_out(path: Path) -> bool:
        is_closed = not os.access(path, os.R_OK | os.X_OK) and path.is_dir()
        if is_closed and skipped is not None:
            skipped[str(path)] = "this folder cannot be read"
        return is_closed or (path.name in NEVER_WALKED and path != folder)

    # Only when it requires git does the walker stop, as git does, at a repository's top for rules.
    is_in_git = any(os.path.exists(above / ".git") for above in (folder, *folder.parents))
    yield from rignore.walk(
        folder, ignore_hidden=False, require_git=is_in_git, should_exclude_entry=is_left_out
    )


def walk(folder: Path, access: Access, skipped: dict[str, str] | None = None) -> Iterator[Path]:
    """The files of `not_ignored`, without links, secrets or what is denied."""
    for path in not_ignored(folder, skipped):
        try:
            status = path.lstat()
        except OSError:  # it has just been deleted
            continue
        if not stat.S_ISREG(status.st_mode) or is_secret(path) or access.denies(path):
            continue
        if status.st_nlink == 1 or not access.is_linked_to_secret(path):
            yield path


def _file(path: Path, status: os.stat_result, context: Context) -> Capture:
    kind = _KINDS.get(path.suffix.lower(), "docs")
    metadata = Metadata(name=name_of(path, context), origin=origin_of(path), kind=kind)
    holds_secrets = is_secret(path) or (status.st_nlink > 1 and context.access.is_linked_to_secret(path))
    return Capture(path.read_bytes(), metadata, searchable=not holds_secrets, stamp=stamp_of(status))


def _stream(path: Path, ref: str) -> Capture:
    """A pipe or a device, whose size is not known until it is read."""
    with path.open("rb") as file:
        content = file.read(MAX_SOURCE_BYTES + 1)
    check_size(len(content), str(path))
    return Capture(content, Metadata(ref))


def _listing(folder: Path, context: Context) -> Capture:
    paths = walk(folder, context.access)
    names = sorted(_printable(path.relative_to(folder).as_posix()) for path in paths)
    metadata = Metadata(name=f"{name_of(folder, context)}/", origin=f"folder:{_printable(folder.as_posix())}")
    return Capture("".join(f"{name}\n" for name in names).encode(), metadata, searchable=False)


def name_of(path: Path, context: Context) -> str:
    """A path from the project's folder, or the whole path of what is outside it."""
    project = context.settings.project.as_posix()
    name = path.as_posix()
    if name == project:
        return "."
    return _printable(name.removeprefix(project.rstrip("/") + "/"))


def _printable(name: str) -> str:
    return name.encode("utf-8", "backslashreplace").decode()
