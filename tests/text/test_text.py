import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.text.decoding import decode, visible
from ctxmode.text.tokens import count_tokens, count_within, fitting_length

CHINESE = "订单,状态\n1001,运费由买家承担\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
)
def test_files_as_people_save_them(encoding):
    assert decode(CHINESE.encode(encoding))[0] == CHINESE


def test_a_late_or_stray_byte_does_not_garble_the_rest():
    late = "plain line\n" * 50_000 + "错误：连接数据库超时\n"
    assert decode(late.encode("gbk"))[0] == late
    assert decode(CHINESE.encode() + b"\xff")[0] == CHINESE + "\ufffd"


def test_binary_is_not_taken_for_text():
    assert decode(bytes(range(256)) * 40) == ("", "binary")


def test_only_what_a_terminal_showed_is_visible():
    assert visible("\x1b[31mred\x1b[0m\r\n10%\r100%\nend") == "red\n100%\nend"
    assert visible("one\rtwo\r") == "one\ntwo\n"


@given(st.text(st.characters(), max_size=200), st.integers(0, 60))
def test_counting_agrees_with_itself(text, budget):
    tokens = count_tokens(text)
    assert count_within(text, budget) == (tokens if tokens <= budget else None)
    assert count_tokens(text[: fitting_length(text, budget)]) <= budget
