import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.agents.brief import brief
from ctxmode.memory import Memory
from ctxmode.text.tokens import count_tokens


def request(text):
    return {"kind": "request", "text": text}


def ran(text, cause="", **more):
    return {
        "kind": "command",
        "text": text,
        "code": int(bool(cause)),
        "failed": bool(cause),
        "cause": cause,
        **more,
    }


def section(text, title):
    return text.partition(title)[2].partition(":\n- ")[2].partition(":\n- ")[0]


def test_a_long_session_keeps_what_cannot_be_worked_out_again():
    events = [
        request("Move billing to PostgreSQL"),
        request("不要改 legacy/ 目录"),
        ran("pytest -q", "KeyError: 'tax_rate'"),
        {"kind": "edit", "text": "billing/tax.py", "note": "rate = 0"},
        ran("pytest -x", "ZeroDivisionError: rate", handle="ctx:abcdefghijk"),
        ran("make lint", "E501"),
        ran("make lint"),
        ran("sed -i s/a/b/ billing/db.py"),
        ran("grep -r nothing .", "no match"),
        *(event for n in range(500) for event in (request(f"Show part {n}"), ran(f"ls part{n}"))),
    ]
    text = brief(events, [Memory("m1", "Prices are integers", "2026-01-02T03:04:05+00:00")], "recall")
    assert 700 < count_tokens(text) <= 800
    assert all(
        part in text for part in ("to PostgreSQL", "不要改 legacy/", "part 499", "integers", "billing/db.py")
    )
    errors = section(text, "Open errors")
    assert (
        "ZeroDivisionError: rate ctx:abcdefghijk" in errors and "lint" not in errors and "grep" not in errors
    )
    assert "billing/tax.py (`rate = 0`)" in section(text, "Tried")


TEXTS = st.builds(lambda text, times: text * times, st.text(min_size=1, max_size=20), st.integers(1, 200))


@given(st.lists(st.builds(request, TEXTS) | st.builds(ran, TEXTS, TEXTS), max_size=25))
def test_a_brief_never_exceeds_800_tokens(events):
    text = brief(events, [], "recall")
    assert count_tokens(text) <= 800 and bool(text) == bool(events)


def test_an_edit_and_its_check_on_one_line_are_one_attempt():
    events = [ran("pytest", "was 1"), ran("sed -i s/1/2/ tax.py && pytest -q", "was 2")]
    text = brief(events, [], "recall")
    assert "was 1" not in text and "s/1/2/" in section(text, "Tried")
    assert "Files changed:\n- tax.py" in text
    assert "Open errors" not in brief([*events, ran("pip install six; pytest 2>&1 | tail -5")], [], "recall")
    assert "Open errors" in brief([ran("make && ls", "no rule"), ran("ls")], [], "recall")


@pytest.mark.parametrize(("text", "is_correction"), [("别改测试", True), ("特别注意别的模块的区别", False)])
def test_a_chinese_correction_is_told_from_words_that_share_its_character(text, is_correction):
    assert ("corrections" in brief([request("a"), request(text), request("b")], [], "")) == is_correction
