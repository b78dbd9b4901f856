"""A repository's diffs and old files, less what may not be shown."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path, PurePath

from ctxmode.connectors.access import Access, is_secret
from ctxmode.connectors.context import Context
from ctxmode.connectors.git_repository import Repository
from ctxmode.errors import BadInput, Denied, NotFound
from ctxmode.readers.headings import name_hunks
from ctxmode.readers.patch import FilePatch, Patch, read_patch
from ctxmode.readers.symbols import language_of
from ctxmode.text.decoding import BINARY, decode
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
Versions = dict[int, list[bytes]]
"""The old and new content of some of a patch's files, by their index."""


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
    output = git.run(*_DIFF, *sides, "--", *excluded)
    patch = read_patch(output.decode("utf-8", "surrogateescape"), git.ref)
    encodings = _decode_hunks(patch)

    withheld = {}
    for index, file in enumerate(patch.files):
        refusal = _refusal(git.top, (file.path, file.old_path), context.access)
        if refusal:
            withheld[index] = refusal
    versions = _whole_files(git, patch, skipped=withheld, is_to_work_tree=is_to_work_tree)
    _name_symbols(patch, versions)
    withheld |= _not_shown_by_line(patch, versions, context)

    notes = _not_compared(git, sides[0], context.access) if is_to_work_tree else ""
    text = notes + patch.withholding(withheld)
    origin = f"git:{git.top.as_posix()}:{wanted}"
    fields: dict[str, FieldValue] = {"base": sides[0]}
    shown = [index for index in encodings if index not in withheld]
    if shown:
        fields["encodings"] = [f"{encodings[index]}:{patch.files[index].path}" for index in shown]
    metadata = Metadata(name=wanted, origin=origin, kind="code", fields=fields)
    is_private = context.access.is_owner and _is_for_owner_only(git.top, patch, context)
    return Capture(text.encode("utf-8", "replace"), metadata, searchable=not is_private)


def _decode_hunks(patch: Patch) -> dict[int, str]:
    """Paths are UTF-8, but each file has an encoding of its own.

    Returns those that are not UTF-8, by the file's index: `binary` if its text no longer gives its bytes.
    """
    encodings = {}
    for index, file in enumerate(patch.files):
        if not file.hunks:
            continue
        hunks = slice(file.hunks[0].first - 1, file.last)
        written = "\n".join(patch.lines[hunks]).encode("utf-8", "surrogateescape")
        changed = _changed_bytes(patch, file, "utf-8", errors="surrogateescape")
        text, encoding = decode(written)
        lines = text.split("\n")
        if len(lines) == len(patch.lines[hunks]):
            patch.lines[hunks] = lines
        if _changed_bytes(patch, file, "utf-8") != changed:
            is_exact = encoding not in ("", BINARY) and _changed_bytes(patch, file, encoding) == changed
            encodings[index] = encoding if is_exact else BINARY
    return encodings


def _changed_bytes(patch: Patch, file: FilePatch, encoding: str, errors: str = "replace") -> list[bytes]:
    """Each hunk without its heading, which git may cut inside a character."""
    return ["\n".join(patch.body(hunk)).encode(encoding, errors) for hunk in file.hunks]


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


def _is_for_owner_only(top: Path, patch: Patch, context: Context) -> bool:
    """What the owner alone may read must not reach a model through a search."""
    model = Access.for_model(context.settings)
    paths = [top / path for file in patch.files for path in (file.path, file.old_path)]
    return any(is_secret(path) or model.denies(path) for path in paths)


def _whole_files(
    git: Repository, patch: Patch, *, skipped: Container[int], is_to_work_tree: bool
) -> Versions:
    """Both versions of the code and the data files, which a hunk alone says too little about."""
    files = {}
    for index, file in enumerate(patch.files):
        is_code = file.hunks and language_of(file.path) and index < _MOST_PARSED_FILES
        is_data = file.path.lower().endswith(_DATA_SUFFIXES)
        if (is_code or is_data) and index not in skipped and len(file.blobs) == 2:
            files[index] = file
    blobs = git.blobs([blob for file in files.values() for blob in file.blobs])
    versions = {}
    for index, file in files.items():
        old, new = (blobs.get(blob, b"") for blob in file.blobs)
        if is_to_work_tree and not new:
            new = _working_copy(git.top, file)
        versions[index] = [old, new]
    return versions


def _working_copy(top: Path, file: FilePatch) -> bytes:
    path = top / file.path
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return path.read_bytes()
    return b""


def _name_symbols(patch: Patch, versions: Versions) -> None:
    parsed = 0
    for index, contents in versions.items():
        file = patch.files[index]
        if not language_of(file.path):
            continue
        parsed += sum(map(len, contents))
        if parsed > _MOST_PARSED_BYTES:
            return
        old, new = (content.decode("utf-8-sig", "replace") for content in contents)
        name_hunks(patch, file, old, new)


def _not_shown_by_line(patch: Patch, versions: Versions, context: Context) -> dict[int, str]:
    """The data files that a mode masks as a whole, each with the reason."""
    withheld = {}
    for index, (old, new) in versions.items():
        path = patch.files[index].path
        if language_of(path):
            continue
        reason = context.why_no_diff(old) or context.why_no_diff(new)
        if reason:
            withheld[index] = f"{path!r}, {reason}"
    return withheld


def _not_compared(git: Repository, base: str, access: Access) -> str:
    """Lines that name the work tree's files which a diff leaves out."""

    def line(why: str, listed: bytes) -> str:
        paths = filter(None, listed.decode(errors="replace").split("\0"))
        names = [repr(path) for path in paths if not _refusal(git.top, (path,), access)]
        if not names:
            return ""
        named = ", ".join(names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            named += f" and {len(names) - _MOST_NAMED:,} more"
        return f"{why}, so not compared: {named}\n"

    untracked = git.run("ls-files", "-z", "-o", "--exclude-standard", "--directory", "--no-empty-directory")
    filtered = [f":(attr:filter={name})" for name in git.filters]
    touched = git.run("diff-index", "-z", "--name-only", base, "--", *filtered) if filtered else b""
    return line("untracked", untracked) + line("touched, but kept by LFS or git-crypt", touched)
