import re

import pytest

from ctxmode.text.regexes import lazy_regex


def test_it_acts_as_the_compiled_pattern():
    word = lazy_regex(r"(?P<word>[a-z]+)", re.IGNORECASE)
    assert word.findall("Two words") == ["Two", "words"] and word.match("1a") is None
    assert word.groupindex == {"word": 1} and lazy_regex(rb"\d").sub(b"#", b"a1") == b"a#"


def test_it_is_compiled_on_first_use():
    broken = lazy_regex("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("")
