import pytest

from ctxmode.codemode import pool
from ctxmode.errors import Unavailable


def test_without_the_engine_only_a_script_is_refused(make, monkeypatch):
    monkeypatch.setattr(pool, "find_spec", lambda name: None)
    codemode = make()
    assert codemode.description
    with pytest.raises(Unavailable, match="pip install quickjs-ng"):
        codemode.run("return 1")
