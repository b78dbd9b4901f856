"""Tells a secret that is given to a name from code, a placeholder or a label."""

import re

NAMES = {
    "pass": "(?:word|wd|phrase)?",
    "pwd": "",
    "secret": "(?:_key_base)?",
    "token": "",
    "key": "",
    "auth": "",
    "sig": "(?:nature)?",
    "sess": "(?:ion)?_?(?:id)?",
}
"""How the names end under which a value may be secret: a literal, and what may follow it."""
# What follows a name in code, settings, a query, XML, or a pair of `name` and `value`.
# `password::hash` and `password:12:` are places in code.
_ASSIGNED = (
    r"""(?P<sign>(?:\\?["']\]?|\*\*|</\w+>)?(?:: (?:&?str|[sS]tring)(?= =))?"""
    r"[ \t]{0,30}+(?!::|:\d+:)(?:=>|:=|[=:：](?:\*\*|</\w+>)?)[ \t]{0,30}+(?:<(?:code|b|span)>)?"
    r"""|>(?=[^<\s]{4,200}</)|(?:\\?["'],?)?\s{0,40}(?:\\?")?(?<=[\s"])value(?:\\?")?[:=] ?)"""
    r"""(?:(?P<quote>\\?["']|`)(?![\s,+:)\]}])"""
    r"""(?P<quoted>(?>(?:(?!(?P=quote)|"[,:}\]])(?:\\.|[^\n\\])){4,100000}))(?P=quote)"""
    r"|(?P<bare>(?![\[({=])(?>(?:(?![;&][\w -]{1,30}=|&\w+;|,\w+[=:])[!#-&(-;=?-\[\]-_a-~]){4,100000})))"
)

# Patterns are compiled when first used, as most texts need few of them. Names are in lower case.
_PASSWORD = (
    r"""(?:password|passphrase|(?<!/)passwd|[a-z][_.]pwd|[;"']pwd"""
    r"|(?:db|sql|redis|mail|smtp|ftp|admin|user|root|auth|default)[_.]pass)$"
)
_SECRET = (
    r"(?:secret|secret_key_base|[a-z][_.]pass|(?:api|access|private|secret)[_.-]?key"
    r"|(?:access|refresh|auth|api|bot|session|private)[_.-]?token)$"
)
_SECRET_IF_RANDOM = (
    r"(?:token|(?:account|app|auth|client|encryption|license|master|sign|signing|subscription)[_.-]?key"
    r"""|[?&](?:key|sig|x-\w+-signature)|["'_]auth|cookie\\?["']?[:=].*sess\w*)$"""
)
_PUBLIC = (
    r"(?:(?:page|next|continuation|cursor|sync)[_.-]?token|(?:pub|public|publishable|cache|gpg)[_.-]?key)$"
)

# Values.
_RANDOM = (
    r"(?i)(?!0x|/|\w+://)(?=\S{20,}$)"
    r"(?:.*?(?<![a-z0-9])(?=[a-z]*\d)(?=\d*[a-z])[a-z0-9]{12}|\w{8}(?:-\w{4}){3}-\w{12}$|\w+=+$)"
)
_PLACEHOLDER = (
    r"[$#@%][{(]|\$[A-Z_\d]+$|[$!*&][A-Za-z_]+$|%\w+%|%s\b|[<{\[(].*[>}\])]$|[*xX.•-]+$"
    r"|.*(?:\*\*\*|\.\.\.$|\{\w*\})|~?/[a-z]+/|\.\.?/|\w+://|0x[0-9a-f]{1,8}$"
)
_VERSION_OR_TIME = r"[\^~]?\d+(?:\.\d+){2}(?:$|-)|\d+\.\d+ ?m?s$|\d{4}-\d\d-\d\d[T ]\d\d:"
_WORD = (
    r"(?i)(?:true|false|null|none|undefined|string|bytes\d*|bool|boolean|text|number|object|self|value|files"
    r"|compat|required(?:\|.*)?|optional|empty|enabled|disabled|hidden|hashed|redacted|missing|invalid"
    r"|incorrect|expired|changed|unknown|passed|failed|skipped|error"
    r"|(?:\D*[\W_])?(?:password|passwd|passphrase|secret|token|key|pwd)s?(?:[\W_]\D*)?)\??$"
)
_LABEL = r"[A-Z][a-z]+(?:$| )|.*[^\0-~]"
_CODE = r"(?i)[!&*@$]?[a-z_][\w.,:?!-]*(?:\(|\[|->)|[$@]?[a-z_]\w*(?:\??\.[a-z_]\w*)+!?$"
_VARIABLE = (
    r"[a-z][a-z\d]*(?:[A-Z][a-z]+)*(?:Password|Secret|Token|Key|Hash|Pwd|_secret|_password|_key)\d?$"
    r"|[A-Z]\w*(?:Key(?:Types?)?|Str|Bytes|Array|Field|Password[A-Z][a-z]+)$"
)


