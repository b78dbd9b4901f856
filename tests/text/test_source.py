"""A source gives the same text and lines, however it is cut into pieces."""

import random

import pytest

from ctxmode.text import decoding, encodings, lines, pieces, source
from ctxmode.text.decoding import decode, visible
from ctxmode.text.source import Source


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_SIZE", 16)
    monkeypatch.setattr(lines, "_BLOCK_SIZE", 16)
    monkeypatch.setattr(source, "_LARGEST_SPLIT", 0)
    monkeypatch.setattr(decoding, "_READ_AT_ONCE", 7)


def random_text(seed):
    generator = random.Random(seed)
    parts = ["a", "错", "😀", " ", "\n", "\r\n", *generator.choice([[], ["\x1b[31m", "\r", "5%"]])]
    return "".join(generator.choices(parts, k=generator.randrange(1, 200)))


@pytest.mark.parametrize("seed", range(60))
def test_a_large_sources_lines_behave_as_a_list(seed, request):
    content = random_text(seed).encode()
    text = visible(content.decode(), "outputs")
    expected = Source(content).lines
    request.getfixturevalue("small_pieces")
    large = Source(content)
    assert large.text == text and large.plain == text.encode() and large.head(9) == text[:9]
    assert list(large.lines) == expected and len(large.lines) == len(expected)
    indices = random.Random(seed).choices(range(-len(expected), len(expected)), k=30)
    assert [large.lines[index] for index in indices] == [expected[index] for index in indices]
    for part in (slice(2, 9), slice(-3, None), slice(None, None, -2), slice(5, 5000)):
        assert large.lines[part] == expected[part]
    with pytest.raises(IndexError):
        large.lines[len(expected)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32", "gb18030"])
def test_a_character_is_never_cut_in_decoding(small_pieces, encoding):
    text = random_text(1)
    assert decode(text.encode(encoding), encoding)[0] == text


def test_utf16_may_be_named_without_its_mark():
    assert decode("订单\n".encode("utf-16-le"), "utf-16")[0] == "订单\n"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le", "utf-8"])
def test_an_encoding_is_told_by_bytes_far_into_a_large_text(monkeypatch, encoding):
    monkeypatch.setattr(encodings, "_BLOCK", 1024)
    text = "plain line\n" * 9000 + "错误：连接数据库超时，请稍后重试\n" * 5
    assert decode(text.encode(encoding))[0] == text


@pytest.mark.parametrize(
    ("output", "is_overwritten"),
    [
        ("a\r\nb\r\n", False),
        ("ann\rbob\r", False),
        ("start\nname\rvalue\n", False),
        ("start\n" * 20 + "got 10%\rgot 20%\rgot 100%\n", True),
    ],
)
def test_only_dropped_text_counts_as_overwritten(small_pieces, output, is_overwritten):
    assert decoding.has_overwritten_text(output.encode()) == is_overwritten
