import pytest

from ctxmode.errors import BadInput, TooLarge, Unreadable
from ctxmode.server.negotiation import SliceRequest, negotiated_slice

LOG = "".join(f"{'FAIL' if number % 10 == 0 else 'ok'} case {number}\n" for number in range(1, 2001)).encode()


def test_it_counts_all_and_says_where_the_rest_is(workspace):
    handle = workspace.capture(LOG).handle
    found = []
    lines = None
    while True:
        cut = workspace.slice(handle, grep="FAIL|panic", lines=lines, budget=300)
        shown = len(cut.data["matches"])
        assert f"{200 - len(found)} of 2000 lines match, {shown} shown" in cut.text
        found += [match["line"] for match in cut.data["matches"]]
        if not cut.omitted:
            break
        (lines,) = cut.omitted
    assert found == list(range(10, 2001, 10))
    assert cut.text.endswith("\n2000: FAIL case 2000")


def test_no_match_says_so(workspace):
    cut = workspace.slice(LOG, grep="panic")
    assert "0 of 2000 lines match" in cut.text
    assert cut.data["matched"] is False


def test_a_long_line_gives_the_part_around_its_match(workspace):
    source = workspace.capture("x " * 5000 + "needle" + " y" * 5000)
    place, _, text = workspace.slice(source, grep="needle").text.split("\n")[1].partition(": ")
    assert "needle" in text
    assert workspace.slice(source, lines=place).data["text"] == text


def test_bad_patterns_and_sources_are_refused(workspace, monkeypatch):
    monkeypatch.setattr("ctxmode.text.expressions.MATCH_SECONDS", 0.1)
    with pytest.raises(BadInput, match="not a regular expression"):
        workspace.slice(LOG, grep="(")
    with pytest.raises(TooLarge, match="time limit"):
        workspace.slice(b"a" * 60 + b"!\n", grep="(a|aa)+$")
    with pytest.raises(Unreadable, match="binary"):
        workspace.slice(bytes(range(256)) * 4, grep="a")


def test_every_service_takes_terms_and_grep(workspace):
    handle = workspace.capture(LOG + b"walrus seen\n").handle
    assert "200 of 2001" in negotiated_slice(workspace, SliceRequest(handle, grep="FAIL"), "").text
    request = SliceRequest(handle, "which animal?", terms=["walrus"], budget=100)
    assert "walrus seen" in negotiated_slice(workspace, request, "").text


def test_no_match_is_explained_where_grep_would_have_found_one(workspace, project):
    (project / "cart.py").write_text("def total(): pass\n")
    assert "only file names were matched" in workspace.slice(".", grep="def total").text
    assert "write a|b" in workspace.slice("cart.py", grep=r"total\|refund").text


@pytest.mark.parametrize("lines", [None, "2-"])
def test_a_source_is_searched_across_its_pieces(workspace, lines):
    content = ("x" * 999 + "\n\n") * 3000 + "the end\n"
    assert workspace.slice(content.encode(), grep="^$", lines=lines).data["total"] == 3000
    assert workspace.slice(content.encode(), grep="end", lines=lines).data["matches"][0]["line"] == 6001


def test_a_line_of_many_megabytes_is_one_line(workspace):
    cut = workspace.slice(b"1, " * 2_000_000 + b"the end\n", grep="end|^1, 2")
    assert cut.data["total"] == 1 and "1:5999925-1:6000007: " in cut.text
    assert workspace.slice(cut.handle, grep="1").data["total"] == 1
