import asyncio
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.codemode import Caller, tool
from ctxmode.errors import BadInput
from tests.codemode.running import error, value
from tests.servers import eventually


def echo(value=None):
    return value


def fail(why: str):
    raise ValueError(why)


def test_values_cross_both_ways_unchanged(make):
    codemode = make([echo])
    leaves = st.none() | st.booleans() | st.integers() | st.text()
    held = []
    giving = make({"give": lambda: held[-1], "echo": echo})

    @given(
        st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
    )
    def check(sent):
        held.append(sent)
        assert value(giving, "tools.echo({value: await tools.give()})") == sent

    check()
    assert value(codemode, r"tools.echo({value: 'a\ud800\\ud800\0'})") == "a\ufffd\\ud800\0"


def test_large_ids_and_collections_are_not_altered(make):
    big = 1234567890123456789
    codemode = make({"echo": echo, "text": lambda: f'{{"id": {big}, "x": 0.12345678901234567}}'})
    parsed = value(codemode, "tools.echo({value: JSON.parse(await tools.text())})")
    assert parsed == {"id": big, "x": 0.12345678901234567}
    assert codemode.run(f"store('k', [{big}n, new Set([1]), new Map([['a', 2]])])").ok
    assert value(codemode, "tools.echo({value: load('k')})") == [big, [1], {"a": 2}]
    assert value(codemode, f"tools.echo({{value: [{big}, -{big}, '{big}']}})") == [big, -big, str(big)]
    assert value(make({"squares": lambda: (n * n for n in range(3))}), "tools.squares()") == [0, 1, 4]


def test_long_integers_work_as_numbers_and_as_ids(make):
    first, second = 1700000002023456789, 1700000000023456789
    codemode = make({"rows": lambda: [{"t": first}, {"t": second}]})
    expected = {
        "rows.toSorted((a, b) => a.t - b.t)": [{"t": second}, {"t": first}],
        "Math.round((rows[0].t - rows[1].t) / 1e6)": 2000,
        "new Date(rows[1].t / 1e6).getUTCFullYear()": 2023,
        "[`/${rows[0].t}`, '/' + rows[0].t, JSON.stringify(rows[0].t)]": [
            f"/{first}",
            f"/{first}",
            str(first),
        ],
        f"rows.map(row => row.t === {first})": [True, False],
        f"{{{first}: 'found'}}[rows[0].t]": "found",
        "BigInt(rows[0].t) + 1n": first + 1,
        "JSON.parse(JSON.stringify(rows), (_, one) => one)[0].t": first,
    }
    for expression, wanted in expected.items():
        assert codemode.run(f"const rows = await tools.rows(); return {expression}").value == wanted
    added = codemode.run(f"\n\nreturn {first} + 1")
    assert "write Number(x)" in added.error and added.line == 3


@pytest.mark.parametrize(
    "code",
    [
        "const go = async (n) => {\n  text(await tools.echo(n)); null.x }\nif (go) go(1)\nlet after",
        "[1].forEach(async (n) => {\n  text(await tools.echo(n)); null.x })",
        "let before;\n(async () => { text(await tools.echo(1)); null.x })()",
        "async function main() {\n  text(await tools.echo(1)); null.x\n}\nmain();",
        "// at once\n(async () => { text(await tools.echo(1)); null.x })();",
        "async () => {\n  text(await tools.echo(1)); null.x\n};",
    ],
)
def test_a_function_that_nothing_awaits_still_runs_to_its_end(make, code):
    assert make([echo]).run(code).text.startswith("1\nScript failed at line 2: TypeError")


def test_a_rejection_that_is_handled_fails_nothing(make):
    code = """async function go() { null.x }
        go().catch(() => text("caught")); const later = go(); text(`
        go()`.trim()); await Promise.allSettled([later,
        go()])"""
    assert make([]).run(code).text == "go()\ncaught"


def test_the_log_holds_no_half_of_a_secret(make):
    codemode = make([echo])
    codemode.run("await tools.echo({value: 'x '.repeat(133) + 'ghp_' + 'a1B'.repeat(12)})")
    assert "a1B" not in codemode.log()[-1].calls[0].arguments


def test_an_error_shows_what_lies_behind_it(make):
    codemode = make([fail])
    assert "disk full" in error(codemode, "Promise.any([tools.fail('disk full')])")
    assert codemode.run("throw new Error('a', {cause: new Error('b')})").error == "Error: a (Error: b)"


def test_output_is_never_object_object(make):
    result = make([]).run("""
        const loop = {}; loop.self = loop; const twice = {a: 1};
        console.log("x", {a: [1]}, new Map([["k", 2n]]), new Set([1]), loop, [twice, twice], undefined, null);
        text(new RangeError("no")); return {late: Promise.resolve(1)}""")
    assert result.text.split("\n") == [
        'x {"a":[1]} {"k":2} [1] {"self":"[circular]"} [{"a":1},{"a":1}] undefined null',
        "RangeError: no",
        '{"late":"[Promise: await it]"}',
    ]


