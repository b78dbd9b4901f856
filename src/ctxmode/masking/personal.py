"""Replace identity, phone and bank-card numbers, and named values, with a keyed hash."""

import hmac
import re
import unicodedata
from base64 import b32encode
from collections.abc import Iterable
from functools import lru_cache

MASKED = re.compile(r"\[(?:id|phone|card|masked):[a-z2-7]{10}\]")
APART = r"(?<![0-9a-f]{2})(?<!\d\.)"
"""Before a mask: it is not part of a digest or a fraction, whose digits can have any shape."""
WITHHELD = "[bytes withheld]"
"""Finds what stands in place of personal data."""

_SPACES = " \t\r\n\xa0\u2002\u2003\u2009\u202f\u3000\u200b\u200c\u200d\u2060\ufeff\xad"
_DASHES = "-_‐‑‒–—−－·•"
_PLAIN = str.maketrans(
    "０１２３４５６７８９Ｘｘx＋（）．" + _SPACES + _DASHES,
    "0123456789XXX+()." + " " * len(_SPACES) + "-" * len(_DASHES),
)
_BETWEEN = re.escape(_SPACES + _DASHES + ".．()（）")
# Finding runs of digits first keeps the many shapes below off ordinary prose.
_RUN = re.compile(
    rf"[0-9０-９+＋(（][+＋]?(?>(?:[{_BETWEEN}]{{0,3}}[0-9０-９]){{6,}})(?:[XxＸｘ](?![A-Za-z]))?"
)
_GAP = "[ -]{0,3}"
_BIRTHDAY = rf"\d\d{_GAP}(?:0[1-9]|1[0-2]){_GAP}(?:[0-2]\d|3[01])"
_SHAPES = re.compile(
    rf"""(?<!\d)(?:
    (?P<id>[1-9]\d{{5}}{_GAP}(?:(?:18|19|20){_BIRTHDAY}{_GAP}\d{{3}}[\dX]|{_BIRTHDAY}{_GAP}\d{{3}})
        |[1-9]\d{{16}}X|\d{{3}}-\d\d-\d{{4}})
    |(?P<card>(?:[3-69]\d|2[2-7])\d\d
        (?:\d{{12,15}}|(?:[ .-]{{1,3}}\d{{4}}){{3}}(?:[ .-]\d{{3}})?
        |[ -]\d{{6}}[ -]\d{{4,5}}|\d\d[ -]\d{{10,13}}))
    |(?P<phone>(?:\(?(?:\+|00)?86\)?{_GAP})?1[3-9]\d(?:{_GAP}\d{{4}}{_GAP}|\.\d{{4}}\.)\d{{4}}
        |\(?0[1-9]\d\d?\)?{_GAP}[2-9]\d{{2,3}}[ -]?\d{{4}}|\(?0[1-9]\d\d?[)-]\ ?\d{{7,8}}
        |(?:\+?1[ .-]?)?(?:\([2-9]\d\d\)\ ?|[2-9]\d\d[.-])\d{{3}}[.-]\d{{4}}
        |\+[1-9](?:[ ().-]{{0,2}}\d){{8,13}})
    )(?!\d)""",
    re.VERBOSE | re.ASCII,
)
_UNBROKEN = re.compile(
    r"(?P<id>[1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX])|(?P<card>[3-6]\d{12,18})|(?P<phone>(?:86)?1[3-9]\d{9})"
)
_JOINED = re.compile(r"[1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]|1[3-9]\d{9}")
_COUNTRY = re.compile(r"^\(?(?:(?:\+|00)?86(?=\D*1(?:\D*\d){10}$)|\+1|1(?=[ .(-]))")
_LETTERED = re.compile(r"[A-Z](?<![A-Za-z0-9].)(?:[A-Z]?\d{6}[(（][\dA][)）]|[12]\d{8}(?![A-Za-z0-9]))")
_NAMES = (
    r"身[份分][证證]|[证證]件|[护護]照|手[机機]|[电電][话話]|座[机機]|[联聯][系繫]方式|[银銀]行卡|[卡账帐賬帳][号號]|"
    r"[账帐賬帳][户戶]|通行[证證]|社保|account[ _-]?n[ou]|"
    r"phone|mobile|passport|identity|(?:id|bank|credit|debit)[ _-]?card|card[ _-]?n[ou]|bank[ _-]?acc|"
    r"national[ _-]?id|(?<![a-z])(?:tel|cell|fax|ssn|iban|sfz|card|id[ _-]?(?:no|number))(?![a-z])"
)
PERSONAL_NAME = re.compile(_NAMES, re.IGNORECASE)
_ANNOUNCED = re.compile(
    rf"""(?:{_NAMES})(?:[号號码碼是为為:：=#. "']|number|no|is){{0,8}}[A-Z]{{0,2}}$""", re.IGNORECASE
)
_DATE = re.compile(r"(?:19|20)\d\d[-./][01]?\d[-./][0-3]?\d(?!\d)")
_PRICE = re.compile(r"\d+\.\d\d?")
_AMOUNT = re.compile(MASKED.pattern + r"|\d+(?>(?:,\d{3}(?!\d))*)(?:\.\d+)?")
_DECIMAL = re.compile(r"\d+(?:\.\d+)?")


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(d) << at % 2, 10)) for at, d in enumerate(reversed(digits))) % 10 == 0


def _bare(text: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "", text.translate(_PLAIN))


@lru_cache(4096)
def _sounds_personal(names: tuple[str, ...]) -> bool:
    return PERSONAL_NAME.search(" ".join(names)) is not None


