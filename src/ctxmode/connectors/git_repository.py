"""Runs git. Nothing that the repository configures is ever run."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ctxmode.connectors.context import MAX_SOURCE_BYTES, check_size
from ctxmode.errors import Denied, NotFound, Unavailable

_SECONDS = 60
# What these filters store is nothing like the working file, and they are not run.
_TRANSFORMING = ("lfs", "git-crypt")
_SAFE = {"core.fsmonitor": "", "core.hooksPath": os.devnull, "core.quotePath": "false", "core.abbrev": "12"}
# A partial clone would fetch what it lacks, through a program of the repository's choosing.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


class Repository:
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
        wanted = "".join(f"{one}\n" for one in ids).encode()
        output = self.run("cat-file", "--batch", given=wanted) if ids else b""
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
