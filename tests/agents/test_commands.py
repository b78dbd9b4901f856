import pytest

from ctxmode.agents import commands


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
