"""Short outputs written in each tool's form. In each run, `adds` gets 7 for 10, and `sorts` raises."""

import json

import pytest

from ctxmode.readers.findings import read_findings

RUNS = {
    "pytest": """
===== FAILURES =====
_____ test_adds _____
>       assert total() == 10
E       assert 7 == 10

tests/test_cart.py:4: AssertionError
----- Captured stdout call -----
ValueError: only printed
_____ TestCart.test_sorts[a - b] _____
E       OSError: pool is empty
===== short test summary info =====
FAILED tests/test_cart.py::test_adds - assert 7...
FAILED tests/test_cart.py::TestCart::test_sorts[a - b] - OSErr...
===== 2 failed, 9 passed in 0.1s =====
""",
    "pytest --tb=line": """
===== FAILURES =====
/app/test_cart.py:4: assert 7 == 10
/app/test_cart.py:9: OSError: pool is empty
===== short test summary info =====
FAILED test_cart.py::test_adds
FAILED test_cart.py::test_sorts
2 failed, 9 passed in 0.1s
""",
    "unittest": """
test_adds (cart.CartTest.test_adds) ... FAIL
ERROR cart 7 was rejected
test_sorts (cart.CartTest.test_sorts) ... ERROR
======================================================================
ERROR: test_sorts (cart.CartTest.test_sorts)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "cart.py", line 9, in test_sorts
    take()
OSError: pool is empty

======================================================================
FAIL: test_adds (cart.CartTest.test_adds)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "cart.py", line 4, in test_adds
    self.assertEqual(total(), 10)
AssertionError: 7 != 10

FAILED (failures=1, errors=1)
""",
    "mocha": """
  Cart
    1) adds up
    2) sorts rows

  2 failing

  1) Cart
       adds up:
     AssertionError: expected 7 to equal 10
      at Context.<anonymous> (test/cart.js:4:9)

  2) Cart
       sorts rows:
     Error: pool is empty
""",
    "go -v": """
=== RUN   TestAdds
    cart_test.go:4: got 7, want 10
--- FAIL: TestAdds (0.00s)
=== RUN   TestFine
    cart_test.go:7: only logged
--- PASS: TestFine (0.00s)
=== RUN   TestSorts
=== RUN   TestSorts/rows
    cart_test.go:9: pool is empty
--- FAIL: TestSorts (0.00s)
    --- FAIL: TestSorts/rows (0.00s)
FAIL
FAIL\texample.com/cart\t0.01s
""",
    "cargo": """
test cart::adds ... FAILED
test cart::sorts ... FAILED

failures:

---- cart::adds stdout ----
thread 'cart::adds' panicked at src/cart.rs:4:9:
assertion `left == right` failed
  left: 7
 right: 10

---- cart::sorts stdout ----
thread 'cart::sorts' panicked at src/cart.rs:9:9:
pool is empty

failures:
    cart::adds
    cart::sorts

test result: FAILED. 9 passed; 2 failed; 0 ignored
""",
    "surefire": """
[ERROR] Tests run: 11, Failures: 1, Errors: 1, Skipped: 0, Time elapsed: 0.1 s <<< FAILURE! -- in shop.Cart
[ERROR] shop.CartTest.addsUp -- Time elapsed: 0.01 s <<< FAILURE!
org.opentest4j.AssertionFailedError: expected: <10> but was: <7>
\tat shop.CartTest.addsUp(CartTest.java:4)

[ERROR] sortsRows(shop.CartTest)  Time elapsed: 0 s  <<< ERROR!
java.lang.IllegalStateException: pool is empty
\tat shop.CartTest.sortsRows(CartTest.java:9)

[INFO] Results:
[ERROR]   CartTest.addsUp:4 expected: <10> but was: <7>
[ERROR] Tests run: 11, Failures: 1, Errors: 1, Skipped: 0
""",
    "gradle": """
> Task :test FAILED
CartTest > adds up() FAILED
    org.opentest4j.AssertionFailedError: expected: <10> but was: <7>

CartTest > sorts rows() FAILED
    java.lang.IllegalStateException: pool is empty

11 tests completed, 2 failed
BUILD FAILED in 2s
""",
    "dotnet": """
  Failed Shop.CartTests.AddsUp [12 ms]
  Error Message:
   Assert.Equal() Failure
Expected: 10
Actual:   7
  Stack Trace:
     at Shop.CartTests.AddsUp() in /app/CartTests.cs:line 4
  Failed Shop.CartTests.SortsRows(size: 3) [< 1 ms]
  Error Message:
   System.InvalidOperationException : pool is empty

Failed!  - Failed:     2, Passed:     9, Skipped:     0, Total:    11
""",
    "gtest": """
[ RUN      ] Cart.AddsUp
cart.cc:4: Failure
Expected equality of these values:
  total()
    Which is: 7
  10
[  FAILED  ] Cart.AddsUp (0 ms)
[ RUN      ] Cart.SortsRows
unknown file: Failure
C++ exception with description "pool is empty" thrown in the test body.
[  FAILED  ] Cart.SortsRows (0 ms)
[  FAILED  ] 2 tests, listed below:
[  FAILED  ] Cart.AddsUp
[  FAILED  ] Cart.SortsRows

 2 FAILED TESTS
""",
    "ctest": """
    Start 1: cart_adds
1/3 Test #1: cart_adds ........................***Failed    0.01 sec
got 7, wanted 10

    Start 2: cart_sorts
2/3 Test #2: cart_sorts .......................***Exception: SegFault  0.01 sec
pool is empty

    Start 3: cart_fine
3/3 Test #3: cart_fine ........................   Passed    0.01 sec

33% tests passed, 2 tests failed out of 3
""",
    "ava": """
  ✘ [fail]: cart › adds up
  ✘ [fail]: cart › sorts rows Error thrown in test
  ─

  cart › adds up

  Difference (- actual, + expected):

  - 7
  + 10

  cart › sorts rows

  Error: pool is empty
  ─

  2 tests failed
""",
    "bun": """
cart.test.ts:
error: expect(received).toBe(expected)

Expected: 10
Received: 7

      at /app/cart.test.ts:4:20
(fail) Cart > adds up [0.31ms]
(pass) Cart > is fine [0.01ms]
error: pool is empty
      at /app/cart.test.ts:9:20
(fail) Cart > sorts rows [0.10ms]

 9 pass
 2 fail
""",
    "playwright": """
  ✘  1 [chromium] › cart.spec.ts:3:5 › adds up (1.2s)
  ✘  2 [chromium] › cart.spec.ts:8:5 › sorts rows (30ms)

  1) [chromium] › cart.spec.ts:3:5 › adds up ──────────────

    Error: expect(received).toBe(expected)

    Expected: 10
    Received: 7

  2) [chromium] › cart.spec.ts:8:5 › sorts rows ───────────

    Error: pool is empty

  2 failed
    [chromium] › cart.spec.ts:3:5 › adds up ───────────────
    [chromium] › cart.spec.ts:8:5 › sorts rows ────────────
""",
    "exunit": """
  1) test adds up (CartTest)
     test/cart_test.exs:3
     Assertion with == failed
     left:  7
     right: 10

  2) test sorts rows (CartTest)
     test/cart_test.exs:8
     ** (RuntimeError) pool is empty

11 tests, 2 failures
""",
    "testdox": """
Cart
 ✔ Is fine
 ✘ Adds up
   │
   │ Failed asserting that 7 is identical to 10.
   │
   │ /app/CartTest.php:4
   │

 ✘ Sorts rows
   │
   │ RuntimeException: pool is empty
   │

Tests: 11, Assertions: 10, Errors: 1, Failures: 1.
""",
    "xctest": """
Test Case 'CartTests.testAdds' started at 2026-01-01 10:00:00.000
/app/CartTests.swift:4: error: CartTests.testAdds : XCTAssertEqual failed: ("7") is not equal to ("10")
Test Case 'CartTests.testAdds' failed (0.001 seconds)
Test Case 'CartTests.testSorts' started at 2026-01-01 10:00:00.000
/app/CartTests.swift:9: error: CartTests.testSorts : failed - pool is empty
Test Case 'CartTests.testSorts' failed (0.001 seconds)
\t Executed 11 tests, with 2 failures (0 unexpected) in 0.1 (0.1) seconds
""",
    "tap": """
not ok 1 - cart.test.js {
    ok 1 - is fine
    not ok 2 - adds up
      ---
      expected: 10
      actual: 7
      ...
    not ok 3 - later # TODO
    not ok 4 - sorts rows
    # pool is empty
}
""",
    "a tool that nobody has seen": """
passed: is fine
broke: adds up
   expected 10, but got 7
broke: sorts rows
   PoolError: pool is empty
11 checks, 9 passed, 2 failed
""",
    "teamcity": """##teamcity[testStarted name='adds up']
##teamcity[testFailed name='adds up' message='expected 10, got 7' details='']
##teamcity[testFailed name='sorts rows' message='OSError: pool is empty' details='a.php:9|n']""",
    "junit": """<?xml version="1.0"?><testsuite name="cart" errors="1" failures="1"><testcase name="is fine"/>
<testcase classname="Cart" name="adds up"><failure message="expected 10 but was 7"/></testcase>
<testcase classname="Cart" name="sorts rows"><error>OSError: pool is empty</error></testcase></testsuite>""",
    "json": "a line that was logged\n"
    + json.dumps(
        {
            "tests": [
                {"nodeid": "is fine", "outcome": "passed"},
                {"nodeid": "adds up", "outcome": "failed", "call": {"longrepr": "E   assert 7 == 10"}},
                {"nodeid": "sorts rows", "outcome": "error", "error": {"message": "pool is empty"}},
            ]
        }
    ),
}


