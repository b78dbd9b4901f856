"""Bubblewrap, where it works: no network but a loopback of its own, and nothing to write but one folder."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from ctxmode.settings.programs import find_program

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--unshare-ipc", "--die-with-parent"),
    *("--cap-drop", "ALL"),
    # The sockets of keyrings and container daemons lead out. NixOS keeps its programs beside them.
    *("--tmpfs", "/run", "--ro-bind-try", "/run/current-system", "/run/current-system"),
)
_PROBE_SECONDS = 20


def sandbox_prefix(writable: Path) -> list[str]:
    """The words to put before a command. There are none where this system has no sandbox."""
    program = find_program("bwrap") if sys.platform == "linux" else None
    if not (program and _works(program)):
        return []
    folder = os.fspath(writable)
    return [program, *_ISOLATION, "--bind", folder, folder, "--setenv", "TMPDIR", folder, "--"]


@cache
def _works(program: str) -> bool:
    """Containers and some distributions forbid namespaces."""
    command = [program, *_ISOLATION, sys.executable, "-IS", "-c", ""]
    try:
        return subprocess.run(command, capture_output=True, timeout=_PROBE_SECONDS).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
