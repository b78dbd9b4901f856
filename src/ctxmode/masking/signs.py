"""Whether text may hold something that a mode hides, told without loading any mode, or even `re`.

A mode that redacts keeps a `signs.txt` in its folder, with a word on each line.
"""

import os

_MODES_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "modes")
_DATA_SUFFIXES = (".json", ".csv", ".tsv")
# A text's outline has 0 for each digit, a dash for each space, and `a` for each letter.
_LETTERS = bytes(byte for byte in range(128) if chr(byte).isalpha())
_OUTLINE = bytes.maketrans(b"123456789 " + _LETTERS, b"000000000-" + b"a" * len(_LETTERS))
_UNSPACED = b"0" * 11
_SPACED = (b"000-0000-0000", b"00-000-0000", b"000-00-0000")
_IN_EVERY_SPACED = b"00-0000"
_LONGEST_NUMBER = 19
_LARGEST_CHECKED = 1 << 20  # bytes
_MOBILE_STARTS = (b"13", b"14", b"15", b"16", b"17", b"18", b"19")
_STARTS_BY_LENGTH = {
    11: _MOBILE_STARTS,
    13: (b"861",),
    16: (b"3", b"4", b"5", b"6"),
    19: (b"62",),
}
_IDENTITY_LENGTHS = (17, 18)  # the last may be an X
_CENTURY = slice(6, 8)


def may_need_redaction(command: str, output: bytes) -> bool:
    """True for a data file's lines, for a personal number's shape, and for JSON with one of the modes' words.

    Any part of JSON counts, as its words may be cut off.
    """
    is_part_of_json = b'":' in output and not output.lstrip().startswith((b"{", b"["))
    if is_part_of_json or any(suffix in command for suffix in _DATA_SUFFIXES):
        return True
    if number_offsets(output.replace(b"\0", b"")):  # UTF-16 has a NUL beside each digit
        return True
    return b"{" in output and any(word in output for word in _modes_words())


def may_hold_number(content: bytes) -> bool:
    """Whether it has any `number_offsets`. A large text is taken to, as its reader has quicker tests."""
    return len(content) > _LARGEST_CHECKED or bool(number_offsets(content))


def number_offsets(piece: bytes) -> list[int]:
    """Where digits stand that may be an identity, phone or bank-card number. It is quick, and errs to yes."""
    offsets = []
    outline = piece.translate(_OUTLINE)
    start = outline.find(_UNSPACED)
    while start >= 0:
        window = outline[start : start + _LONGEST_NUMBER + 1]
        end = start + len(window) - len(window.lstrip(b"0"))
        is_part_of_more = outline.endswith((b"0", b"0a", b"0."), 0, start)  # a digest or a fraction
        if not is_part_of_more and _may_be_personal(piece[start:end]):
            offsets.append(start)
        start = outline.find(_UNSPACED, end)
    for shape in _SPACED if _IN_EVERY_SPACED in outline else ():
        start = outline.find(shape)
        while start >= 0:
            offsets.append(start)
            start = outline.find(shape, start + len(shape))
    return sorted(offsets)


def _may_be_personal(digits: bytes) -> bool:
    if len(digits) in _IDENTITY_LENGTHS:
        return digits[_CENTURY] in (b"19", b"20")
    return digits.startswith(_STARTS_BY_LENGTH.get(len(digits), ()))


def _modes_words() -> list[bytes]:
    words = []
    for mode in os.listdir(_MODES_FOLDER):
        path = os.path.join(_MODES_FOLDER, mode, "signs.txt")
        if os.path.isfile(path):
            with open(path, "rb") as file:
                words += file.read().split()
    return words
