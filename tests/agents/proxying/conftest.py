import os

import pytest

from ctxmode.agents.proxying.routes import ROUTES_NAME


@pytest.fixture(autouse=True)
def no_provider(user, monkeypatch):
    """The shell names no provider and no key, and no proxy outlasts the test."""
    for name in list(os.environ):
        if name.startswith(
            ("ANTHROPIC_", "OPENAI_", "CLAUDE", "CODEX_", "PI_", "ENABLE_TOOL")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    yield
    for routes in user.glob(f"*/{ROUTES_NAME}"):
        routes.unlink()
