"""The command line that confines a program: bubblewrap on Linux, Seatbelt on macOS."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from glob import glob
from typing import NamedTuple

from ctxmode.codemode.tools.hidden import HiddenPath
from ctxmode.errors import Denied
from ctxmode.settings.programs import find_program

# What a command may read beside the roots. Not the whole of /usr, /opt or /etc: applications keep their
# secrets there.
_PREFIXES = ("/usr", "/usr/local", "/opt/homebrew")
_IN_PREFIXES = ("bin", "sbin", "lib*", "include", "share", "go", "Cellar", "opt")
_IN_ETC = "alternatives ld.so.* localtime passwd group nsswitch.conf os-release mime.types magic fonts java-*"
_ELSEWHERE = ("/bin", "/sbin", "/lib*", "/nix/store")
_ON_MACOS = (
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Developer",
    "/private/var/select",
)
_SEATBELT_PROFILE = """(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"""
_GRANT = 'bash = "unconfined" under [codemode] in config.toml'


class _Restriction(NamedTuple):
    """What programs print when they meet it, and what to tell the model."""

    symptom: re.Pattern[str]
    explanation: str
    is_unmistakable: bool = False
    """Whether to explain it even after exit 0, as a pipeline's status is only its last program's."""


_RESTRICTIONS = (
    _Restriction(
        re.compile("not a git repository", re.IGNORECASE),
        "it cannot see .git, which can hold credentials. For changes, give slice a git range",
        is_unmistakable=True,
    ),
    _Restriction(
        re.compile("read-only file system|operation not permitted|EROFS", re.IGNORECASE),
        "the project is read-only, and only $TMPDIR can be written",
        is_unmistakable=True,
    ),
    _Restriction(
        re.compile(
            "resolve host|name resolution|network is unreachable|connection refused|(?:failed to|could not) "
            "connect|EAI_AGAIN|ENOTFOUND|ECONNREFUSED",
            re.IGNORECASE,
        ),
        "it has no network, not even to this machine's servers. For a page, use fetch",
    ),
    _Restriction(re.compile("permission denied", re.IGNORECASE), "secret and denied files cannot be read"),
    _Restriction(
        re.compile("command not found|no such file or directory|bad interpreter", re.IGNORECASE),
        "it sees only the project, the system's programs, and `roots` under [access]",
    ),
)


@cache
def system_paths() -> list[str]:
    """The system's programs and libraries that exist here."""
    patterns = []
    for prefix in _PREFIXES:
        patterns += [f"{prefix}/{name}" for name in _IN_PREFIXES]
    patterns += _ELSEWHERE
    patterns += [f"/etc/{name}" for name in _IN_ETC.split()]
    patterns += _ON_MACOS
    paths: list[str] = []
    for pattern in patterns:
        paths += filter(os.path.exists, sorted(glob(pattern)))
    return paths


def check_available(roots: Sequence[str]) -> None:
    """Raise `Denied` unless a command can be confined to these folders."""
    if "/" in roots:
        raise Denied("bash is off, as the project is the whole file system. Start in a project's folder.")
    obstacle = _obstacle(find_program("sandbox-exec" if sys.platform == "darwin" else "bwrap"))
    if obstacle:
        raise Denied(
            f"bash is off, as it cannot be confined here: {obstacle}. The user can install bubblewrap, "
            f"or grant a shell with all their rights: {_GRANT}."
        )


def confine(roots: Sequence[str], hidden: Sequence[HiddenPath], *, scratch: str, tmp: str) -> list[str]:
    """What to put before a command, so that it reads only `roots` and the system, and writes `scratch`.

    On Linux it also writes `tmp`, an empty folder that stands in for what would otherwise fill memory.
    """
    if sys.platform == "darwin":
        return seatbelt(roots, hidden, scratch)
    return _bubblewrap(roots, hidden, scratch=scratch, tmp=tmp)


def explain(output: str, *, has_failed: bool) -> str:
    """The restrictions that a confined command seems to have met, in words; "" if there are none."""
    explanations = [
        restriction.explanation
        for restriction in _RESTRICTIONS
        if (has_failed or restriction.is_unmistakable) and restriction.symptom.search(output)
    ]
    if not explanations:
        return ""
    return f"bash is confined: {'; '.join(explanations)}. Or use your host's own shell, if it has one."


def seatbelt(roots: Sequence[str], hidden: Sequence[HiddenPath], scratch: str) -> list[str]:
    """Paths go in as parameters, never as the profile's text. A later rule wins."""
    readable = [*map(os.path.realpath, system_paths()), *roots]
    rules = [("allow file-read*", path) for path in readable]
    rules += [("deny file-read*", entry.path) for entry in hidden]
    rules.append(("allow file-read* file-write*", scratch))

    profile = _SEATBELT_PROFILE
    parameters = []
    for number, (rule, path) in enumerate(rules):
        profile += f'({rule} (subpath (param "P{number}")))\n'
        parameters.append(f"-DP{number}={path}")
    return ["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--"]


def _bubblewrap(roots: Sequence[str], hidden: Sequence[HiddenPath], *, scratch: str, tmp: str) -> list[str]:
    line = [find_program("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    line += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    line += ["--bind", tmp, "/tmp", "--bind", tmp, "/dev/shm"]
    for path in system_paths():
        # A link such as /bin stays one, so that what is hidden under its target is hidden under both names.
        if os.path.islink(path) and os.path.dirname(path) == "/":
            line += ["--symlink", os.readlink(path), path]
        else:
            line += ["--ro-bind", path, path]
    for root in roots:
        line += ["--ro-bind-try", root, root]
    for path, is_folder in hidden:
        if is_folder:
            line += ["--tmpfs", path, "--remount-ro", path]
        else:
            line += ["--ro-bind", os.devnull, path]
    line += ["--bind", scratch, scratch, "--remount-ro", "/dev", "--remount-ro", "/"]
    return [*line, "--"]


@cache
def _obstacle(program: str | None) -> str:
    """Why the sandbox program does not work; "" if it does."""
    if program is None:
        return "there is no sandbox program"
    with tempfile.TemporaryDirectory() as folder:
        line = [*confine([], [], scratch=folder, tmp=folder), "/bin/sh", "-c", ":"]
        trial = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, cwd="/")
    if trial.returncode == 0:
        return ""
    return trial.stderr.decode(errors="replace").strip().rstrip(".") or "the sandbox failed"
