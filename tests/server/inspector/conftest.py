import pytest


@pytest.fixture(autouse=True)
def hosts_folder(tmp_path_factory, monkeypatch):
    """The Savings view reads coding agents' transcripts, which must not be the developer's own."""
    folder = tmp_path_factory.mktemp("hosts")
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(variable, str(folder))
    return folder
