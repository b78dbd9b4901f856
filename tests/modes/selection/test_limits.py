import pytest

from ctxmode.errors import TooLarge
from tests.conftest import ROOT
from tests.modes.selection.drawing import sketch

EXAMPLES = ROOT / "examples" / "selection"


def test_a_design_past_the_limit_is_read_as_text_and_refused_as_a_design(workspace, monkeypatch):
    monkeypatch.setattr("ctxmode.modes.selection.checks.MAX_VALUES", 2)
    cut = workspace.slice(EXAMPLES / "shop.json", "Place order", budget=300)
    assert cut.mode == "digest" and "Place order" in cut.text
    with pytest.raises(TooLarge, match="more than 2 values"):
        workspace.slice(cut.handle, mode="selection")
    with pytest.raises(TooLarge, match="more than 2 values"):
        workspace.slice(sketch())


def test_a_page_past_the_limit_is_refused_before_it_is_parsed(workspace, monkeypatch):
    monkeypatch.setattr("ctxmode.readers.limits._MOST_BYTES", 100)
    with pytest.raises(TooLarge, match="Use the digest mode"):
        workspace.slice(EXAMPLES / "checkout.html", node=".primary")
