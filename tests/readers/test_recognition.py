import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import readers
from ctxmode.text.source import Source
from ctxmode.types import Metadata
from tests.readers.reading import holding, read

OURS = {"json", "jsonl", "yaml", "table", "markdown", "prose", "html", "code", "git-log", "grep", "listing"}
COMMIT = (
    "commit {0:040x}\nAuthor: {1} <a@example.com>\nDate:   Mon Jan 4 10:00:00 2027\n\n    {2}\n\n    {3}\n\n"
)
LOGS = {
    "keys": "Step: build\nStatus: failed\nError: no space left\n" * 30,
    "commas": "".join(f"2027-01-04 10:00:{n:02},123 INFO worker {n} started\n" for n in range(60)),
    "hashes": "# example.com/shop\n./a.go:3:1: undefined: x\n## Running tests\nFAIL shop\n" * 20,
    "compiler": "".join(f"src/a.c:{n}:5: error: unknown type name\n" for n in range(60)),
    "linter": "".join(f"src/a.py:{n}:1: E501 line too long\n" for n in range(60)),
    "json inside": '{"config": 1}\n' + "".join(f"ERROR step {n} failed\n" for n in range(60)),
    "brackets": "".join(f"[{n}] [INFO] building\n" for n in range(60)),
    "quoted code": "=== FAILURES ===\n"
    + "    def test_a():\n>       assert 1 == 2\nE       assert 1 == 2\n" * 20,
    "counted sentences": "".join(f"正在编译第 {n} 个模块，请稍候。\n" for n in range(60)),
    "sentences after a counter": "".join(
        f"{n} of 60: we are now building the next module\n" for n in range(60)
    ),
    "slashed dates": "17/06/09 20:10:40 INFO executor.Backend: Registered\n" * 60,
}


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("name", ["", "build.log"])
def test_a_log_is_not_taken_for_anything_else(kind, name):
    assert read(LOGS[kind], name).format not in OURS


def test_no_real_build_log_is_taken_for_anything_else(shared_data):
    with gzip.open(shared_data / "ci-logchunks" / "logs.jsonl.gz", "rt", encoding="utf-8") as lines:
        logs = [max(map(str, json.loads(line).values()), key=len) for line in lines]
    assert not {read(log[:20_000], "build.log").format for log in logs[::4]} & OURS


@pytest.mark.parametrize(
    "command, is_code", [("cat src/a.py", True), ("cd x && sed -n 1,9p a.py", True), ("python a.py", False)]
)
def test_a_commands_last_word_names_its_output_only_if_it_prints_the_file(command, is_code):
    source = Source(b"x = 1\n", Metadata(command, "run:1", exit_code=0))
    assert (readers.read(source).format == "code") == is_code


def test_git_log_is_read_by_commit():
    text = "".join(
        COMMIT.format(0xABC << 148 | n, "张三" if n else "Ann", f"Fix {n}", f"Because {n}.") for n in range(4)
    )
    reading = read(text + "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n")
    assert reading.summary == "4 commits by 张三 ×3, Ann ×1"
    assert "Fix 2" in reading.units[holding(reading, "Because 2").parent].text
    assert holding(reading, "Fix 0").fields["author"] == "Ann"
    assert "+++ b/a" in reading.units[holding(reading, "+new").parent].text
    assert read("* a1b2c3d Fix\n|\\\n| * 0f1e2d3 Add\n* 9c8b7a6 Start\n").summary == "3 commits"


def test_grep_output_shows_each_file_before_any_file_twice():
    text = (
        "".join(f"src/订单 表.py:{n}:total = {n}\n" for n in range(50))
        + "--\nsrc/b.py-1-near\nsrc/b.py:2:total()\n"
    )
    reading = read(text)
    assert reading.summary == "51 matches in 2 files"
    best = sorted(reading.units, key=lambda unit: -unit.weight)[:2]
    assert [unit.fields["file"] for unit in best] == ["src/订单 表.py", "src/b.py"]


@pytest.mark.parametrize(
    "text",
    [
        "./a.md\n./lib/b.py\n./lib/c.py\n./lib/deep/d.py\n",
        ".:\na.md\n\n./lib:\nb.py  c.py\n\n./lib/deep:\nd.py\n",
        ".:\ntotal 4\n-rw-r--r-- 1 u g 1 Jan 4 10:00 a.md\n\n./lib:\n-rw-r--r-- 1 u g 1 Jan 4 10:00 c.py\n",
        ".\n├── a.md\n└── lib\n    ├── c.py\n    └── deep\n        └── d.py\n",
    ],
    ids=["find", "ls -R", "ls -lR", "tree"],
)
def test_listings_are_read_by_folder(text):
    reading = read(text)
    assert reading.format == "listing" and holding(reading, "c.py").title == "lib"


LINES = [
    *(
        "",
        " ",
        "a: 1",
        "  b: 2",
        "- c",
        "---",
        "{",
        '{"a": 1}',
        "[1,",
        "]",
        "a,b",
        '1,"2',
        "a.py:1:x",
        "src/a.py",
    ),
    *(
        "commit " + "a" * 40,
        "Author: A",
        "    m",
        "abc1234 m",
        "def f():",
        "  1\tx",
        "src:",
        "├── a",
        "第一章",
    ),
]


@given(
    st.lists(st.sampled_from(LINES), max_size=12).map("\n".join),
    st.sampled_from(["", "a.json", "a.yaml", "a.csv", "a.py", "a.txt"]),
)
def test_any_text_under_any_name_is_read(text, name):
    assert read(text, name).units or not text.strip()


def test_a_listing_shows_source_folders_first_and_each_name_under_its_folder(workspace):
    folders = {"docs": "md", "tests": "py", "shop": "py"}
    text = "".join(
        f"./{name}:\n" + "".join(f"{name}{n}.{kind}\n" for n in range(99)) + "\n"
        for name, kind in folders.items()
    )
    assert "shop50.py" in (shown := workspace.slice(text.encode(), budget=500).text) and "docs50" not in shown
    assert "./docs:" in workspace.slice(text.encode(), "docs77", budget=400).text


def test_the_function_that_git_grep_shows_is_not_a_match(workspace):
    output = "".join(f"cart.py={n}0=def total_{n}():\ncart.py:{n}1:    return price\n" for n in range(1, 200))
    assert "199 matches in 1 file" in workspace.slice(output.encode()).text


@pytest.mark.parametrize("between", ["", "\n", "--\n"])
def test_grep_output_under_headings_is_counted_by_file(workspace, between):
    counts = {"src/cart.py": 150, "2026-03-01.md": 2, "Makefile": 1, "src/订单.py": 90}
    output = between.join(
        f"{name}\n" + "".join(f"{n}0-# near\n{n}1:    total = price_{n}\n" for n in range(1, count + 1))
        for name, count in counts.items()
    )
    assert read(output).summary == "243 matches in 4 files"
    findings = workspace.slice(output.encode()).data["findings"]
    assert {finding["name"]: finding["count"] for finding in findings} == counts
    assert (
        "\nsrc/订单.py\n" in workspace.slice(output.replace("price_90\n", "zebra\n").encode(), "zebra").text
    )


def test_a_numbered_file_or_a_log_under_its_name_is_not_greps():
    assert read("cart.py\n" + "".join(f"{n}:total = {n}\n" for n in range(1, 40))).format == "code"
    assert read("a.log\n10:00:01 started\n10:00:02 ready\nb.log\n10:00:03 started\n").format == "log"
