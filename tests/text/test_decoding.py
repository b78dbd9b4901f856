import io
import tarfile

import pytest

from ctxmode.errors import BadInput
from ctxmode.text.decoding import decode, visible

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
        ("第70行 ok\r\n" * 3000, "gbk"),
        ("错误 ok\n" * 30 + "\x16\x03\x01" * 3 + "\0" * 4096, "gbk"),
        ("caf\ufffd\n", "utf-8"),
        ("id,이름\n1,김철수\n", "cp949"),
        ("Größe;Gewicht\n1;2\n", "cp1252"),
        ("# Copyright © 2020\n", "cp1252"),
        ("\x1b[31m错误\x1b[0m：连接超时\x07\n" * 9, "gbk"),
        ('<html><meta charset="gb2312"><p>朱镕基', "gbk"),
        ('<html><meta charset="utf-8"><p>运费由买家承担', "gbk"),
    ],
    ids=lambda value: value[:12],
)
def test_short_texts_in_older_encodings(text, encoding):
    assert decode(text.encode(encoding))[0] == text


def test_a_character_cut_in_half_spoils_only_itself():
    assert decode(CHINESE.encode("gbk") * 9 + b"\xd4\n")[0] == CHINESE * 9 + "\ufffd\n"
    assert decode(f"{CHINESE}\n".encode("gbk")[1:] + CHINESE.encode("gbk") * 3)[0].endswith(CHINESE * 3)


def test_a_named_encoding_settles_what_is_ambiguous():
    assert decode("错误 ok".encode("gbk"), "gbk") == ("错误 ok", "gbk")
    assert decode(CHINESE.encode("gbk") + b"\xd4\n", "gbk")[0] == CHINESE + "\ufffd\n"


@pytest.mark.parametrize("name", ["klingon", "hex", "a\0"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(BadInput, match="not a text encoding"):
        decode(b"a", name)


@pytest.mark.parametrize("lines", [5, 3000])
@pytest.mark.parametrize("line", ["INFO step ok", "INFO 步骤完成", "\x1b[32mok\x1b[0m"])
@pytest.mark.parametrize(
    "damage", [b"\x16\x03\x01\x02\xfc\x03\x03", bytes(8191), bytes(500_000) + b"\xff"], ids=len
)
def test_stray_bytes_and_blocks_of_nuls_leave_a_log_readable(lines, line, damage):
    log = f"{line}\n".encode() * lines + b"ERROR checksum mismatch\n"
    for content in (damage + log, log + damage, log + damage + log):
        shown = visible(decode(content)[0])
        assert "ERROR checksum mismatch" in shown and visible(line) in shown and "\0" not in shown


def test_a_stray_byte_does_not_make_coloured_output_binary():
    assert decode(b"\x1b[31mFAILED\x1b[0m\n" * 99 + b"\xff\n")[0].count("FAILED") == 99


def test_binary_is_not_taken_for_text():
    assert decode(bytes(range(256)) * 40) == ("", "binary")


@pytest.mark.parametrize("start", [b"MDMP", b"PK\x03\x04", b"\x7fELF", b"SQLite format 3\0", b"\1\2\3", b""])
def test_binary_that_is_mostly_nuls_is_not_taken_for_text(start):
    assert decode(start + bytes(4000)) == ("", "binary")


def test_a_tar_of_text_is_binary():
    packed = io.BytesIO()
    member = tarfile.TarInfo("a.log")
    member.size = 5000
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(member, io.BytesIO(b"line\n" * 1000))
    assert decode(packed.getvalue()) == ("", "binary")


def test_only_what_a_terminal_showed_is_visible():
    assert visible("\x1b[31mred\x1b[0m\r\n10%\r100%\nend") == "red\n100%\nend"
    assert visible("one\rtwo\r") == "one\ntwo\n"


@pytest.mark.parametrize(
    "line",
    [
        '2,Kowalski,"call first\rthen ship",9120',
        "MSH|^~&|LAB\rPID|1||1001\rOBX|1|NM|K||7.9|mmol/L",
        "a,1,5%\ra,2,6%\ra,3,7%",
        "row 1\rrow 2\rrow 3",
        "50% off\rtoday only",
        "2027/01/04 paid\r2027/01/05 paid",
    ],
)
def test_a_carriage_return_in_data_erases_nothing(line):
    assert visible(f"start\n{line}\nend\n").split("\n") == ["start", line.replace("\r", "␍"), "end", ""]


@pytest.mark.parametrize(
    "line",
    [
        "Receiving:  5% (1/20)\rReceiving: 50% (10/20)\rdone",
        "Compiling a\x1b[2K\rdone\r\x1b[K",
        "Compiling a\r\x1b[KCompiling b\r\x1b[2Kdone",
        " 10%|█   | 1/10 [1it/s]\r 20%|██  | 2/10 [2it/s]\r    \rdone\r\r",
    ],
)
def test_overwritten_progress_is_dropped(line):
    assert visible(f"start\n{line}\n") == "start\ndone\n"


@pytest.mark.filterwarnings("error")
def test_a_log_with_a_stray_byte_and_a_nul_is_read_without_a_warning():
    assert decode(b"caf\xff starts\n\0" + b"more text\n" * 50)[0].endswith("more text\n")


@pytest.mark.parametrize(("usual", "other"), [("utf-8", "gbk"), ("gbk", "utf-8")])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_line_in_the_other_encoding_is_read_and_so_masked(workspace, usual, other, ending):
    routine = f"订单处理完成，运费由买家承担{ending}" * 200
    secret = f"数据库密码是Kq8Wz3Xv7Tn1{ending}"
    content = routine.encode(usual) + secret.encode(other) + routine.encode(usual)
    assert decode(content)[0] == routine + secret + routine
    assert workspace.capture(content).lines[200] == "数据库密码是[masked]"
