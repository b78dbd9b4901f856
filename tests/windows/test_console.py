"""`ctxmode run` and the hooks, among Windows' code pages, batch files and shells."""

import json
import os
import subprocess
import sys

import pytest

from ctxmode.agents import hosts
from ctxmode.agents.install import plan

windows_only = pytest.mark.skipif(os.name != "nt", reason="needs cmd.exe")

FAILURE = "错误：找不到指定的文件，无法继续编译。"
BUILD_LOG = (
    "".join(f"[{number}/600] 正在编译 module{number}.c\r\n" for number in range(600)) + FAILURE + "\r\n"
)
PRINT_LOG = "import sys; sys.stdout.buffer.write(open('build.log', 'rb').read()); sys.exit(3)"


@pytest.fixture
def gbk_log(project):
    (project / "build.log").write_bytes(BUILD_LOG.encode("gbk"))


def test_a_gbk_programs_output_reaches_a_pipe_as_utf8(cli, gbk_log, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "gbk")  # as Python sets up a pipe on Chinese Windows
    done = cli("run", "--", sys.executable, "-c", PRINT_LOG)
    assert done.returncode == 3
    assert FAILURE in done.out
    assert FAILURE in cli("slice", "build.log").out


@windows_only
def test_a_gbk_console_is_sent_gbk(gbk_log):
    # Wine's console cannot be read back without a display, so only its code page is pretended.
    program = "import os, sys; os.device_encoding = lambda _: 'cp936'\n"
    program += "from ctxmode.interfaces.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "run", "--", sys.executable, "-c", PRINT_LOG]
    assert FAILURE in subprocess.run(command, capture_output=True).stdout.decode("gbk")


@windows_only
def test_a_batch_file_on_the_path_runs_and_one_in_the_project_does_not(cli, project, tmp_path, monkeypatch):
    tools = tmp_path / "my 工具"
    tools.mkdir()
    (tools / "build.cmd").write_bytes(b"@echo installed %1\r\n@exit /b 7\r\n")
    (project / "build.cmd").write_bytes(b"@echo planted\r\n")
    assert cli("run", "--", "build").returncode == 127
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    done = cli("run", "--", "build", "all")
    assert done.stdout == b"installed all\r\n"
    assert done.returncode == 7


@windows_only
@pytest.mark.parametrize("name", sorted(set(hosts.NAMES) - {"opencode"}))  # which loads a plugin
def test_each_hosts_hook_command_runs_in_cmd_and_reads_utf8(name, project, home):
    host = hosts.load(name)
    event = {
        "hook_event_name": host.request_event,
        "session_id": "s",
        "conversation_id": "s",
        "prompt": "修复退款",
        "cwd": str(project),
    }
    sent = json.dumps(event, ensure_ascii=False).encode()
    done = subprocess.run(host.plan(project).hook_command(), shell=True, input=sent, capture_output=True)
    assert done.returncode == 0, done.stderr
    kept = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert "修复退款".encode() in kept or json.dumps("修复退款").encode() in kept


@windows_only
def test_a_hook_command_survives_spaces_and_chinese_in_pythons_path(project, tmp_path, monkeypatch):
    python = tmp_path / "张 三" / "python.cmd"
    python.parent.mkdir()
    python.write_bytes(b"@echo %*\r\n")
    monkeypatch.setattr(plan, "CTXMODE_COMMAND", (str(python), "-m", "ctxmode"))
    command = hosts.load("codex").plan(project).hook_command()
    done = subprocess.run(command, shell=True, capture_output=True)
    assert done.stdout.strip() == b"-m ctxmode hook codex"
