"""`ctxmode run`, among Windows' code pages and batch files."""

import os
import subprocess
import sys

import pytest

from tests.lacks import windows_only

FAILURE = "错误：找不到指定的文件，无法继续编译。"
BUILD_LOG = (
    "".join(f"[{number}/600] 正在编译 module{number}.c\r\n" for number in range(600)) + FAILURE + "\r\n"
)
PRINT_LOG = "import sys; sys.stdout.buffer.write(open('build.log', 'rb').read()); sys.exit(3)"
# Runs its arguments in its own console, and prints what that then shows.
IN_GBK_CONSOLE = """
import ctypes, msvcrt, os, subprocess, sys
kernel32 = ctypes.windll.kernel32
assert kernel32.SetConsoleOutputCP(936)
console = os.open("CONOUT$", os.O_RDWR)
subprocess.run(sys.argv[1:], stdout=console)
screen = ctypes.create_unicode_buffer(2**16)
handle = ctypes.c_void_p(msvcrt.get_osfhandle(console))
length = ctypes.c_ulong()
assert kernel32.ReadConsoleOutputCharacterW(handle, screen, len(screen) - 1, 0, ctypes.byref(length))
sys.stdout.buffer.write(screen.value.encode())
"""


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
@pytest.mark.parametrize(
    "arguments",
    [("run", "--", sys.executable, "-c", PRINT_LOG), ("slice", "build.log")],
    ids=["run", "slice"],
)
def test_a_gbk_console_shows_chinese(gbk_log, arguments):
    command = [sys.executable, "-c", IN_GBK_CONSOLE, "ctxmode", *arguments]
    done = subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    assert FAILURE in "".join(done.stdout.decode().split()), done.stderr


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
