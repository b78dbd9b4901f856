"""A real gdb, on real 32- and 64-bit programs."""

import shutil
import subprocess
import time
from pathlib import Path

import pytest

from ctxmode.connectors.access import Access
from ctxmode.errors import Denied, NotFound, Unavailable
from ctxmode.modes.debug_context import connector as debuggers

SOURCE = Path(__file__).resolve().parents[3] / "examples" / "debug" / "crash.c"


class Session:
    def __init__(self, script, program):
        command = ["gdb", "-q", "-nx", "-iex", "set debuginfod enabled off", "-x", script, program]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, **pipes, text=True)

    def say(self, *commands):
        print(*commands, r"echo \nDONE\n", sep="\n", file=self.process.stdin, flush=True)
        said = "".join(iter(lambda: self.process.stdout.readline() or "DONE\n", "DONE\n"))
        assert "Python Exception" not in said, said
        return said

    def value(self, expression):
        return int(self.say(f'printf "<%lu>", {expression}').split("<")[1].split(">")[0])


@pytest.fixture
def debugged(cli, project, require):
    sessions = []

    def start(bits=64, *options):
        require(shutil.which("gdb") and shutil.which("gcc"), "gdb")
        built = subprocess.run(["gcc", f"-m{bits}", "-g", SOURCE, "-o", "crash"], capture_output=True)
        require(built.returncode == 0, f"gcc for {bits} bits")
        sessions.append(Session(cli("bridge", "gdb", *options).out.strip(), "./crash"))
        sessions[-1].say("break 8", "run")
        return sessions[-1]

    yield start
    for session in sessions:
        session.process.kill()
        session.process.communicate()


@pytest.mark.parametrize("bits", [32, 64])
def test_a_slice_agrees_with_gdb(debugged, workspace, bits):
    gdb, letter = debugged(bits), "E" if bits == 32 else "R"
    gdb.say("continue", "continue")
    cut = workspace.slice("debugger:gdb", strategy="push")
    data, pc, sp = cut.data, gdb.value("$pc"), gdb.value("$sp")
    assert (cut.mode, data["bits"], data["exception"]) == ("debug-context", bits, "SIGSEGV accessing 0x0")
    assert [one["current"] for one in data["instructions"]] == [False] * 5 + [True] + [False] * 5
    assert [int(one["address"], 16) for one in data["instructions"]][5] == pc
    listed = gdb.say("disassemble")
    assert all(one["address"].lower() in listed for one in data["instructions"])
    assert data["registers"][f"{letter}IP"]["meaning"].startswith("charge+0x")
    assert data["registers"][f"{letter}SP"]["value"] == f"0x{sp:0{bits // 4}X}"
    assert int(data["stack"][3]["value"], 16) == gdb.value("((unsigned long *) $sp)[3]")
    assert len(bytes.fromhex(data["memory"]["hex"])) == 256 and "+e0 " in cut.text
    assert '"second order"' in cut.text and " age " in cut.text and data["age_seconds"] < 60
    assert [frame["place"] for frame in data["frames"]] == ["charge crash.c:8", "main crash.c:15"]
    assert f"{letter}IP" in [change["what"] for change in data["changed"]]


def test_every_pause_is_found_by_register(debugged, workspace):
    gdb = debugged(32)
    gdb.say("set $esi = 0x1234abcd", "stepi", "set $esi = 7", "stepi")
    (hit,) = workspace.search("ESI=0x1234ABCD")
    assert hit.fields["stop"] == "2"
    assert workspace.slice(hit.handle).data["registers"]["ESI"]["value"] == "0x1234ABCD"
    assert workspace.search("esi=0x00000008") == []


def test_pull_is_fresh_and_hybrid_is_cached(debugged, workspace, monkeypatch):
    def rbx(**params):
        return int(workspace.slice("debugger:gdb", **params).data["registers"]["RBX"]["value"], 16)

    gdb = debugged(64, "--no-push")
    monkeypatch.setattr(debuggers, "CACHE_SECONDS", 60)
    gdb.say("set $rbx = 1", "up")
    assert rbx(strategy="push") != 1 == rbx(strategy="pull")
    gdb.say("down", "set $rbx = 2")
    monkeypatch.setattr(debuggers, "_REFRESH_SECONDS", 0)
    assert rbx() == 1
    deadline = time.monotonic() + 10
    while rbx(strategy="push") != 2:
        assert time.monotonic() < deadline, "it was not refreshed in the background"
    gdb.say("set $rbx = 3")
    monkeypatch.setattr(debuggers, "CACHE_SECONDS", 0)
    assert rbx() == 3
    far = workspace.slice("debugger:gdb", address=hex(gdb.value("*environ")))
    assert "=" in far.data["memory"]["ascii"]
    gdb.say("kill")
    with pytest.raises(Unavailable, match="exited"):
        rbx(strategy="pull")
    assert "has exited" in workspace.slice("debugger:gdb").text


def test_a_debugger_that_is_not_there(cli, workspace):
    with pytest.raises(NotFound, match="ctxmode bridge"):
        workspace.slice("debugger:gdb")
    cli("bridge", "gdb")
    with pytest.raises(Unavailable, match="is not running"):
        workspace.slice("debugger:gdb")
    with pytest.raises(Denied):
        workspace.acting_for(Access()).slice("debugger:gdb")