@lru_cache(4096)
def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def _spelt(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


class Masker:
    """The same value gives the same mask under one key, however it is spaced or spelt."""

    def __init__(self, key: bytes, names: Iterable[str] = ()) -> None:
        self._key, self._names = key, {_fold(name) for name in names} - {""}
        self._words, self._amounts = set[str](), set[str]()
        named = "|".join(map(re.escape, self._names))
        stated = rf"""((?<![a-z])(?:{named})["']? *[:：=] *["']?)((?:[^\n,，;；。"'|]|,(?=\d{{3}}))+)"""
        self._stated = re.compile(stated, re.IGNORECASE) if named else None

    def is_named(self, *names: str) -> bool:
        return bool(self._names) and not self._names.isdisjoint(map(_fold, names))

    def is_personal(self, value: object, *names: str) -> bool:
        """Whether a field's name says that its number is personal, whatever its shape."""
        if not _sounds_personal(names) or not isinstance(value, str | int | float):
            return False
        text = _spelt(value).translate(_PLAIN)
        is_number = re.fullmatch(r"[\dA-Z +().-]{6,45}", text) and not _DATE.match(text)
        return bool(is_number and sum(map(str.isdigit, text)) > 5 and not _PRICE.fullmatch(text))

    def remember(self, value: object, shortest: int = 2) -> None:
        """Mask this value wherever it is quoted. One too short to tell from ordinary words is not sought."""
        text = _spelt(value).strip()
        is_found_anyway = MASKED.fullmatch(self.numbers(text))
        if isinstance(value, bool | None) or is_found_anyway or len(text) < max(shortest, 3 * text.isascii()):
            return
        if amount := _amount(text):
            self._amounts.add(amount)
        else:
            self._words.add(text.lower())

    def whole(self, value: object) -> str:
        """The mask of a whole value."""
        text = unicodedata.normalize("NFKC", _spelt(value)).strip()
        if MASKED.fullmatch(masked := self.numbers(text)):
            return masked
        spelling = _amount(text) or (_bare(text) if _RUN.fullmatch(text) else text)
        return self._hash("masked", spelling.casefold())

    def text(self, text: str) -> str:
        lower = text.lower() if self._words else ""
        if quoted := sorted((word for word in self._words if word in lower), key=len, reverse=True):
            pattern = "|".join((MASKED.pattern, *map(_word, quoted)))
            text = re.sub(pattern, lambda found: self.whole(found[0]), text, flags=re.IGNORECASE)
        if self._amounts:
            text = _AMOUNT.sub(self._mask_amount, text)
        if self._stated:
            text = self._stated.sub(self._mask_stated, text)
        return self.numbers(text)

    def scalar(self, value: object) -> object:
        """A number stays one, unless it is masked."""
        if isinstance(value, bool | None) or "." in (spelt := _spelt(value)):
            return value
        return value if (masked := self.text(spelt)) == spelt else masked

    def _mask_amount(self, found: re.Match[str]) -> str:
        if _amount(found[0]) in self._amounts:
            return self.whole(found[0])
        # Its commas may part the items of a list, and its point may end a sentence.
        parts = re.split("([,.])", found[0])
        return "".join(self.whole(part) if part in self._amounts else part for part in parts)

    def _mask_stated(self, found: re.Match[str]) -> str:
        return found[0] if MASKED.match(found[2]) else found[1] + self.whole(found[2])

    def _hash(self, kind: str, value: str) -> str:
        digest = hmac.digest(self._key, value.encode("utf-8", "replace"), "sha256")
        return f"[{kind}:{b32encode(digest)[:10].decode().lower()}]"

    def _number(self, kind: str, text: str) -> str:
        return self._hash(kind, _bare(_COUNTRY.sub("", text) if kind == "phone" else text))

    def numbers(self, text: str) -> str:
        return _RUN.sub(self._run, _LETTERED.sub(lambda found: self._number("id", found[0]), text))

    def _run(self, run: re.Match[str]) -> str:
        text, plain = run[0], run[0].translate(_PLAIN)
        # Scans and wrapped lines break a number anywhere.
        whole = None if re.search(r"[.(+]", plain) else _UNBROKEN.fullmatch(_bare(plain))
        if whole and (whole.lastgroup != "card" or _passes_luhn(whole[0])):
            return self._number(whole.lastgroup or "", whole[0])
        # A scan runs a table's cells together.
        if len(plain) >= 22 and "".join(joined := _JOINED.findall(plain)) == plain:
            return "".join(map(self.numbers, joined))
        parts, done = [], 0
        for found in _SHAPES.finditer(plain):
            start = found.start() + (found[0].startswith("(") and ")" not in found[0])
            parts += [text[done:start], self._number(found.lastgroup or "", found[0])]
            done = found.end()
        before = run.string[max(run.start() - 30, 0) : run.start()]
        if not parts and not _DATE.match(plain) and _ANNOUNCED.search(before):
            return self._hash("masked", _bare(text))
        return "".join(parts) + text[done:]


def _amount(text: str) -> str:
    """One spelling for 32000, 32,000 and 32000.00; "" for what is not a number."""
    plain = text.replace(",", "")
    return "" if not _DECIMAL.fullmatch(plain) else plain.rstrip("0").rstrip(".") if "." in plain else plain


def _word(value: str) -> str:
    start, end = (edge.isascii() and edge.isalnum() for edge in (value[0], value[-1]))
    return "(?<![a-z0-9])" * start + re.escape(value) + "(?![a-z0-9])" * end