def assigned_secret(text: str, name_end: int) -> tuple[int, int, int]:
    """The span of the secret after a name, empty if there is none, and where to look for the next."""
    if not (match := re.compile(_ASSIGNED, re.ASCII).match(text, name_end)):
        return 0, 0, name_end
    start, value = match.start(match.lastindex or 0), match["quoted"] or match["bare"].rstrip(",;.)]}")
    end = start + len(value)
    line = text[max(name_end - 200, 0) : name_end].rpartition("\n")[2]
    if _is_secret(line, match["sign"], value[:200], bool(match["quote"]), text[end : end + 1] in "\r\n"):
        return start, end, match.end()
    # Reading a long word again from each name in it, as in `key=key=…`, would take quadratic time.
    return 0, 0, match.end() if match["bare"] and len(value) > 200 else name_end


def _is_secret(line: str, sign: str, value: str, is_quoted: bool, ends_line: bool) -> bool:
    """`line` ends with the name."""
    name, is_constant = line[-30:].lower(), line[-3:].isupper()
    has_digit, is_environment = any(map(str.isdigit, value)), is_constant and sign == "="
    is_password = bool(re.search(_PASSWORD, name))
    is_token = (
        is_constant and name.endswith("_token") and (has_digit or is_environment)
    )  # parsers have others
    if not (is_password or is_token or re.search(_SECRET, name)):
        return _is_random_key(line, value, is_quoted)
    if len(value) < (4 if is_password else 6) or _stands_for_something(line, value):
        return False
    if is_quoted:
        is_label = re.match(_LABEL, value) or (" " in value and not (is_constant or has_digit))
        return not is_label and (is_password or is_constant or has_digit)
    if re.match(_VARIABLE, value) or (re.match(_CODE, value) and not (is_environment and has_digit)):
        return False
    # A setting stands alone on its line. Code has spaces around `=`, or goes on after the value.
    is_alone = ends_line and sign.rstrip() in ("=", ":") and re.fullmatch(r"[\s+-]*[\w.-]+", line)
    is_setting = is_alone or "value" in sign or sign == ">" or "--" in name[-12:]
    if is_environment or (is_password and is_setting):
        return True
    is_variable = (sign[0] in "\\\"'" and not value.isdigit()) or value[:-1] in ("password", "passwd")
    return has_digit and len(value) >= (6 if is_password else 8) and not is_variable


def _is_random_key(line: str, value: str, is_quoted: bool) -> bool:
    """Under a name such as `token`, which means many things, only a long random value is secret."""
    if not re.match(_RANDOM, value) or re.search(_PUBLIC, line[-30:].lower()):
        return False
    is_code = not is_quoted and len(value) <= 60 and re.match(_CODE, value)
    return not is_code and bool(line.endswith("_KEY") or re.search(_SECRET_IF_RANDOM, line.lower()))


def _stands_for_something(line: str, value: str) -> bool:
    """A placeholder, a plain word, a measure, or the name again: `RESET_PASSWORD = "auth/resetPassword"`."""
    name, echo = line[-60:].lower().replace("_", ""), value.rpartition("/")[2].lower()
    is_count = value.isdigit() and name.endswith("token")
    is_echo = len(echo) > 8 and name.endswith(echo)
    return is_count or is_echo or any(re.match(one, value) for one in (_PLACEHOLDER, _WORD, _VERSION_OR_TIME))