def test_calls_run_in_parallel_up_to_the_limit_and_fail_alone(make):
    together, running, most = threading.Barrier(4), set(), []

    def work(n: int):
        running.add(n)
        together.wait(20)
        most.append(len(running))
        together.wait(20)
        running.discard(n)
        return 1 // (n - 3)

    codemode = make([work], codemode={"parallel": 4})
    settled = value(codemode, "Promise.allSettled([...Array(12).keys()].map(n => tools.work({n})))")
    assert [one["status"] == "rejected" for one in settled] == [n == 3 for n in range(12)]
    assert max(most) == 4


def test_a_failure_keeps_output_and_names_its_line_and_changes(make):
    codemode = make([tool(echo, name="look", read_only=True), tool(echo, name="save"), fail])
    result = codemode.run("""// @options: {"timeout_ms": 9000}
        text("so far");
        await tools.look({value: 1}); await tools.save({value: 2});
        await tools.fail({why: "disk full"});""")
    assert (result.ok, result.line) == (False, 4)
    assert result.text.split("\n") == [
        "so far",
        "Script failed at line 4: fail: ValueError: disk full",
        "These calls may have changed something, and nothing was rolled back:",
        '- save({"value":2}): ok',
        '- fail({"why":"disk full"}): failed',
    ]
    assert [call.tool for call in codemode.log()[-1].calls] == ["look", "save", "fail"]


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("1;\nlet = = 2", 2),
        ("function f() {\n  null.x\n}\nf()", 2),
        ("\n\nJSON.parse('{')", 3),
        ("\nstore(1, 1)", 2),
        ("if (1) {", 1),
    ],
)
def test_lines_are_the_scripts_own(make, code, line):
    assert make([]).run(code).line == line


BRIEF = '// @options: {"timeout_ms": 300}\n'
RUNAWAYS = {
    BRIEF + "while (true) {}": "time limit",
    BRIEF + "while (true) await 0": "time limit",
    BRIEF + "try { /(a+)+$/.test('a'.repeat(50) + '!') } catch {}": "time limit",
    "await new Promise(() => {})": "can never finish",
    "await tools.echo(); await new Promise(() => {})": "can never finish",
    "const a = []; while (true) a.push(new Array(1e4).fill(0))": "memory limit of 16 MB",
    "globalThis.a = null; while (true) a = {a}": "memory limit",
    "await tools.echo(); const m = new Map(); for (let i = 0; ; i++) m.set(i, [i])": "memory limit",
    "await (async () => { await 0; for (let a; ; ) a = {a} })()": "memory limit",
    "new ArrayBuffer(1e9)": "memory limit",
    "(function f() { f() })()": "call stack",
    "JSON.parse('['.repeat(1e6))": "call stack",
    "let a = []; for (let i = 0; i < 5000; i++) a = [a]; return a": "200 levels",
    "while (true) await tools.echo()": "call limit of 50",
    "while (true) tools.echo()": "call limit of 50",
    "while (true) text('x'.repeat(100))": "output limit of 5,000",
}


def test_every_runaway_names_its_limit_and_the_next_script_works(make):
    codemode = make(
        [tool(echo, read_only=True)], codemode={"memory_mb": 16, "max_calls": 50, "max_output": 5000}
    )
    for code, expected in RUNAWAYS.items():
        options, _, body = code.rpartition("\n")
        result = codemode.run(f"{options}\ntext('kept'); {body}")
        assert expected in result.error, code
        assert "kept" in result.text and expected in result.text
        assert value(codemode, "tools.echo({value: 7})") == 7


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker in /proc")
def test_a_killed_worker_is_reported_and_replaced(make):
    def kill_worker(caller: Caller):
        for file in Path("/proc/self/task").glob("*/children"):
            for child in file.read_text().split():
                if b"worker.py" in Path(f"/proc/{child}/cmdline").read_bytes():
                    os.kill(int(child), 9)
        eventually(lambda: caller.has_ended)

    codemode = make([kill_worker])
    assert "worker process was killed" in error(codemode, "tools.kill_worker()")
    assert value(codemode, "1 + 1") == 2


def test_there_is_no_way_out_but_tools_and_nothing_is_left_over(make):
    codemode = make([echo])
    names = "require process fetch setTimeout std os host WebAssembly XMLHttpRequest".split()  # noqa: SIM905
    assert set(value(codemode, f"{names}.map(name => typeof globalThis[name])")) == {"undefined"}
    assert "use tools" in error(codemode, "import('os')")
    assert "cannot start another script" in error(codemode, "tools.codemode({code: '1'})")
    assert "No tool named read" in error(codemode, "tools.read({path: 'ctxmode.toml'})")
    assert codemode.run("globalThis.left = 1; Array.prototype.map = null").ok
    assert value(codemode, "[typeof left, typeof [].map, Object.keys(tools)]") == [
        "undefined",
        "function",
        ["echo"],
    ]


