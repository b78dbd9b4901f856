import io
import json
import shutil
import sys

import pytest

from ctxmode.interfaces.cli import main
from tests.agents.hosts.rig import PI, PROGRAMS, Rig
from tests.agents.samples import failing_run
from tests.lacks import need_programs


@pytest.fixture
def rig(tmp_path_factory):
    """A scratch home and project, where `sh check.sh` fails loudly and counts its runs."""
    need_programs("git")
    # A short path, as the sandbox makes sockets under it.
    made = Rig(tmp_path_factory.mktemp("r").resolve())
    made.write(made.project / "run.txt", failing_run())
    made.write(made.project / "check.sh", "echo ran >> runs; cat run.txt; exit ${1:-3}\n")
    return made


@pytest.fixture
def real(rig, require):
    require(shutil.which("bwrap") and shutil.which("socat"), "bubblewrap, with socat")
    require(PROGRAMS.is_dir() and PI.exists(), "the agents that .ci/setup/hosts.sh installs")
    return rig


@pytest.fixture
def user(project, tmp_path, monkeypatch):
    """A scratch home folder for this process."""
    folder = tmp_path.resolve() / "user's home"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("XDG_CONFIG_HOME", "GEMINI_CLI_HOME", "CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_SESSION_ID"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def command(user, capsys):
    """Runs `ctxmode` in this process, and returns all that it printed."""

    def run(*arguments, status=0):
        code, printed = main(list(arguments)), capsys.readouterr()
        assert code == status, printed
        return printed.out + printed.err

    return run


@pytest.fixture
def hook(command, project, monkeypatch):
    def send(host, name, **event):
        event = {
            "session_id": "s",
            "conversation_id": "s",
            "cwd": str(project),
            "hook_event_name": name,
            **event,
        }
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        return json.loads(command("hook", host) or "{}")

    return send
