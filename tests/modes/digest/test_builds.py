"""outputs/ holds real runs of small projects, but for Maven's and Gradle's, which follow real logs' form."""

import json
import sys
from pathlib import Path

import pytest

from ctxmode.modes.digest import cause_weights
from ctxmode.modes.digest.cause_features import Job
from ctxmode.modes.digest.salience import salience
from ctxmode.readers.output import read_output
from ctxmode.text.source import Source
from ctxmode.types import Metadata
from tests.conftest import ROOT

CHATTER = "".join(f"copied asset_{n * 7919}.png to the staging folder\n" for n in range(400))
EXPECTED = {
    "jest": ["● cart › counts quantities", '+   "total": 5', "cart.test.js:6:73", "TypeError", "2 failed, 4"],
    "go": ["cart_test.go:5: Total(5, 2) = 7", "--- FAIL: TestFirst", "index out of range", "cart_test.go:7"],
    "cargo-test": ["panicked at src/lib.rs:3:34", "left: 7", "right: 10", "1 passed; 1 failed"],
    "cargo-build": ["error[E0308]", "--> src/lib.rs:4:40", "expected `u32`, found `&str`"],
    "gcc": ["In function 'total'", "cart.c:4:12: error", "return it->cost;"],
    "tsc": ["cart.ts(2,22)", "Property 'cost' is missing", "cart.ts(4,18)"],
    "tsc-pretty": ["cart.ts:2:22", "cart.ts:3:7", "cart.ts:4:18", "Found 3 errors"],
    "maven": ["expected: <10> but was: <5>", "CartTest.java:21", "Tests run: 12, Failures: 1"],
    "gradle": ["countsQuantities() FAILED", "but was: <5>", "CartTest.java:21", "12 tests completed"],
}


@pytest.mark.parametrize("tool", EXPECTED)
def test_a_runners_failure_comes_with_its_assertion_location_and_totals(workspace, tool):
    output = Path(__file__).with_name("outputs").joinpath(f"{tool}.txt").read_text(encoding="utf-8")
    text = workspace.slice((CHATTER + output + CHATTER).encode(), budget=400).text
    assert [part for part in EXPECTED[tool] if part not in text] == []
    assert "Re-run Maven" not in text and "Run with --scan" not in text


@pytest.mark.parametrize("question", [None, "why did it fail?", "测试为什么没通过？", "what is the weather?"])
def test_the_bundled_run_gives_its_cause_in_a_few_hundred_tokens(workspace, question):
    cut = workspace.slice(ROOT / "examples" / "build.log", question)
    for part in ("test_refund_returns_what_was_paid", "Decimal('73.92')", "check_checkout.py:2", "1 failed"):
        assert part in cut.text
    assert cut.tokens < 450


def test_an_unknown_tools_last_words_are_its_cause(workspace):
    log = CHATTER + 'bundle is 49 B over its allowance\nThe command "weigh" exited with 3.\n' + CHATTER
    assert "49 B over its allowance" in workspace.slice(log.encode(), budget=150).text


def test_errors_of_a_step_that_passed_give_way(workspace):
    noise = "".join(f"ValueError: expected by the {name} probe\n" for name in "abcdefghijklmnop")
    log = f'{noise}The command "probe" exited with 0.\n{CHATTER}KeyError: port\n{CHATTER}'
    assert (
        "KeyError: port" in workspace.slice(f'{log}The command "x" exited with 1.'.encode(), budget=130).text
    )


def test_many_failures_keep_a_reason_for_each_name_shown(workspace):
    names = [f"{a}{b}" for a in "abcdefghij" for b in "klmnopqrst"]
    reports = [
        f"_____ test_{name} _____\n\n    go()\n>   check()\nE   KeyError: '{name}'\n\n" for name in names
    ]
    text = workspace.slice(("".join(reports) + "=== 100 failed in 2.0s ===\n").encode(), budget=400).text
    shown = [name for name in names if f"test_{name} _" in text]
    assert shown and "100 failed" in text and " of 100 named" in text
    assert all(f"KeyError: '{name}'" in text for name in shown)


def test_a_passing_run_shows_its_totals_and_no_test_named_after_errors(workspace):
    lines = [f"tests/test_api.py::test_error_{n} PASSED" for n in range(900)]
    lines[450:450] = ["==== 900 passed in 3.10s ===="]
    assert "900 passed" in workspace.slice("\n".join(lines).encode(), budget=100).text


def test_the_odd_row_of_a_long_list_is_shown(workspace):
    rows = [f"api-{n * 7919:x}1   1/1   {'Evicted' if n == 200 else 'Running'}   3d" for n in range(500)]
    assert "Evicted" in workspace.slice("\n".join(rows).encode(), budget=200).text


def test_what_is_new_since_the_last_pass_counts_for_more(workspace):
    words = [f"{a}{b}{c}" for a in "abcd" for b in "efgh" for c in "ijkl"]
    usual = [f"ERROR: {word} {word[::-1]} is unavailable\n{word} is next\n" for word in words]
    failing = "".join([*usual[:30], "the schema has drifted\n", *usual[30:]])
    failed = workspace.capture(failing, Metadata("make", "run:make", exit_code=2))
    assert "drifted" not in workspace.slice(failed, budget=100).text
    workspace.capture("".join(usual), Metadata("make", "run:make", exit_code=0))
    text = workspace.slice(failed, budget=100).text
    assert "the schema has drifted" in text and "1 new since it last passed" in text