@pytest.mark.parametrize("tool", RUNS)
@pytest.mark.parametrize("prefix", ["", "2026-03-01T10:00:00.1234567Z "], ids=["plain", "in CI"])
def test_each_failed_test_is_found_once_with_its_own_cause(tool, prefix):
    text = RUNS[tool]
    if tool not in ("teamcity", "junit", "json"):
        text = "".join(prefix + line for line in text.splitlines(keepends=True))
    findings = read_findings(text, has_failed=True)
    adds, sorts = sorted(findings.items, key=lambda item: "sorts" in item.name.lower())
    assert "adds" in adds.name.lower() and "sorts" in sorts.name.lower()
    assert "7" in adds.cause and "10" in adds.cause and "pool" not in adds.cause
    assert "pool is empty" in sorts.cause and "10" not in sorts.cause
    assert "only" not in adds.cause + sorts.cause
    assert findings.missed == 0


DIAGNOSTICS = {
    "gcc": ("a.c:3:7: error: no totl here\na.c:1:1: note: declared here", "error", ""),
    "clang": ("a.c:3:7: warning: no totl here [-Wundef]\n    3 | totl;\n      | ^", "warning", "-Wundef"),
    "tsc": ("a.c(3,7): error TS2304: no totl here", "error", "TS2304"),
    "msbuild": ("a.c(3,7): error CS0103: no totl here [/app/app.csproj]", "error", "CS0103"),
    "maven": ("[ERROR] a.c:[3,7] no totl here", "error", ""),
    "kotlin": ("w: file://a.c:3:7 no totl here", "warning", ""),
    "go": ("a.c:3:7: no totl here", "error", ""),
    "go vet": ("vet: a.c:3:7: no totl here", "error", ""),
    "azure": (
        "##vso[task.logissue type=error;sourcepath=a.c;linenumber=3;code=F1;]no totl here",
        "error",
        "F1",
    ),
    "golangci-lint": ("a.c:3:7: no totl here (typecheck)\n\ttotl()\n\t^", "error", "typecheck"),
    "rubocop": ("a.c:3:7: C: [Correctable] Style/Names: no totl here\ntotl\n^^^^", "note", "Style/Names"),
    "pylint": ("a.c:3:7: W0612: no totl here (unused-name)", "warning", "W0612 unused-name"),
    "mypy": ("a.c:3: error: no totl\nhere  [name-defined]\n    totl\n    ^~~~", "error", "name-defined"),
    "pyright": ("  a.c:3:7 - error: no totl\n    here (reportUndefined)", "error", "reportUndefined"),
    "eslint": ("a.c\n  3:7  warning  no totl here  no-undef", "warning", "no-undef"),
    "compact": ("a.c: line 3, col 7, Error - no totl here (no-undef)", "error", "no-undef"),
    "rustc": ("error[E0425]: no totl here\n --> a.c:3:7\n  |\n3 | totl", "error", "E0425"),
    "biome": ("a.c:3:7 lint/style/noTotl ━━━━━\n\n  ! no totl here", "warning", "lint/style/noTotl"),
    "ghc": ("a.c:3:7: error:\n    no totl here", "error", ""),
    "shellcheck": (
        "In a.c line 3:\necho $totl\n     ^---^ SC2154 (warning): no totl here",
        "warning",
        "SC2154",
    ),
    "dart": ("  error • no totl here • a.c:3:7 • undefined_name", "error", "undefined_name"),
    "checkstyle": (
        '<checkstyle><file name="a.c"><error line="3" column="7" severity="warning" message="no totl here"'
        ' source="Names"/></file></checkstyle>',
        *("warning", "Names"),
    ),
    "sarif": (
        '{"runs": [{"results": [{"ruleId": "F821", "level": "note", "message": {"text": "no totl here"},'
        ' "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a.c"},'
        ' "region": {"startLine": 3}}}]}]}]}',
        *("note", "F821"),
    ),
    "cargo json": (
        '{"reason": "compiler-message", "target": {"name": "app"}, "message": {"code": {"code": "E0425"},'
        ' "level": "error", "message": "no totl here",'
        ' "spans": [{"file_name": "a.c", "line_start": 3, "column_start": 7}]}}\n{"reason": "finished"}',
        *("error", "E0425"),
    ),
}


