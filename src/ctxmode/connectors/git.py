"""A repository's diffs and old files. Nothing that the repository configures is ever run."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path, PurePath

from ctxmode.connectors.access import Access, is_secret
from ctxmode.connectors.context import MAX_SOURCE_BYTES, Context, check_size
from ctxmode.errors import BadInput, Denied, NotFound, Unavailable
from ctxmode.readers.headings import name_hunks
from ctxmode.readers.patch import FilePatch, Patch, read_patch
from ctxmode.readers.symbols import language_of
from ctxmode.readers.workflows.exports import parse_or_empty
from ctxmode.text.decoding import decode
from ctxmode.text.personal import WITHHELD_EXPORT
from ctxmode.types import About, Capture

_SECONDS = 60
_MOST_PARSED = 8 << 20  # bytes of code in one diff whose symbols are worked out
_MOST_FILES = 500
_DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--binary", "--find-renames"),
    *("--unified=3", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=dirty"),
    f"-O{os.devnull}",  # diff.orderFile could name any file, or a missing one
)
# What these filters store is nothing like the working file, and they are not run.
_TRANSFORMING = ("lfs", "git-crypt")
_SAFE = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "core.abbrev": "12",
}
# A partial clone would fetch what it lacks, through a program of the repository's choosing.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


def fetch(ref: str, context: Context) -> Capture:
    """`A..B`, `A...B`, `REV^!` (one commit), `REV` (to the work tree), `staged`, or `REV:PATH` (a file)."""
    wanted = ref.removeprefix("git:")
    if "\0" in wanted or "\n" in wanted or len(wanted) > 1000:
        raise BadInput(f"{ref[:40]!r}… is not a git revision or range.")
    git = _Repository(context.access.check_path(context.folder), ref)
    revision, colon, path = wanted.partition(":")
    if colon:
        return _file(git, revision, path, context)
    sides = git.sides(wanted or "HEAD")
    in_work_tree = len(sides) == 1
    unfiltered = [f":(exclude,attr:filter={name})" for name in git.filters if in_work_tree]
    patch = read_patch(git.run(*_DIFF, *sides, "--", *unfiltered).decode("utf-8", "surrogateescape"), ref)
    withheld = {
        index: reason
        for index, file in enumerate(patch.files)
        if (reason := _refusal(git.top, (file.path, file.old_path), context.access))
    }
    withheld |= _read_whole_files(git, patch, withheld, in_work_tree)
    text = (_not_compared(git, sides[0], context.access) if in_work_tree else "") + patch.withholding(
        withheld
    )
    # What the owner alone may read must not reach a model through a search.
    model = Access.for_model(context.settings)
    paths = (git.top / path for file in patch.files for path in (file.path, file.old_path))
    is_open = not context.access.is_owner or not any(is_secret(path) or model.denies(path) for path in paths)
    about = About(
        wanted or "HEAD", f"git:{git.top.as_posix()}:{wanted or 'HEAD'}", "code", fields={"base": sides[0]}
    )
    return Capture(text.encode("utf-8", "surrogateescape"), about, searchable=is_open)


class _Repository:
    def __init__(self, folder: Path, ref: str) -> None:
        self.top, self._ref, self._settings = folder, ref, dict(_SAFE)
        # Windows also looks in the working folder, where a repository could keep a git.exe of its own.
        self._program = shutil.which("git") or ""
        if not os.path.isabs(self._program):
            raise NotFound(f"No file {ref}, and no git on PATH to read it as a revision.")
        if not (top := self.run("rev-parse", "--show-toplevel", may_fail=True)):
            raise NotFound(f"No file {ref}, and {folder} is not in a git repository that this user owns.")
        self.top = Path(os.path.realpath(os.fsdecode(top.rstrip(b"\r\n"))))
        # Comparing the work tree would run each file's clean filter.
        names = self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        self.filters = [name for name in _TRANSFORMING if f"filter.{name}.".encode() in names]
        for name in filter(None, os.fsdecode(names).split("\0")):
            if "=" in name:
                raise Denied(f"This repository's {name!r} cannot be switched off, so it is not read.")
            self._settings[name] = "false" if name.endswith(".required") else ""

    def run(self, *arguments: str, given: bytes = b"", may_fail: bool = False) -> bytes:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= _ENVIRONMENT
        options = (part for name, value in self._settings.items() for part in ("-c", f"{name}={value}"))
        command = [self._program, "-C", str(self.top), "--no-pager", *options, *arguments]
        with tempfile.TemporaryFile() as output:
            try:
                done = subprocess.run(
                    command,
                    input=given,
                    stdout=output,
                    stderr=subprocess.PIPE,
                    env=environment,
                    timeout=_SECONDS,
                )
            except OSError as error:
                raise Unavailable(f"git cannot be run: {error.strerror}.") from None
            except subprocess.TimeoutExpired:
                raise Unavailable(
                    f"git took over {_SECONDS} s on {self._ref}. Give a smaller range."
                ) from None
            if done.returncode and not may_fail:
                cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
                raise Unavailable(f"git cannot read {self._ref}: {cause}")
            output.seek(0)
            content = b"" if done.returncode else output.read(MAX_SOURCE_BYTES + 1)
        check_size(len(content), self._ref)
        return content

    def commit(self, revision: str) -> str:
        """Only its id goes on to other commands, so a revision is never an option, a tree or a file."""
        found = b"" if revision.startswith("-") else self._resolved(f"{revision or 'HEAD'}^{{commit}}")
        if not re.fullmatch(rb"[0-9a-f]{40,64}", found):
            if revision == "HEAD":
                return self._empty_tree()  # nothing is committed yet
            raise NotFound(
                f"No file {self._ref}, and no git commit {revision}. "
                "Give a patch, or a range such as HEAD~1..HEAD."
            )
        return found.decode()

    def sides(self, wanted: str) -> list[str]:
        if wanted == "staged":
            return [self.commit("HEAD"), "--cached"]
        if wanted.endswith("^!"):
            commit = self.commit(wanted[:-2])
            return [self._resolved(f"{commit}^").decode() or self._empty_tree(), commit]
        ends = [self.commit(end) for end in re.split(r"\.\.\.?", wanted, maxsplit=1)]
        if "..." in wanted:
            ends[0] = self.run("merge-base", *ends, may_fail=True).decode().strip()
            if not ends[0]:
                raise NotFound(f"The two ends of {wanted} share no history. Compare them with two dots.")
        return ends

    def blobs(self, ids: list[str]) -> dict[str, bytes]:
        output = (
            self.run("cat-file", "--batch", given="".join(f"{one}\n" for one in ids).encode()) if ids else b""
        )
        found, at = {}, 0
        for one in ids:
            end = output.index(b"\n", at)
            size, at = output[at:end].rpartition(b" ")[2], end + 1
            if size.isdigit():
                found[one], at = output[at : at + int(size)], at + int(size) + 1
        return found

    def _resolved(self, revision: str) -> bytes:
        return self.run("rev-parse", "--quiet", "--verify", revision, may_fail=True).strip()

    def _empty_tree(self) -> str:
        return self.run("hash-object", "-t", "tree", "--stdin").decode().strip()


def _file(git: _Repository, revision: str, path: str, context: Context) -> Capture:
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
    about = About(name, f"git-file:{git.top.as_posix()}:{name}", "code" if language_of(path) else "docs")
    return Capture(git.run("cat-file", "blob", blob), about, searchable=False)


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
    git: _Repository, patch: Patch, skipped: dict[int, str], in_work_tree: bool
) -> dict[int, str]:
    """Name each hunk's symbols, and find the approval exports, whose lines cannot be masked one by one."""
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
            if any(parse_or_empty(decode(content)[0]) is not None for content in contents):
                exports[index] = f"{file.path!r}, {WITHHELD_EXPORT}"
        elif (parsed := parsed + sum(map(len, contents))) <= _MOST_PARSED:
            name_hunks(patch, file, *(content.decode("utf-8-sig", "replace") for content in contents))
    return exports


def _working_copy(top: Path, file: FilePatch) -> bytes:
    with suppress(OSError):
        if (path := top / file.path).is_file() and not path.is_symlink():
            return path.read_bytes()
    return b""


def _not_compared(git: _Repository, base: str, access: Access) -> str:
    def line(why: str, listed: bytes) -> str:
        names = [name for name in listed.decode(errors="replace").split("\0") if name]
        names = [repr(name) for name in names if not _refusal(git.top, (name,), access)]
        rest = f" and {len(names) - 10:,} more" * (len(names) > 10)
        return f"{why}, so not compared: {', '.join(names[:10])}{rest}\n" * bool(names)

    others = git.run(
        "ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"
    )
    filtered = [f":(attr:filter={name})" for name in git.filters]
    touched = git.run("diff-index", "-z", "--name-only", base, "--", *filtered) if filtered else b""
    return line("untracked", others) + line("touched, but kept by LFS or git-crypt", touched)
