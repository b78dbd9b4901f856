import re

from hypothesis import given
from hypothesis import strategies as st

from ctxmode.chat.agent.differences import difference
from ctxmode.chat.agent.trimming import with_fewer_numbers, with_paths_once, without_number
from tests.chat.agent.coding import listing

LINES = st.lists(
    st.sampled_from(["", "\tx = 1", "  y\r", "12\trow", "7→", "好", "}"]), min_size=1, max_size=60
)


@given(LINES)
def test_every_line_of_a_listing_can_still_be_quoted(lines):
    trimmed = with_fewer_numbers(listing("\n".join(lines)))
    assert [without_number(line) for line in trimmed.split("\n")] == lines


def test_the_first_the_last_and_every_tenth_line_keep_their_numbers():
    trimmed = with_fewer_numbers("\n".join(f"{number}\tx" for number in range(7, 24)))
    assert re.findall(r"\d+", trimmed) == ["7", "10", "20", "23"]


def test_a_path_stands_once_above_its_matches():
    found = "/p/a-1-b.go-3-\tx\na-1-b.go:4:\ty\n/p/a-1-b.go-5-\tz\n--\nc.go:9:one\nFound 2 at 10:30:00"
    assert with_paths_once(found) == "a-1-b.go\n3-\tx\n4:\ty\n\tz\n--\nc.go:9:one\nFound 2 at 10:30:00"


def test_lines_that_moved_are_not_called_unchanged():
    first, second = ("\n".join(f"{name} {n}" for n in range(20)) for name in ("first", "second"))
    shown = difference(f"{second}\n{first}", f"{first}\n{second}")
    assert shown == f"second 0\nsecond 1\n[… 16 lines as before]\nsecond 18\nsecond 19\n{first}"
