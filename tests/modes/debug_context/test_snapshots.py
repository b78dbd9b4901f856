import json
import struct
import time
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import BadInput, CtxmodeError, NotFound, TooLarge, Unreadable
from ctxmode.modes.debug_context.schema import StopData
from tests.lacks import need_modules

CODE = bytes.fromhex("b801000000" * 30)
TOKEN = b"ghp_" + b"a1" * 18


def snapshot(stack=bytes(256), **changes):
    registers = {
        "eax": "0x00000001",
        "ecx": "0x500000",
        "edx": 0x500010,
        "esi": None,
        "esp": "0x12f000",
        "eip": "0x401032",
        "eflags": "0x246",
    }
    memory = {
        0x401000: CODE,
        0x12F000: stack,
        0x500000: "你好 bye\0".encode().ljust(16) + "wide\0".encode("utf-16-le"),
    }
    return {
        "format": "ctxmode.snapshot/1",
        "os": "windows",
        "taken": time.time() - 600,
        "registers": registers | changes.pop("registers", {}),
        "memory": [{"address": hex(at), "hex": data.hex()} for at, data in memory.items()],
        "modules": [{"name": "app.exe", "base": "0x400000", "size": "0x5000"}],
    } | changes


def encoded(*snapshots):
    return "\n".join(map(json.dumps, snapshots)).encode()


def minidump(stack=bytes(256)):
    """Of one x86 thread, whose own context is the handler's and not the crash's."""

    def context(eip):
        return struct.pack(
            "<I152x12I512x", 0x10003, 0, 0, 0, 0, 0, 0x45, 0x12F020, eip, 0, 0x246, 0x12F000, 0
        )

    name = struct.pack("<I", 20) + r"C:\app.exe".encode("utf-16-le")
    body = context(0x7C000000) + context(0x401032) + CODE + name + stack
    code_at, stack_at = 92 + 1432, 92 + len(body) - len(stack)
    streams = {
        7: struct.pack("<H18xI32x", 0, 2),
        3: struct.pack("<2I20xQ4I", 1, 9, 0x12F000, len(stack), stack_at, 716, 92),
        4: struct.pack("<IQI8xI84x", 1, 0x400000, 0x5000, code_at + len(CODE)),
        5: struct.pack("<IQ2I", 1, 0x401000, len(CODE), code_at),
        6: struct.pack("<I4xI12xQI4x2Q104x2I", 9, 0xC0000005, 0x401032, 2, 1, 0x45, 716, 92 + 716),
    }
    head = struct.pack("<4s5I8x", b"MDMP", 0xA793, len(streams), 32, 0, 1_700_000_000)
    for kind, stream in streams.items():
        head, body = head + struct.pack("<3I", kind, len(stream), 92 + len(body)), body + stream
    return head + body


def test_a_snapshot_with_its_meanings(workspace):
    need_modules("capstone")
    cut = workspace.slice(encoded(snapshot(b"hello, stack\0".ljust(100, b"\0"))))
    data = cut.data
    msgspec.convert(data, StopData)
    assert cut.mode == "debug-context" and "age 10 min" in cut.text
    assert [int(one["address"], 16) for one in data["instructions"]] == list(range(0x401019, 0x40104C, 5))
    assert "=> 0x401032 mov eax, 1" in cut.text
    meanings = {name: one["meaning"] for name, one in data["registers"].items()}
    assert (meanings["ECX"], meanings["EDX"]) == ('"你好 bye"', 'L"wide"')
    assert (meanings["EIP"], meanings["EFLAGS"], meanings["EAX"]) == ("app.exe+0x1032", "PF ZF IF", "")
    assert "ESI=unavailable" in cut.text and "EBX=unavailable" in cut.text
    assert data["memory"]["hex"].split()[99:101] == ["00", "??"] and "|hello, stack" in cut.text
    assert len(data["stack"]) == 25 and data["changed"] is None
    assert workspace.slice(cut.handle, address="eip").data["memory"]["hex"].startswith("b8 01")
    assert "memory: unavailable" in workspace.slice(cut.handle, address="0x10").text


