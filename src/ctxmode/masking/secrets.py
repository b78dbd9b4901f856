"""Hides credentials in text. Lines keep their numbers.

One pass finds every literal that a rule starts from, and the rule is tried only there.
"""

import re
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from ctxmode.masking.credentials import ADDRESSES, BEFORE_ADDRESS, CONTEXTS, TOKENS

MASK = "[masked]"

Span = tuple[int, int]

# What a secret's name holds, and how the word may go on.
_NAME_WORDS = {
    "pass": "(?:word|wd|phrase|code)?",
    "pwd": "",
    "_pw": "",
    "secret": "(?:key)?",
    "token": "",
    "key": r"(?<=[_.eghinprst-]key)",  # after `api`, `access`, `private` and the like
    **dict.fromkeys(('"auth', "_auth", "masterauth"), r"(?![\w-])"),  # Docker's, npm's and Redis's
    "signature": "(?<=-signature)",
}
_CHINESE_WORDS = ("密码", "密碼", "口令", "密钥", "密鑰", "秘钥", "令牌")
_REST_OF_NAME = r"(?![a-z])[\w-]{0,40}+(?:\.(?:prod|dev|test|\d)\w{0,10})?(?![\w/]|\.\w|\((?![\"']))"
# In a sentence, plain words follow. A flag's value may be one too.
_NO_SENTENCE = r"(?:(?<=-password)|(?! (?!is |was |to )[a-z]{1,12}[.,]? [a-z]))"
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_LONGEST_NAME = 80
_LONGEST_LOGIN = 150

# What a secret file's path holds, where grep prints it before a line.
_FILE_WORDS = (
    *(".env", ".dev.vars", "netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".my.cnf", "kubeconfig"),
    *("credentials", "secrets.", "client_secret", "service-account", ".tfstate", ".tfvars", ".pem", ".key"),
    *(
        ".ppk",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        ".ssh/",
        ".aws/",
        ".kube/",
        ".docker/",
        ".azure/",
    ),
)
_REST_OF_PATH = r"[\w.~-]{0,40}?(?::(?=\S)|-\d+-)"
_PATCH_HEADER = "\n+++ "

_LITERALS = (*TOKENS, *CONTEXTS, *ADDRESSES, *_NAME_WORDS, *_FILE_WORDS, _PATCH_HEADER)
_FINDER = BytesAhoCorasick(
    [literal.lower().encode() for literal in _LITERALS], implementation=Implementation.DFA
)
_WINDOW = 1 << 20  # characters
_OVERLAP = max(map(len, _LITERALS))
# In escaped text, the end of `\n` or `%3D` stands right before a word.
_WORD_START = r"(?:(?<![A-Za-z0-9+])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_JSON_KEY_ENDS = ('":', '": ')


def mask_secrets(text: str) -> str:
    """The text with `[masked]` in place of each secret."""
    parts = []
    done = 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            parts += [text[done:start], _mask_for(text, start, end)]
        parts.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _mask_for(text: str, start: int, end: int) -> str:
    """A number in JSON becomes a string, so that the text still parses."""
    if not (text.endswith(_JSON_KEY_ENDS, 0, start) and text[start:end].isdigit()):
        return MASK
    quote = '\\"' if text.endswith(('\\":', '\\": '), 0, start) else '"'
    return quote + MASK + quote


def _secrets(text: str) -> list[Span]:
    spans = []
    names = []
    paths = []
    for literal, match in _matches(text):
        at = match.start()
        if literal in _NAME_WORDS:
            names.append(_whole_name(text, match.end()))
        elif literal in TOKENS or literal in CONTEXTS:
            spans.append(match.span(match.lastindex or 0))
        elif literal in ADDRESSES:
            spans += _password_before(text, at)
        else:
            paths.append(at + 1)
    names += _chinese_names(text)

    # Most texts have neither, and a hook should not load what it will not use.
    if names:
        from ctxmode.masking.named import named_secrets

        spans += named_secrets(text, sorted(set(names)))
    if paths:
        from ctxmode.masking.file_lines import secret_file_values

        spans += secret_file_values(text, paths)
    return spans


def _whole_name(text: str, end: int) -> Span:
    before = text[max(end - _LONGEST_NAME, 0) : end]
    length = len(before) - len(before.rstrip(_NAME_CHARACTERS))
    return end - length, end


def _password_before(text: str, address: int) -> list[Span]:
    start = max(address - _LONGEST_LOGIN, 0)
    login = re.search(BEFORE_ADDRESS, text[start:address])
    return [(start + login.start(1), address)] if login else []


def _matches(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each literal, in any case, whose rule matches where it stands."""
    reached = [0] * len(_LITERALS)  # so that no rule reads a stretch twice
    for offset in range(0, len(text), _WINDOW):
        # One byte to a character, so that offsets agree with the text's.
        window = text[offset : offset + _WINDOW + _OVERLAP].encode("ascii", "replace").lower()
        for number, start, _ in _FINDER.find_matches_as_indexes(window, overlapping=True):
            at = offset + start
            match = at >= reached[number] and _rule(number).match(text, at)
            if match:
                reached[number] = match.end(match.lastindex or 0)
                yield _LITERALS[number], match


def _chinese_names(text: str) -> Iterator[Span]:
    if text.isascii():
        return
    for character in {word[0] for word in _CHINESE_WORDS}:  # one is far quicker to find than two
        at = text.find(character)
        while at >= 0:
            if text.startswith(_CHINESE_WORDS, at):
                yield at, at + len("密码")
            at = text.find(character, at + 1)


@cache
def _rule(number: int) -> re.Pattern[str]:
    literal = _LITERALS[number]
    escaped = re.escape(literal)
    if literal in TOKENS:
        return re.compile(_WORD_START + escaped + TOKENS[literal], re.ASCII)
    if literal in CONTEXTS:
        return re.compile(escaped + CONTEXTS[literal], re.ASCII | re.IGNORECASE)
    if literal in _NAME_WORDS:
        return re.compile(f"(?i:{escaped}{_NAME_WORDS[literal]}){_REST_OF_NAME}{_NO_SENTENCE}", re.ASCII)
    return re.compile(escaped + _REST_OF_PATH if literal in _FILE_WORDS else escaped)
