"""The command line that confines a program: bubblewrap on Linux, Seatbelt on macOS."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from glob import glob

from ctxmode.codemode.tools.hidden import Entry
from ctxmode.errors import Denied

# Not the whole of /usr, /opt or /etc: applications keep their secrets there.
_PROGRAMS = ("bin", "sbin", "lib*", "include", "share", "go", "Cellar", "opt")
_ETC = "alternatives ld.so.* localtime passwd group nsswitch.conf os-release mime.types magic fonts java-*"
_SYSTEM = (
    *(f"{prefix}/{name}" for prefix in ("/usr", "/usr/local", "/opt/homebrew") for name in _PROGRAMS),
    *("/bin", "/sbin", "/lib*", "/nix/store", *(f"/etc/{name}" for name in _ETC.split())),
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes", "/Library/Developer", "/private/var/select"),
)
_SEATBELT = """(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"""


@cache
def system_paths() -> list[str]:
    return [path for pattern in _SYSTEM for path in sorted(glob(pattern)) if os.path.exists(path)]


def check_available(roots: Sequence[str]) -> None:
    if "/" in roots:
        raise Denied("bash is off, as the project is the whole file system. Start in a project's folder.")
    if obstacle := _obstacle(shutil.which("sandbox-exec" if sys.platform == "darwin" else "bwrap")):
        raise Denied(
            f"bash is off, as it cannot be confined here: {obstacle}. The user can install bubblewrap, "
            'or grant a shell with all their rights: bash = "unconfined" under [codemode] in config.toml.'
        )


def confine(roots: Sequence[str], hidden: Sequence[Entry], scratch: str, tmp: str) -> list[str]:
    """What to put before a command, so that it reads only `roots` and the system, and writes `scratch`.

    On Linux it also writes `tmp`, an empty folder that stands in for what would otherwise fill memory.
    """
    if sys.platform == "darwin":
        return seatbelt(roots, hidden, scratch)
    return _bubblewrap(roots, hidden, scratch, tmp)


def _bubblewrap(roots: Sequence[str], hidden: Sequence[Entry], scratch: str, tmp: str) -> list[str]:
    line = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    line += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    line += ["--bind", tmp, "/tmp", "--bind", tmp, "/dev/shm"]
    for path in system_paths():
        # A link such as /bin stays one, so that what is hidden under its target is hidden under both names.
        is_link = os.path.islink(path) and os.path.dirname(path) == "/"
        line += ["--symlink", os.readlink(path), path] if is_link else ["--ro-bind", path, path]
    for root in roots:
        line += ["--ro-bind-try", root, root]
    for path, is_folder in hidden:
        line += ["--tmpfs", path, "--remount-ro", path] if is_folder else ["--ro-bind", os.devnull, path]
    return [*line, "--bind", scratch, scratch, "--remount-ro", "/dev", "--remount-ro", "/", "--"]


def seatbelt(roots: Sequence[str], hidden: Sequence[Entry], scratch: str) -> list[str]:
    """Paths go in as parameters, never as the profile's text. A later rule wins."""
    rules = [("allow file-read*", path) for path in (*map(os.path.realpath, system_paths()), *roots)]
    rules += [("deny file-read*", entry.path) for entry in hidden]
    rules += [("allow file-read* file-write*", scratch)]
    profile = _SEATBELT + "".join(f'({rule} (subpath (param "P{n}")))\n' for n, (rule, _) in enumerate(rules))
    parameters = [f"-DP{n}={path}" for n, (_, path) in enumerate(rules)]
    return ["/usr/bin/sandbox-exec", "-p", profile, *parameters, "--"]


@cache
def _obstacle(program: str | None) -> str:
    if program is None:
        return "there is no sandbox program"
    with tempfile.TemporaryDirectory() as folder:
        line = [*confine([], [], folder, folder), "/bin/sh", "-c", ":"]
        tried = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, cwd="/")
    said = tried.stderr.decode(errors="replace").strip().rstrip(".")
    return (said or "the sandbox failed") if tried.returncode else ""
