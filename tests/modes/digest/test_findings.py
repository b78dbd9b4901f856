import hashlib
import json
import random
import re

import pytest

from ctxmode.errors import BadInput
from ctxmode.modes.digest.roll import call_for_rest
from ctxmode.readers.findings import scanning
from ctxmode.text.ranges import unit_of
from ctxmode.types import Metadata

WORDS = ["cart", "order", "user", "auth", "mail", "stock", "price", "ship", "tax", "audit", "token", "queue"]
CAUSES = ["assert {n}1 == {n}2", "KeyError: 'limit_{n}'", "OSError: the pool is empty"]
NAMES = [f"test_{first}_{second}" for first in WORDS for second in WORDS]


def pytest_run(names):
    source = "".join(f"    step_{step}()\n" for step in range(12))
    text = "".join(f"tests/test_fine.py::{name}_again PASSED\n" for name in NAMES) + "==== FAILURES ====\n"
    for name in names:
        number = NAMES.index(name)
        cause = CAUSES[number % len(CAUSES)].format(n=number)
        text += f"____ {name} ____\n{source}E   {cause}\n\ntests/test_shop.py:{number}: Error\n"
    text += "==== short test summary info ====\n"
    text += "".join(f"FAILED tests/test_shop.py::{name}\n" for name in names)
    return text + f"==== {len(names)} failed, 144 passed in 1.0s ====\n"


def lint_run(errors):
    text = ""
    for number, name in enumerate(NAMES):
        text += f"\n/app/{name}.js\n  1:1  warning  Unexpected console statement  no-console\n"
        if number in errors:
            text += f"  9:1  error  '{name}_id' is not defined  no-undef\n"
    return text


def run(workspace, output, code=1):
    return workspace.capture(output, Metadata("check", "run:check", exit_code=code))


def named(text):
    return set(re.findall(r"test_[a-z]+_[a-z]+\b", text))


@pytest.mark.parametrize("question", [None, "what failed?", "step_3 of the order", "天气"])
@pytest.mark.parametrize("is_hint", [False, True])
def test_every_failure_is_named_and_every_cause_shown_whatever_is_asked(workspace, question, is_hint):
    cut = workspace.slice(run(workspace, pytest_run(NAMES[:30])), question, budget=800, is_hint=is_hint)
    assert named(cut.text) >= set(NAMES[:30])
    for cause in ("assert 01 == 02", "KeyError: 'limit_1'", "the pool is empty"):
        assert cause in cut.text
    assert cut.data["finding_count"] == 30


def test_a_question_brings_its_tests_report(workspace):
    source = run(workspace, pytest_run(NAMES[:30]))
    assert "limit_28" not in workspace.slice(source, budget=800).text
    assert "limit_28" in workspace.slice(source, f"why does {NAMES[28]} fail?", budget=800).text


def test_findings_are_data_too(workspace):
    first = workspace.slice(run(workspace, pytest_run(NAMES[:30]))).data["findings"][0]
    assert first == {
        **{"kind": "test", "name": "test_cart_cart", "scope": "tests/test_shop.py", "severity": "error"},
        **{"place": "tests/test_shop.py:0", "cause": "assert 01 == 02", "line": 146, "count": 1},
    }


def test_a_roll_that_does_not_fit_gives_the_call_for_the_rest(workspace):
    source = run(workspace, pytest_run(NAMES))
    text = workspace.slice(source, budget=400).text
    seen = named(text)
    while more := re.search(r'(\d+) of 144 named; the rest: slice\(".+", params=(.+)\)', text):
        assert len(seen) == int(more[1])
        text = workspace.slice(source.handle, params=json.loads(more[2]), budget=400).text
        seen |= named(text)
    assert seen == set(NAMES)
    with pytest.raises(BadInput, match="has 144 findings"):
        workspace.slice(source, findings=145)


@pytest.mark.parametrize(
    ("recall", "call"),
    [
        ("more: ctxmode slice HANDLE --lines A-B", "ctxmode slice H -p findings=FIRST"),
        ('more: s({source: "HANDLE", lines: "A-B"})', 's({source: "H", params: {"findings": FIRST}})'),
        ('more: {"source": "HANDLE", "lines": "A-B"}', '{"source": "H", "params": {"findings": FIRST}}'),
    ],
)
def test_the_call_is_in_the_callers_own_words(recall, call):
    assert call_for_rest(recall, "H") == call


def test_the_command_line_lists_the_rest(cli, project):
    (project / "run.log").write_text(pytest_run(NAMES))
    call = re.search(r"the rest: ctxmode (.+)\]", cli("slice", "run.log", "--budget", 400).out)[1]
    assert NAMES[-1] in cli(*call.split(), "--budget", 2000).out


