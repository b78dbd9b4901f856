"""The shells in which coding agents run a hook's command on Windows."""

import os
import platform
import shutil
import subprocess
import tempfile

import pytest

from tests.conftest import ROOT
from tests.lacks import IS_WINE

IS_WINDOWS = os.name == "nt"


def find_bash(require):
    """On Windows it is Git's, found as Claude Code finds it. The `bash` on the PATH may be WSL's."""
    if not IS_WINDOWS:
        return require(shutil.which("bash"), "bash")
    usual = r"C:\Program Files\Git\bin\bash.exe"
    return require(shutil.which(os.environ.get("CLAUDE_CODE_GIT_BASH_PATH", usual)), "Git Bash")


def find_powershell(require):
    if IS_WINE:
        pytest.skip("PowerShell does not start under Wine")
    if platform.machine() == "aarch64":
        pytest.skip("PowerShell is not set up for Linux on Arm")
    ours = None if IS_WINDOWS else shutil.which("pwsh", path=ROOT / ".tools/powershell/bin")
    return require(ours or shutil.which("pwsh") or shutil.which("powershell"), "PowerShell")


def run_in(shell, line, require, *, input=b""):
    """Run a command line in "bash", "powershell" or "cmd". It must succeed."""
    environment = os.environ | {
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    }
    if shell == "bash":
        command = [find_bash(require), "-c", line]
    elif shell == "powershell":
        command = [find_powershell(require), "-NoProfile", "-NonInteractive", "-Command", line]
    elif IS_WINDOWS:
        command = line
    else:
        pytest.skip("only Windows has cmd")
    # A service that Wine starts for the shell would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        streams = {"input": input, "stdout": output, "stderr": output}
        done = subprocess.run(command, shell=shell == "cmd", env=environment, **streams)
        output.seek(0)
        assert done.returncode == 0, output.read()
