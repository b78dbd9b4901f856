import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import Mode, Slice, Workspace
from ctxmode.errors import BadInput, CtxmodeError, NotFound, TooLarge, UnknownMode
from ctxmode.modes import Params
from ctxmode.settings.files import Settings
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Metadata

LOG = "".join(f"step {number} of the build went well\n" for number in range(1, 2001))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("shared"), settings=Settings()) as workspace:
        yield workspace


@given(st.binary(max_size=3000), st.integers(1, 300))
def test_any_bytes_come_back_exactly_and_fit_or_are_refused(shared, content, budget):
    handle = shared.capture(content).handle
    assert shared.cat(handle) == content
    try:
        cut = shared.slice(handle, budget=budget)
    except TooLarge:
        assert budget < 80
    else:
        assert cut.tokens == count_tokens(cut.text) <= budget


LINES = st.lists(st.text("ab 运费。x,", max_size=300) | st.just(""), min_size=1, max_size=20)


@given(LINES, st.integers(80, 200), st.data())
def test_following_what_is_omitted_gives_a_whole_range(shared, lines, budget, data):
    first = data.draw(st.integers(1, len(lines)))
    last = data.draw(st.integers(first, len(lines)))
    handle, rest, text = shared.capture("\n".join(lines) + "\n").handle, [f"{first}-{last}"], ""
    while rest:
        cut = shared.slice(handle, lines=rest[0], budget=budget)
        assert cut.tokens <= budget and cut.data["text"] in cut.text
        rest = cut.omitted
        text += cut.data["text"] + ("\n" if rest and ":" not in rest[0].partition("-")[0] else "")
    assert text == "\n".join(lines[first - 1 : last])


def test_what_fits_comes_back_whole_and_unmarked(shared):
    for text in ("", "one\r\ntwo\r\n", "运费\n"):
        assert shared.slice(text.encode()).text == text


def test_full_gives_everything_or_its_size(shared):
    assert shared.slice(LOG.encode(), mode="full", budget=50_000).text == LOG
    with pytest.raises(TooLarge, match=f"is {count_tokens(LOG)} tokens"):
        shared.slice(LOG.encode(), mode="full")


def test_gzip_is_read_unpacked_and_stored_as_it_came(shared):
    packed = gzip.compress(LOG.encode())
    cut = shared.slice(packed, lines="7")
    assert cut.data["text"] == "step 7 of the build went well"
    assert shared.cat(cut.handle) == packed


def test_secrets_reach_only_the_owner(workspace):
    secret = "ghp_" + "z7" * 18
    content = f"{LOG}deploy with \x1b[1m{secret}\x1b[0m\n".encode("utf-16")
    handle = workspace.slice(content).handle
    seen = [
        workspace.slice(handle, "deploy"),
        workspace.slice(handle, lines="2001"),
        workspace.retrieve("deploy"),
    ]
    assert all("deploy with [masked]" in cut.text for cut in seen)
    assert workspace.search(f'"{secret}"') == []
    assert workspace.cat(handle) == content


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        ("absent.log", {}, NotFound, "No file absent.log"),
        ("ctx:aaaaaaaaaaa", {}, NotFound, "No source"),
        ("some\ntext", {}, BadInput, "pass it as bytes"),
        (LOG.encode(), {"mode": "nope"}, UnknownMode, "digest"),
        (LOG.encode(), {"budget": 5}, TooLarge, "Give at least"),
        (LOG.encode(), {"budget": 0}, BadInput, "above 0"),
        (LOG.encode(), {"lines": "9-3"}, BadInput, "ends before"),
        (LOG.encode(), {"lines": "5000-5001"}, BadInput, "has 2000 lines"),
        (LOG.encode(), {"lines": "x"}, BadInput, "not a range"),
        (LOG.encode(), {"colour": "red"}, BadInput, "colour"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_explained(shared, source, options, error, words):
    with pytest.raises(error, match=words):
        shared.slice(source, **options)


class HeadParams(Params, frozen=True):
    count: int = 1


class Head(Mode[HeadParams]):
    """The first lines."""

    name, params = "head", HeadParams

    def cut(self, source, request):
        return Slice("\n".join(source.lines[: request.params.count]), 0)


def test_a_third_party_mode_is_held_to_the_same_rules(project):
    settings = Settings({"modes": {"head": {"handler": "tests.test_workspace:Head", "k1": 2.0}}})
    with Workspace(settings=settings) as workspace:
        cut = workspace.slice(LOG.encode(), mode="head", count="1")
        assert (cut.text, cut.mode, cut.tokens) == ("step 1 of the build went well", "head", 8)
        assert workspace.modes.get("head").ranking.k1 == 2.0
        with pytest.raises(TooLarge):
            workspace.slice(cut.handle, mode="head", count=2000)
    with pytest.raises(CtxmodeError, match="cannot be loaded"):
        Workspace(settings=Settings({"modes": {"x": {"handler": "absent:X"}}})).slice(b"text")


def test_a_handles_letters_never_change_the_cut(workspace):
    lines = [f"step {number} ok" for number in range(900)]
    lines[450] = "error: disk quota exceeded"
    content = "\n".join(lines).encode()
    sources = [workspace.capture(content, Metadata(origin=f"run:{number}")) for number in range(30)]
    cuts = [workspace.slice(source, budget=200) for source in sources]
    assert len({cut.handle for cut in cuts}) == 30
    assert len({cut.text.replace(cut.handle, "") for cut in cuts}) == 1
