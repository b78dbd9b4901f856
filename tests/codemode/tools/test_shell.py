import json
import shutil
import socket
import sys
import uuid

import pytest

from ctxmode.codemode.tools import confinement
from ctxmode.codemode.tools.hidden import HiddenPath
from tests.codemode.running import commands, error, serving, value
from tests.servers import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses bubblewrap and /proc")


@pytest.fixture(autouse=True)
def bubblewrap(require):
    require(shutil.which("bwrap"), "bubblewrap")


def bash(codemode, command):
    return value(codemode, f"tools.bash({{command: {json.dumps(command)}}})")


def test_it_reads_the_project_and_writes_only_scratch(make, project):
    (project / "a.txt").write_text("one\ntwo\n")
    codemode = make()
    assert bash(codemode, "awk 'END {print NR}' a.txt; echo no >&2; exit 3") == {
        "output": "2\nno\n",
        "exit_code": 3,
    }
    assert all(bash(codemode, command)["exit_code"] for command in ("echo x >a.txt", "touch b", "rm a.txt"))
    bash(codemode, "cp a.txt $TMPDIR/kept")
    assert bash(codemode, "cat $TMPDIR/kept")["output"] == (project / "a.txt").read_text() == "one\ntwo\n"


def test_tmp_lasts_one_call_and_is_no_folder_in_memory(make):
    codemode = make()
    devices = bash(codemode, "touch /tmp/a /dev/shm/b && stat -c %d /tmp /dev/shm $TMPDIR")["output"].split()
    assert len(devices) == 3 and len(set(devices)) == 1
    assert bash(codemode, "test -e /tmp/a || touch /dev/c")["exit_code"]


def test_it_sees_no_secret_denied_or_outside_file_and_no_secret_variable(make, project, home, monkeypatch):
    monkeypatch.setenv("SHOP_PASSPHRASE", "needle")
    names = (".env", "node_modules/x/id_rsa", ".git/config", "private/a.txt", "b.sql", "../outside.txt")
    for name in names:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("needle")
    (project / "link").symlink_to(".env")
    (home / "note").write_text("needle")
    codemode = make(access={"deny": ["private", "*.sql"]})
    look = f"cat {' '.join(names)} link {home}/note new.key; grep -r . .; env; cat /proc/*/environ; echo done"
    assert "needle" not in (first := bash(codemode, look)["output"]) and first.endswith("done\n")
    (project / "new.key").write_text("needle")
    assert "needle" not in bash(codemode, look)["output"]


def test_it_has_no_network(make, project):
    reached = []
    with (
        serving(lambda *_: reached.append(1) or (200, "", {})) as url,
        socket.socket(socket.AF_UNIX) as local,
    ):
        local.bind("app.sock")
        codemode = make()
        assert bash(codemode, f"echo 'GET /' >/dev/tcp/127.0.0.1/{url.rpartition(':')[2]}")["exit_code"]
        assert bash(codemode, "test -S app.sock")["exit_code"]
    assert not reached


@pytest.mark.parametrize("grant", ["confined", "unconfined"])
def test_no_child_outlives_its_call(make, grant):
    codemode, mark = make(codemode={"bash": grant}), f"sleep 99.{uuid.uuid4().int % 10**9}"
    assert (
        "time limit" in codemode.run(f"await tools.bash({{command: '{mark} & {mark}'}})", timeout=0.5).error
    )
    late = error(codemode, f"tools.bash({{command: 'echo so far; {mark}', timeout: 1}})")
    assert "timeout of 1 s" in late and late.endswith("so far\n")
    assert bash(codemode, f"{mark} & echo left")["output"] == "left\n"
    eventually(lambda: not any(mark in command for command in commands()), 10)
    assert "output limit" in error(codemode, "tools.bash({command: 'yes'})")


def test_without_confinement_it_is_off_until_granted(make, project, monkeypatch, tmp_path):
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert 'bash = "unconfined"' in error(make(), "tools.bash({command: 'echo >made'})")
    assert not (project / "made").exists()
    result = make(codemode={"bash": "unconfined"}).run("await tools.bash({command: 'echo >made'}); throw 1")
    assert (project / "made").exists() and "- bash(" in result.text


def test_a_cloned_project_cannot_grant_itself_a_shell(make, project):
    (project / "ctxmode.toml").write_text('[codemode]\nbash = "unconfined"\n')
    assert bash(make(), "touch made")["exit_code"] and not (project / "made").exists()


def test_seatbelt_takes_paths_as_parameters_and_hides_after_it_allows():
    _, _, profile, *parameters = confinement.seatbelt(
        ['/my "app"'], [HiddenPath('/my "app"/.env', False)], "/scratch"
    )
    assert "app" not in profile and "network" not in profile and parameters[-3].endswith('=/my "app"/.env')
    assert [rule.split(" (")[0] for rule in profile.splitlines()[-3:]] == [
        "(allow file-read*", "(deny file-read*", "(allow file-read* file-write*",
    ]  # fmt: skip


def test_it_sees_no_backup_of_a_secret_and_no_hard_link_to_one(make, project):
    for name in (".env", ".env~", "server.pem.bak"):
        (project / name).write_text("needle")
    (project / "notes.txt").hardlink_to(project / ".env")
    assert "needle" not in bash(make(), "cat .env~ server.pem.bak notes.txt")["output"]


def test_what_confinement_prevents_is_explained(make):
    codemode = make()
    assert "only $TMPDIR can be written" in bash(codemode, "touch a")["output"]
    assert "cannot see .git" in bash(codemode, "git status")["output"]
    assert "cannot see .git" in codemode.run("await tools.bash('git log | head')").text
