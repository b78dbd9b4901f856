import os
import subprocess

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def shell(line):
    return subprocess.run(["sh", "-c", line], capture_output=True, text=True, timeout=60)


def test_an_endless_command_stops_once_its_reader_has_gone(project):
    assert shell("ctxmode run -- yes | head -1").stdout == "y\n"


def test_switched_off_the_command_has_its_own_streams(project):
    done = shell("CTXMODE_OFF=1 ctxmode run -- sh -c 'test -f /dev/fd/1 && exit 7' > out")
    assert done.returncode == 7


def test_output_that_cannot_be_written_keeps_the_exit_code(project):
    done = shell("ctxmode run -- sh -c 'echo a; exit 7' 1< /dev/null")
    assert done.returncode == 7 and done.stderr.startswith("ctxmode: cannot print")


def test_a_script_without_a_first_line_runs_as_in_a_shell(project):
    assert shell("echo 'echo $1' > s; chmod +x s; ctxmode run -- ./s 'a b'").stdout == "a b\n"
