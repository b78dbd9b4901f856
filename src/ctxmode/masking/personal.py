"""Replace identity, phone and bank-card numbers, and named values, with a keyed hash."""

import hmac
import re
import unicodedata
from base64 import b32encode
from collections.abc import Iterable
from functools import lru_cache

from ctxmode.text.literals import find_literals

_HASH_LETTERS = 10
MASKED = re.compile(rf"\[(?:id|phone|card|masked):[a-z2-7]{{{_HASH_LETTERS}}}\]")
"""Finds what stands in place of personal data."""
APART = r"(?<![0-9a-f]{2})(?<!\d\.)"
"""Before a mask: it is not part of a digest or a fraction, whose digits can have any shape."""
WITHHELD = "[bytes withheld]"

_SPACES = " \t\r\n\xa0\u2002\u2003\u2009\u202f\u3000\u200b\u200c\u200d\u2060\ufeff\xad"
_DASHES = "-_‐‑‒–—−－·•"
_TO_ASCII = str.maketrans(
    "０１２３４５６７８９Ｘｘx＋（）．" + _SPACES + _DASHES,
    "0123456789XXX+()." + " " * len(_SPACES) + "-" * len(_DASHES),
)
_PUNCTUATION = re.escape(_SPACES + _DASHES + ".．()（）")
# Finding runs of digits first keeps the many shapes below off ordinary prose.
_DIGIT_RUN = re.compile(
    r"[0-9０-９+＋(（][+＋]?"  # its first character
    rf"(?>(?:[{_PUNCTUATION}]{{0,3}}[0-9０-９]){{6,}})"  # six more digits, however they are spaced
    r"(?:[XxＸｘ](?![A-Za-z]))?"  # an identity number's check letter
)
_GAP = "[ -]{0,3}"
_BIRTHDAY = rf"\d\d{_GAP}(?:0[1-9]|1[0-2]){_GAP}(?:[0-2]\d|3[01])"
_SHAPES = re.compile(
    rf"""(?<!\d)(?:
      (?P<id>
          [1-9]\d{{5}}{_GAP} (?:18|19|20){_BIRTHDAY}{_GAP} \d{{3}}[\dX]        # mainland China
        | [1-9]\d{{5}}{_GAP} {_BIRTHDAY}{_GAP} \d{{3}}                         # its older, shorter form
        | [1-9]\d{{16}}X
        | \d{{3}}-\d\d-\d{{4}}                                                 # the United States
      )
    | (?P<card> (?:[3-69]\d|2[2-7])\d\d (?:                                    # an issuer's prefix
          \d{{12,15}}
        | (?:[ .-]{{1,3}}\d{{4}}){{3}} (?:[ .-]\d{{3}})?                       # in fours
        | [ -]\d{{6}} [ -]\d{{4,5}}                                            # Amex and Diners
        | \d\d [ -]\d{{10,13}}                                                 # the issuer, then the account
      ))
    | (?P<phone>
          (?:\(?(?:\+|00)?86\)?{_GAP})? 1[3-9]\d                               # a Chinese mobile
            (?:{_GAP}\d{{4}}{_GAP}|\.\d{{4}}\.) \d{{4}}
        | \(?0[1-9]\d\d?\)?{_GAP} [2-9]\d{{2,3}}[ -]?\d{{4}}                   # a Chinese landline
        | \(?0[1-9]\d\d?[)-]\ ?\d{{7,8}}
        | (?:\+?1[ .-]?)? (?:\([2-9]\d\d\)\ ?|[2-9]\d\d[.-]) \d{{3}}[.-]\d{{4}}  # North America
        | \+[1-9] (?:[ ().-]{{0,2}}\d){{8,13}}                                 # any other country
      )
    )(?!\d)""",
    re.VERBOSE | re.ASCII,
)
_IDENTITY = r"[1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]"
_DATED_IDENTITY = re.compile(
    r"""[1-8] (?<![0-9a-f].) (?<!\d\..) \d{5}                     # a region, outside any digest or fraction
    (?:19|20)\d\d (?:0[1-9]|1[0-2]) (?:0[1-9]|[12]\d|3[01])       # a birthday
    \d{3} [\dXx] (?![0-9a-f])""",
    re.VERBOSE | re.ASCII,
)
_IDENTITY_DIGITS = 17  # before its check character
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_CHECK_CHARACTERS = "10X98765432"  # of GB 11643, by the remainder of the weighted sum
_MOBILE = r"1[3-9]\d{9}"
_UNSPACED = re.compile(rf"(?P<id>{_IDENTITY})|(?P<card>[3-6]\d{{12,18}})|(?P<phone>(?:86)?{_MOBILE})")
_IDENTITY_OR_MOBILE = re.compile(f"{_IDENTITY}|{_MOBILE}")
_SHORTEST_PAIR = 22  # digits, of two mobiles
_COUNTRY_CODE = re.compile(
    r"""^\(? (?:
        (?:\+|00)?86 (?=\D*1(?:\D*\d){10}$)   # China's, before a mobile
      | \+1 | 1(?=[ .(-])                     # North America's
    )""",
    re.VERBOSE,
)
_LETTERED_IDENTITY = re.compile(
    r"""[A-Z] (?<![A-Za-z0-9].) (?:
        [A-Z]?\d{6} [(（][\dA][)）]            # Hong Kong
      | [12]\d{8} (?![A-Za-z0-9])             # Taiwan
    )""",
    re.VERBOSE,
)
_NAMES = (
    r"身[份分][证證]|[证證]件|[护護]照|通行[证證]|社保|passport|identity|national[ _-]?id|"
    r"手[机機]|[电電][话話]|座[机機]|[联聯][系繫]方式|phone|mobile|"
    r"[银銀]行卡|[卡账帐賬帳][号號]|[账帐賬帳][户戶]|"
    r"account[ _-]?n[ou]|(?:id|bank|credit|debit)[ _-]?card|card[ _-]?n[ou]|bank[ _-]?acc|"
    r"(?<![a-z])(?:tel|cell|fax|ssn|iban|sfz|card|id[ _-]?(?:no|number))(?![a-z])"
)
PERSONAL_NAME = re.compile(_NAMES, re.IGNORECASE)
"""Finds a word which says that a number is personal."""
_FILLER = r"""[号號码碼是为為:：=#. "']|number|no|is"""
_ANNOUNCEMENT = re.compile(rf"(?:{_NAMES})(?:{_FILLER}){{0,8}}[A-Z]{{0,2}}$", re.IGNORECASE)
_LONGEST_ANNOUNCEMENT = 30  # characters
_STATED_VALUE = r"""(?:[^\n,，;；。"'|]|,(?=\d{3}))+"""
_DATE = re.compile(r"(?:19|20)\d\d[-./][01]?\d[-./][0-3]?\d(?!\d)")
_PRICE = re.compile(r"\d+\.\d\d?")
_MASK_OR_AMOUNT = re.compile(MASKED.pattern + r"|\d+(?>(?:,\d{3}(?!\d))*)(?:\.\d+)?")
_DECIMAL = re.compile(r"\d+(?:\.\d+)?")
_DOCUMENT_NUMBER = re.compile(r"[\dA-Z +().-]{6,45}")
_FEWEST_DIGITS = 6
_SHORTEST_ASCII_VALUE = 3
_CACHED_NAMES = 4096


