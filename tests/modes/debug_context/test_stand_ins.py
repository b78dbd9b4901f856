"""The x64dbg and IDA bridges, against stand-ins for the calls that their published APIs list."""

import sys
from importlib import import_module
from types import SimpleNamespace as Stub
from unittest.mock import MagicMock

import pytest

from ctxmode.errors import Unavailable
from ctxmode.modes.debug_context.connector import folder_of

PC, SP = 0x401010, 0x12F000


def read(address, size):
    return bytes(size) if address >> 12 in (PC >> 12, SP >> 12) else None


@pytest.fixture
def load(workspace, monkeypatch):
    def bridge(name, modules):
        for module, stub in modules.items():
            monkeypatch.setitem(sys.modules, module, stub)
        (folder := folder_of(workspace.settings, name)).mkdir(parents=True)
        loaded = import_module(f"ctxmode.modes.debug_context.bridges.for_{name}")
        del sys.modules[loaded.__name__]
        return loaded, str(folder)

    return bridge


def check(cut):
    assert cut.data["exception"].startswith("STATUS_ACCESS_VIOLATION")
    assert len(cut.data["instructions"]) == 11
    assert cut.data["registers"]["EIP"]["meaning"] == "main+0x10"
    assert cut.data["registers"]["EAX"]["meaning"] == "app.exe+0x2000"
    assert cut.data["registers"]["EBX"]["value"] is None


def test_x64dbg(load, workspace):
    events, watched = MagicMock(), {}
    bridge, folder = load("x64dbg", {"x64dbg_automate": MagicMock(), "x64dbg_automate.events": events})
    page = {"allocation_base": 0x400000, "type": 0x1000000}
    client = Stub(
        is_debugging=lambda: True,
        is_running=lambda: False,
        debugee_pid=lambda: 7,
        get_regs=lambda: Stub(context=Stub(eip=PC, esp=SP, eax=0x402000)),
        memmap=lambda: [
            Stub(**page, base_address=0x400000, region_size=0x1000, info="app.exe"),
            Stub(**page, base_address=0x401000, region_size=0x4000, info=' ".text"'),
        ],
        read_memory=lambda address, size: read(address, size) or b"",
        disassemble_at=lambda _: Stub(instruction="nop", symbolized_instruction="nop", instr_size=1),
        get_label_at=lambda address: "main" * (address == 0x401000),
        eval_sync=lambda text: (
            {"cip": PC, "mod.main()": 0x400000, f"func.start({PC:#x})": 0x401000}.get(text, 0),
            True,
        ),
        watch_debug_event=watched.__setitem__,
    )
    bridge.connect(client, folder, True)
    raised = Stub(ExceptionCode=0xC0000005, ExceptionAddress=PC, ExceptionInformation=(1, 4))
    # In x64dbg's own order, and all of it late: the program is already where it crashed.
    for name in ("RESUME_DEBUG", "PAUSE_DEBUG", "EXCEPTION", "PAUSE_DEBUG"):
        watched[getattr(events.EventType, f"EVENT_{name}")](Stub(event_data=raised))
    check(cut := workspace.slice("debugger:x64dbg"))
    assert (cut.data["stop"], cut.data["status"], cut.data["program"]) == (1, "paused", "app.exe")
    assert cut.data["frames"][0]["place"] == "main+0x10"
    assert len(workspace.search("exception=STATUS_ACCESS_VIOLATION")) == 1


def test_ida(load, workspace):
    api = MagicMock(
        DBG_Hooks=object,
        inf_is_64bit=lambda: False,
        inf_get_filetype=lambda: api.f_PE,
        get_root_filename=lambda: "app.exe",
        get_current_thread=lambda: 7,
        call_stack_t=lambda: [Stub(callea=PC)],
        get_func_name=lambda _: "main",
        get_reg_val={"EIP": PC, "ESP": SP, "EAX": 0x402000}.__getitem__,
        get_ip_val=lambda: PC,
        dbg_read_memory=read,
        decode_insn=lambda *_: 1,
        generate_disasm_line=lambda *_: "nop",
        get_func=lambda address: Stub(start_ea=0x401000) if address == PC else None,
        get_name=lambda address: "main" * (address == 0x401000),
        get_debug_name=lambda *_: None,
    )
    modules = Stub(Modules=lambda: [Stub(name=r"C:\bin\app.exe", base=0x400000, size=0x5000)])
    bridge, folder = load("ida", {"idaapi": api, "idautils": modules})
    hooks = bridge._Hooks(bridge.Recorder(bridge.Ida(), folder, True))
    hooks.dbg_exception(1, 7, PC, -0x3FFFFFFB, True, PC, "")
    hooks.dbg_suspend_process()
    check(workspace.slice("debugger:ida"))
    hooks.dbg_process_exit()
    hooks.dbg_suspend_process()
    assert workspace.slice("debugger:ida").data["changed"] is None  # another run


def test_a_pull_that_fails_is_not_answered_with_the_last_stop(workspace, monkeypatch):
    (folder := folder_of(workspace.settings, "gdb")).mkdir(parents=True)
    (folder / "alive").touch()
    (folder / "latest.json").write_text('{"format": "ctxmode.snapshot/1", "registers": {}, "taken": 1}')
    monkeypatch.setattr(
        "ctxmode.modes.debug_context.connector.write_whole", lambda *_: None
    )  # taken, not answered
    with pytest.raises(Unavailable, match="could not read"):
        workspace.slice("debugger:gdb", strategy="pull")
