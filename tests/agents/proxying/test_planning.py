"""What `install --history` writes. No proxy is started here."""

import json
import shutil

import pytest

from ctxmode.agents.hosts import load
from ctxmode.agents.install.values import read_settings
from ctxmode.agents.proxying.routes import route_in_use
from tests.agents.install.test_installer import THEIRS, snapshot, write

CLAUDE = ".claude/settings.json"
CODEX = ".codex/config.toml"
GATEWAY = "https://gateway.example/v1"
ESCAPED = GATEWAY.replace("/", "\\/")
ODD_JSON = f'\ufeff{{"a": "{GATEWAY}", /* it\'s " */ "env": {{"ANTHROPIC_BASE_URL" : "{ESCAPED}"}}}}\r\n'
SET_UPS = [
    ("claude-code", {}, "https://api.anthropic.com"),
    ("claude-code", THEIRS, "https://api.anthropic.com"),
    ("claude-code", {CLAUDE: '{"env": {"ENABLE_TOOL_SEARCH": "true"}}'}, "https://api.anthropic.com"),
    ("claude-code", {CLAUDE: '{"env":{"ANTHROPIC_BASE_URL":""}}'}, "https://api.anthropic.com"),
    (
        "claude-code",
        {CLAUDE: ODD_JSON},
        GATEWAY,
    ),
    ("codex", {}, "https://api.openai.com/v1"),
    ("codex", THEIRS, "https://api.openai.com/v1"),
    ("codex", {CODEX: "\ufeff[features]\r\ngoals = true\r\n"}, "https://api.openai.com/v1"),
    ("codex", {CODEX: f"# '{GATEWAY}'\nopenai_base_url='{GATEWAY}'  # 网关"}, GATEWAY),
    (
        "codex",
        {CODEX: f'model_provider = "a.b"\nmodel_providers."a.b" = {{base_url = "{GATEWAY}"}}'},
        GATEWAY,
    ),
]


def route_of(host, project=None):
    return route_in_use(load(host).folder(), project)


@pytest.mark.parametrize(("host", "files", "upstream"), SET_UPS)
def test_the_old_base_url_is_the_upstream_and_comes_back_exactly(command, user, host, files, upstream):
    write(user, files)
    before = snapshot(user)
    command("install", host, "--history", "--dry-run")
    assert snapshot(user) == before
    shown = command("install", host, "--history")
    assert route_of(host).upstream == upstream and route_of(host).undo in shown
    assert "Nothing to change" in command("install", host, "--history")
    assert "Nothing to change" in command("install", host)

    address = route_of(host).address.encode()
    command("install", host, "--no-history")
    assert not any(address in content for content in snapshot(user).values() if content)
    command("install", host, "--history")
    assert route_of(host).upstream == upstream
    command("uninstall", host)
    assert snapshot(user) == before


@pytest.mark.parametrize("host", ["pi", "opencode"])
def test_a_plugin_keeps_the_choice_until_it_is_changed(command, user, host):
    command("install", host, "--history")
    assert "Nothing to change" in command("install", host) and load(host).plan(None).has_history
    command("install", host, "--no-history")
    assert not load(host).plan(None).has_history


def test_tools_stay_deferred_only_where_the_provider_is_known_to_allow_it(command, user, monkeypatch):
    command("install", "claude-code", "--history")
    assert read_settings(user / CLAUDE)["env"]["ENABLE_TOOL_SEARCH"] == "true"
    command("uninstall", "claude-code")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", GATEWAY)
    command("install", "claude-code", "--history")
    assert route_of("claude-code").upstream == GATEWAY
    assert "ENABLE_TOOL_SEARCH" not in read_settings(user / CLAUDE)["env"]


def test_one_of_our_addresses_is_never_an_upstream(command, user, project, monkeypatch):
    write(user, {CLAUDE: json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY}})})
    before = snapshot(user, project)
    command("install", "claude-code", "--history")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", route_of("claude-code").address)
    command("install", "claude-code", "--history", "--project")
    assert route_of("claude-code", project).upstream == GATEWAY
    assert route_of("claude-code", project).port != route_of("claude-code").port
    command("uninstall", "claude-code")
    command("uninstall", "claude-code", "--project")
    assert snapshot(user, project) == before


@pytest.mark.parametrize(("host", "file"), [("claude-code", CLAUDE), ("codex", CODEX)])
def test_a_base_url_that_the_user_changed_since_stays(command, user, host, file):
    command("install", host, "--history")
    (user / file).write_text((user / file).read_text().replace(route_of(host).address, GATEWAY))
    command("uninstall", host)
    assert GATEWAY in (user / file).read_text() and "ctxmode" not in (user / file).read_text()


def test_the_way_back_outlasts_ctxmodes_own_folders(command, user, home):
    original = f"openai_base_url = '{GATEWAY}'\n"
    write(user, {CODEX: original})
    command("install", "codex", "--history")
    shutil.rmtree(home)
    command("uninstall", "codex")
    assert (user / CODEX).read_text() == original


@pytest.mark.parametrize(
    ("arguments", "files", "reason"),
    [
        (["claude-code"], {".claude/.credentials.json": '{"claudeAiOauth": {}}'}, "subscription"),
        (["claude-code"], {".claude.json": '{"oauthAccount": {"accountUuid": "1"}}'}, "subscription"),
        (["claude-code"], {CLAUDE: '{"env": {"CLAUDE_CODE_OAUTH_TOKEN": "t"}}'}, "subscription"),
        (["claude-code"], {CLAUDE: '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}'}, "BEDROCK"),
        (["claude-code"], {CLAUDE: '{"env": {"ANTHROPIC_BASE_URL": "gateway"}}'}, "not an http"),
        (["claude-code"], {CLAUDE: '{"env": {"ANTHROPIC_BASE_URL": "https://a:b@c.example"}}'}, "password"),
        (["codex"], {".codex/auth.json": '{"auth_mode": "chatgpt", "OPENAI_API_KEY": "k"}'}, "subscription"),
        (["codex"], {".codex/auth.json": '{"tokens": {"access_token": "t"}}'}, "subscription"),
        (["codex"], {CODEX: 'cli_auth_credentials_store = "keyring"'}, "keyring"),
        (["codex"], {CODEX: 'model_provider = "ollama"'}, "base_url"),
        (["codex"], {CODEX: "model_provider = "}, "cannot be read"),
        (["codex", "--project"], {}, "--project"),
        (["cursor"], {}, "Leave it out"),
        (["vscode"], {}, "Leave it out"),
    ],
)
def test_a_refusal_gives_its_reason_and_changes_nothing(command, user, project, arguments, files, reason):
    write(user, files)
    before = snapshot(user, project)
    assert reason in command("install", *arguments, "--history", status=1)
    assert snapshot(user, project) == before


def test_a_key_outranks_a_subscription(command, user, monkeypatch):
    provider = f'model_provider = "mine"\n[model_providers.mine]\nbase_url = "{GATEWAY}"\nenv_key = "KEY"\n'
    logins = {
        ".claude/.credentials.json": '{"claudeAiOauth": {}}',
        ".codex/auth.json": '{"tokens": {"a": 1}}',
    }
    write(user, logins | {CODEX: provider})
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    for host in ("claude-code", "codex"):
        command("install", host, "--history")
        assert route_of(host)