@pytest.mark.parametrize(
    ("system", "before", "eax", "meaning"),
    [
        ("windows", "nop", 0xC0000022, "STATUS_ACCESS_DENIED"),
        ("windows", "nop", 0, ""),
        ("windows", "call <ntdll.NtClose>", 0, "STATUS_SUCCESS"),
        ("linux", "nop", 0xC0000022, ""),
        ("linux", "nop", -2, ""),
        ("linux", "int $0x80", -2, "-ENOENT"),
    ],
)
def test_a_status_is_named_only_in_its_context(workspace, system, before, eax, meaning):
    listing = [{"address": "0x401030", "text": before}, {"address": "0x401032", "text": "ret"}]
    source = encoded(snapshot(os=system, registers={"eax": eax}, instructions=listing))
    assert workspace.slice(source).data["registers"]["EAX"]["meaning"] == meaning


@pytest.mark.parametrize("kept", ["inside", "on the line before", "as the file's last version", "apart"])
def test_what_changed(workspace, project, kept):
    old, new = snapshot(), snapshot(bytes(8) + b"\7" + bytes(247), registers={"eax": 2})
    file, params = project / "stop.json", {}
    if kept in ("apart", "as the file's last version"):
        file.write_bytes(encoded(old))
        handle = workspace.open(file).handle
        params = {"previous": handle} if kept == "apart" else {}
    file.write_bytes(
        encoded(*{"inside": [new | {"previous": old}], "on the line before": [old, new]}.get(kept, [new]))
    )
    cut = workspace.slice(file, **params)
    assert cut.data["changed"] == [
        {"what": "EAX", "before": "0x00000001", "after": "0x00000002"},
        {"what": "0x0012F008", "before": "0x00000000", "after": "0x00000007"},
    ]
    assert "[ESP+0x8] 0x00000000 → 0x00000007" in cut.text


def test_search_by_register(workspace):
    trace = workspace.open(
        encoded(*(snapshot(registers={"eax": n, "ebx": n + 1}, stop=n + 1) for n in range(9)))
    )
    wide = workspace.open(encoded(snapshot(bits=64) | {"registers": {"rax": "0xffff000000000005", "rip": 1}}))
    for query in ("EAX=0x00000001", "eax=0x1"):
        assert [(hit.handle, hit.lines) for hit in workspace.search(query)] == [(trace.handle, "2-2")]
    assert {hit.handle for hit in workspace.search("EAX=0x5")} == {trace.handle, wide.handle}
    assert workspace.slice(trace, stop=2).data["registers"]["EAX"]["value"] == "0x00000001"


def test_a_minidump_gives_the_crashs_context(workspace):
    need_modules("capstone")
    cut = workspace.slice(minidump(bytes(36) + struct.pack("<I", 0x401005) + bytes(216)))
    assert cut.data["exception"] == "STATUS_ACCESS_VIOLATION 0xC0000005 writing 0x45"
    assert [frame["place"] for frame in cut.data["frames"]] == ["app.exe+0x1032", "app.exe+0x1005"]
    assert len(cut.data["instructions"]) == 11
    assert [hit.handle for hit in workspace.search("EAX=0x00000045")] == [cut.handle]


def test_public_minidumps(workspace, shared_data):
    cuts = {file.name: workspace.slice(file) for file in shared_data.glob("minidump/*.dmp")}
    assert len(cuts) == 5 and all("memory at" in cut.text for cut in cuts.values())
    assert "EIP=0x0040429E test_app.exe+0x429e" in cuts["test.dmp"].text
    assert "instructions: unavailable" in cuts["test.dmp"].text
    assert 'L"format != nullptr"' in cuts["invalid-parameter.dmp"].text


@pytest.mark.parametrize("write", [minidump, lambda stack: encoded(snapshot(stack))])
def test_a_secret_in_memory_is_masked(workspace, write):
    source = workspace.open(write((b"key " + TOKEN).ljust(256, b"\0")))
    assert workspace.slice(source).data["memory"]["ascii"].startswith("key ****")
    assert TOKEN not in source.content and TOKEN.hex().encode() not in source.content


