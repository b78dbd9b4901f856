"""The examples that need a provider, or that no page runs."""

import re
import runpy

import pytest

from tests.chat.proxy.provider import provider  # noqa: F401
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "conversations.md").read_text(encoding="utf-8")
TITLED = dict(re.findall(r'^```python title="(.*?)"\n(.*?)^```', PAGE, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("title", TITLED)
def test_the_docs_examples_get_an_answer(title, provider, project, monkeypatch, capsys):  # noqa: F811
    from agents import set_tracing_disabled

    set_tracing_disabled(True)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    exec(TITLED[title], {})
    assert capsys.readouterr().out == "Noted.\n"


def test_the_support_bot_recalls_the_fee(capsys):
    runpy.run_path(str(ROOT / "examples" / "chat" / "support.py"))
    assert "运费是12元" in capsys.readouterr().out
