import json

import pytest

from ctxmode.agents import hosts
from ctxmode.connectors.access import Access
from ctxmode.errors import Denied


@pytest.mark.parametrize(
    ("host", "file", "rules"),
    [
        ("claude-code", "~/.claude/settings.json", '{"permissions": {"deny": ["Read(./a/private/**)"]}}'),
        ("claude-code", ".claude/settings.json", '{"permissions": {"ask": ["Read(/a/private)"]}}'),
        ("claude-code", ".claude/settings.local.json", '{"permissions": {"deny": ["Read(plan.*)"]}}'),
        ("claude-code", "~/.claude/settings.json", '{"permissions": {"deny": ["Read(//**/private/*)"]}}'),
        (
            "claude-code",
            ".claude/settings.json",
            '{"sandbox": {"filesystem": {"denyRead": ["./a/private"]}}}',
        ),
        ("codex", "~/.codex/config.toml", '[permissions.p.filesystem.":project_roots"]\n"**/*.txt" = "deny"'),
        ("claude-code", "~/.claude/remote-settings.json", '{"permissions": {"deny": ["Read(private/**)"]}}'),
        ("claude-code", ".claude/settings.json", r'{"permissions": {"deny": ["Read(a/pri\\vate)"]}}'),
        (
            "claude-code",
            ".claude/settings.json",
            '{"sandbox": {"filesystem": {"denyRead": ["/", "a/private"]}}}',
        ),
        ("codex", ".codex/config.toml", '[permissions.filesystem]\ndeny_read = ["/**/plan.txt"]'),
        (
            "codex",
            ".codex/config.toml",
            '[permissions.p.filesystem]\n":tmpdir" = "deny"\n"a/private" = "deny"',
        ),
        ("codex", ".codex/config.toml", '[permissions.filesystem]\ndeny_read = ["**/*.{crt,txt}"]'),
        ("gemini-cli", ".geminiignore", "# mine\nprivate/\n"),
        ("cursor", ".cursorignore", "\ufeff*.txt\r\n"),
        ("cursor", ".cursorignore", "**/a/**/plan.txt"),
        ("cursor", ".cursorignore", "a/**/private"),
        ("cursor", ".cursor/cli.json", '{"permissions": {"deny": ["Read(a/private/*)"]}}'),
        ("opencode", "opencode.jsonc", '{"permission": {"read": {"*": "allow", "*/private/*": "deny",}}}'),
    ],
)
def test_our_tools_honour_the_hosts_read_rules(user, project, monkeypatch, host, file, rules):
    settings = user / file[2:] if file.startswith("~") else project / file
    settings.parent.mkdir(exist_ok=True)
    settings.write_bytes(rules.encode())
    monkeypatch.setenv("CTXMODE_HOST", host)
    access = hosts.restricted(Access(roots=(project,)), project)
    assert access.check_path(project / "a/open.md")
    with pytest.raises(Denied):
        access.check_path(project / "a/private/plan.txt")


def test_only_a_profiles_rule_around_the_project_is_left_to_codexs_sandbox(user, project):
    (user / ".codex").mkdir()
    around, codex = json.dumps(str(project.parent)), hosts.load("codex")
    (user / ".codex/config.toml").write_text(f'[permissions.p.filesystem]\n{around} = "deny"')
    assert not codex.denied(project)
    (user / ".codex/config.toml").write_text(f"[permissions.filesystem]\ndeny_read = [{around}]")
    assert Access(deny=tuple(codex.denied(project))).denies(project / "a.txt")


def test_a_rule_through_a_link_holds_where_it_leads(user, project, monkeypatch):
    (user / "keys").symlink_to(project / "real")
    (user / ".claude").mkdir()
    (user / ".claude/settings.json").write_text('{"permissions": {"deny": ["Read(~/keys/**)"]}}')
    monkeypatch.setenv("CTXMODE_HOST", "claude-code")
    with pytest.raises(Denied):
        hosts.restricted(Access(roots=(project,)), project).check_path(project / "real/a.txt")
