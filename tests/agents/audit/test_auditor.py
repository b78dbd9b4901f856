"""The rules of an audit, without a host."""

import json
import os
import time

import pytest

from ctxmode.agents.audit import measuring
from ctxmode.agents.audit.claude_code import ClaudeCodeAdapter
from ctxmode.agents.audit.codex import CodexAdapter
from ctxmode.agents.audit.parts import Catalogue, Measurement, Part, Server, list_items
from ctxmode.agents.audit.replica import Replica
from ctxmode.agents.audit.usage import Usage
from ctxmode.agents.hosts import claude_code, codex

KEY = "the-users-own-key"


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return file


def session(user, name, *, version="2.1.358", cwd="/elsewhere", calls=(), prompt="go", **fields):
    content = [{"type": "tool_use", "id": tool, "name": tool, "input": given} for tool, given in calls]
    common = {"version": version, "cwd": str(cwd), "timestamp": "2027-01-01T12:00:00Z", **fields}
    rows = [
        {"type": "user", "message": {"content": prompt}, **common},
        {"type": "assistant", "message": {"id": f"msg_{name}", "content": content}, **common},
    ]
    return write(user / f".claude/projects/p/{name}.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))


def annotated(project, *parts):
    measurement = Measurement("2.1.358", "model", 1, is_sandboxed=True, parts=list(parts))
    Usage(ClaudeCodeAdapter(project)).annotate(measurement)
    return parts


def test_a_session_counts_only_for_what_it_could_have_used(user, project):
    session(user, "old", version="2.1.37")
    session(user, "here", cwd=project)
    session(user, "newer", version="2.2.0")
    session(user, "subagent", isSidechain=True)
    skill = write(user / ".claude/skills/new/SKILL.md", "")
    os.utime(skill, (time.time() + 60,) * 2)
    parts = annotated(
        project,
        Part("tool", "Workflow", 1),
        Part("server", "private", 1, project=project),
        Part("skill", "new", 1, source=skill),
    )
    assert [part.unused_in for part in parts] == [2, 1, 0]


@pytest.mark.parametrize(
    ("part", "how"),
    [
        (Part("skill", "报告", 1), {"prompt": "<command-name>/报告</command-name>"}),
        (Part("skill", "pdf", 1), {"calls": [("Read", {"file_path": "C:\\skills\\pdf\\SKILL.md"})]}),
        (Part("agent", "critic", 1), {"calls": [("Task", {"subagent_type": "critic"})]}),
        (Part("server", "my.db", 1), {"calls": [("mcp__my_db__query", {})], "isSidechain": True}),
        (Part("server", "docs", 1), {"calls": [("ReadMcpResourceTool", {"server": "docs"})]}),
        (Part("server", "a-b", 1), {"calls": [("mcp__ctxmode__codemode", {"code": "tools.mcp__a_b__x()"})]}),
        (Part("tool", "cron", 1, members=("CronCreate", "CronList")), {"calls": [("CronList", {})]}),
    ],
)
def test_every_way_of_using_a_part_is_a_use(user, project, part, how):
    session(user, "a", **how)
    used, other = annotated(project, part, Part(part.kind, "other", 1))
    assert used.last_used and not other.last_used


@pytest.mark.parametrize("tool", ["Read", "Edit", "Write", "Bash", "Grep", "Agent", "ATomorrowsTool"])
def test_a_tool_that_may_read_edit_or_run_stays(user, project, tool):
    request = {"messages": [], "tools": [{"name": tool}]}
    adapter = ClaudeCodeAdapter(project)
    _, [part] = adapter.split(request, [])
    assert not adapter.switch_off(part) and not CodexAdapter(project).switch_off(part)


@pytest.mark.parametrize(
    ("settings", "may_move"),
    [
        ({"permissions": {"deny": ["mcp__my-shop__refund"]}}, False),
        ({"permissions": {"ask": ["mcp__my-shop"]}}, False),
        ({"permissions": {"ask": ["mcp__*"]}}, False),
        ({"permissions": {"allow": ["mcp__ctxmode"]}}, False),
        ({"hooks": {"PreToolUse": [{"matcher": "mcp__.*__refund"}]}}, False),
        ({"permissions": {"allow": ["mcp__ctxmode", "mcp__my-shop__*"]}}, True),
        (
            {
                "permissions": {"deny": ["Bash(rm *)", "mcp__my"]},
                "hooks": {"PreToolUse": [{"matcher": "Bash"}]},
            },
            True,
        ),
    ],
)
def test_the_gateway_never_widens_a_permission(user, project, settings, may_move):
    file = write(user / ".claude/settings.json", settings)
    server = Server("my-shop", {}, file, catalogue=Catalogue([{"name": "refund"}]))
    assert (not ClaudeCodeAdapter(project).obstacle_to_gateway(server)) == may_move


def test_a_repository_cannot_approve_its_own_servers(user, project):
    write(project / ".mcp.json", {"mcpServers": {"a": {}, "b": {}}})
    write(project / ".claude/settings.json", {"enableAllProjectMcpServers": True})
    write(user / ".claude.json", {"projects": {project.as_posix(): {"enabledMcpjsonServers": ["b"]}}})
    assert [server.name for server in ClaudeCodeAdapter(project).servers()] == ["b"]


@pytest.mark.parametrize("adapter", [ClaudeCodeAdapter, CodexAdapter])
def test_no_key_enters_the_replica(user, project, tmp_path, monkeypatch, adapter):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    write(user / ".claude/settings.json", {"env": {"A": KEY}, "apiKeyHelper": KEY, "aNewSetting": KEY})
    write(user / ".claude/.credentials.json", KEY)
    write(user / ".claude/CLAUDE.md", "@.credentials.json @settings.json")
    write(user / ".codex/auth.json", KEY)
    write(user / ".codex/agents/a.toml", f'name = "a"\nmodel_provider = "{KEY}"')
    write(user / ".codex/config.toml", f'profile = "p"\n[profiles.p]\nmodel = "m"\nmodel_provider = "{KEY}"')
    replica = Replica(tmp_path / "replica")
    launch = adapter(project).stage(replica, [])
    contents = [file.read_text() for file in replica.root.rglob("*") if file.is_file()]
    assert len(contents) == 2 and KEY not in str((launch, contents))


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude-code", "managed-settings.json", {"apiKeyHelper": "x"}, "sets apiKeyHelper"),
        ("claude-code", "managed-settings.d/a.json", {"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}, "USE_VERTEX"),
        ("claude-code", "managed-settings.json", {"aNewSetting": 1}, "sets aNewSetting"),
        ("claude-code", "managed-settings.json", "{broken", "cannot be read"),
        ("claude-code", "managed-mcp.json", {}, "managed-mcp.json"),
        ("codex", "managed_config.toml", 'model_provider = "mine"', "sets model_provider"),
        ("codex", "hooks.json", {"hooks": {}}, "sets hooks"),
        ("claude-code", "managed-settings.json", {"permissions": {"deny": ["WebFetch"]}}, "not on PATH"),
    ],
)
def test_managed_settings_must_be_known_to_be_harmless(
    command, tmp_path, monkeypatch, host, name, content, cause
):
    write(tmp_path / "managed" / name, content)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(claude_code, "MANAGED_FOLDERS", (str(tmp_path / "managed"),))
    monkeypatch.setattr(codex.Codex, "system_folder", lambda _: tmp_path / "managed")
    assert cause in command("audit", host, status=1)


@pytest.mark.skipif(os.name == "nt", reason="a shell script")
def test_without_a_sandbox_a_wrapper_script_is_refused(command, tmp_path, monkeypatch):
    write(tmp_path / "bin/claude", f"#!/bin/sh\n: > {tmp_path}/ran").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(claude_code, "MANAGED_FOLDERS", ())
    monkeypatch.setattr(measuring, "sandbox_prefix", lambda _: [])
    assert "it is a script" in command("audit", "claude", status=1)
    assert not (tmp_path / "ran").exists()


def test_undoing_nothing_changes_nothing(command, user):
    assert "Nothing to undo" in command("audit", "codex", "--undo")
    assert not list(user.iterdir())


def test_a_listing_is_split_by_name():
    listing = "Skills:\n\n- a (A): One\n\nmore\n- plug:b: Two\n- 丙\n\nToday"
    assert list_items(listing) == {"a": "- a (A): One\n\nmore\n", "plug:b": "- plug:b: Two\n", "丙": "- 丙"}
