import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.agents import commands
from ctxmode.agents.brief import brief
from ctxmode.agents.failures import cause_of
from ctxmode.agents.journal import Journal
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


def test_a_torn_line_loses_only_itself(tmp_path):
    journal = Journal(str(tmp_path), "../s")
    journal.add("request", "first")
    with open(journal.file, "ab") as file:
        file.write(b'\n{"kind": "requ')
    journal.add("request", "second")
    assert [event["text"] for event in journal.events()] == ["first", "second"]
    assert (tmp_path / "sessions/s.jsonl").exists()


def test_the_cause_of_a_traceback_is_its_last_error():
    start = "Traceback (most recent call last):"
    output = f"{start}\nKeyError: 1\n\n{start}\nOSError: full\nbye"
    assert cause_of(output) == "OSError: full"


@pytest.mark.parametrize(
    ("command", "is_read"),
    [
        ("cat app.py", True),
        ("cd src && nl -ba app.py | sed -n '1,200p'", True),
        ("cat app.py 2>/dev/null", True),
        ("bash -lc 'head -300 app.py'", True),
        ("git -C web --no-pager diff HEAD", True),
        ("rg -n -A30 'def total' src", True),
        ("find . -name '*.py' -exec cat {} +", True),
        ("ctxmode slice ctx:abcdefghijk --lines 1-900", True),
        ("cat build.log", False),
        ("pytest 2>&1 | tail -500", False),
        ("cat > t.py <<'EOF'\ncat x\nEOF\npython t.py", False),
        ("sed -i s/a/b/ app.py && pytest", False),
        ("cat input | python solve.py", False),
        ("git commit -m 'cat; show'", False),
        ("echo 'unclosed", False),
    ],
)
def test_reads_are_told_from_runs(command, is_read):
    assert commands.is_verbatim_read(command) == is_read


def test_labels_hold_no_arguments():
    lines = ("cd a && API_KEY=x python3 -m pytest t.py", "git log -5", "curl https://a/?token=1")
    assert list(map(commands.label, lines)) == ["pytest", "git log", "curl"]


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