class Masker:
    """The same value gives the same mask under one key, however it is spaced or spelt."""

    def __init__(self, key: bytes, names: Iterable[str] = ()) -> None:
        """`names` are the fields whose values are masked whatever their shape."""
        self._key = key
        self._names = {_folded(name) for name in names} - {""}
        self._words: set[str] = set()
        self._amounts: set[str] = set()
        self._statement: re.Pattern[str] | None = None
        if self._names:
            any_name = "|".join(map(re.escape, self._names))
            lead = rf"""(?<![a-z])(?:{any_name})["']? *[:：=] *["']?"""
            self._statement = re.compile(f"(?P<lead>{lead})(?P<value>{_STATED_VALUE})", re.IGNORECASE)

    def is_named(self, *names: str) -> bool:
        """Whether the user named a field with one of these keys or labels."""
        return bool(self._names) and not self._names.isdisjoint(map(_folded, names))

    def is_personal(self, value: object, *names: str) -> bool:
        """Whether a field's name says that its number is personal, whatever its shape."""
        if not _has_personal_name(names) or not isinstance(value, str | int | float):
            return False
        text = _as_text(value).translate(_TO_ASCII)
        if not _DOCUMENT_NUMBER.fullmatch(text) or _DATE.match(text) or _PRICE.fullmatch(text):
            return False
        return sum(map(str.isdigit, text)) >= _FEWEST_DIGITS

    def remember(self, value: object, shortest: int = 2) -> None:
        """Mask this value wherever it is quoted. One too short to tell from ordinary words is not sought."""
        text = _as_text(value).strip()
        if text.isascii():
            shortest = max(shortest, _SHORTEST_ASCII_VALUE)
        if isinstance(value, bool | None) or len(text) < shortest:
            return
        if MASKED.fullmatch(self.numbers(text)):
            return  # its shape gives it away
        amount = _amount(text)
        if amount:
            self._amounts.add(amount)
        else:
            self._words.add(text.lower())

    def whole(self, value: object) -> str:
        """The mask of a whole value."""
        text = unicodedata.normalize("NFKC", _as_text(value)).strip()
        masked = self.numbers(text)
        if MASKED.fullmatch(masked):
            return masked
        spelling = _amount(text)
        if not spelling:
            spelling = _unspaced(text) if _DIGIT_RUN.fullmatch(text) else text
        return self._hash("masked", spelling.casefold())

    def text(self, text: str) -> str:
        """Text with masks for remembered values, named fields and personal numbers."""
        if self._words:
            text = self._mask_words(text)
        if self._amounts:
            text = _MASK_OR_AMOUNT.sub(self._mask_amount, text)
        if self._statement:
            text = self._statement.sub(self._mask_statement, text)
        return self.numbers(text)

    def scalar(self, value: object) -> object:
        """A number stays one, unless it is masked."""
        text = _as_text(value)
        if isinstance(value, bool | None) or "." in text:
            return value
        masked = self.text(text)
        return value if masked == text else masked

    def numbers(self, text: str) -> str:
        """Text with masks for the numbers that are personal by their shape, or by the word before them."""
        text = _LETTERED_IDENTITY.sub(lambda match: self._mask_number("id", match[0]), text)
        return _DIGIT_RUN.sub(self._mask_run, text)

    def _mask_words(self, text: str) -> str:
        lower = text.lower()
        quoted = sorted((word for word in self._words if word in lower), key=len, reverse=True)
        if not quoted:
            return text
        pattern = "|".join((MASKED.pattern, *map(_whole_word, quoted)))
        return re.sub(pattern, lambda match: self.whole(match[0]), text, flags=re.IGNORECASE)

    def _mask_amount(self, match: re.Match[str]) -> str:
        if _amount(match[0]) in self._amounts:
            return self.whole(match[0])
        # Its commas may part the items of a list, and its point may end a sentence.
        parts = re.split("([,.])", match[0])
        return "".join(self.whole(part) if part in self._amounts else part for part in parts)

    def _mask_statement(self, match: re.Match[str]) -> str:
        if MASKED.match(match["value"]):
            return match[0]
        return match["lead"] + self.whole(match["value"])

    def _mask_run(self, run: re.Match[str]) -> str:
        text = run[0]
        plain = text.translate(_TO_ASCII)
        # Scans and wrapped lines break a number anywhere.
        whole = None if re.search(r"[.(+]", plain) else _UNSPACED.fullmatch(_unspaced(plain))
        if whole and (whole.lastgroup != "card" or _passes_luhn(whole[0])):
            return self._mask_number(whole.lastgroup or "", whole[0])
        # A scan runs a table's cells together.
        if len(plain) >= _SHORTEST_PAIR:
            cells = _IDENTITY_OR_MOBILE.findall(plain)
            if "".join(cells) == plain:
                return "".join(map(self.numbers, cells))
        masked = self._mask_shapes(text, plain)
        if masked == text and not _DATE.match(plain):
            before = run.string[max(run.start() - _LONGEST_ANNOUNCEMENT, 0) : run.start()]
            if _ANNOUNCEMENT.search(before):
                return self._hash("masked", _unspaced(text))
        return masked

    def _mask_shapes(self, text: str, plain: str) -> str:
        """`plain` is the text in ASCII, character for character."""
        parts = []
        position = 0
        for match in _SHAPES.finditer(plain):
            start = match.start()
            if match[0].startswith("(") and ")" not in match[0]:
                start += 1  # the bracket is the sentence's
            parts.append(text[position:start])
            parts.append(self._mask_number(match.lastgroup or "", match[0]))
            position = match.end()
        return "".join(parts) + text[position:]

    def _mask_number(self, kind: str, number: str) -> str:
        if kind == "phone":
            number = _COUNTRY_CODE.sub("", number)
        return self._hash(kind, _unspaced(number))

    def _hash(self, kind: str, value: str) -> str:
        digest = hmac.digest(self._key, value.encode("utf-8", "replace"), "sha256")
        letters = b32encode(digest)[:_HASH_LETTERS].decode().lower()
        return f"[{kind}:{letters}]"


