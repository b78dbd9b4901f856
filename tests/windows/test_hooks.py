"""Each host's hook, as it is installed on Windows. Other systems try it in the shells that they have."""

import json
import sys
import venv
from pathlib import Path

import pytest

import ctxmode
from ctxmode.agents import hosts
from ctxmode.agents.install import plan
from ctxmode.agents.journal import Journal
from ctxmode.settings import places
from tests.windows.shells import IS_WINDOWS, run_in

# Claude Code takes PowerShell when there is no Git Bash, and Codex takes cmd when it knows no other shell.
HOSTS_AND_SHELLS = [
    ("claude-code", "bash"),
    ("claude-code", "powershell"),
    ("codex", "powershell"),
    ("codex", "cmd"),
    ("gemini-cli", "powershell"),
    ("cursor", "powershell"),
    ("cursor", "cmd"),
]


def request_event(host, project):
    event = {
        "hook_event_name": host.request_event,
        "session_id": "s",
        "conversation_id": "s",
        "prompt": "修复退款",
        "text": "修复退款",
        "project": str(project),
        "cwd": str(project),
    }
    encoding = "utf-8-sig" if host.name == "cursor" else "utf-8"
    return json.dumps(event, ensure_ascii=False).encode(encoding)


def requests(project):
    return [entry["text"] for entry in Journal(places.workspace_folder(str(project)), "s").events()]


@pytest.fixture
def awkward_python(tmp_path):
    """A Python with ctxmode, in a folder whose name every shell needs quoted."""
    folder = tmp_path / "张 三" / "O'Brien & Co (x86)"
    folder.mkdir(parents=True)
    if IS_WINDOWS:
        venv.create(folder)
        ours = Path(ctxmode.__file__).parent.parent
        (folder / "Lib/site-packages/ours.pth").write_text(f"import site; site.addsitedir({str(ours)!a})")
        return str(folder / "Scripts/python.exe")
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    return str(python)


@pytest.mark.parametrize(("name", "shell"), HOSTS_AND_SHELLS)
def test_a_hook_runs_in_its_hosts_shell(name, shell, awkward_python, project, require, monkeypatch):
    host = hosts.load(name)
    monkeypatch.setattr(plan, "CTXMODE_COMMAND", (awkward_python, *plan.CTXMODE_COMMAND[1:]))
    line = host.plan(project).windows_hook_command()
    run_in(shell, line, require, input=request_event(host, project))
    assert requests(project) == ["修复退款"]
