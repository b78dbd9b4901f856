import json
import os
import subprocess
import sys

import pytest

from ctxmode.agents.journal import Journal
from ctxmode.agents.session import AgentSession
from ctxmode.settings import places
from tests.agents.samples import CAUSE, failing_run
from tests.lacks import needs_launcher

pytestmark = needs_launcher


@pytest.fixture
def fail(command, hook, user, project, monkeypatch):
    """Takes a failing command through the launcher, as Claude Code does. Returns its journal entry."""
    command("install", "claude-code")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s")
    monkeypatch.setenv("CLAUDE_TMPDIR", str(user))
    (project / "run.txt").write_text(failing_run())
    launcher = user / ".claude/ctxmode.sh"

    def run(line):
        call = {"tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": line}}
        event = json.dumps({**call, "session_id": "s", "cwd": str(project)})
        subprocess.run([launcher, "before"], input=event, text=True, check=True)
        with (project / "output").open("ab") as file:
            subprocess.run([launcher, f"eval '{line}' && pwd -P >| /dev/null"], stdout=file, stderr=file)
        shown = (project / "output").read_text()
        assert CAUSE in shown and len(shown) < 10_000
        hook("claude-code", "PostToolUseFailure", error=f"Exit code 3\n{shown}", **call)
        (entry,) = Journal(places.workspace_folder(str(project)), "s").events()
        assert entry["code"] == 3 and entry["handle"] in shown and CAUSE in entry["cause"]
        assert entry["failing"].startswith("1 failing: ") and "test_rounding" in entry["failing"]
        return entry

    return run


@pytest.fixture
def openings(monkeypatch):
    """Each time that a hook in this process opens the workspace."""
    opened = []
    open_workspace = AgentSession.open_workspace
    monkeypatch.setattr(AgentSession, "open_workspace", lambda self: opened.append(1) or open_workspace(self))
    return opened


def test_the_cause_reaches_the_journal_through_the_note(fail, openings, project):
    os.makedirs(places.workspace_folder(str(project)), exist_ok=True)
    fail("cat run.txt; exit 3")
    assert not openings


def test_a_spooled_failure_is_stored_in_one_opening(fail, openings, command):
    entry = fail("cat run.txt; exit 3")  # there is no workspace yet, so it cannot be written
    assert len(openings) == 1
    assert command("cat", entry["handle"]) == failing_run()


def test_a_failure_that_run_sliced_is_read_back(fail):
    fail(f'{sys.executable} -m ctxmode run -- sh -c "cat run.txt; exit 3"')
