"""Tells a secret from what else stands after a secret's name: a placeholder, a label or code.

Each test asks for the whole shape of the thing, as a random password can begin like any of them.
Patterns are compiled when first used, since most texts need few of them.
"""

import re

from ctxmode.masking.names import Secrecy, word_set, words_of

_SHORTEST = {Secrecy.PASSWORD: 4, Secrecy.KEY: 6, Secrecy.IF_MIXED: 6, Secrecy.IF_RANDOM: 10}
_SHORTEST_SCRAMBLED = 6
_LONG_KEY = 20
_LETTERS_IN_A_WORD = 2.5  # names have more on average, and random letters and digits fewer

_KEYWORDS = word_set(
    """true false null none nil undefined yes always never auto default string str bytes bool boolean text
    number integer object any self this value files compat required optional empty enabled disabled hidden
    hashed redacted masked missing invalid incorrect expired changed unknown passed failed skipped error
    encrypted varchar await async function lambda include omit same unset prompt todo
    replace_me replace-me"""
)
_SECRET_WORDS = word_set(
    """password passwords passwd passphrase pass pwd pw secret secrets token tokens key keys apikey hash
    hashed credential credentials creds auth"""
)
_FILLER_WORDS = word_set(
    """your my the some here example sample dummy fake test api access private client auth db user new old
    current confirm"""
)
_PROSE_WORDS = word_set(
    """a an the to of for is are was be in on or and if not no your you with must can from this that it
    password secret key token string"""
)

_NAME = r"(?:[a-z_][a-z_\d]*(?:[A-Z][a-z]+)*|[A-Z_][A-Z_\d]*|(?:[A-Z][a-z]+)+)"
_TEMPLATE = (
    r"\$\([a-z./-]+\s|\$\([A-Za-z_.]+\)"  # a shell or make
    rf"|[$#]\{{{_NAME}[}}.(\[:]"
    r"|\$?\{\{-?(?:\s|[\w.]+\}\})|<%=?\s|\{%\s"
    r"|![A-Za-z]+\s\S|[<\[(][A-Za-z]+(?:\s[A-Za-z]+)+[>\])]"  # a YAML tag, or words to replace
)
_STANDS_IN = {
    "$": rf"\${_NAME}|\$\d|\$env:\w+",
    "%": r"%[A-Za-z_]+%|(?:%(?:\(\w+\))?[sdvq]\W*)+",
    "<": r"<[A-Za-z/][A-Za-z _|/-]*>",
    "[": r"\[[A-Za-z _-]+\]|\[masked\].*",
    "(": r"\([A-Za-z _-]+\)",
    "@": r"@[A-Z_]+@",
    "_": r"__\w+__",
    "*": r"\*[a-z_-]+|\*\*[A-Za-z]+\*\*",  # YAML's aliases, and bold words
    **dict.fromkeys("&!", r".[a-z_-]+"),  # YAML's anchors and tags
    **dict.fromkeys("~./", r"(?:~|\.\.?|/[a-z]{2,})/[\w./-]+"),  # paths
}
"""Variables and blanks to fill in, by their first character."""
_FORMAT = rf"[\w:/ .-]*[$#]?\{{(?:\d?\}}\W*(?:\{{\d?\}}\W*)*|(?=[\w.]{{3}}|pw){_NAME}(?:\.\w+)*\}}.*)"
_MEASURE = r"""(?x)
    \d+(?:\.\d+){2}(?:-.*)? | \d+\.\d+\ ?m?s | \d{4}[-/]\d\d[-/]\d\d(?:[T\ ].*)?  # a version, time or date
  | 0x[0-9a-f]{1,8} | \d+bit"""
_ALGORITHMS = ("sha", "aes", "rsa", "base", "oauth", "varchar", "char", "md")
_NOT_SECRET_STARTS = ("http://", "https://", "file://", "required|", "nullable|")
_BLANKS = "*xX.•_#-"
_PATH = r"[!&*@$:]{0,2}[A-Za-z_][\w$]*(?:(?:[?!&]?\.|::|->)[A-Za-z_$][\w$]*)*[!?]?"
_AFTER_VARIABLE = r"[,;:)\]}]*(?:\s|$)|[,;|](?:[a-z_]{2,}|\$)\b|\)+[.;{]|\.?\*?$"
_STRING = r"""(["'`]).*?\1"""
_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>"
_NOT_WORDS = r"\d|[!#$%&*+=?@^~].|\w[(<\[{;|]\w|[a-z][A-Z]{2,}[a-z]|[A-Z][a-z][A-Z]|^[A-Z]{2,}[a-z]+[A-Z]"
_DEEPEST_BRACKETS = 4
_RANDOM = r"""(?ix) (?!0x|/|\w+://) (?=\S+$)
    (?: .*? (?<![a-z0-9]) (?=[a-z]*\d) (?=\d*[a-z]) [a-z0-9]{12}    # a long run of letters and digits
      | \w{8} (?:-\w{4}){3} -\w{12} $                               # a UUID
      | \w+ =+ $                                                    # base64
    )"""
# "Password", as the forms of other languages label it.
_TRANSLATIONS = word_set("Passwort Kennwort Wachtwoord Senha Parola Heslo Salasana Lozinka Adgangskode")


def may_be_secret(value: str, secrecy: Secrecy) -> bool:
    """Whether a value, taken as data and not as code, is a secret under a name of this secrecy."""
    if len(value) < _SHORTEST[secrecy] or value.lower().rstrip("?!") in _KEYWORDS:
        return False
    if secrecy is Secrecy.IF_RANDOM and not _is_random(value):
        return False
    if secrecy is Secrecy.IF_MIXED and not is_mixed(value):
        return False
    return not (_is_placeholder(value) or _is_label(value) or _names_a_secret(value))


