import json
import random

import pytest

from ctxmode.errors import TooLarge
from ctxmode.readers import limits, too_large
from tests.readers.reading import read, sliced, source_of

ORDERS = [{"id": n, "state": "paid", "note": f"parcel {n} 已发货"} for n in range(3000)]
ORDERS[2500]["note"] = "a zebra ate it"
CSV = "Orders of March\nid,state,note\n" + "".join("{id},{state},{note}\n".format_map(row) for row in ORDERS)
PATCH = "".join(
    f"--- a/{n}.py\n+++ b/{n}.py\n@@ -1 +1 @@\n-old\n+{row['note']}\n" for n, row in enumerate(ORDERS)
)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "_MOST_BYTES", 20_000)
    monkeypatch.setattr(too_large, "_START_BYTES", 2000)
    monkeypatch.setattr("ctxmode.modes.digest.answering.matching._MOST_WITH_REPEATS", 20_000)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("1\t2\n" * 1_100_000, "1,000,000 lines"),
        ("[" + "1," * 5_100_000 + "1]", "5,000,000 values"),
        ("<p>a" * 2_600_000, "5,000,000 values"),
        ("[\n" + " 1,\n" * 1_100_000 + " 1\n]", ""),
        ("1\t2\n" * 900_000, ""),
    ],
    ids=["rows", "numbers", "tags", "indented", "fewer rows"],
)
def test_the_limits_count_lines_and_values(text, limit):
    assert limits.passed_limit(source_of(text)) == limit


def test_two_versions_count_together():
    rows = source_of("1\t2\n" * 600_000)
    assert limits.passed_limit(rows, source_of(""), rows) == "1,000,000 lines"


def test_a_huge_source_is_refused_whole_without_counting_its_tokens(workspace):
    with pytest.raises(TooLarge, match="is 9 MB"):
        workspace.slice(b"a line\n" * 1_400_000, mode="full")


@pytest.mark.usefixtures("small_limits")
class TestPastTheLimit:
    @pytest.mark.parametrize(
        ("name", "text"),
        [
            ("a.csv", CSV),
            ("a.json", json.dumps(ORDERS)),
            ("a.jsonl", "".join(json.dumps(row) + "\n" for row in ORDERS)),
            ("a.xml", "<all>" + "".join(f"<note>{row['note']}</note>" for row in ORDERS) + "</all>"),
            ("a.html", "".join(f"<p>{row['note']}</p>\n" for row in ORDERS)),
            ("a.md", "".join(f"## Order {row['id']}\n\n{row['note']}\n\n" for row in ORDERS)),
            ("a.txt", "".join(f"./src/{row['note'].replace(' ', '_')}.py\n" for row in ORDERS)),
            ("a.patch", PATCH),
        ],
        ids=lambda value: value[:7],
    )
    def test_a_slice_says_so_and_a_question_and_a_search_reach_all_of_it(self, workspace, name, text):
        assert "so read as plain text" in sliced(workspace, name, text)
        assert "zebra" in sliced(workspace, name, text, "what about the zebra?")
        workspace.add(name)
        assert "zebra" in workspace.search("zebra")[0].text

    def test_a_table_keeps_its_header_and_its_counts_are_of_its_start(self, workspace):
        assert "the first 73 lines alone: CSV, 71 rows of id (0 to 70)" in sliced(workspace, "a.csv", CSV)
        assert "id,state,note" in sliced(workspace, "a.csv", CSV, "zebra")

    @pytest.mark.parametrize("seed", range(20))
    def test_blocks_cover_the_text_with_exact_ranges(self, seed):
        chance = random.Random(seed)
        parts = ["字", "😀", "a" * 700, "\n", "\n\n", ",", "},", " ", "é" * 301]
        text = '[{"a": "' + "".join(chance.choices(parts, [chance.random() for _ in parts], k=3000))
        assert read(text).summary.startswith("over ")

    def test_the_largest_number_is_found_a_part_at_a_time(self, workspace, monkeypatch):
        monkeypatch.setattr("ctxmode.modes.digest.answering.extremes._MOST_COMPARED", 9000)
        totals = random.Random(1).choices(range(5000), k=9000)
        totals[6543] = 98765
        text = "order,total\n" + "".join(f"A{n},{total}\n" for n, total in enumerate(totals))
        assert "A6543,98765" in sliced(workspace, "a.csv", text, "which has the largest total?", 800)

    def test_a_log_is_still_a_log(self):
        event = '{{"time": "2026-03-01 10:00:00", "message": "step {}"}}\n'.format
        assert read("".join(map(event, range(3000)))).format == "log"

    def test_what_needs_the_structure_is_refused_with_another_way(self, workspace, project):
        with pytest.raises(TooLarge, match="Use grep"):
            sliced(workspace, "a.json", json.dumps(ORDERS), lines="/7")
        with pytest.raises(TooLarge, match="diff -u"):
            sliced(workspace, "b.json", "[]", before=project / "a.json")
        with pytest.raises(TooLarge, match="digest mode"):
            sliced(workspace, "a.patch", PATCH, mode="file-diff")