def test_a_rerun_says_what_was_fixed_what_is_new_and_what_still_fails(workspace):
    first = run(workspace, pytest_run(NAMES[:20]))
    cut = workspace.slice(run(workspace, pytest_run(NAMES[2:21])))
    fixed = f"2 fixed: {NAMES[0]}, {NAMES[1]}"
    assert f"[since {first.handle}: {fixed}; 1 new: {NAMES[20]}; 18 still failing]" in cut.text
    assert cut.data["rerun"]["still_failing"] == 18
    assert "19 fixed" in workspace.slice(run(workspace, pytest_run([]), code=0)).text


def test_tests_that_did_not_run_were_not_fixed(workspace):
    run(workspace, pytest_run(NAMES[:20]))
    assert "fixed" not in workspace.slice(run(workspace, lint_run({3}))).text


@pytest.mark.parametrize("seed", range(12))
def test_at_any_budget_a_line_stands_under_its_own_heading(workspace, seed):
    rng = random.Random(seed)
    source = run(workspace, lint_run(set(rng.sample(range(len(NAMES)), rng.randint(1, 40)))))
    question = rng.choice([None, "console", f"{rng.choice(NAMES)}_id"])
    cut = workspace.slice(source, question, budget=rng.randint(200, 1500))
    heading = 0
    for unit in cut.data["units"]:
        number = unit_of(source.lines, unit["lines"]).first
        assert unit["text"] == source.lines[number - 1]
        if unit["text"].startswith("/app"):
            heading = number
        elif unit["text"]:
            assert number - heading <= 2


def test_an_item_of_a_loop_keeps_its_title(workspace):
    steps = "".join(f"table {name}: migrated in 3 ms\n" for name in NAMES[:30])
    text = "".join(f"===== {word}\n{steps}" + "error: no such column\n" * (word == "price") for word in WORDS)
    shown = workspace.slice(text.encode(), budget=300).text
    assert re.findall("===== (.+)", shown.partition("no such column")[0])[-1] == "price"


def test_a_report_gives_the_same_findings_as_a_run(workspace):
    failures = dict.fromkeys(NAMES[::9], "<failure>OSError: no pool</failure>")
    cases = "".join(f'<testcase name="{name}">{failures.get(name, "")}</testcase>' for name in NAMES)
    source = workspace.capture(f"<testsuite>{cases}</testsuite>", Metadata("report.xml", "file:/report.xml"))
    text = workspace.slice(source, "which tests failed?", "digest").text
    assert named(text) == set(NAMES[::9]) and "OSError: no pool" in text


def test_a_document_that_quotes_a_run_has_no_findings(workspace):
    source = workspace.capture("# Testing\n\n" + pytest_run(NAMES[:9]), Metadata("a.md", "file:/a.md"))
    assert workspace.slice(source).data["findings"] == []


def test_a_plan_names_what_it_destroys_first(workspace):
    text = "".join(
        f"  # db.{name} will be {'destroyed' if name == NAMES[99] else 'updated'}\n  ~ a = 1 -> 2\n"
        for name in NAMES
    )
    cut = workspace.slice(text.encode(), budget=400)
    assert f"# db.{NAMES[99]} will be destroyed" in cut.text and "144 planned changes" in cut.text


def test_a_row_in_an_unusual_state_is_named_and_quoted_under_the_header(workspace):
    rows = [f"{name:<24}{'0/1' if name == NAMES[70] else '2/2'}     Running" for name in NAMES]
    text = workspace.slice("\n".join([f"{'NAME':<24}READY   STATUS", *rows]).encode(), budget=400).text
    assert f"[{NAMES[70]}: READY 0/1]" in text and rows[70] in text and "READY   STATUS" in text


def test_a_dump_shows_the_thread_that_is_in_the_users_code(workspace):
    idle = "goroutine {} [select]:\nnet/http.loop(0x1)\n\t/usr/local/go/src/net/http/a.go:25 +0xe7\n\n"
    hung = "goroutine 99 [chan receive]:\nshop/pool.Drain(0x1)\n\t/src/shop/pool.go:88 +0x45\n\n"
    text = "".join(hung if number == 30 else idle.format(number) for number in range(60))
    assert "pool.go:88" in workspace.slice(text.encode(), budget=400).text


def test_a_search_names_every_file_and_shows_its_odd_match(workspace):
    lines = [f"src/{WORDS[number // 20]}.go:{number}:cfg.limit = {number}" for number in range(240)]
    lines[215] = "src/token.go:215:if tries > cfg.limit {"
    source = workspace.capture("\n".join(lines), Metadata("grep -rn limit", exit_code=0))
    assert "if tries" in workspace.slice(source, budget=700).text
    asked = workspace.slice(source, "cart.go", budget=400).text
    assert all(f"{word}.go" in asked for word in WORDS) and "240 matches in 12 files" in asked


