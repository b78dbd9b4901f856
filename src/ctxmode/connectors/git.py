"""A repository's diffs and old files, less what may not be shown."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from ctxmode.connectors.access import Access, is_secret
from ctxmode.connectors.context import MAX_SOURCE_BYTES, Context
from ctxmode.connectors.git_changes import Change, read_changes
from ctxmode.connectors.git_repository import Repository
from ctxmode.errors import BadInput, Denied, NotFound
from ctxmode.readers.patch import FilePatch
from ctxmode.readers.symbols import language_of
from ctxmode.types import Capture, FieldValue, Metadata

_MOST_PARSED_BYTES = 8 << 20  # of code in one diff whose symbols are worked out
_MOST_PARSED_FILES = 500
_MOST_NAMED = 10
_LONGEST_REVISION = 1000
_LONGEST_QUOTED = 40
_DATA_SUFFIXES = (".json", ".jsonl")
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--binary", "--find-renames"),
    *("--unified=3", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=dirty"),
    f"-O{os.devnull}",  # diff.orderFile could name any file, or a missing one
)


def fetch(ref: str, context: Context) -> Capture:
    """`A..B`, `A...B`, `REV^!` (one commit), `REV` (to the work tree), `staged`, or `REV:PATH` (a file)."""
    wanted = ref.removeprefix("git:") or "HEAD"
    if "\0" in wanted or "\n" in wanted or len(wanted) > _LONGEST_REVISION:
        raise BadInput(f"{ref[:_LONGEST_QUOTED]!r}… is not a git revision or range.")
    git = Repository(context.access.check_path(context.folder), ref)
    revision, has_path, path = wanted.partition(":")
    if has_path:
        return _old_file(git, context, revision=revision, path=path)
    return _diff(git, context, wanted)


def _old_file(git: Repository, context: Context, *, revision: str, path: str) -> Capture:
    # As in git, a path starts at the repository's top, or at the working folder after `./`.
    start = Path(os.path.realpath(context.folder)) if path.startswith(("./", "../")) else git.top
    place = Path(os.path.normpath(start / path))
    if not place.is_relative_to(git.top):
        raise Denied(f"{path} is outside the repository.")
    path = place.relative_to(git.top).as_posix()
    if _refusal(git.top, (path,), context.access):
        raise Denied(f"{path} may not be read on a model's behalf.")
    tree = git.commit(revision) if revision else ":0"
    blob = f"{tree}:{path}"
    if git.run("cat-file", "-t", blob, may_fail=True).strip() != b"blob":
        raise NotFound(
            f"No file {path} in {revision or 'the index'}. A path starts at the repository's top, or with ./"
        )
    name = f"{revision}:{path}"
    kind = "code" if language_of(path) else "docs"
    metadata = Metadata(name=name, origin=f"git-file:{git.top.as_posix()}:{name}", kind=kind)
    return Capture(git.run("cat-file", "blob", blob), metadata, searchable=False)


def _diff(git: Repository, context: Context, wanted: str) -> Capture:
    sides = git.sides(wanted)
    is_to_work_tree = len(sides) == 1
    excluded = [f":(exclude,attr:filter={name})" for name in git.filters if is_to_work_tree]
    changes = read_changes(git.run(*_DIFF, *sides, "--", *excluded))
    is_private = context.access.is_owner and _is_for_owner_only(git.top, changes, context)

    shown, withheld = _sort_out(git, changes, context, is_to_work_tree=is_to_work_tree)
    _name_symbols(git, shown, is_to_work_tree=is_to_work_tree)
    notes = _not_compared(git, sides[0], context.access) if is_to_work_tree else []
    notes += [f"withheld: {reason}" for reason in withheld]  # `git apply` skips such lines
    parts = [note.encode("utf-8", "replace") for note in notes]
    parts += [change.text for change in shown]
    content = b"\n".join([*parts, b""])  # the last part ends its line too

    fields: dict[str, FieldValue] = {"base": sides[0]}
    encodings = [f"{change.encoding}:{change.file.path}" for change in shown if change.encoding]
    if encodings:
        fields["encodings"] = encodings
    origin = f"git:{git.top.as_posix()}:{wanted}"
    metadata = Metadata(name=wanted, origin=origin, kind="code", fields=fields)
    return Capture(content, metadata, searchable=not is_private)


def _sort_out(
    git: Repository, changes: list[Change], context: Context, *, is_to_work_tree: bool
) -> tuple[list[Change], list[str]]:
    """The changes that may be shown, and why each other one may not."""
    reasons = {}
    data = {}
    for index, change in enumerate(changes):
        file = change.file
        refusal = _refusal(git.top, (file.path, file.old_path), context.access)
        if refusal:
            reasons[index] = refusal
        elif file.blobs and file.path.lower().endswith(_DATA_SUFFIXES):
            data[index] = file
    versions = _versions(git, list(data.values()), is_to_work_tree=is_to_work_tree)
    for index, (old, new) in zip(data, versions, strict=True):
        reason = _why_no_diff(old, context) or _why_no_diff(new, context)
        if reason:
            reasons[index] = f"{data[index].path!r}, {reason}"
    shown = [change for index, change in enumerate(changes) if index not in reasons]
    return shown, list(reasons.values())


def _why_no_diff(content: bytes, context: Context) -> str:
    """A mode may mask a data file as a whole, which its changed lines alone do not allow."""
    if len(content) > MAX_SOURCE_BYTES:
        return "too large to be checked for personal data"
    return context.why_no_diff(content)


def _refusal(top: Path, paths: tuple[str, ...], access: Access) -> str:
    """Why a change may not be shown. History can hold a path that is a link today, so both forms count."""
    if access.is_owner:
        return ""
    for path in paths:
        if not any((top / path).is_relative_to(root) for root in access.roots):
            return "a file outside the folders that may be read"
        try:
            access.check_path(top / path)
        except Denied:
            return f"{paths[0]!r}, which may not be read on a model's behalf"
        if is_secret(PurePath(path)):
            return f"{paths[0]!r}, which may hold secrets"
    return ""


def _is_for_owner_only(top: Path, changes: list[Change], context: Context) -> bool:
    """What the owner alone may read must not reach a model through a search."""
    model = Access.for_model(context.settings)
    paths = [top / path for change in changes for path in (change.file.path, change.file.old_path)]
    return any(is_secret(path) or model.denies(path) for path in paths)


def _name_symbols(git: Repository, changes: list[Change], *, is_to_work_tree: bool) -> None:
    code = [change for change in changes if language_of(change.file.path) and change.has_hunks()]
    del code[_MOST_PARSED_FILES:]
    versions = _versions(git, [change.file for change in code], is_to_work_tree=is_to_work_tree)
    parsed = 0
    for change, (old, new) in zip(code, versions, strict=True):
        parsed += len(old) + len(new)
        if parsed > _MOST_PARSED_BYTES:
            return
        change.name_symbols(old, new)


def _versions(
    git: Repository, files: list[FilePatch], *, is_to_work_tree: bool
) -> Iterator[tuple[bytes, bytes]]:
    """Each file's old and new content in turn: together they may not fit in memory."""
    blobs = git.blobs([blob for file in files for blob in file.blobs])
    for file in files:
        old = next(blobs)
        new = next(blobs)
        if is_to_work_tree and not new:
            new = _working_copy(git.top, file)
        yield old, new


def _working_copy(top: Path, file: FilePatch) -> bytes:
    path = top / file.path
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as opened:
                return opened.read(MAX_SOURCE_BYTES + 1)
    return b""


def _not_compared(git: Repository, base: str, access: Access) -> list[str]:
    """Lines that name the work tree's files which a diff leaves out."""

    def lines(why: str, listed: bytes) -> list[str]:
        paths = filter(None, listed.decode(errors="replace").split("\0"))
        names = [repr(path) for path in paths if not _refusal(git.top, (path,), access)]
        if not names:
            return []
        named = ", ".join(names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            named += f" and {len(names) - _MOST_NAMED:,} more"
        return [f"{why}, so not compared: {named}"]

    untracked = git.run("ls-files", "-z", "-o", "--exclude-standard", "--directory", "--no-empty-directory")
    filtered = [f":(attr:filter={name})" for name in git.filters]
    touched = git.run("diff-index", "-z", "--name-only", base, "--", *filtered) if filtered else b""
    return lines("untracked", untracked) + lines("touched, but kept by LFS or git-crypt", touched)