def is_mixed(value: str) -> bool:
    """Whether a value is neither words nor a name: it has digits, symbols or scrambled letters."""
    if " " in value:
        return False
    return bool(re.search(_NOT_WORDS, value)) or is_scrambled(value)


def is_scrambled(value: str) -> bool:
    """Whether its letters and digits change kind too often for words."""
    words = words_of(value)
    length = sum(map(len, words))
    return length >= _SHORTEST_SCRAMBLED and length < _LETTERS_IN_A_WORD * len(words)


def is_prose(value: str) -> bool:
    """Whether several words are a sentence, and not a passphrase."""
    return bool(re.match(r"[A-Z][a-z]+ [a-z]", value)) or not _PROSE_WORDS.isdisjoint(value.lower().split())


def is_template(line: str) -> bool:
    """Whether a line begins with a template's tag or a shell's substitution, which may hold spaces."""
    return line.startswith(tuple("$#{<![(")) and bool(re.match(_TEMPLATE, line))


def is_expression(line: str) -> bool:
    """Whether a line begins with a call, an index, a generic type or a bracketed literal."""
    if not re.match(r"\S*\w", line):
        return True
    callee = re.match(rf"({_PATH})[(\[<{{]|[(\[{{/]", line)
    return callee is not None and not is_scrambled(callee[1] or "") and _is_well_formed(line)


def is_variable(line: str, *, expects_code: bool) -> bool:
    """Whether a line begins with the name of a variable, an attribute or a type.

    Args:
        line: A value and all that follows it on its line.
        expects_code: Whether the line is written as code is, so that any lone word is a variable.
    """
    path = re.match(_PATH, line)
    if not path or not re.match(_AFTER_VARIABLE, line[path.end() :]):
        return False
    ends_as_code = line.startswith((",", ";", ")"), path.end()) and "=" not in line.partition(" ")[0]
    return _reads_as_name(path[0], expects_code=expects_code or ends_as_code)


def _reads_as_name(path: str, *, expects_code: bool) -> bool:
    if is_scrambled(path) and not re.fullmatch(r"[a-z_.]+", path):
        return False
    words = [word.lower() for word in words_of(path)]
    if not words or words[-1] in _KEYWORDS:
        return True
    is_about_secrets = not _SECRET_WORDS.isdisjoint(words)
    if re.search(r"\d\d|\d[a-z]", path):
        return is_about_secrets and words[-1] in _SECRET_WORDS  # Ed25519PrivateKey
    if is_about_secrets:
        return expects_code or not path[0].isupper() or words[-1] in _SECRET_WORDS - {"secret", "pass"}
    is_type = words[-1] in ("field", "array", "type", "buffer")
    is_attribute = bool(re.match(r"[$@]?[a-z_]+(?:\??\.|::|->)[A-Za-z_]{2}", path))
    if expects_code and re.search(r"[_.]", path):
        return True
    return is_type or (not path[-1].isdigit() and (expects_code or is_attribute))


def _is_well_formed(line: str) -> bool:
    """Whether its brackets pair up, or are left open for the next line, around nothing scrambled."""
    code = re.sub(_STRING, "", line)
    first_word = code.partition(" ")[0]
    if any(map(is_scrambled, re.findall(r"[A-Za-z\d]+", first_word))):
        return False
    if re.search(r"[#^~\\`]|[\w)\]][@$]|[)\]}]\w", first_word):
        return False
    if " " in code.strip() or re.fullmatch(r"[\w.:$]*[(\[{]+", code.strip()):
        return not is_scrambled(first_word) or bool(re.match(r"\W*[a-z]{3}|\W*[a-z]\.[a-z]{3}", code))
    for _ in range(_DEEPEST_BRACKETS):
        code = re.sub(_BRACKETED, "", code)
    return bool(re.fullmatch(rf"(?:{_PATH})?[!?]?[,;:)\]}}]*\s*", code))


def _is_random(value: str) -> bool:
    if len(value) >= _LONG_KEY and re.match(_RANDOM, value):
        return True
    has_every_kind = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return has_every_kind and is_scrambled(value) and bool(re.fullmatch(r"[\w+=.~-]+", value))


def _is_placeholder(value: str) -> bool:
    if not value.strip(_BLANKS) or "***" in value or "xxxxxx" in value or value.endswith("..."):
        return True
    if value.startswith(_NOT_SECRET_STARTS) or is_template(value):
        return True
    if value.lower().rstrip("0123456789()-") in _ALGORITHMS:
        return True
    if value[0] in _STANDS_IN and re.fullmatch(_STANDS_IN[value[0]], value):
        return True
    if "{" in value and re.fullmatch(_FORMAT, value):
        return True
    number = value.lstrip("^~")
    return number[:1].isdigit() and bool(re.fullmatch(_MEASURE, number))


def _is_label(value: str) -> bool:
    if not value.isascii():
        return not re.search(r"(?=[!-~À-ɏ]{6})[!-~À-ɏ]*\d", value) or " " in value
    return value.rstrip(":") in _TRANSLATIONS or (" " in value and is_prose(value))


def _names_a_secret(value: str) -> bool:
    """`your-api-key`, `SHOP_AUTH_TOKEN` and `auth/resetPassword` only speak of one."""
    if not re.fullmatch(r"[A-Za-z_ ./:-]+\??", value) or is_scrambled(value):
        return False
    words = {word.lower() for word in words_of(value)}
    if _SECRET_WORDS.isdisjoint(words):
        return False
    is_identifier = bool(re.search(r"[_./:]", value))
    return is_identifier or "your" in words or words <= _SECRET_WORDS | _FILLER_WORDS
