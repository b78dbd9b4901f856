import pytest

from ctxmode.readers.findings.summary import reports_failure, summarise


def test_the_cause_of_a_traceback_is_its_last_error():
    start = "Traceback (most recent call last):"
    assert summarise(f"{start}\nKeyError: 1\n\n{start}\nOSError: full\nbye") == (["OSError: full"], "")


def test_the_cause_of_a_run_is_its_first_failure_and_not_the_source_that_it_quotes():
    output = "___ test_a ___\n    error: Exception,\nE   LinkDown: no link\n___ test_b ___\nE   KeyError: 1\n"
    assert summarise(output) == (["E   LinkDown: no link"], "2 failing: test_a, test_b")


def test_an_output_with_no_sign_of_trouble_gives_its_last_line():
    assert summarise("weighing\n49 B over\n") == (["49 B over"], "")


@pytest.mark.parametrize(
    "end",
    ["= 2 failed, 1 passed in 1s =", "Found 3 errors.", "KeyError: 1", "a.ts(1,2): error TS1: no", "FAIL"],
)
def test_last_lines_that_report_a_failure(end):
    assert reports_failure(end)


@pytest.mark.parametrize(
    "end", ["3 passed, 0 failed", "Found 0 errors.", "    raise KeyError(name)", "errors.py"]
)
def test_last_lines_that_do_not(end):
    assert not reports_failure(end)
