from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import Conflict
from ctxmode.text.tokens import count_tokens
from tests.codemode.running import PNG, PNG_BASE64, error, value


def test_long_output_is_stored_and_keeps_its_ends_and_its_failure(make):
    codemode = make([])
    result = codemode.run(
        "for (let i = 1; i <= 5000; i++) text(i == 2500 ? 'ERROR: disk quota exceeded' : `copied file ${i}`)",
        budget=300,
    )
    assert count_tokens(result.text) <= 300
    assert all(
        part in result.text for part in ("copied file 1\n", "disk quota", "copied file 5000", result.handle)
    )
    assert "copied file 1234" in codemode.workspace.slice(result.handle, lines="1234").text


def test_long_json_is_cut_between_records(make):
    result = make([]).run("return Array.from({length: 3000}, (_, id) => ({id, name: 'item ' + id}))")
    assert len(result.value) == 3000 and '{"id":0,' in result.text and '{"id":2999,' in result.text
    assert all(line.rstrip(",").endswith("}") for line in result.text.split("\n") if line.startswith('{"id"'))


def test_no_result_exceeds_its_budget(make):
    codemode = make([])

    @given(
        st.sampled_from(["word ", "运费\\n", "x", "a, b\\n\\n"]),
        st.integers(0, 3000),
        st.integers(1, 400),
        st.booleans(),
    )
    def check(piece, times, budget, fails):
        ending = f"throw new Error('why {piece}'.repeat({times + 1}))" if fails else ""
        result = codemode.run(f"text('START' + '{piece}'.repeat({times}) + '§'); {ending}", budget=budget)
        assert count_tokens(result.text) <= budget
        if budget >= 250:
            assert "START" in result.text and "§" in result.text and ("Script failed" in result.text) == fails

    check()


def test_secrets_are_masked_in_the_text_and_the_log(make):
    secret = "ghp_" + "a1" * 18
    codemode = make({"send": lambda key: key})
    result = codemode.run(f"text(await tools.send({{key: '{secret}'}})); throw new Error('{secret}')")
    assert secret not in result.text + result.error + repr(codemode.log()) and "[masked]" in result.text


def test_images_pass_through_and_are_saved(make, project):
    (project / "dot.png").write_bytes(PNG)
    codemode = make()
    result = codemode.run("return image(await tools.read({path: 'dot.png'}))")
    assert Path(result.value).read_bytes() == PNG == result.images[0].content
    nested = codemode.run(f"return {{shot: {{type: 'image', data: '{PNG_BASE64}', mimeType: 'image/png'}}}}")
    assert PNG_BASE64 not in nested.text and nested.images[0].path in nested.text
    assert "not a PNG" in error(codemode, "image('data:image/png;base64,AAAA')")


def test_store_commits_only_on_success_and_outlives_a_restart(make):
    first = make([])
    assert (
        first.run("store('a', {n: 1}); store('gone', 1); store('gone', undefined); return load('a').n").value
        == 1
    )
    assert not first.run("store('a', 2); store('b', 2); throw 1").ok
    first.close()
    assert value(make([]), "[load('a'), typeof load('b'), typeof load('gone')]") == [
        {"n": 1},
        "undefined",
        "undefined",
    ]


def test_store_is_capped(make):
    codemode = make([])
    assert "256 KiB" in error(codemode, "store('a', 'x'.repeat(300000))")
    assert "1 MiB" in codemode.run("for (let i = 0; i < 6; i++) store('k' + i, 'x'.repeat(200000))").error
    assert codemode.run("for (let i = 0; i < 20; i++) store('k', 'x'.repeat(200000))").ok


def test_a_fork_sees_its_past_and_no_other_branch(make):
    codemode = make([])
    codemode.run("store('past', 1)", session="main")
    codemode.fork("main", "idea")
    codemode.run("store('later', 'main')", session="main")
    codemode.run("store('own', 'idea')", session="idea")
    seen = {
        name: codemode.run("return [load('past'), load('later'), load('own')]", session=name).value
        for name in ("main", "idea", "other")
    }
    assert seen == {"main": [1, "main", None], "idea": [1, None, "idea"], "other": [None] * 3}
    with pytest.raises(Conflict):
        codemode.fork("main", "idea")


def test_scripts_at_once_lose_no_write(make):
    codemode = make([])
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: codemode.run(f"store('k{n}', {n})").ok, range(16)))
    assert value(codemode, "[...Array(16).keys()].map(n => load('k' + n))") == list(range(16))


def test_scripts_at_once_lose_no_update(make):
    runners = [make([]), make([])]
    code = "const n = load('n') ?? 0, end = Date.now() + 20; while (Date.now() < end); store('n', n + 1)"
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: runners[n % 2].run(code).ok, range(8)))
    assert value(runners[0], "load('n')") == 8


def test_a_script_that_changed_something_fails_on_a_conflict_and_is_not_repeated(make):
    codemode = make({"interfere": lambda: codemode.run("store('n', 5)").ok})
    result = codemode.run("load('n'); await tools.interfere(); store('n', 1)")
    assert "Another script changed 'n'" in result.error
    assert value(codemode, "load('n')") == 5
    assert len(codemode.log()) == 1
