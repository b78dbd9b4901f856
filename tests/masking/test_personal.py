import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.masking.personal import MASKED, Masker

masker = Masker(b"key")


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("phone", "13800138000|138 0013 8000|138-0013-8000|138.0013.8000|+86 138 0013 8000|+8613800138000"),
        ("phone", "13800138000|１３８００１３８０００|(+86)13800138000|0086-13800138000|8613800138000"),
        ("phone", "13800138000|1380013\n8000|138\u200b0013\xa08000|1 3 8 0 0 1 3 8 0 0 0"),
        ("phone", "010-62345678|(010) 62345678|010 6234 5678|01062345678"),
        ("phone", "(415) 555-2671|415-555-2671|+1 415 555 2671|+14155552671"),
        ("phone", "+44 20 7946 0958|+442079460958"),
        (
            "id",
            "11010519491231002X|11010519491231002x|110105 19491231 002X|１１０１０５１９４９１２３１００２Ｘ",
        ),
        ("id", "440304199001011234|4403 0419 9001 0112 34"),
        ("id", "130503670401001"),
        ("id", "078-05-1120"),
        ("id", "A123456(7)|A123456（7）"),
        ("id", "A123456789"),
        ("card", "4111111111111111|4111 1111 1111 1111|4111-1111-1111-1111|41111111\n11111111"),
        (
            "card",
            "6222021234567890123|6222 0212 3456 7890 123|622202 1234567890123|6222　0212　3456　7890　123",
        ),
        ("card", "378282246310005|3782 822463 10005"),
    ],
)
def test_every_spelling_of_a_number_gives_one_mask(kind, spellings):
    masks = {masker.text(f"见{one}。")[1:-1] for one in spellings.split("|")}
    assert len(masks) == 1, masks
    assert MASKED.fullmatch(mask := masks.pop()) and mask.startswith(f"[{kind}:")


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-12 09:02:00",
        "2026-04-12T09:02:00+08:00",
        "1775955720000",
        "order 20260412000123, invoice 2026041200012345",
        "1,234,567.89 and 4860.50",
        "192.168.100.200",
        "电话会议 2026-04-12",
        "+1500000 units",
    ],
)
def test_other_numbers_stay(text):
    assert masker.text(text) == text


def test_neighbouring_numbers_are_masked_apart():
    one, other = masker.text("13800138000"), masker.text("13900139000")
    assert one != other != Masker(b"another key").text("13900139000")
    assert masker.text("2026-04-12 13800138000 13900139000") == f"2026-04-12 {one} {other}"
    assert masker.text("(13800138000) tel13900139000") == f"({one}) tel{other}"


def test_a_number_of_any_shape_is_masked_after_its_name():
    assert not any(map(str.isdigit, MASKED.sub("", masker.text("电话：62345678，passport no. E12345678"))))


def test_a_remembered_value_is_masked_however_it_is_written():
    own = Masker(b"key")
    own.remember(32000)
    assert own.text("32,000.00 or 32000, not 132000") == "{0} or {0}, not 132000".format(own.whole(32000))
    own.remember("Elm Street 5")
    assert (
        own.text("at elm street 5, not elm street 55") == f"at {own.whole('Elm Street 5')}, not elm street 55"
    )


@given(st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), st.text(st.characters(exclude_categories=["N"])))
def test_no_surrounding_text_shields_a_phone_number(phone, around):
    masked = masker.text(f"{around}{phone}{around}")
    assert phone not in masked
    assert masker.text(masked) == masked


def test_numbers_that_a_scan_ran_together():
    numbers = ("13800138000", "110105194912310021", "13900139000")
    assert masker.text("".join(numbers)) == "".join(map(masker.text, numbers))
    assert "1234" not in masker.text("收款账户：123456789012")
