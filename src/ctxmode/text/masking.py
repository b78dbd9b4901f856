"""Hide credentials. Only shapes that are hardly ever anything else are masked. Lines keep their numbers."""

import re
from collections.abc import Iterator
from functools import cache

MASK = "[masked]"

# Each rule is a literal, which is cheap to look for, and what must follow it.
_TOKENS = {
    b"AKIA": rb"[0-9A-Z]{16}(?![\w+])",
    b"ASIA": rb"[0-9A-Z]{16}(?![\w+])",
    b"AIza": rb"[\w-]{35}(?![\w+/])",
    **{b"gh%c_" % kind: rb"[A-Za-z0-9]{30,}" for kind in b"posu"},
    b"github_pat_": rb"\w{40,}",
    b"glpat-": rb"[\w-]{20,}",
    b"sk-": rb"(?=[\w-]{0,200}\d)(?:(?:ant|proj|svcacct|or|live|test)-[\w-]{16,}|[A-Za-z0-9]{20,})",
    b"sk_live_": rb"\w{16,}",
    b"xox": rb"[abeprs]-[\w-]{10,}",
    b"npm_": rb"[A-Za-z0-9]{36}\b",
    b"pypi-AgE": rb"[\w-]{50,}",
    b"hf_": rb"[A-Za-z0-9]{34}\b",
    b"figd_": rb"[\w-]{30,}",
    b"eyJ": rb"[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,}",
}
# These are matched in lower case, and hide only their last group. `??` is where text stops being ASCII.
_ASSIGNED = (
    rb"""(?P<sign>\\?["']? {0,3}(?:=>|:=|[=:]) {0,3})(?:\\?(?P<quote>["'])(?![\s,+:)\]}])"""
    rb"""(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){4,200})\\?(?P=quote)"""
    rb"""|(?P<bare>(?:(?!\?\?)[^\s"'`\\&<>]){6,200}))"""
)
_ARGUMENT = rb"""["']?((?![$%<{*\[-]|pass(?:word)?\b)(?:(?!\?\?)[^\s"'`\\]){4,200})"""
_CONTEXTS = {
    b"://": rb"""[^\s/:@"'\\]{0,100}:((?![$%<{*\[]|pass(?:word)?@)[^\s/"'\\,?]{3,200})@""",
    b"bearer ": rb"((?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)",
    b"authorization": rb"""\\?["']?: ?\\?["']?(?:basic|token) ((?![a-z]{1,12}\b)[\w+/]{8,}=*)""",
    b"-----begin ": rb"[a-z ]{0,20}private key(?: block)?-----((?=(?s:.){0,300}?[a-z0-9+/]{40})"
    rb"(?:(?s:.){40,8000}?(?=-----end )|(?:(?:\s|\\[rn])+[a-z0-9+/=]{40,}+)+))",
    b"curl ": rb"""(?:[^\n|;]{0,300}? )?(?:-u ?|--user[ =])["']?[^\s:"']{1,100}:""" + _ARGUMENT,
    b"mysql": rb"\w{0,8} (?:-[^\n|;]{0,200}? )?-p(?!\d+\b)" + _ARGUMENT,
    b"sshpass -p": rb" ?" + _ARGUMENT,
    b"--password ": rb"(?=\S{0,200}\d)" + _ARGUMENT,
    b"--token ": rb"(?=\S{0,200}\d)" + _ARGUMENT,
    b"passw": rb"(?:or)?d" + _ASSIGNED,
    b"secret": rb"(?:[_-]?(?:access[_-]?)?key(?:_base)?)?" + _ASSIGNED,
    b"token": rb"(?<!page.token)" + _ASSIGNED,
    b"key": rb"(?:(?<=api.key)|(?<=apikey)|(?<=access.key)|(?<=private.key))" + _ASSIGNED,
}
_CHINESE = re.compile(
    r"密[码碼钥鑰](?: ?[:：=是为為]){1,2} ?(?=[!-~]{0,60}\d)(?![$%<{*])([!#-&(-+.-\[^-z-]{6,200})"
)
_GRANTING = re.compile(rb"(?:access|refresh|auth|api|bot|session|private)[_-]?$")
_PLACEHOLDER = re.compile(rb"[$%<{\[(*=]|[a-z_][\w.]*[(\[]|[a-z_]\w*(?:\.[a-z_]\w*)+$")
_NEEDLES = [(literal, literal.lower().replace(b" ", b"")) for literal in (*_CONTEXTS, *_TOKENS)]
_MARKS = b"_-/"
_LOWER = bytes(range(256)).lower()
_USED = set(b"".join(needle for _, needle in _NEEDLES))
_UNUSED = bytes(byte for byte in range(256) if _LOWER[byte] not in _USED)


def mask_secrets(text: str) -> str:
    parts, done = [], 0
    chinese = [] if text.isascii() else [match.span(1) for match in _CHINESE.finditer(text)]
    for start, end in sorted([*_secrets(text.encode("ascii", "replace")), *chinese]):
        if start >= done:
            parts += [text[done:start], MASK]
        parts.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join([*parts, text[done:]])


@cache
def _rule(literal: bytes) -> re.Pattern[bytes]:
    start = re.escape(literal)
    return re.compile(start + (_CONTEXTS.get(literal) or rb"(?<![A-Za-z0-9+]%b)" % start + _TOKENS[literal]))


@cache
def _needles(*has_mark: bool) -> list[tuple[bytes, bytes]]:
    """Prose has few of the marks, which rules out most literals at once."""
    absent = {mark for mark, is_there in zip(_MARKS, has_mark, strict=True) if not is_there}
    return [(literal, needle) for literal, needle in _NEEDLES if absent.isdisjoint(needle)]


def _secrets(plain: bytes) -> Iterator[tuple[int, int]]:
    # Without the bytes that no literal has, there is far less to look through.
    squeezed, lowered = plain.translate(_LOWER, _UNUSED), b""
    for literal, needle in _needles(*(mark in plain for mark in _MARKS)):
        if squeezed.find(needle) < 0:
            continue
        if literal in _TOKENS:
            yield from (match.span() for match in _rule(literal).finditer(plain))
            continue
        for match in _rule(literal).finditer(lowered := lowered or plain.lower()):
            if not match.lastgroup:
                yield match.span(1)
            elif value := _assigned(match, plain, literal):
                yield (start := match.start(match.lastgroup)), start + len(value)


def _assigned(match: re.Match[bytes], plain: bytes, literal: bytes) -> bytes | None:
    """The value given to a secret's name, unless it looks like code, a placeholder or a label."""
    start, sign = match.start(), match["sign"]
    is_constant = plain[start : start + len(literal)].isupper()
    before = match.string[max(start - 10, 0) : start]
    value = match["quoted"] or match["bare"].rstrip(b",;.)]}")
    has_digit = any(48 <= byte <= 57 for byte in value)
    if literal == b"token" and (
        value.isdigit() or not (_GRANTING.search(before) or (is_constant and before[-1:] == b"_"))
    ):
        return None
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return None
    if match["quoted"]:
        return value if is_constant or has_digit else None
    if is_constant and sign == b"=":
        return None if literal in value and not has_digit else value
    is_variable = b"_" in value or literal in value or sign[0] in b"\\\"'"
    return value if len(value) >= 8 and has_digit and not is_variable else None
