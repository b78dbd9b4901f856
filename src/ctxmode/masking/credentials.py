"""What credentials look like. Each rule is a literal, which is cheap to look for, and what must follow it."""

_RANDOM_TAIL = r"(?=[\w.-]{0,200}\d)[\w-]{20,}"
TOKENS = {
    **dict.fromkeys(("AKIA", "ASIA"), r"(?![A-Z]{16}(?<=ASIA.{16}))[0-9A-Z]{16}(?![\w+])"),  # AWS
    "LTAI": r"(?![A-Z]{12})[A-Za-z0-9]{12,20}(?![\w+/])",  # Alibaba Cloud
    "AKID": r"[A-Za-z0-9]{32}(?![\w+/])",  # Tencent Cloud
    "AIza": r"[\w-]{35}(?![\w+/])",  # Google
    **dict.fromkeys(("GOCSPX-", "figd_", "dckr_pat_", "AGE-SECRET-KEY-", "pypi-AgE"), r"[\w-]{24,}"),
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"(?![a-z_]{30})\w{30,}"),
    **dict.fromkeys(("glpat-", "glrt-", "gldt-", "glptt-", "glcbt-"), r"[\w-]{20,}(?:\.\w\w\.\w{7,})?"),
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[A-Za-z0-9]{16,}"),
    **dict.fromkeys(("npm_", "hf_", "gsk_", "xai-", "shpat_", "sntryu_", "rubygems_"), r"[A-Za-z0-9]{32,}"),
    **dict.fromkeys(("ya29.", "hvs.", "PMAK-", "ATATT3", "sha256~"), _RANDOM_TAIL + r"(?:[.=][\w-]+)*"),
    "sk-": r"(?=[\w-]{0,200}\d)(?:(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}|[A-Za-z0-9]{20,})",
    "xox": r"(?:e\.xox)?[abceoprs]-(?=\w{0,30}\d)[\w-]{10,}",  # Slack
    "xapp-": r"\d-[\w-]{20,}",
    "SG.": r"[\w-]{22}\.[\w-]{43}",  # SendGrid
    "eyJ": r"(?<![_-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,}",  # a JSON Web Token
    # A private key in base64, as Kubernetes holds it.
    "LS0tLS1CRUdJTiB": r"(?:SU0EgUFJJ|QUklWQVRF|FQyBQUklW|PUEVOU1NI)[\w+/]+=*",
}
"""Matched in this case at the start of a word, and hidden whole."""

_NOT_PLACEHOLDER = (
    r"""(?!(?:\$\w+|\$?[{(][\w .{}-]*[})]|<[\w -]+>|\[\w+\]+|%s|%\w+%|\*+|&lt;[\w-]+&gt;"""
    r"""|pass(?:word|wd)?|pwd|token)(?:[\s@"'\\]|$))"""
)
# A word of a command line: up to its closing quote, or else up to a space.
_ARGUMENT = (
    rf"""["']?{_NOT_PLACEHOLDER}("""
    r"""(?<=')(?:''|'"'"'|[^'\n"]|"(?![,:}\]\n])){4,200}(?=')"""
    r"""|(?<=")(?![,:}\]\s])(?:\\.|[^"\\\n]){4,200}(?=")"""
    r"""|(?<!["'])(?!-)[!#-&(-\[\]-_a-~]{4,})"""
)
_OTHER_ARGUMENTS = r"(?:[^\n|;]{0,300}? )??"
_URL_PASSWORD = (
    r"""[^\s/:"'\\]{0,100}:"""  # the user
    rf"{_NOT_PLACEHOLDER}(?!\$?\{{[\w.]+\}}|\d+[?,#;]\w+=|\d+[,;][\w.]+@)"  # a port, and what follows it
    r"""((?:[^\s/"'\\]{3,200}|(?!\d*/)[^\s"'\\@]{3,60})(?=@(?!sha\d+:)[\w\[$<{]))"""
)
_URL_TOKEN = r"((?=[a-z]*\d)[a-z0-9]{32,})@"
_QUERY_KEY = r"((?=[a-z%_-]*\d)[\w%+/-]{20,}=*)"
_AUTHORIZATION = (
    r"""\\?["']?[:=] ?\\?["']?"""
    r"(?:(?:basic|token|apikey|bot) ((?![a-z]{1,12}\b)[\w+/.-]{8,}=*)"
    r"|((?=[a-z]*\d)[a-z0-9]{20,}+[\w+/.-]*=*))"  # with no scheme
)
_PRIVATE_KEY = (
    r"[a-z0-9 ]{0,20}private key(?: block)?-----"
    r"((?=(?s:.){0,300}?[a-z0-9+/]{40})"  # code that only names the header has no base64 after it
    r"(?:(?>(?:[^-]|-(?!----)){40,20000})(?=-----end )"
    r"|(?:(?:\s|\\[rn])+[a-z0-9+/=]{40,}+)+))"  # cut off before its end
)
_SESSION_COOKIE = r"""[^\n]{0,200}?sess(?:ion)?_?(?:id)?=((?=[\w.%-]{0,200}\d)[\w.%+/-]{20,}=*)"""
CONTEXTS = {
    "://": rf"(?=[^\s@]{{0,300}}+@)(?:{_URL_PASSWORD}|{_URL_TOKEN})",
    **dict.fromkeys(("?key=", "&key=", "?sig=", "&sig=", ";sig="), _QUERY_KEY),
    "bearer ": r"((?=[\w.~+/|-]{0,200}\d)[\w.~+/|-]{16,}=*)",
    "authorization": _AUTHORIZATION,
    **dict.fromkeys(("cookie:", "cookie=", 'cookie"', "cookie'", "cookie\\"), _SESSION_COOKIE),
    "-----begin ": _PRIVATE_KEY,
    "hooks.slack.com/": r"(?:services|workflows|triggers)/([\w/]{40,})",
    "/bot/v2/hook/": r"([\w-]{30,})",  # Feishu
    "/api/webhooks/": r"\d+/([\w-]{60,})",  # Discord
    "curl ": _OTHER_ARGUMENTS
    + r"""(?-i:-u ?|--user[ =])(?:'[^\s:"']{1,100}:"""
    + _NOT_PLACEHOLDER
    + r"""([^'"\n]{4,200})|"?[^\s:"']{1,100}:"""
    + _ARGUMENT
    + ")",
    "mysql": r"(?:dump|admin|sh)? (?:-[^\n|;]{0,200}? )??(?-i:-p)(?!ort\b)" + _ARGUMENT,
    "sshpass -p": " ?" + _ARGUMENT,
    "redis-cli ": _OTHER_ARGUMENTS + "-a " + _ARGUMENT,
    "docker login ": _OTHER_ARGUMENTS + "-p " + _ARGUMENT,
    "identified ": r"(?:with \w+ )?by (?=')" + _ARGUMENT,
    "machine ": r"\S{1,200}\s+login \S{1,200}\s+password " + _ARGUMENT,  # .netrc
}
"""Matched in any case, and only the group is hidden."""

ADDRESSES = ("@tcp(", "@unix(")
"""In Go's `user:password@tcp(host)`, the literal comes after the secret."""
BEFORE_ADDRESS = (
    r"""(?:^|[\s="'`(])[\w.-]+:"""  # the user
    rf"""{_NOT_PLACEHOLDER}(?!%v$|")((?:[^\s"]|"(?![,:}}\]])){{3,}})(?<!\\)$"""
)