@pytest.mark.parametrize("tool", DIAGNOSTICS)
def test_a_diagnostic_has_its_place_severity_rule_and_message(tool):
    text, severity, rule = DIAGNOSTICS[tool]
    (finding,) = read_findings(text + "\n").items
    assert (finding.place, finding.severity, finding.rule) == ("a.c:3", severity, rule)
    assert finding.cause == "no totl here"


def test_tests_of_one_name_in_two_files_are_two_findings():
    reports = "".join(f"____ test_init ____\nE   KeyError: '{key}'\n" for key in "ab")
    text = f"{reports}FAILED a.py::test_init\nFAILED b.py::test_init\n2 failed in 1s\n"
    found = [(item.scope, item.cause) for item in read_findings(text).items]
    assert found == [("a.py", "KeyError: 'a'"), ("b.py", "KeyError: 'b'")]


@pytest.mark.parametrize("progress", ["[ 44%]", "[100%]", "[ 4/10]", "1.505ms", "1m 2s"])
def test_progress_beside_a_bare_verdict_is_no_test(progress):
    text = (
        f"a.py::test_refund\nINFO refunding\nFAILED      {progress}\n"
        "____ test_refund ____\nE   KeyError: 'a'\nFAILED a.py::test_refund\n1 failed in 1s\n"
    )
    assert [item.name for item in read_findings(text).items] == ["test_refund"]