@pytest.mark.parametrize("write", [minidump, lambda stack: encoded(snapshot(stack))])
def test_a_secret_in_a_windows_environment_is_masked(workspace, write):
    block = f"OS=Windows_NT\0GH={TOKEN.decode()}\0".encode("utf-16-le")
    shown = workspace.slice(write(block.ljust(256, b"\0"))).data["memory"]["ascii"].replace(".", "")
    assert shown == "OS=Windows_NTGH=" + "*" * len(TOKEN)


@pytest.mark.parametrize(("codec", "lead"), [("gbk", ""), ("utf-16-le", "L")])
def test_a_chinese_string_on_windows(workspace, codec, lead):
    source = encoded(snapshot("订单不存在，id 7\0".encode(codec).ljust(256, b"\0")))
    assert workspace.slice(source).data["registers"]["ESP"]["meaning"] == f'{lead}"订单不存在，id 7"'


def test_a_32_bit_dump_sign_extends_its_addresses(workspace):
    need_modules("capstone")
    dump = minidump()
    for address in (0x400000, 0x401000, 0x401032, 0x45):
        dump = dump.replace(struct.pack("<Q", address), struct.pack("<q", address - 2**31))
    dump = dump.replace(struct.pack("<Q", 0x401032 + 2**64 - 2**31), struct.pack("<Q", 0x80401032), 1)
    data = workspace.slice(dump).data
    assert data["registers"]["EIP"]["meaning"] == "app.exe+0x1032" and len(data["instructions"]) == 11
    assert data["exception"].endswith("writing 0x80000045")


@given(st.integers(4, len(minidump()) - 1), st.binary(max_size=4))
def test_a_damaged_minidump_is_an_expected_error(workspace, at, noise):
    whole = minidump()
    with pytest.raises(Unreadable, match="truncated"):
        workspace.slice(whole[:at])
    with suppress(CtxmodeError):
        workspace.slice(whole[:at] + noise + whole[at + len(noise) :])


@given(st.integers(1, 1200))
def test_any_budget_is_kept_or_refused(workspace, budget):
    need_modules("capstone")
    try:
        cut = workspace.slice(minidump(bytes(range(256))), budget=budget)
    except TooLarge:
        assert budget < 50
    else:
        assert cut.tokens <= budget and ("=> 0x401032" in cut.text or budget < 85)


def test_bad_input_names_its_cause(workspace):
    for source, message in (
        (encoded(snapshot())[:-9], "not a whole snapshot"),
        (encoded(snapshot(registers={"eax": "lots"})), "'lots' where a number"),
        (encoded(snapshot(bits=16)), "bits"),
        (encoded(snapshot(memory=[{"address": 1, "hex": "zz"}])), "not bytes in hex"),
    ):
        with pytest.raises(Unreadable, match=message):
            workspace.slice(source)
    with pytest.raises(BadInput, match="not a register"):
        workspace.slice(minidump(), address="rax")
    with pytest.raises(NotFound, match="Its threads: 9"):
        workspace.slice(minidump(), thread=4)
    with pytest.raises(NotFound, match="No stop 4"):
        workspace.slice(encoded(snapshot()), stop=4)


def test_an_address_may_be_written_as_a_negative_number(workspace):
    listed = [{"address": -0x7FFFF000, "text": "nop"}, {"address": -0x7FFFEFFF, "text": "ret"}]
    stop = snapshot(registers={"eip": -0x7FFFF000}, instructions=listed)
    assert "=> 0x80001000 nop" in workspace.slice(json.dumps(stop).encode()).text


def test_what_is_unknown_may_be_null(workspace):
    stop = snapshot(program=None, symbols=None, frames=[{"address": "0x401032", "symbol": None}])
    assert "#0 app.exe+0x1032" in workspace.slice(encoded(stop)).text