@pytest.mark.parametrize("question", [None, "asset_7919"])
@pytest.mark.parametrize("output", [CHATTER, '{"id": 1, "file": "asset_7919"}\n' * 400], ids=["log", "jsonl"])
def test_stderr_and_the_exit_code_survive(workspace, question, output):
    content = output + "the disk is slow\n" + output
    source = workspace.capture(content, Metadata("sync", exit_code=7, stderr=((401, 401),)))
    text = workspace.slice(source, question, budget=150).text
    assert "exit 7" in text and "stderr 401-401" in text and "the disk is slow" in text


def test_run_slices_a_real_pytest_failure(cli, project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (project / "test_sum.py").write_text(
        "import pytest\n@pytest.mark.parametrize('n', range(300))\ndef test_sum(n):\n    assert n != 150\n"
    )
    done = cli("run", "--budget", 300, "--", sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider")
    assert done.returncode == 1
    for part in ("exit 1", "assert 150 != 150", "test_sum.py:4", "1 failed, 299 passed"):
        assert part in done.out


NAMES = [f"{a}{b}{c}" for a in "abcde" for b in "fghij" for c in "klmnop"]


def test_what_passing_go_tests_logged_is_left_out(workspace):
    passing = [
        f"=== RUN   Test_{name}\n    cart_test.go:3: {name} is {name[::-1]}\n--- PASS: Test_{name} (0.00s)\n"
        for name in NAMES
    ]
    failing = "=== RUN   TestTotal\n    cart_test.go:73: Total() = 7, want 10\n    cart_test.go:74: done\n"
    passing.insert(70, failing + "--- FAIL: TestTotal (0.00s)\n")
    text = workspace.slice("".join([*passing, "FAIL\nFAIL\tshop/cart\t0.011s\n"]).encode(), budget=300).text
    assert "want 10" in text and text.count("cart_test.go:3:") == 0


def test_pytests_reports_of_passed_tests_are_no_failures(workspace):
    output = "==== FAILURES ====\n____ test_key ____\nE   KeyError: 'port'\n==== PASSES ====\n"
    output += "".join(f"____ test_{name} ____\n---- Captured stdout call ----\n{name}\n" for name in NAMES)
    output += "==== short test summary info ====\n==== 1 failed, 150 passed in 0.41s ====\n"
    text = workspace.slice(output.encode(), budget=400).text
    assert "KeyError" in text and text.count("____ test_") == 1


def test_the_source_under_a_repeated_warning_is_left_out(workspace):
    warnings = [
        f"a.c: In function '{name}':\na.c:{n}:9: warning: unused variable 'spare' [-Wunused-variable]\n"
        f"  {n} | int {name}(void) {{ int spare; }}\n      |        ^~~~~\n"
        for n, name in enumerate(NAMES, 100)
    ]
    warnings.insert(70, "a.c:72:39: error: no member named 'cost'\n   72 | return it->cost;\n")
    text = workspace.slice("".join(warnings).encode(), budget=400).text
    assert "it->cost" in text and text.count("int spare") <= 1


def test_a_failed_commands_records_show_what_led_to_the_failure(workspace):
    def report(name, output, action):
        lines = [{"Action": "output", "Test": name, "Output": output}, {"Action": action, "Test": name}]
        return "".join(json.dumps(line) + "\n" for line in lines)

    reports = [report(name, "fine", "pass") for name in NAMES]
    reports.insert(70, report("total", "got 7, want 10", "fail"))
    source = workspace.capture("".join(reports), Metadata("go test -json", exit_code=1))
    assert "want 10" in workspace.slice(source, budget=300).text


@pytest.mark.parametrize(
    "prefix",
    ["test (3.12)\tRun pytest\t2026-03-01T10:00:00.1234567Z ", "2026-03-01T10:00:00.123456Z 01O "],
    ids=["gh run view --log", "GitLab with timestamps"],
)
def test_a_run_is_read_through_what_ci_puts_before_each_line(workspace, prefix):
    output = Path(__file__).with_name("outputs").joinpath("jest.txt").read_text(encoding="utf-8")
    lines = (CHATTER + output + "ERROR: Job failed: exit code 1\n" + CHATTER).splitlines()
    text = workspace.slice("".join(f"{prefix}{line}\n" for line in lines).encode(), budget=1000).text
    assert [part for part in EXPECTED["jest"] if part not in text] == []
    assert "patterns" not in text  # as a service's log would be read


def test_each_feature_has_a_fitted_weight():
    job = Job(read_output(Source(b"any output")))
    assert job.features().keys() == cause_weights.CAUSE.adds.keys()
    assert job.block_features(upward=False).keys() == cause_weights.DOWNWARD.adds.keys()
    assert job.block_features(upward=True).keys() == cause_weights.UPWARD.adds.keys()


def test_an_unknown_tools_error_comes_with_its_indented_block(workspace):
    block = "ERROR the bundle is over its allowance\n" + "".join(f"    {name}.js\n" for name in NAMES[:8])
    assert block in workspace.slice((CHATTER + block + CHATTER).encode(), budget=150).text


def test_what_a_tool_printed_in_red_stands_out():
    def score_in(colour):
        log = f"KeyError: port\n{CHATTER}\x1b[{colour}mthe licence\nis missing\x1b[0m\nfor now\n{CHATTER}"
        return salience(read_output(Source(log.encode())))[402]

    assert score_in("1;31") > score_in("32")


def test_a_jenkins_job_keeps_its_last_words_beside_a_failed_test(workspace):
    output = Path(__file__).with_name("outputs").joinpath("maven.txt").read_text(encoding="utf-8")
    ending = (
        "No space left on device\nBuild step 'Execute shell' marked build as failure\nFinished: FAILURE\n"
    )
    source = workspace.capture(CHATTER + output + ending, Metadata("build", exit_code=1))
    text = workspace.slice(source, budget=500).text
    assert "expected: <10> but was: <5>" in text and "No space left on device" in text
