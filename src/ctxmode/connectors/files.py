"""Files and folders."""

import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from ctxmode.connectors.access import Access, is_secret
from ctxmode.connectors.context import MAX_SOURCE_BYTES, Context, check_size
from ctxmode.errors import BadInput, Denied, NotFound
from ctxmode.types import Capture, Metadata

_CODE = (
    ".bash .c .cc .cjs .cpp .cs .css .cxx .dart .ex .exs .go .h .hh .hpp .hs .java .js .jsx .kt .lua .m .mjs "
    ".php .pl .py .pyi .r .rb .rs .scala .scss .sh .sql .svelte .swift .ts .tsx .vue .zig"
)
_KINDS = dict.fromkeys(_CODE.split(), "code") | dict.fromkeys((".log", ".out"), "outputs")
_NEVER_WALKED = frozenset({".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"})


def origin_of(path: Path) -> str:
    return "file:" + _printable(path.as_posix())


def stamp_of(status: os.stat_result) -> str:
    # Where a file system counts whole seconds, a file just written can change again unnoticed.
    is_unsettled = status.st_mtime_ns % 10**9 == 0 and abs(time.time() - status.st_mtime) < 3
    return f"{time.time_ns() if is_unsettled else status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"


def fetch(ref: str, context: Context) -> Capture | str:
    if "\0" in ref or "\n" in ref or len(ref) > 4096:
        raise BadInput(f"{ref[:40]!r}… is not a path, URL or handle. To slice text itself, pass it as bytes.")
    path = context.access.check_path(context.folder / os.path.expanduser(ref))
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return _listing(path, context)
        if not stat.S_ISREG(status.st_mode):
            if not context.access.is_owner:
                raise Denied(f"{ref} is not a regular file.")
            return Capture(_read(path), Metadata(ref))
        if handle := context.unchanged(origin_of(path), stamp_of(status)):
            return handle
        check_size(status.st_size, ref)
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        if context.access.is_owner and (pipe := context.folder / ref).exists():
            return Capture(_read(pipe), Metadata(ref))  # /dev/fd/N resolves to no real path
        raise NotFound(f"No file {ref}. Give a path, a URL or a handle.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {ref}: {error.strerror}.") from None
    metadata = Metadata(_name(path, context), origin_of(path), _KINDS.get(path.suffix.lower(), "docs"))
    return Capture(content, metadata, searchable=not is_secret(path), stamp=stamp_of(status))


def walk(folder: Path, access: Access, skipped: dict[str, str] | None = None) -> Iterator[Path]:
    """The files under a folder that git would not ignore, without links, secrets or what is denied."""
    import rignore

    def is_left_out(path: Path) -> bool:
        is_closed = not os.access(path, os.R_OK | os.X_OK) and path.is_dir()
        if is_closed and skipped is not None:
            skipped[str(path)] = "this folder cannot be read"
        return is_closed or (path.name in _NEVER_WALKED and path != folder)

    # Only when it requires git does the walker stop, as git does, at a repository's top for rules.
    is_in_git = any(os.path.exists(above / ".git") for above in (folder, *folder.parents))
    found = rignore.walk(folder, ignore_hidden=False, require_git=is_in_git, should_exclude_entry=is_left_out)
    for path in found:
        if path.is_file() and not path.is_symlink() and not is_secret(path) and not access.denies(path):
            yield path


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(MAX_SOURCE_BYTES + 1)
    check_size(len(content), str(path))
    return content


def _listing(folder: Path, context: Context) -> Capture:
    names = sorted(_printable(path.relative_to(folder).as_posix()) for path in walk(folder, context.access))
    metadata = Metadata(_name(folder, context) + "/", f"folder:{_printable(folder.as_posix())}")
    return Capture("".join(f"{name}\n" for name in names).encode(), metadata, searchable=False)


def _name(path: Path, context: Context) -> str:
    project, name = context.settings.project.as_posix(), path.as_posix()
    return "." if name == project else _printable(name.removeprefix(project.rstrip("/") + "/"))


def _printable(name: str) -> str:
    return name.encode("utf-8", "backslashreplace").decode()