def test_failures_that_the_tool_counts_and_that_were_not_found_are_owned_up_to():
    assert read_findings("FAILED a.py::test_one\n5 failed, 2 passed in 1s\n").missed == 4


ORDINARY = {
    "a service's log": "2026-01-01 10:00:00 ERROR db.py:31: 3 failed attempts\n" * 50,
    "a passing run": "  ✓ adds up\n  1) is a step\nok 1 - error handling\n12 passed, 0 failed\n",
    "a list": "Steps:\n1) Open the box\n2) Take it out\n× means times\n",
    "a stack": 'Traceback:\n  File "a.py", line 3\n    at run (a.js:3:7)\na.rb:3:in `run`\n',
    "orders": json.dumps([{"name": "order", "status": "failed", "message": "declined", "line": 3}]),
    "a JSON log": '{"level": "error", "message": "slow", "file": "a.go", "line": 3}\n' * 3,
    "hosts": "db.example.com:5432: connection refused\n" * 3,
    "versions": "".join(f"package-{number}   1.{number % 2}.0\n" for number in range(50)),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_text_has_no_findings(kind):
    assert read_findings(ORDINARY[kind]).items == []


def test_names_with_the_same_last_word_each_find_their_own_report():
    names = [f"case {number} works" for number in range(30)]
    reports = "".join(f"run {name}\nValueError: in {name} only\n" for name in names)
    verdicts = "".join(f"✕ {name}\n" for name in names)
    found = read_findings(f"{reports}{verdicts}30 failed, 1 passed\n").items
    assert [(item.name, item.cause) for item in found] == [
        (name, f"ValueError: in {name} only") for name in names
    ]


@pytest.mark.parametrize("lines_after", [0, 2000])
def test_a_long_output_with_a_finding_near_its_end_is_read_whole(lines_after):
    routine = "compiling the next file\n"
    text = f"a.c:1:1: error: first\n{routine * 6000}b.c:2:1: error: last\n{routine * lines_after}"
    assert [item.place for item in read_findings(text).items] == ["a.c:1", "b.c:2"]
