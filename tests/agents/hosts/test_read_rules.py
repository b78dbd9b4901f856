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


def gemini_access(user, project, *rules):
    policies = user / ".gemini/policies"
    policies.mkdir(parents=True)
    (policies / "mine.toml").write_text("".join(f"[[rule]]\n{rule}\n" for rule in rules))
    return Access(deny=tuple(hosts.load("gemini-cli").denied(project)))


@pytest.mark.parametrize(
    "pattern",
    [
        r"private/",
        r"\.txt",
        r'"file_path":".*\.(pem|txt)"',
        r'\x00"file_path":"a/private/',
        r'"file_path"\s*:\s*"[^"]*/priv(?:ate)?/[^"]+"',
        r"(?i)file_path.*PLAN\.\w{2,4}",
        r"keys|[/\\]private[/\\]",
        r'"(file_path|dir_path)":"(.*/)?plan\.txt"',
    ],
)
def test_gemini_clis_policies_are_honoured(user, project, pattern):
    rule = f"toolName = ['read_file']\ndecision = 'deny'\npriority = 9\nargsPattern = '{pattern}'"
    access = gemini_access(user, project, rule)
    assert access.denies(project / "a/private/plan.txt")
    assert not access.denies(project / "a/open.md")


@pytest.mark.parametrize(
    ("other_rule", "is_denied"),
    [
        ("toolName = 'read_file'\ndecision = 'allow'\npriority = 1", True),
        ("toolName = 'read_file'\ndecision = 'allow'\npriority = 9", False),
        ("toolName = 'write_file'\ndecision = 'allow'\npriority = 9", True),
    ],
)
def test_the_strongest_of_gemini_clis_rules_on_every_file_decides(user, project, other_rule, is_denied):
    access = gemini_access(user, project, "toolName = '*'\ndecision = 'deny'\npriority = 5", other_rule)
    assert access.denies(project / "a.md") == is_denied


def test_gemini_clis_rules_on_other_calls_hide_nothing(user, project):
    denial = "toolName = '*'\ndecision = 'deny'\npriority = 5\n"
    rules = [denial + "mcpName = 'shop'", denial + """argsPattern = '"command":".*'"""]
    assert not gemini_access(user, project, *rules).deny