def test_exit_cannot_be_caught_and_commits(make):
    codemode = make([])
    result = codemode.run("store('k', 1); text('a'); try { exit() } finally { text('b'); while (true) {} }")
    assert (result.ok, result.text, value(codemode, "load('k')")) == (True, "a", 1)


def test_cancelling_ends_pending_calls(make):
    cancel, stopped = threading.Event(), threading.Event()

    async def wait():
        cancel.set()
        try:
            await asyncio.sleep(60)
        finally:
            stopped.set()

    result = make([wait]).run("await tools.wait()", cancel=cancel)
    assert "cancelled" in result.error and "wait({}): cancelled" in result.text and stopped.wait(10)


def test_a_function_that_hangs_cannot_hold_the_script(make):
    release = threading.Event()
    codemode = make({"hang": lambda: release.wait(60), "echo": echo})
    assert "time limit" in codemode.run("await tools.hang()", timeout=0.2).error
    raced = codemode.run("return Promise.race([tools.hang(), tools.echo({value: 1})])")
    release.set()
    assert raced.value == 1 and "not awaited" in raced.text


def test_a_script_cannot_raise_a_limit_that_it_was_given(make):
    started = time.monotonic()
    assert "0.2 s" in make([]).run('// @options: {"timeout_ms": 99000}\nfor (;;);', timeout=0.2).error
    assert time.monotonic() - started < 30
    assert "options are wrong" in make([]).run('// @options: {"timeout": 1}\n').error


def test_functions_are_checked_and_described_by_their_signatures(make):
    @dataclass
    class Item:
        sku: str
        count: int = 1

    def total(items: list[Item], rate: float = 1.0) -> float:
        """Price a basket."""
        return sum(item.count for item in items) * rate

    codemode = make({"total": total, "keys": lambda **given: sorted(given), "odd": lambda: object()})
    assert value(codemode, "tools.total({items: [{sku: 'a', count: 2}, {sku: 'b'}]})") == 3
    assert value(codemode, "tools.total([{sku: 'a'}], 2)") == 2
    assert value(codemode, "tools.keys({b: 1, a: 2})") == ["a", "b"]
    assert "Call total({items, rate?})" in error(codemode, "tools.total({items: 3})")
    assert "no JSON form" in error(codemode, "tools.odd()")
    assert "Nearest: total" in error(codemode, "tools.totl()")
    assert (
        "/** Price a basket. */\ntools.total(args: {items: {sku: string; count?: number"
        in codemode.description
    )
    with pytest.raises(BadInput, match="cannot name a tool"):
        make([lambda: 1])


def test_threads_share_one_codemode(make):
    codemode = make([echo])
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: value(codemode, f"tools.echo({{value: {n}}})"), range(20)))
    assert found == list(range(20))


def test_scripts_run_as_models_write_them(make):
    codemode = make([echo])
    assert codemode.run("```js\nreturn 1\n```\n").value == 1
    assert codemode.run("(async () => tools.echo(5))()").value == 5
    assert codemode.run("```js\nnull.x\n```").line == 2
    printed = codemode.run("console.trace('a'); console.assert(true, 'b'); console.assert(false, 'c')")
    assert printed.text == "a\nAssertion failed: c"
    assert value(codemode, "searchTools('echo').then(found => found[0].name)") == "echo"
    assert value(codemode, "describeTool('echo').then(about => about.includes('tools.echo('))") is True
    assert "use tools" in codemode.run("import fs from 'fs'").error


@pytest.mark.parametrize(("thrown", "shown"), [("'late'", "late"), ("{n: 1}", '{"n":1}'), ("null", "null")])
def test_a_thrown_value_is_shown_with_its_line(make, thrown, shown):
    result = make([echo]).run(f"await tools.echo()\nthrow {thrown}")
    assert (result.error, result.line) == (shown, 2)


@pytest.mark.parametrize(
    "code",
    [
        "'运费😀'; [1, 2].map(async x => { throw new Error('boom') }); return 'done'",
        "tools.fail('boom')",
        "tools.echo(1).then(() => { throw new Error('boom') })",
        "Promise.all([tools.fail('boom')]); await tools.echo(); text(1)",
        "new Promise((_, reject) => reject(new Error('boom'))); return 1",
        "class A { why = 'boom'; async go() { await 0; throw new Error(this.why) } }\nnew A().go()",
        "const f = async a => async b => tools.fail(a + b); (await f('bo'))('om')",
    ],
)
def test_a_dropped_promises_error_fails_the_script(make, code):
    assert "boom" in make([echo, fail]).run(code).error
