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
_ASSIGNED = (
    r"""(?P<sign>(?:\\?["']\]?|\*\*|</\w+>)?(?:: (?:&?str|[sS]tring)(?= =))?"""
    r"[ \t]{0,30}+(?:=>|:=|[=:：](?:\*\*|</\w+>)?)[ \t]{0,30}+(?:<(?:code|b|span)>)?"
    r"""|>(?=[^<\s]{4,200}</)|(?:\\?["'],?)?\s{0,40}(?:\\?")?(?<=[\s"])value(?:\\?")?[:=] ?)"""
    r"""(?:(?P<quote>\\?["']|`)(?![\s,+:)\]}])"""
    r"""(?P<quoted>(?:(?!(?P=quote)|"[,:}\]])(?:\\.|[^\n\\])){4,}+)(?P=quote)"""
    r"|(?P<bare>(?![\[({=])(?:(?![;&][\w -]{1,30}=|&\w+;|,\w+[=:])[!#-&(-;=?-\[\]-_a-~]){4,}+))"
)

# Patterns are compiled when first used, as most texts need few of them. Names are in lower case.
_PASSWORD = r"""(?:pass(?:word|wd|phrase)|[a-z][_.](?:pass|pwd)|[;"']pwd)$"""
_SECRET = (
    r"(?:secret|secret_key_base|(?:api|access|private|secret)[_.-]?key"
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
    r"[$#@%][{(]|\$[A-Z_\d]+$|[$!][A-Za-z_]+$|%\w+%|[<{\[(].*[>}\])]$|[*xX.•-]+$|.*(?:\*\*\*|\.\.\.$|\{\w*\})"
    r"|~?/[a-z]+/|\.\.?/|\w+://|0x[0-9a-f]{1,8}$"
)
_WORD = (
    r"(?i)(?:true|false|null|none|undefined|string|bytes\d*|bool|boolean|text|number|object|self|value|files"
    r"|compat|required|optional|empty|enabled|disabled|hidden|redacted|missing|invalid|incorrect|expired"
    r"|changed|unknown|(?:\D*[\W_])?(?:password|passwd|passphrase|secret|token|key|pwd)s?(?:[\W_]\D*)?)\??$"
)
_LABEL = r"[A-Z][a-z]+(?:$| )|.*[^\0-~]"
_CODE = r"(?i)[!&*@$]?[a-z_][\w.,:?!-]*(?:\(|\[|->)|[$@]?[a-z_]\w*(?:\??\.[a-z_]\w*)+!?$"
_VARIABLE = (
    r"[a-z][a-z\d]*(?:[A-Z][a-z]+)*(?:Password|Secret|Token|Key|Hash|Pwd|_secret|_password)\d?$"
    r"|[A-Z]\w*Key$|Secret(?:Str|Bytes)"
)


def assigned_secret(text: str, name_end: int) -> tuple[int, int, int]:
    """The span of the secret after a name, empty if there is none, and where to look for the next."""
    if not (match := re.compile(_ASSIGNED, re.ASCII).match(text, name_end)):
        return 0, 0, name_end
    start, value = match.start(match.lastindex or 0), match["quoted"] or match["bare"].rstrip(",;.)]}")
    line = text[max(name_end - 200, 0) : name_end].rpartition("\n")[2]
    if _is_secret(line, value[:200], match):
        return start, start + len(value), match.end()
    # Reading a long word again from each name in it, as in `key=key=…`, would take quadratic time.
    return 0, 0, match.end() if match["bare"] and len(value) > 200 else name_end


def _is_secret(line: str, value: str, match: re.Match[str]) -> bool:
    """`line` ends with the name."""
    name, is_constant = line[-30:].lower(), line[-3:].isupper()
    is_password = bool(re.search(_PASSWORD, name))
    if not (is_password or re.search(_SECRET, name) or (is_constant and name.endswith("_token"))):
        if len(value) < 20 or not re.match(_RANDOM, value) or re.search(_PUBLIC, name):
            return False
        is_named = line.endswith("_KEY") or re.search(_SECRET_IF_RANDOM, line.lower())
        return bool(is_named) and bool(match["quote"] or not re.match(_CODE, value) or len(value) > 60)
    is_count = value.isdigit() and name.endswith("token")
    if len(value) < (4 if is_password else 6) or is_count or re.match(_PLACEHOLDER, value):
        return False
    if re.match(_WORD, value):
        return False
    has_digit, sign = any(map(str.isdigit, value)), match["sign"]
    if match["quote"]:
        is_label = re.match(_LABEL, value) or (" " in value and not (is_constant or has_digit))
        return not is_label and (is_password or is_constant or has_digit)
    is_environment = is_constant and sign == "="
    if re.match(_VARIABLE, value) or (re.match(_CODE, value) and not (is_environment and has_digit)):
        return False
    # A setting stands alone on its line. Code has spaces around `=`, or goes on after the value.
    end = match.start("bare") + len(value)
    is_alone = match.string[end : end + 1] in "\r\n" and re.fullmatch(r"[\s+-]*[\w.-]+", line)
    is_setting = (
        (is_alone and sign.rstrip() in ("=", ":")) or "value" in sign or sign == ">" or "--" in name[-12:]
    )
    if is_environment or (is_password and is_setting):
        return True
    is_name = (sign[0] in "\\\"'" and not value.isdigit()) or (" =" in sign and value[:-1] == "password")
    return has_digit and len(value) >= (6 if is_password else 8) and not is_name
