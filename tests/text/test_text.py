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
    assert decode("✓ ok ".encode() + b"\xff")[0] == "✓ ok \ufffd"
    assert decode("Müller, Jü".encode()[:-1])[0] == "Müller, J\ufffd"
    assert decode(CHINESE.encode() + b"\xff")[0] == CHINESE + "\ufffd"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,name\n1,張三豐\n", "big5"),
        ("ERROR 广东广播\n", "gbk"),
        ("好😀 运费由买家承担", "gb18030"),
        ("Ошибка подключения к базе данных", "koi8-r"),
        ("错误 ok\n" * 30, "gbk"),
        ("caf\ufffd\n", "utf-8"),
        ("id,이름\n1,김철수\n", "cp949"),
        ("Größe;Gewicht\n1;2\n", "cp1252"),
        ("# Copyright © 2020\n", "cp1252"),
        ("\x1b[31m错误\x1b[0m：连接超时\x07\n" * 9, "gbk"),
        ('<html><meta charset="gb2312"><p>朱镕基', "gbk"),
        ('<html><meta charset="utf-8"><p>运费由买家承担', "gbk"),
    ],
)
def test_short_texts_in_older_encodings(text, encoding):
    assert decode(text.encode(encoding))[0] == text


def test_a_character_cut_in_half_spoils_only_itself():
    assert decode(CHINESE.encode("gbk") * 9 + b"\xd4\n")[0] == CHINESE * 9 + "\ufffd\n"
    assert decode(f"{CHINESE}\n".encode("gbk")[1:] + CHINESE.encode("gbk") * 3)[0].endswith(CHINESE * 3)


def test_a_stray_byte_does_not_make_coloured_output_binary():
    assert decode(b"\x1b[31mFAILED\x1b[0m\n" * 99 + b"\xff\n")[0].count("FAILED") == 99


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
