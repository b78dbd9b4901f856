"""Claude Code's failing commands on Windows. The trap is plain bash, so other systems run it too."""

import json
import shlex
import subprocess
import sys

import pytest

from ctxmode.agents.hosts import claude_code_prefix, claude_code_trap, load
from ctxmode.agents.install.plan import CTXMODE_COMMAND
from ctxmode.agents.journal import Journal
from ctxmode.settings import places
from tests.agents.samples import CAUSE, failing_run
from tests.lacks import IS_WINE, windows_only
from tests.windows.shells import find_bash

RUN = failing_run().encode()


@pytest.fixture
def env_file(project, tmp_path, monkeypatch):
    (project / "run.txt").write_bytes(RUN)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s")
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(tmp_path / "env.sh"))
    return tmp_path / "env.sh"


@pytest.fixture
def bash_tool(env_file, project, tmp_path, require):
    """Runs a command as Claude Code's Bash tool does. Returns its exit code and its output."""
    if IS_WINE:
        pytest.skip("MSYS's bash cannot fork under Wine")
    require(sys.platform != "darwin", "a bash as new as Git's")
    bash = find_bash(require)

    def run(command, **arguments):
        claude_code_trap.set_trap()
        claude_code_prefix.open_call(event(project, "PreToolUse", command, **arguments))
        script = f"{env_file.read_text('utf-8')}\n: && eval {shlex.quote(command)} && pwd -P >| /dev/null"
        with (tmp_path / "output").open("wb") as output:
            done = subprocess.run([bash, "-c", script], stdout=output, stderr=output)
        return done.returncode, (tmp_path / "output").read_bytes()

    return run


def event(project, name, command="", **arguments):
    call = {"tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": command, **arguments}}
    return {"hook_event_name": name, "session_id": "s", "cwd": str(project), **call}


def send_hook(sent):
    subprocess.run([*CTXMODE_COMMAND, "hook", "claude-code"], input=json.dumps(sent).encode(), check=True)


@pytest.mark.parametrize(
    "command",
    [
        "cat run.txt; exit 3",
        "set -euo pipefail; cat run.txt; exit 3",
        "cat run.txt; cd ..; PATH=/nowhere; exit 3",
    ],
)
def test_a_failure_is_sliced_and_keeps_its_exit_code(bash_tool, command):
    code, output = bash_tool(command)
    assert code == 3
    assert CAUSE.encode() in output
    assert len(output) < 10_000


def test_all_else_is_as_it_was(bash_tool):
    assert bash_tool("cat run.txt") == (0, RUN)
    assert bash_tool("set -x; exit 7") == (7, b"++ exit 7\n")
    assert bash_tool("cat run.txt; exit 4", run_in_background=True) == (4, RUN)
    assert bash_tool("trap 'echo mine' EXIT; cat run.txt; exit 5") == (5, RUN + b"mine\n")


def test_a_file_that_the_command_writes_to_is_never_sliced(bash_tool, project):
    assert bash_tool("exec >mine.log; cat run.txt; exit 3") == (3, b"")
    assert (project / "mine.log").read_bytes() == RUN


def test_a_command_is_whole_when_ctxmode_is_gone(bash_tool, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/gone/python")
    assert bash_tool("set -e; cat run.txt; exit 3") == (3, RUN)


def test_the_trap_is_added_once_after_what_is_there(env_file):
    env_file.write_bytes(b"export THEIRS=1")
    claude_code_trap.set_trap()
    claude_code_trap.set_trap()
    assert env_file.read_bytes().startswith(b"export THEIRS=1\n")
    assert env_file.read_bytes().count(b"trap ") == 1
    assert b"\r" not in env_file.read_bytes()


@windows_only
def test_installing_sets_no_prefix_and_notes_each_command(project):
    paths = [entry.path for entry in load("claude-code").plan(project).entries]
    assert ("hooks", "PreToolUse") in paths
    assert not any(path[0] == "env" for path in paths)


@windows_only
def test_the_hooks_and_git_bash_replace_an_output_that_is_held_open(env_file, project, tmp_path, require):
    """All but the trap itself, which Wine cannot run."""
    command = "cat run.txt /c/missing; exit 3"
    send_hook(event(project, "SessionStart"))
    assert b"hook claude-code failed" in env_file.read_bytes()
    send_hook(event(project, "PreToolUse", command))

    script = f"eval '{command}' && pwd -P >| /dev/null"
    slicer = shlex.join([*CTXMODE_COMMAND, "hook", "claude-code", "failed", script, "3"])
    with (tmp_path / "output").open("wb", buffering=0) as output:
        output.write(RUN)
        line = f"exec {{held}}>&1 >/dev/null; MSYS2_ARG_CONV_EXCL=* exec {slicer} >&$held"
        (tmp_path / "line.sh").write_bytes(line.encode())
        subprocess.run([find_bash(require), (tmp_path / "line.sh").as_posix()], stdout=output, check=True)
        shown = (tmp_path / "output").read_bytes().decode()
    assert CAUSE in shown
    assert len(shown) < 10_000

    send_hook({**event(project, "PostToolUseFailure", command), "error": f"Exit code 3\n{shown}"})
    (entry,) = Journal(places.workspace_folder(str(project)), "s").events()
    assert entry["handle"] in shown
    assert CAUSE in entry["cause"]
