"""Runs git. Nothing that the repository configures is ever run."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ctxmode.connectors.context import MAX_SOURCE_BYTES, check_size
from ctxmode.errors import Denied, NotFound, Unavailable
from ctxmode.settings.programs import find_program

_SECONDS = 60
# What these filters store is nothing like the working file, and they are not run.
_TRANSFORMING = ("lfs", "git-crypt")
_SAFE = {"core.fsmonitor": "", "core.hooksPath": os.devnull, "core.quotePath": "false", "core.abbrev": "12"}
# A partial clone would fetch what it lacks, through a program of the repository's choosing.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


class Repository:
    """The repository that holds a folder. `ref` is what the caller asked for, to be named in errors."""

    def __init__(self, folder: Path, ref: str) -> None:
        self.top = folder
        self.ref = ref
        self._settings = dict(_SAFE)
        self._program = find_program("git") or ""
        if not self._program:
            raise NotFound(f"No file {ref}, and no git on PATH to read it as a revision.")
        top = self.run("rev-parse", "--show-toplevel", may_fail=True).rstrip(b"\r\n")
        if not top:
            raise NotFound(f"No file {ref}, and {folder} is not in a git repository that this user owns.")
        self.top = Path(os.path.realpath(os.fsdecode(top)))
        # Comparing the work tree would run each file's clean filter.
        names = self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_fail=True)
        self.filters = [name for name in _TRANSFORMING if f"filter.{name}.".encode() in names]
        for name in filter(None, os.fsdecode(names).split("\0")):
            if "=" in name:
                raise Denied(f"This repository's {name!r} cannot be switched off, so it is not read.")
            self._settings[name] = "false" if name.endswith(".required") else ""

    def run(self, *arguments: str, may_fail: bool = False) -> bytes:
        """What git prints. With `may_fail`, a failure prints nothing."""
        with tempfile.TemporaryFile() as output:
            self._write(output, arguments, may_fail=may_fail)
            content = output.read(MAX_SOURCE_BYTES + 1)
        check_size(len(content), self.ref)
        return content

    def commit(self, revision: str) -> str:
        """Only its id goes on to other commands, so a revision is never an option, a tree or a file."""
        found = b"" if revision.startswith("-") else self._resolved(f"{revision or 'HEAD'}^{{commit}}")
        if not re.fullmatch(rb"[0-9a-f]{40,64}", found):
            if revision == "HEAD":
                return self._empty_tree()  # nothing is committed yet
            raise NotFound(
                f"No file {self.ref}, and no git commit {revision}. "
                "Give a patch, or a range such as HEAD~1..HEAD."
            )
        return found.decode()

    def sides(self, wanted: str) -> list[str]:
        """What `git diff` is to compare. A single commit is compared with the work tree."""
        if wanted == "staged":
            return [self.commit("HEAD"), "--cached"]
        if wanted.endswith("^!"):
            commit = self.commit(wanted.removesuffix("^!"))
            parent = self._resolved(f"{commit}^").decode() or self._empty_tree()
            return [parent, commit]
        ends = [self.commit(end) for end in re.split(r"\.\.\.?", wanted, maxsplit=1)]
        if "..." in wanted:
            ends[0] = self.run("merge-base", *ends, may_fail=True).decode().strip()
            if not ends[0]:
                raise NotFound(f"The two ends of {wanted} share no history. Compare them with two dots.")
        return ends

    def blobs(self, ids: list[str]) -> Iterator[bytes]:
        """Each blob's content in turn, up to a byte past the size limit. One that git lacks is empty."""
        with tempfile.TemporaryFile() as output:
            listed = "\n".join(ids) + "\n"
            self._write(output, ("cat-file", "--batch"), given=listed.encode())
            for _ in ids:
                heading = output.readline().split()
                if heading[-1] == b"missing":
                    yield b""
                    continue
                size = int(heading[-1])
                end = output.tell() + size + len(b"\n")
                yield output.read(min(size, MAX_SOURCE_BYTES + 1))
                output.seek(end)

    def _write(
        self, output: IO[bytes], arguments: tuple[str, ...], *, given: bytes = b"", may_fail: bool = False
    ) -> None:
        """Run git with `given` as its input, and leave what it prints in a file, ready to be read."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environment |= _ENVIRONMENT
        command = [self._program, "-C", str(self.top), "--no-pager"]
        for name, value in self._settings.items():
            command += ["-c", f"{name}={value}"]
        try:
            done = subprocess.run(
                [*command, *arguments],
                input=given,
                stdout=output,
                stderr=subprocess.PIPE,
                env=environment,
                timeout=_SECONDS,
            )
        except OSError as error:
            raise Unavailable(f"git cannot be run: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise Unavailable(f"git took over {_SECONDS} s on {self.ref}. Give a smaller range.") from None
        if done.returncode and not may_fail:
            cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise Unavailable(f"git cannot read {self.ref}: {cause}")
        if done.returncode:
            output.truncate(0)
        output.seek(0)

    def _resolved(self, revision: str) -> bytes:
        return self.run("rev-parse", "--quiet", "--verify", revision, may_fail=True).strip()

    def _empty_tree(self) -> str:
        return self.run("hash-object", "-t", "tree", "--stdin").decode().strip()