def has_identity(text: str) -> bool:
    """Whether it holds a mainland identity number whose check character is right."""
    return any(_has_check_character(match[0]) for match in _DATED_IDENTITY.finditer(text))


def identity_offsets(piece: bytes) -> list[int]:
    """Where such numbers start in a piece of UTF-8. Finding the long runs of digits first is far quicker."""
    runs = find_literals(piece.translate(_DIGITS_AS_ZEROS), ("0" * _IDENTITY_DIGITS,))
    text = piece.decode("latin-1")  # one character to a byte
    matches = filter(None, (_DATED_IDENTITY.match(text, start) for _, start, _ in runs))
    return [match.start() for match in matches if _has_check_character(match[0])]


def _has_check_character(identity: str) -> bool:
    digits = reversed(identity[:-1])
    total = sum(int(digit) * 2**place for place, digit in enumerate(digits, 1))
    return identity[-1].upper() == _CHECK_CHARACTERS[total % len(_CHECK_CHARACTERS)]


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _unspaced(text: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "", text.translate(_TO_ASCII))


@lru_cache(_CACHED_NAMES)
def _has_personal_name(names: tuple[str, ...]) -> bool:
    return PERSONAL_NAME.search(" ".join(names)) is not None


@lru_cache(_CACHED_NAMES)
def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _amount(text: str) -> str:
    """One spelling for 32000, 32,000 and 32000.00; "" for what is not a number."""
    plain = text.replace(",", "")
    if not _DECIMAL.fullmatch(plain):
        return ""
    if "." in plain:
        return plain.rstrip("0").rstrip(".")
    return plain


def _whole_word(value: str) -> str:
    """A pattern for the value, where it is not part of a longer English word or number."""
    pattern = re.escape(value)
    if value[0].isascii() and value[0].isalnum():
        pattern = "(?<![a-z0-9])" + pattern
    if value[-1].isascii() and value[-1].isalnum():
        pattern += "(?![a-z0-9])"
    return pattern
