"""Hides credentials in text. Lines keep their numbers.

One pass finds every literal that a rule starts from, and the rule is tried only there.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain

from ahocorasick_rs import BytesAhoCorasick, Implementation

from ctxmode.masking.credentials import ADDRESSES, BEFORE_ADDRESS, CONTEXTS, TOKENS
from ctxmode.text.pieces import break_near, joined, piece_end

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
_LONGEST_LITERAL = max(map(len, _LITERALS))
_WINDOW = 1 << 20  # bytes
_MARGIN = 1 << 16  # bytes, half of which hold any private key
_GROWTH = 8
_LOSSLESS = "surrogatepass"
# In escaped text, the end of `\n` or `%3D` stands right before a word.
_WORD_START = r"(?:(?<![A-Za-z0-9+])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_JSON_KEY_ENDS = (b'":', b'": ')


def mask_secrets(text: str) -> str:
    """The text with `[masked]` in place of each secret."""
    content = text.encode("utf-8", _LOSSLESS)
    masked = mask_secrets_in_utf8(content)
    return text if masked is content else masked.decode("utf-8", _LOSSLESS)


def mask_secrets_in_utf8(content: bytes) -> bytes:
    """The same for a text in UTF-8, of which only a window at a time is decoded."""
    spans = sorted(_secrets(content))
    return joined(_masked_parts(content, spans)) if spans else content


def _masked_parts(content: bytes, spans: list[Span]) -> Iterator[bytes | memoryview]:
    view = memoryview(content)
    done = 0
    for start, end in spans:
        if start >= done:
            yield view[done:start]
            yield _mask_for(content, start, end).encode()
        yield b"\n" * content.count(b"\n", max(start, done), end)
        done = max(done, end)
    yield view[done:]


def _mask_for(content: bytes, start: int, end: int) -> str:
    """A number in JSON becomes a string, so that the text still parses."""
    if not (content.endswith(_JSON_KEY_ENDS, 0, start) and content[start:end].isdigit()):
        return MASK
    quote = '\\"' if content.endswith((b'\\":', b'\\": '), 0, start) else '"'
    return quote + MASK + quote


def _secrets(content: bytes) -> Iterator[Span]:
    """Rules start inside a window, and may read the margins around it. Where one needs more, it grows."""
    start = 0
    size = _WINDOW
    while start < len(content):
        end = piece_end(content, start + size)
        first = break_near(content, start - _MARGIN) if start else 0
        last = piece_end(content, end + _MARGIN)
        before = content[first:start].decode("utf-8", _LOSSLESS)
        after = content[end:last].decode("utf-8", _LOSSLESS)
        text = content[first:last].decode("utf-8", _LOSSLESS)
        spans, reach = _secrets_between(text, len(before), len(text) - len(after))
        if last < len(content) and reach > len(text) - len(after) // 2:
            size *= _GROWTH
            continue
        yield from _in_bytes(spans, text, first)
        start = end
        size = _WINDOW


def _in_bytes(spans: list[Span], text: str, offset: int) -> list[Span]:
    """Spans of a text's characters, as spans of the bytes where it stands from `offset` on."""
    offsets = {}
    previous = 0
    for position in sorted(set(chain.from_iterable(spans))):
        offset += len(text[previous:position].encode("utf-8", _LOSSLESS))
        offsets[position] = offset
        previous = position
    return [(offsets[start], offsets[end]) for start, end in spans]


def _secrets_between(text: str, start: int, end: int) -> tuple[list[Span], int]:
    """The secrets that the literals in a part of the text lead to, and how far it was read for them."""
    spans = []
    names = []
    paths = []
    for literal, match in _matches(text, start, end):
        at = match.start()
        if literal in _NAME_WORDS:
            names.append(_whole_name(text, match.end()))
        elif literal in TOKENS or literal in CONTEXTS:
            spans.append(match.span(match.lastindex or 0))
        elif literal in ADDRESSES:
            spans += _password_before(text, at)
        else:
            paths.append(at + 1)
    names += _chinese_names(text, start, end)

    # Most texts have neither, and a hook should not load what it will not use.
    tables_end = 0
    hunks_end = 0
    if names:
        from ctxmode.masking.named import named_secrets

        values, tables_end = named_secrets(text, sorted(set(names)))
        spans += values
    if paths:
        from ctxmode.masking.file_lines import secret_file_values

        values, hunks_end = secret_file_values(text, paths)
        spans += values
    return spans, max(tables_end, hunks_end, *(span_end for _, span_end in spans))


def _whole_name(text: str, end: int) -> Span:
    before = text[max(end - _LONGEST_NAME, 0) : end]
    length = len(before) - len(before.rstrip(_NAME_CHARACTERS))
    return end - length, end


def _password_before(text: str, address: int) -> list[Span]:
    start = max(address - _LONGEST_LOGIN, 0)
    login = re.search(BEFORE_ADDRESS, text[start:address])
    return [(start + login.start(1), address)] if login else []


def _matches(text: str, start: int, end: int) -> Iterator[tuple[str, re.Match[str]]]:
    """Each literal, in any case, whose rule matches where it stands."""
    reached = [0] * len(_LITERALS)  # so that no rule reads a stretch twice
    # One byte to a character, so that offsets agree with the text's.
    lowered = text[start : end + _LONGEST_LITERAL].encode("ascii", "replace").lower()
    for number, offset, _ in _FINDER.find_matches_as_indexes(lowered, overlapping=True):
        at = start + offset
        match = reached[number] <= at < end and _rule(number).match(text, at)
        if match:
            reached[number] = match.end(match.lastindex or 0)
            yield _LITERALS[number], match


def _chinese_names(text: str, start: int, end: int) -> Iterator[Span]:
    if text.isascii():
        return
    for character in {word[0] for word in _CHINESE_WORDS}:  # one is far quicker to find than two
        at = text.find(character, start, end)
        while at >= 0:
            if text.startswith(_CHINESE_WORDS, at):
                yield at, at + len("密码")
            at = text.find(character, at + 1, end)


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
