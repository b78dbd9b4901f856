import re
from pathlib import Path

import ctxmode


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, as on Debian 12, `re` matches `(?:…)*+` wrongly. `(?>(?:…)*)` means the same."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{+\d*,?\d*\}+)\+")
    files = list(Path(ctxmode.__file__).parent.rglob("*.py"))
    assert files
    assert [file.name for file in files if possessive.search(file.read_text("utf-8"))] == []