def test_a_hint_adds_to_what_is_shown_unasked(workspace):
    hashes = [hashlib.md5(name.encode()).hexdigest()[:8] for name in NAMES]
    hashes[5] = "12345678"
    log = "".join(f"{commit} Mend {name} of the shop\n" for commit, name in zip(hashes, NAMES, strict=True))
    text = workspace.slice(log.encode(), "Rename the queue", budget=600, is_hint=True).text
    assert "144 commits" in text and hashes[0] in text and "queue" in text
    assert "nothing matches" not in workspace.slice(log.encode(), "zebra", budget=600, is_hint=True).text


@pytest.mark.parametrize(
    ("arguments", "budget", "is_hint"),
    [("", 250, False), ('{"count": 5000, "shape": "blocks"}\n', 900, True)],
)
def test_a_match_far_along_one_line_is_shown(workspace, arguments, budget, is_hint):
    orders = [{"id": n, "state": "refunded" if n == 177 else "paid"} for n in range(5000)]
    output = f"Here they are.\n[From the shop] {json.dumps({'orders': orders})}"
    cut = workspace.slice(
        output.encode(), f"{arguments}Which order was refunded?", budget=budget, is_hint=is_hint
    )
    assert '"refunded"' in cut.text


def test_a_listing_accounts_for_folders_with_no_name_shown(workspace):
    paths = [f"src/middleware/{name}/index.ts" for name in NAMES] + [f"src/app/{name}.ts" for name in NAMES]
    assert "not listed: middleware/ 144" in workspace.slice("\n".join(paths).encode(), budget=500).text


def test_standard_error_survives_a_long_roll(workspace):
    output = "the disk is slow\nthe clock is wrong\n" + pytest_run(NAMES)
    source = workspace.capture(output, Metadata("check", exit_code=1, stderr=((1, 2),)))
    assert "the disk is slow\nthe clock is wrong" in workspace.slice(source, budget=400).text


def broken_fixture_run(count):
    report = ">       url = settings.database\n\nE       AttributeError: no database\n\n"
    report += "conftest.py:19: AttributeError\n"
    names = [f"{name}_{number}" for number in range(5) for name in NAMES][:count]
    text = "==== ERRORS ====\n" + "".join(f"____ ERROR at setup of {name} ____\n{report}" for name in names)
    text += "==== short test summary info ====\n"
    text += "".join(f"ERROR test_{'b' if n < 20 else 'a'}.py::{name}\n" for n, name in enumerate(names))
    return text + f"a plugin says goodbye\n3 passed, {count} errors in 1.40s\n"


@pytest.mark.parametrize("count", [151, 700])
def test_a_great_many_failures_of_one_cause_give_that_cause_and_their_files(workspace, count):
    cut = workspace.slice(run(workspace, broken_fixture_run(count)), budget=700)
    for part in ("url = settings.database", "conftest.py:19", f"{count} errors in 1.40s"):
        assert part in cut.text
    assert f"in test_a.py ×{count - 20}, test_b.py ×20]" in cut.text
    assert f"11 of {count} named" in cut.text and cut.tokens < 500


def test_the_few_other_lines_among_a_great_many_findings_are_quoted(workspace):
    errors = [f"a.c:{number}:1: error: 'limit' undeclared\n" for number in range(600)]
    errors[300] = "cc: the disk is full\n"
    assert "the disk is full" in workspace.slice(run(workspace, "".join(errors))).text


@pytest.mark.parametrize("budget", range(300, 1001, 100))
def test_the_totals_outlast_the_examples_of_many_causes(workspace, budget):
    rng = random.Random(budget)
    text = "==== FAILURES ====\n"
    for name in NAMES[:53]:
        text += f"____ {name} ____\nE   ValueError: {' '.join(rng.choices(WORDS, k=12))}\nE\nE   + 1\n"
    cut = workspace.slice(run(workspace, text + "53 failed, 9 passed in 1.0s\n"), budget=budget)
    assert "53 failed, 9 passed" in cut.text
    assert cut.text.count("\n____ ") == cut.text.count("\nE   ValueError")


def test_a_cause_that_the_runner_cut_at_different_places_is_one_cause(workspace):
    causes = ("OSError: the pool is empty again today", "OSError: no space is left on the device")
    lines = [f"FAILED a.py::{name} - {causes[n % 2]}"[:55] + "...\n" for n, name in enumerate(NAMES[:90])]
    text = workspace.slice(run(workspace, "".join(lines) + "90 failed in 1.0s\n")).text
    assert text.count("[×45 ") == 2


def test_too_many_findings_to_read_are_said_to_be_more(workspace, monkeypatch):
    monkeypatch.setattr(scanning, "_FIRST_HOLDERS", 90)
    monkeypatch.setattr(scanning, "_LAST_HOLDERS", 10)
    errors = "".join(f"a.c:{number}:1: error: 'limit' undeclared\n" for number in range(600))
    run(workspace, errors[errors.index("a.c:9:") :])
    cut = workspace.slice(run(workspace, errors + "600 errors generated.\n"))
    assert "[at least 100 errors; the tool counts 500 more, which were not read]" in cut.text
    assert cut.data["rerun"] is None
