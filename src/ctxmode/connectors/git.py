"""A repository's diffs and old files, less what may not be shown."""

import os
from contextlib import suppress
from pathlib import Path, PurePath

from ctxmode.connectors.access import Access, is_secret
from ctxmode.connectors.context import Context
from ctxmode.connectors.git_repository import Repository
from ctxmode.errors import BadInput, Denied, NotFound
from ctxmode.readers.headings import name_hunks
from ctxmode.readers.patch import FilePatch, Patch, read_patch
from ctxmode.readers.symbols import language_of
from ctxmode.text.decoding import decode
from ctxmode.types import Capture, Metadata

_MOST_PARSED = 8 << 20  # bytes of code in one diff whose symbols are worked out
_MOST_FILES = 500
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--binary", "--find-renames"),
    *("--unified=3", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=dirty"),
    f"-O{os.devnull}",  # diff.orderFile could name any file, or a missing one
)


def fetch(ref: str, context: Context) -> Capture:
    """`A..B`, `A...B`, `REV^!` (one commit), `REV` (to the work tree), `staged`, or `REV:PATH` (a file)."""
    wanted = ref.removeprefix("git:") or "HEAD"
    if "\0" in wanted or "\n" in wanted or len(wanted) > 1000:
        raise BadInput(f"{ref[:40]!r}… is not a git revision or range.")
    git = Repository(context.access.check_path(context.folder), ref)
    revision, colon, path = wanted.partition(":")
    if colon:
        return _file(git, revision, path, context)
    sides = git.sides(wanted)
    in_work_tree = len(sides) == 1
    unfiltered = [f":(exclude,attr:filter={name})" for name in git.filters if in_work_tree]
    patch = read_patch(git.run(*_DIFF, *sides, "--", *unfiltered).decode("utf-8", "surrogateescape"), ref)
    _decode_hunks(patch)
    withheld = {
        index: reason
        for index, file in enumerate(patch.files)
        if (reason := _refusal(git.top, (file.path, file.old_path), context.access))
    }
    withheld |= _read_whole_files(git, patch, withheld, in_work_tree, context)
    text = _not_compared(git, sides[0], context.access) if in_work_tree else ""
    text += patch.withholding(withheld)
    # What the owner alone may read must not reach a model through a search.
    model = Access.for_model(context.settings)
    paths = (git.top / path for file in patch.files for path in (file.path, file.old_path))
    is_open = not context.access.is_owner or not any(is_secret(path) or model.denies(path) for path in paths)
    metadata = Metadata(wanted, f"git:{git.top.as_posix()}:{wanted}", "code", fields={"base": sides[0]})
    return Capture(text.encode("utf-8", "replace"), metadata, searchable=is_open)


def _decode_hunks(patch: Patch) -> None:
    """Paths are UTF-8, but each file has an encoding of its own."""
    for hunks in (slice(file.hunks[0].first - 1, file.last) for file in patch.files if file.hunks):
        written = "\n".join(patch.lines[hunks]).encode("utf-8", "surrogateescape")
        if len(lines := decode(written)[0].split("\n")) == len(patch.lines[hunks]):
            patch.lines[hunks] = lines


def _file(git: Repository, revision: str, path: str, context: Context) -> Capture:
    """As in git, a path starts at the repository's top, or at the working folder after `./`."""
    start = Path(os.path.realpath(context.folder)) if path.startswith(("./", "../")) else git.top
    place = Path(os.path.normpath(start / path))
    if not place.is_relative_to(git.top):
        raise Denied(f"{path} is outside the repository.")
    path = place.relative_to(git.top).as_posix()
    if _refusal(git.top, (path,), context.access):
        raise Denied(f"{path} may not be read on a model's behalf.")
    name, blob = f"{revision}:{path}", f"{git.commit(revision) if revision else ':0'}:{path}"
    if git.run("cat-file", "-t", blob, may_fail=True).strip() != b"blob":
        raise NotFound(
            f"No file {path} in {revision or 'the index'}. A path starts at the repository's top, or with ./"
        )
    metadata = Metadata(
        name, f"git-file:{git.top.as_posix()}:{name}", "code" if language_of(path) else "docs"
    )
    return Capture(git.run("cat-file", "blob", blob), metadata, searchable=False)


def _refusal(top: Path, paths: tuple[str, ...], access: Access) -> str:
    """Why a change may not be shown. History can hold a path that is a link today, so both forms count."""
    for path in () if access.is_owner else paths:
        if not any((top / path).is_relative_to(root) for root in access.roots):
            return "a file outside the folders that may be read"
        try:
            access.check_path(top / path)
        except Denied:
            return f"{paths[0]!r}, which may not be read on a model's behalf"
        if is_secret(PurePath(path)):
            return f"{paths[0]!r}, which may hold secrets"
    return ""


def _read_whole_files(
    git: Repository, patch: Patch, skipped: dict[int, str], in_work_tree: bool, context: Context
) -> dict[int, str]:
    """Name each hunk's symbols, and find the data files whose lines cannot be masked one by one."""
    files = {
        index: file
        for index, file in enumerate(patch.files)
        if index not in skipped and len(file.blobs) == 2
        if (file.hunks and language_of(file.path) and index < _MOST_FILES)
        or file.path.lower().endswith((".json", ".jsonl"))
    }
    blobs = git.blobs([blob for file in files.values() for blob in file.blobs])
    exports, parsed = {}, 0
    for index, file in files.items():
        contents = [blobs.get(blob, b"") for blob in file.blobs]
        if in_work_tree and not contents[1]:
            contents[1] = _working_copy(git.top, file)
        if not language_of(file.path):
            if reason := next(filter(None, map(context.why_no_diff, contents)), ""):
                exports[index] = f"{file.path!r}, {reason}"
        elif (parsed := parsed + sum(map(len, contents))) <= _MOST_PARSED:
            name_hunks(patch, file, *(content.decode("utf-8-sig", "replace") for content in contents))
    return exports


def _working_copy(top: Path, file: FilePatch) -> bytes:
    with suppress(OSError):
        if (path := top / file.path).is_file() and not path.is_symlink():
            return path.read_bytes()
    return b""


def _not_compared(git: Repository, base: str, access: Access) -> str:
    def line(why: str, listed: bytes) -> str:
        names = [name for name in listed.decode(errors="replace").split("\0") if name]
        names = [repr(name) for name in names if not _refusal(git.top, (name,), access)]
        rest = f" and {len(names) - 10:,} more" * (len(names) > 10)
        return f"{why}, so not compared: {', '.join(names[:10])}{rest}\n" * bool(names)

    others = git.run("ls-files", "-z", "-o", "--exclude-standard", "--directory", "--no-empty-directory")
    filtered = [f":(attr:filter={name})" for name in git.filters]
    touched = git.run("diff-index", "-z", "--name-only", base, "--", *filtered) if filtered else b""
    return line("untracked", others) + line("touched, but kept by LFS or git-crypt", touched)
