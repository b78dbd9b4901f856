import random
import re

import pytest

from ctxmode.readers import runners
from ctxmode.readers.cues import Cue, read_cues
from ctxmode.readers.substrings import hold_any

EXAMPLES = {
    Cue.PLAIN: ["copied error_page.html", "0 errors, no warnings", "compiling src/errors/fail.c"],
    Cue.BLANK: ["[INFO] ", "2026-03-01T10:00:00.1234567Z "],
    Cue.STEP_PASSED: ['The command "make" exited with 0.'],
    Cue.STEP_FAILED: [
        'The command "make" exited with 2.',
        "No output has been received in the last 10m0s",
        "##[error]Process completed with exit code 1.",
        "ERROR: Job failed: exit code 1",
        "Exited with code exit status 1",
        "Build step 'Execute shell' marked build as failure",
    ],
    Cue.STEP: ["$ make test", "##[group]Run npm test"],
    Cue.NOISE: [
        "travis_time:start:0d92",
        "##[endgroup]",
        "Downloading from central: https://example.org/a.pom",
        "Receiving objects: 100% (12/12), done.",
        "Get:1 http://example.org/debian stable InRelease",
        "Requirement already satisfied: six",
        "npm ERR! code ELIFECYCLE",
        "[ERROR] Re-run Maven using the -X switch to enable full debug logging.",
        "[ERROR] After correcting the problems, you can resume the build with the command",
        "* Try:",
        "note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace",
        "-- Docs: https://docs.pytest.org/en/stable/how-to/capture-warnings.html",
    ],
    Cue.SECTION: ["---- Captured stdout call ----", "==== warnings summary ===="],
    Cue.TOTALS: [
        "==== 1 failed, 9 passed in 0.41s ====",
        "Tests:       2 failed, 4 passed, 6 total",
        "# fail 2",
        "test result: FAILED. 1 passed; 1 failed",
        "FAIL\tshop/cart\t0.011s",
        "[ERROR] Tests run: 12, Failures: 1, Errors: 0, Skipped: 0",
        "12 tests completed, 1 failed",
        "Found 3 errors in the same file",
        "1 error generated.",
        "FAILED (failures=1)",
        "  2 failing",
        "✖ 2 problems (2 errors, 0 warnings)",
        "Tests: 9, Assertions: 20, Failures: 1.",
        "9 examples, 1 failure",
    ],
    Cue.PASSED: [
        "  ✓ rejects an invalid card",
        "--- PASS: TestError (0.00s)",
        "[       OK ] Cart.Fails (0 ms)",
        "tests/test_cart.py::test_error",
        "tests/test_cart.py::test_error PASSED",
        "test cart::panics ... ok",
    ],
    Cue.FAILED_TEST: [
        "____ test_total ____",
        "  ● cart › counts quantities",
        " FAIL  cart.test.ts > counts quantities",
        "--- FAIL: TestTotal (0.00s)",
        "---- cart::total stdout ----",
        "Failed tests:",
        "  1) Cart counts quantities",
        "FAIL: test_total (cart.CartTest)",
        "not ok 3 - counts quantities",
        "Failure:",
        "[ERROR] total  Time elapsed: 0.01 s  <<< FAILURE!",
        "CartTest > countsQuantities() FAILED",
        "[info] - counts quantities *** FAILED ***",
        "    Shop.CartTest.Total [FAIL]",
    ],
    Cue.DETAIL: [
        "E   assert 5 == 10",
        "    > 6 | expect(total).toBe(10)",
        "    Expected: 10",
        " --> src/lib.rs:4:40",
        " ❯ cart.test.ts:6:17",
        "    cart_test.go:5: Total(5, 2) = 7",
        "[ERROR]   CartTest.total:21 expected: <10> but was: <5>",
        "* What went wrong:",
        "  symbol:   class Cart",
    ],
    Cue.FRAME: [
        "\tat shop.Cart.total(Cart.java:3)",
        '  File "/app/cart.py", line 3, in total',
        "\t/app/cart.go:7 +0x1d",
        "shop.Total(0xc000012345)",
        "#0 /app/Cart.php(3): total()",
        "   2: shop::cart::total",
        "\tfrom cart.rb:3:in `total'",
    ],
    Cue.FOREIGN_FRAME: [
        "    at run (/app/node_modules/jest/run.js:3:9)",
        '  File "/usr/lib/python3.12/json/decoder.py", line 3, in decode',
        "\tfrom /var/lib/gems/3.1.0/rake.rb:3:in `run'",
        "   1: core::panicking::panic_fmt",
        "created by testing.(*T).Run",
        "\t... 12 more",
    ],
    Cue.WARNING: ["a.c:3:9: warning: unused variable", "警告：配置已过期"],
    Cue.TROUBLE: ["bash: weigh: command not found", "cart.py:3:1: E302 two blank lines", "连接超时"],
    Cue.ERROR: ["ERROR the disk is full", '"GET /a HTTP/1.1" 502 9', "支付失败"],
    Cue.FAILURE: ["KeyError: 'port'", "a.c:4:12: error: no member named 'cost'", "Segmentation fault"],
    Cue.VERDICT: ["make: *** [all] Error 2", "error: aborting due to 2 previous errors"],
}


@pytest.mark.parametrize("prefix", ["", "2026-03-01T10:00:00.1234567Z ", "web-1  | ", "#12 0.532 "])
@pytest.mark.parametrize("cue", [cue for cue in EXAMPLES if cue is not Cue.BLANK], ids=lambda cue: cue.name)
def test_a_line_has_its_cue_after_any_prefix(cue, prefix):
    lines = [prefix + line for line in EXAMPLES[cue]]
    cues, _ = read_cues(lines)
    assert {line: Cue(found) for line, found in zip(lines, cues, strict=True) if found != cue} == {}


def test_a_prefix_with_nothing_after_it_is_blank():
    cues, _ = read_cues(EXAMPLES[Cue.BLANK])
    assert set(cues) == {Cue.BLANK}


def test_indentation_is_counted_after_the_prefix():
    _, indents = read_cues(["[10:00:00] a", "[10:00:00]   b", "    c"])
    assert indents.tolist() == [0, 2, 4]


def test_each_runners_pattern_has_an_example():
    lines = [line for examples in EXAMPLES.values() for line in examples]
    bodies = [re.sub(r"^\s*(\[(ERROR|info)\]\s*)?", "", line) for line in lines]
    tables = [table for name, table in vars(runners).items() if name.isupper()]
    patterns = [pattern for table in tables for pattern in table]
    assert [pattern for pattern in patterns if not any(re.search(pattern, body) for body in bodies)] == []


def test_hold_any_agrees_with_a_plain_search():
    generator = random.Random(0)
    texts = ["".join(generator.choices("abAB 错", k=generator.randrange(9))) for _ in range(300)]
    needles = ("aba", "b ab", "错a")
    expected = [any(needle in text.lower() for needle in needles) for text in texts]
    assert hold_any(texts, needles).tolist() == expected
