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

_ARGUMENT = r"""["']?((?![$%<{*\[-]|pass(?:word)?\b)[!#-&(-\[\]-_a-~]{4,})"""
_WITH_DIGIT = r"(?=\S{0,200}\d)" + _ARGUMENT
_COMMAND = r"(?:[^\n|;]{0,300}? )??"
_CHINESE = (
    r"""(?:\\?["']|\*\*)?(?: ?[:：=|是为為]){1,2} ?(?:\\?["']|`)?"""
    r"(?=[!-~]{0,60}\d)(?![$%<{*\[]|(?:sha|aes|rsa|base|oauth|varchar)[(-]?\d|\d+bit)"
    r"([!#-&(-\[\]-_a-z~]{6,})(?<![,;)])"
)
CONTEXTS = {
    "://": r"""(?:[^\s/:"'\\]{0,100}:(?![$%<{*\[]|&lt;|(?:pass(?:word|wd)?|pwd|token)@|\d+[?,#;])"""
    r"""([^\s/"'\\]{3,200})|((?=[a-z]*\d)[a-z0-9]{32,}))@""",
    "bearer ": r"((?=[\w.~+/|-]{0,200}\d)[\w.~+/|-]{16,}=*)",
    "authorization": r"""\\?["']?[:=] ?\\?["']?(?:(?:basic|token|apikey|bot) """
    r"((?![a-z]{1,12}\b)[\w+/.-]{8,}=*)|((?=[a-z]*\d)[a-z0-9]{20,}+[\w+/.-]*=*))",
    "-----begin ": r"[a-z0-9 ]{0,20}private key(?: block)?-----((?=(?s:.){0,300}?[a-z0-9+/]{40})"
    r"(?:(?>(?:[^-]|-(?!----)){40,20000})(?=-----end )|(?:(?:\s|\\[rn])+[a-z0-9+/=]{40,}+)+))",
    "hooks.slack.com/": r"(?:services|workflows|triggers)/([\w/]{40,})",
    "/bot/v2/hook/": r"([\w-]{30,})",  # Feishu
    "/api/webhooks/": r"\d+/([\w-]{60,})",  # Discord
    "curl ": _COMMAND + r"""(?-i:-u ?|--user[ =])["']?[^\s:"']{1,100}:""" + _ARGUMENT,
    "mysql": r"(?:dump|admin|sh)? (?:-[^\n|;]{0,200}? )??(?-i:-p)(?!ort\b)" + _ARGUMENT,
    "sshpass -p": " ?" + _ARGUMENT,
    "redis-cli ": _COMMAND + "-a " + _ARGUMENT,
    "docker login ": _COMMAND + "-p " + _ARGUMENT,
    "identified ": r"(?:with \w+ )?by (?=')" + _ARGUMENT,
    " password '": r"(?<=(?-i:PASSWORD) ')" + _ARGUMENT,
    "machine ": r"\S+\s+login \S+\s+password " + _ARGUMENT,  # .netrc
    **dict.fromkeys(
        ("--password ", "--token ", "--api-key ", "--client-secret ", "requirepass "), _WITH_DIGIT
    ),
    **dict.fromkeys(("密码", "密碼", "密钥", "密鑰", "秘钥", "口令", "令牌"), _CHINESE),
}
"""Matched in any case, and only the group is hidden."""
