"""Hide credentials. Only shapes that are hardly ever anything else are masked. Lines keep their numbers."""

import re
from functools import cache

MASK = "[masked]"

# Each rule is a literal that must be present, which is cheap to look for, and what may follow it.
# The group named `secret` is hidden; without one, the whole match is.
_START = r"(?<![A-Za-z0-9+]{})"
_TOKENS = {
    "AKIA": r"[0-9A-Z]{16}(?![\w+])",
    "ASIA": r"[0-9A-Z]{16}(?![\w+])",
    "AIza": r"[\w-]{35}(?![\w+/])",
    "gh": r"[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"\w{40,}",
    "glpat-": r"[\w-]{20,}",
    "sk-": r"(?=[\w-]{0,200}\d)(?:(?:ant|proj|svcacct|or|live|test)-[\w-]{16,}|[A-Za-z0-9]{20,})",
    "sk_live_": r"\w{16,}",
    "rk_live_": r"\w{16,}",
    "xox": r"[abeprs]-[\w-]{10,}",
    "npm_": r"[A-Za-z0-9]{36}\b",
    "pypi-AgE": r"[\w-]{50,}",
    "hf_": r"[A-Za-z0-9]{34}\b",
    "figd_": r"[\w-]{30,}",
    "eyJ": r"[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{10,}",
}
_VALUE = r"(?P<secret>(?![$%<{\[(*])[^\s\"'`\\,;()\[\]{}<>]{6,}+)(?![(\[])"
# In code, `NAME = other` names a variable: only a quoted value, or one straight after `=`, is a secret.
_ASSIGNED = r"(?:=|\\?[\"']? ?[=:] ?\\?[\"'])" + _VALUE
_CONTEXTS = {
    "://": r"[^\s/:@\"'\\]{0,100}:(?P<secret>(?![$%<{*])[^\s/@\"'\\]{3,200})@",
    "Bearer ": r"(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)",
    "uthorization: Basic ": r"(?P<secret>[A-Za-z0-9+/]{8,}=*)",
    "PRIVATE KEY-----": r"(?P<secret>(?:[\sA-Za-z0-9+/=:,]|\\[rn]|-(?!-)){40,}+)",
    "PASSWORD": _ASSIGNED,
    "PASSWD": _ASSIGNED,
    "SECRET": _ASSIGNED,
    "_TOKEN": _ASSIGNED,
    "_KEY": "(?:(?<=API_KEY)|(?<=SECRET_KEY)|(?<=ACCESS_KEY)|(?<=PRIVATE_KEY))" + _ASSIGNED,
    "assword": rf"(?=[^\n]{{1,6}}?[^\s\"'&]{{0,60}}\d){_ASSIGNED}",
    "secret_access_key": r" ?[=:] ?(?P<secret>[A-Za-z0-9+/]{40})",
}


@cache
def _rule(literal: str) -> re.Pattern[str]:
    start = re.escape(literal)
    rest = _CONTEXTS.get(literal) or _START.format(start) + _TOKENS[literal]
    return re.compile(start + rest, re.ASCII)


def _hide(match: re.Match[str]) -> str:
    if "secret" not in match.re.groupindex:
        return MASK
    start, end = match.span("secret")
    hidden = MASK + "\n" * match["secret"].count("\n")
    return match.string[match.start() : start] + hidden + match.string[end : match.end()]


_NEEDLES = {literal: literal.replace(" ", "").encode() for literal in (*_CONTEXTS, *_TOKENS)}
_UNUSED = bytes(set(range(256)) - set(b"".join(_NEEDLES.values())))


def mask_secrets(text: str) -> str:
    # Without the bytes that no literal has, there is far less to look through.
    squeezed = text.encode("ascii", "ignore").translate(None, _UNUSED)
    for literal, needle in _NEEDLES.items():
        if squeezed.find(needle) >= 0:
            text = _rule(literal).sub(_hide, text)
    return text
