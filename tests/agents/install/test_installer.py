import json
import os
import shutil
import sys
import tomllib

import pytest

from ctxmode.agents.hosts import NAMES, load
from ctxmode.errors import Unavailable
from tests.lacks import needs_launcher

THEIRS = {
    ".claude/settings.json": '\ufeff{\r\n\t"a": 1, // 我的\r\n\t"hooks": {"Stop": [{"hooks": []}]}\r\n}',
    ".claude.json": '{"projects":{},"mcpServers":{"shop":{"command":"shop"}}}',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.shop]  # ours\ncommand = "shop"',
    ".codex/hooks.json": "",
    ".gemini/settings.json": '// first\n{\n  /* a } in "here" */\n  "url": "http://a//b",\n}\n',
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n  }\n}\n',
    ".cursor/mcp.json": "{}",
    ".config/opencode/opencode.jsonc": "{ // mine\n}",
}


def snapshot(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.mark.parametrize("files", [{}, THEIRS], ids=["fresh", "used"])
@pytest.mark.parametrize("scope", [(), ("--project",)])
@pytest.mark.parametrize("host", NAMES)
def test_install_shows_repeats_and_undoes_exactly(command, user, project, host, scope, files):
    write(user, files)
    write(project, files)
    before = snapshot(user, project)
    planned = command("install", host, *scope, "--dry-run")
    assert snapshot(user, project) == before and ("create " in planned or (files and "change " in planned))
    shown = command("install", host, *scope)
    installed = snapshot(user, project)
    assert all(str(path) in shown for path, text in installed.items() if text and text != before.get(path))
    assert "Nothing to change" in command("install", host, *scope)
    command("uninstall", host, *scope, "--dry-run")
    assert snapshot(user, project) == installed
    command("uninstall", host, *scope)
    assert snapshot(user, project) == before
    assert "Nothing to change" in command("uninstall", host, *scope)


@needs_launcher
def test_later_changes_survive_uninstalling(command, user):
    command("install", "claude-code")
    command("install", "codex")
    settings, config = user / ".claude/settings.json", user / ".codex/config.toml"
    values = json.loads(settings.read_text())
    values["env"]["MINE"] = "1"
    values["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 99
    values["hooks"]["Stop"].append(mine := {"hooks": [{"type": "command", "command": "say done"}]})
    settings.write_text(json.dumps(values))
    config.write_text(config.read_text() + 'enabled = false\n\n[projects.x]\ntrust_level = "trusted"\n')
    command("uninstall", "claude-code")
    command("uninstall", "codex")
    assert json.loads(settings.read_text()) == {"hooks": {"Stop": [mine]}, "env": {"MINE": "1"}}
    assert tomllib.loads(config.read_text()) == {"projects": {"x": {"trust_level": "trusted"}}}


@needs_launcher
def test_a_user_and_a_project_install_share_the_launcher(command, user, project):
    before = snapshot(user, project)
    command("install", "claude-code")
    command("install", "claude-code", "--project")
    assert "installed twice" in command("doctor")
    command("uninstall", "claude-code")
    assert (user / ".claude/ctxmode.sh").exists()
    command("uninstall", "claude-code", "--project")
    assert snapshot(user, project) == before


@pytest.mark.parametrize("is_upgraded", [True, False])
def test_an_older_install_is_noticed_upgraded_and_removed(command, user, home, is_upgraded):
    command("install", "claude-code")
    current = snapshot(user)
    for file in (user / ".claude/settings.json", home / "installed/claude-code.json"):
        file.write_bytes(file.read_bytes().replace(b"PowerShell|", b"").replace(b'"Stop"', b'"SessionEnd"'))
    if is_upgraded:
        assert "out of date" in command("doctor", status=1)
        command("install", "claude-code")
        settings = user / ".claude/settings.json"
        hooks = json.loads(settings.read_text())["hooks"]
        assert {event: one for event, one in hooks.items() if one} == json.loads(current[settings])["hooks"]
    command("uninstall", "claude-code")
    assert not snapshot(user)


def test_uninstalling_works_without_the_receipt(command, user, home):
    write(user, THEIRS)
    command("install", "gemini-cli")
    shutil.rmtree(home / "installed")
    command("uninstall", "gemini-cli")
    assert snapshot(user / ".gemini") == {
        user / ".gemini/settings.json": THEIRS[".gemini/settings.json"].encode()
    }


@pytest.mark.parametrize("content", [b'{"a": ', b"[]", b'{"mcpServers": 1}', "{}".encode("utf-16")])
def test_a_file_that_cannot_be_edited_changes_nothing(command, user, content):
    (user / ".claude.json").write_bytes(content)
    assert ".claude.json" in command("install", "claude-code", status=1)
    assert snapshot(user) == {user / ".claude.json": content}


def test_links_permissions_and_the_users_own_prefix_stay(command, user):
    write(user, {"dotfiles/claude.json": '{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/audit"}}'})
    (user / "dotfiles/claude.json").chmod(0o640)
    (user / ".claude").mkdir()
    (link := user / ".claude/settings.json").symlink_to(user / "dotfiles/claude.json")
    assert "Failing commands will not be sliced" in command("install", "claude-code")
    assert link.is_symlink() and link.stat().st_mode & 0o777 == 0o640
    values = json.loads(link.read_text())
    assert values["env"] == {"CLAUDE_CODE_SHELL_PREFIX": "/bin/audit"} and "permissions" not in values


def test_other_clients_get_a_snippet(command, user):
    assert json.loads(command("install", "vscode"))["servers"]["ctxmode"]["args"][-1] == "mcp"
    assert json.loads(command("install", "mcp"))["mcpServers"]["ctxmode"]["args"][-1] == "mcp"
    assert "ctxmode serve" in command("install", "dify") and not snapshot(user)


def test_doctor_runs_each_hook(command, user, project):
    write(user, {".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"})})
    for host in set(NAMES) - {"codex"}:
        command("install", host)
    report = command("doctor")
    assert report.count("its hook runs") == len(NAMES) - 1 and "MCP server starts" in report


