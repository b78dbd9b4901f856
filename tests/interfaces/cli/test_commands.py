import json
import os
import re
import signal
import subprocess
import sys

import pytest

from ctxmode.interfaces.cli.parsing import COMMANDS
from ctxmode.text.tokens import count_tokens

NOISE = "for n in range(3000): print(f'compiling module {n}')\n"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def python(code):
    return ("--", sys.executable, "-uc", "import sys, time\n" + code)


def test_slice_then_a_range_then_the_bytes(cli):
    content = "".join(f"第{number}行 ok\r\n" for number in range(1, 3000)).encode("gbk")
    cut = json.loads(cli("slice", "-", "--json", "--budget", 200, input=content).out)
    assert cut["tokens"] == count_tokens(cut["text"]) <= 200
    assert f"ctxmode slice {cut['handle']} --lines" in cut["text"]
    assert cli("slice", cut["handle"], "--lines", "70-71").out.endswith("\n第70行 ok\n第71行 ok\n")
    assert cli("cat", cut["handle"]).stdout == content


def test_add_search_remove_export_import(cli, project, tmp_path):
    (project / "faq.txt").write_text("退货运费由买家承担。", encoding="utf-8")
    assert cli("add", "faq.txt").out == "1 added, 0 unchanged, 0 removed\n"
    assert [hit["id"] for hit in json.loads(cli("search", "运费", "--json").out)] == ["faq.txt"]
    cli("export", tmp_path / "backup")
    removed = cli("remove", "faq.txt")
    assert removed.out == "1 removed\n" and "faq.txt is still in the project" in removed.err
    (project / "faq.txt").unlink()  # or it is found as one of the project's files
    assert cli("search", "运费").out == "没有找到相关内容。\n"
    cli("import", tmp_path / "backup")
    assert "买家承担" in cli("search", "运费谁承担", "--retrieve").out


def test_an_error_is_one_line(cli):
    done = cli("slice", "absent.log")
    assert (done.returncode, done.out, done.err.count("\n")) == (1, "", 1)


def test_every_command_has_help_and_completion(cli):
    script = cli("completion", "bash").out
    assert all(name in script for name in (*COMMANDS, "--lines"))
    assert "examples:" in cli("slice", "--help").out
    assert {"digest", "full"} <= {mode["name"] for mode in json.loads(cli("modes", "--json").out)}


def test_run_passes_small_output_input_and_exit_code_and_keeps_it(cli):
    code = "sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.stderr.write('warned'); sys.exit(3)"
    done = cli("run", *python(code), input=b"\x1b[1mwalrus\r\n")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"\x1b[1mwalrus\r\n", b"warned")
    assert "walrus" in cli("search", "walrus").out
    assert cli("run", "--", "no-such-program").returncode == 127


def test_run_slices_large_output_and_keeps_its_failure(cli):
    done = cli(
        "run",
        "--budget",
        300,
        *python(f"{NOISE}print('the disk is sad', file=sys.stderr)\n{NOISE}sys.exit(4)"),
    )
    assert done.returncode == 4 and count_tokens(done.out.strip()) <= 300
    assert "exit 4" in done.out and "\nthe disk is sad" in done.out
    assert cli("cat", re.search(r"ctx:\w+", done.out)[0]).out.count("\n") == 6001


def test_run_shows_everything_when_nothing_can_be_stored(cli, project, monkeypatch):
    (project / "file").touch()
    monkeypatch.setenv("CTXMODE_HOME", str(project / "file" / "home"))
    done = cli("run", *python(f"{NOISE}sys.exit(5)"))
    assert done.returncode == 5
    assert done.out.count("compiling") == 3000 or "ctx:" in done.out


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_run_shows_what_it_had_when_stopped(project, number):
    code = f"import os\n{NOISE}print('last words')\nos.kill(os.getppid(), {int(number)})\ntime.sleep(30)"
    done = subprocess.run(
        ["ctxmode", "run", *python(code)], capture_output=True, start_new_session=True, timeout=25
    )
    assert done.returncode == 128 + number
    assert b"\nlast words" in done.stdout
