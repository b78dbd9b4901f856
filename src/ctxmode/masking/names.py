"""What a name says about the value that is given to it."""

import re
from enum import IntEnum
from functools import lru_cache


class Secrecy(IntEnum):
    """How surely a name holds a secret. The surer it is, the less its value has to look like one."""

    NONE = 0
    IF_RANDOM = 1  # `token`, which means many things
    IF_MIXED = 2  # `password_billing`, which may be a password or something about one
    KEY = 3  # `api_key`
    PASSWORD = 4


def words_of(name: str) -> list[str]:
    """The words and numbers of a name in snake case, camel case or any other."""
    return re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)


def word_set(words: str) -> frozenset[str]:
    """The words that a text lists."""
    return frozenset(words.split())


_CHINESE_PASSWORDS = ("密码", "密碼", "口令")
_CHINESE_KEYS = ("密钥", "密鑰", "秘钥", "令牌")


def _compounds(firsts: str, lasts: str) -> tuple[str, ...]:
    return tuple(first + last for first in firsts.split() for last in lasts.split())


# How names end, once they are in lower case and their words are joined.
_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "pwd", "requirepass", "masterauth"),
    *_compounds("db sql pg redis mail smtp ftp ssh admin user root auth default store proxy", "pass pw"),
)
_KEYS = (
    *("secret", "secretkeybase"),
    *_compounds("api access private secret", "key"),
    *_compounds("access refresh auth api bot session private", "token"),
)
_AMBIGUOUS = (
    *("token", "amzsignature", "googsignature"),
    *_compounds("account app auth client encryption license master sign signing subscription", "key"),
)
_NOT_SECRET = (
    *("existingsecret", "oldpwd"),
    *_compounds("page next continuation cursor sync", "token"),
    *_compounds("pub public publishable cache gpg", "key"),
    *_compounds("total num render first second", "pass"),
)

_VARIANTS = word_set(
    """v prod production dev development test qa uat stage staging live local old new previous primary
    secondary replica backup admin root ro rw confirm confirmation plain b value"""
)
"""Last words that tell which secret it is."""
_ATTRIBUTES = word_set(
    """file files path dir url uri name names id ids ref arn type field label len length min max size count
    policy regex pattern env var header param prefix hasher hashers encoder algorithm expiry expires
    expiration ttl timeout at date time error message hint prompt version format endpoint chars command cmd
    mode method"""
)
"""Later words that make it a fact about a secret."""
_ACTIONS = word_set(
    "require requires use has is show hide enable allow forgot reset change invalid ask check"
)
"""First words that make it a switch or a label."""
_MOST_WORDS = 12
_NAMES_REMEMBERED = 4096


@lru_cache(maxsize=_NAMES_REMEMBERED)
def secrecy_of(name: str) -> Secrecy:
    """How surely the value under this name is a secret."""
    if name.endswith(_CHINESE_PASSWORDS):
        return Secrecy.PASSWORD
    if name.endswith(_CHINESE_KEYS):
        return Secrecy.IF_MIXED

    words = [word.lower() for word in words_of(name)][-_MOST_WORDS:]
    while words and (words[-1].isdigit() or words[-1] in _VARIANTS):
        words.pop()
    if not words or "".join(words).endswith(_NOT_SECRET):
        return Secrecy.NONE

    secrecy = _by_ending(words, is_constant=name.isupper())
    if secrecy:
        return min(secrecy, Secrecy.IF_MIXED) if words[0] in _ACTIONS else secrecy
    return _by_inner_words(words)


def _by_ending(words: list[str], *, is_constant: bool) -> Secrecy:
    joined = "".join(words)
    last = words[-1]
    if joined.endswith(_PASSWORDS):
        return Secrecy.PASSWORD
    if joined.endswith(_KEYS) or (last == "pass" and joined != last):
        return Secrecy.KEY
    if last == "pass" or (is_constant and last in ("pw", "token")):
        return Secrecy.IF_MIXED
    if joined.endswith(_AMBIGUOUS) or last == "auth" or (is_constant and last == "key"):
        return Secrecy.IF_RANDOM
    return Secrecy.NONE


def _by_inner_words(words: list[str]) -> Secrecy:
    """For a name that goes on, such as `DB_PASSWORD_BILLING`."""
    for count in range(len(words) - 1, 0, -1):
        if words[count] in _ATTRIBUTES:
            break
        start = "".join(words[:count])
        if start.endswith(_PASSWORDS + _KEYS):
            return Secrecy.IF_MIXED
        if start.endswith("token"):
            return Secrecy.IF_RANDOM
    return Secrecy.NONE
