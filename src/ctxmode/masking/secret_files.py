"""Which files hold secrets, by their names. A backup, a copy or a variant of one does too."""

import re
from fnmatch import translate
from functools import cache, lru_cache
from pathlib import PurePath

SECRET_FILES = (
    *(".env", ".env[._ -]*", "*.env", ".envrc", ".dev.vars", ".netrc", "_netrc", ".npmrc", ".pypirc"),
    *(".pgpass", ".git-credentials", ".htpasswd", ".my.cnf", "kubeconfig", "*.kubeconfig"),
    *("credentials", "credentials.json", ".credentials.json", "client_secret*.json", "service-account*.json"),
    *(
        "secrets.json",
        "secrets.y*ml",
        "secrets.toml",
        "*.tfstate",
        "*.tfstate.*",
        "*.tfvars",
        "*.tfvars.json",
    ),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
)
# A repository's own config can hold a token in a remote's URL.
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure", ".docker", ".git"})

_TEMPLATE = r"[._-](?:example|sample|template|dist|pub)$"
_BACKUP = r"ba?k|bkp|backup|old|orig(?:inal)?|saved?|copy|new|prev(?:ious)?|te?mp|rej|sw[a-p]|副本|备份|拷贝"
_STAGE = r"local|dev(?:elopment)?|test(?:ing)?|qa|uat|stag(?:e|ing)|prod(?:uction)?|live"
_NUMBER = r"v?\d[\dtz:]*|\(\d+\)"
_MARK = rf"[._ -]+(?:(?:{_BACKUP}|{_STAGE})\d*|{_NUMBER})|\(\d+\)"
# The marks that an editor, a file manager or a person adds to a name.
_MARKS = (
    rf"(?:~|#|\.(?:gz|bz2|xz|zst|txt)|{_MARK})$",  # after it
    rf"(?:{_MARK})(?=\.[a-z]+$)",  # before its extension
    rf"^(?:#|\.#|copy of |(?:{_BACKUP}|{_STAGE})[._-])",  # before it
    r"^\.(?=.+\.sw[a-p]$)",  # Vim hides its swap files
)
_LONGEST_NAME = 255  # that a file system takes
_NAMES_REMEMBERED = 4096


def is_secret(path: PurePath) -> bool:
    """Whether a file may hold secrets, as far as its path tells."""
    folders = (part.lower() for part in path.parts)
    return not SECRET_FOLDERS.isdisjoint(folders) or is_secret_name(path.name)


@lru_cache(maxsize=_NAMES_REMEMBERED)
def is_secret_name(name: str) -> bool:
    """Whether this is the name of a secret file, or becomes one as its variants' marks are taken off."""
    # Windows ignores trailing dots and spaces, and reads `name:stream` from the file `name`.
    name = name.lower().partition(":")[0].rstrip(". ")[-_LONGEST_NAME:]
    if re.search(_TEMPLATE, name):
        return False
    if _secret_names().match(name):
        return True
    unmarked = {re.sub(mark, "", name) for mark in _MARKS}
    return any(map(is_secret_name, unmarked - {name}))


@cache
def _secret_names() -> re.Pattern[str]:
    return re.compile("|".join(map(translate, SECRET_FILES)))