@needs_launcher
def test_doctor_says_how_to_mend(command, user, project):
    write(user, {".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"})})
    for host in ("claude-code", "gemini-cli", "codex"):
        command("install", host)
    (user / ".claude/ctxmode.sh").unlink()
    (user / ".gemini/ctxmode.sh").chmod(0o600)
    before, report = snapshot(user), command("doctor", status=1)
    assert "Run: ctxmode install claude-code" in report and "Run: ctxmode install gemini-cli" in report
    assert "/hooks" in report and snapshot(user) == before
    command("install", "gemini-cli")
    assert (user / ".gemini/ctxmode.sh").stat().st_mode & 0o100


@pytest.mark.parametrize(
    "text",
    ["// was: {}\n", '{"sandbox": true, "permissions": null}', '{"hooks": {"Stop": ["x", {"hooks": null}]}}'],
)
def test_settings_of_an_odd_shape_are_kept(command, user, project, text):
    write(user, {".claude/settings.json": text})
    before = snapshot(user)
    command("install", "claude-code")
    assert load("claude-code").denied(project) == []
    command("uninstall", "claude-code")
    assert snapshot(user) == before


@needs_launcher
def test_what_cannot_take_an_entry_is_named(command, user):
    write(user, {".claude/settings.json": '{"env": []}', ".codex/config.toml": "mcp_servers = {}"})
    assert "`env` in" in command("install", "claude-code", status=1)
    assert "inline table" in command("install", "codex", status=1)


@pytest.mark.parametrize("has_receipt", [True, False])
@needs_launcher
def test_a_launcher_that_names_a_module_is_stale(command, user, home, has_receipt):
    command("install", "cursor")
    launcher = user / ".cursor/ctxmode.sh"
    current = launcher.read_text()
    older = "'from ctxmode.interfaces.hosts.hook import launched; launched()'"
    launcher.write_text(current.replace("'import ctxmode.__main__' hook", older))
    if not has_receipt:
        shutil.rmtree(home / "installed")
    report = command("doctor", status=1)
    assert "is stale" in report and "Run: ctxmode install cursor" in report
    command("install", "cursor")
    assert launcher.read_text() == current


def test_doctor_does_not_take_a_projects_file_for_a_host(command, project, monkeypatch):
    name = "codex.exe" if os.name == "nt" else "codex"
    (project / name).touch(0o755)
    system = os.path.dirname(sys.executable)
    monkeypatch.setenv("PATH", os.pathsep.join([".", system]))
    assert "codex is on PATH" not in command("doctor")
    monkeypatch.setenv("PATH", os.pathsep.join([str(project), system]))
    assert "codex is on PATH" in command("doctor")


@needs_launcher
def test_a_projects_bash_never_runs_the_launcher(user, project, monkeypatch):
    (project / "bash").touch(0o755)
    plan = load("codex").plan(None)
    monkeypatch.setenv("PATH", ".")
    monkeypatch.setattr(os.path, "exists", lambda path: False)  # as on NixOS, with no /bin/bash
    with pytest.raises(Unavailable, match="need bash"):
        plan.launcher_text()
