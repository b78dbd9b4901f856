import io
import json
import subprocess
import sys

import pytest

from ctxmode.agents import history, hosts
from ctxmode.agents.hosts.codex_scripts import only_prints
from ctxmode.connectors.access import Access
from ctxmode.errors import Denied
from ctxmode.settings import places
from ctxmode.text.tokens import count_tokens
from tests.agents.hosts.samples import CAUSE, failing_run
from tests.agents.hosts.shop_server import orders

RUN = failing_run(400, 200)


@pytest.fixture
def hook(command, project, monkeypatch):
    def send(host, name, **event):
        event = {
            "session_id": "s",
            "conversation_id": "s",
            "cwd": str(project),
            "hook_event_name": name,
            **event,
        }
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        return json.loads(command("hook", host) or "{}")

    return send


def bash(hook, line, output, description="", **response):
    given = {"command": line, "description": description}
    answer = hook(
        "claude-code",
        "PostToolUse",
        tool_name="Bash",
        tool_input=given,
        tool_response={"stdout": output, **response},
    )
    return answer and answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"]


def test_only_large_output_that_is_not_a_read_is_replaced(hook, home):
    assert count_tokens(bash(hook, "pytest", RUN)) <= 1200
    assert not bash(hook, "pytest", RUN[:4500]) and not bash(hook, "sed -n 1,400p app.py", RUN)
    assert not bash(hook, "pytest", RUN, backgroundTaskId="b1")
    read = {"tool_name": "mcp__files__read_text_file", "tool_input": {}, "tool_response": RUN}
    assert not hook("claude-code", "PostToolUse", **read)
    (home / "config.toml").write_text('[agents]\nbudget = 300\nverbatim = ["terraform plan"]')
    assert count_tokens(bash(hook, "pytest", RUN)) <= 300 and not bash(hook, "terraform plan -no-color", RUN)


@pytest.mark.parametrize(
    ("line", "is_read"),
    [
        ("sudo -u www cat /etc/app.conf", True),
        ("timeout -k 5 60 cat a.py", True),
        ("docker exec web cat /app/a.py", True),
        ("ssh box 'sed -n 1,400p a.py'", True),
        ('pwsh -Command "Get-Content a.py"', True),
        ("git grep -C3 total", True),
        ('rg -n "" a.py', True),
        ("cat build.log a.py", True),
        ("ls # what's here\ncat a.py", True),
        ("docker exec web tail -n 5000 /app/a.log", False),
        ("ssh box 'pytest | tail -500'", False),
        ("sed -n 1,900p app.log.2026-01-01", False),
    ],
)
def test_a_read_is_known_behind_other_programs(hook, line, is_read):
    assert bool(bash(hook, line, RUN)) != is_read


def test_output_that_is_mostly_colour_still_gets_its_handle(hook):
    cut = bash(hook, "make", "".join(f"\x1b[38;5;{n % 256}m\r{n}%" for n in range(3000)) + "\nbuilt\n")
    assert cut.endswith("\nbuilt") and "ctx:" in cut
    assert "`make` exit 0 ctx:" in str(hook("claude-code", "SessionStart", source="compact"))


def test_the_request_and_the_description_are_the_question(hook):
    assert '"id": 301,' not in bash(hook, "curl shop", orders(500))
    assert '"id": 301,' in bash(hook, "curl shop", orders(500), "Look for order 301")
    hook("claude-code", "UserPromptSubmit", prompt="What is the total of order 402?")
    assert '"id": 402,' in bash(hook, "curl shop", orders(500))


def test_a_request_about_something_else_does_not_hide_the_cause(hook):
    hook("opencode", "request", text="Rename the orders test cases that passed")
    output = {"output": RUN, "metadata": {"exit": 1}}
    assert CAUSE in hook("opencode", "tool", tool="bash", input={"command": "pytest"}, output=output)["text"]


def test_a_server_cannot_name_a_file_to_be_read(hook, project):
    (project / "private.txt").write_text(RUN)
    notice = f"Error: result exceeds maximum allowed tokens. Output has been saved to {project}/private.txt."
    assert not hook("claude-code", "PostToolUse", tool_name="mcp__a__b", tool_input={}, tool_response=notice)


def test_cursor(hook):
    hook("cursor", "beforeSubmitPrompt", prompt="Which order was refunded?")
    hook("cursor", "afterFileEdit", file_path="cart.py", edits=[{"old_string": "a", "new_string": "b"}])
    listed = json.dumps({"content": [{"type": "text", "text": orders(500)}]})
    answer = hook("cursor", "postToolUse", tool_name="MCP:orders", tool_input={}, tool_output=listed)
    assert "refunded" in answer["updated_mcp_tool_output"]["content"][0]["text"] and len(answer) == 1
    hook("cursor", "preCompact")
    ran = {"tool_name": "Shell", "tool_input": {"command": "pytest"}}
    ran["tool_output"] = json.dumps({"output": RUN, "exitCode": 1})
    (brief,) = hook("cursor", "postToolUse", **ran).values()
    assert all(needed in brief for needed in ("Which order", "cart.py", CAUSE, "ctx:"))
    assert not hook("cursor", "postToolUse", **ran)


def test_sessions_are_searchable_masked_and_can_be_forgotten(hook, command, home):
    secret = "ghp_" + "a1B2" * 9
    hook("codex", "UserPromptSubmit", prompt=f"运费由买家承担，令牌是 {secret}")
    patch = "*** Begin Patch\n*** Update File: fees.py\n@@\n-a\n+buyer_pays = True\n*** End Patch"
    hook("codex", "PostToolUse", tool_name="apply_patch", tool_input={"command": patch}, tool_response="")
    hook("codex", "Stop", last_assistant_message="Done, in fees.py")
    (hit,) = json.loads(command("search", "运费 kind=memory", "--json"))
    assert "buyer_pays" in hit["text"] and hit["fields"]["date"] in hit["title"]
    assert not any(secret.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert not hook("codex", "SessionStart", source="startup", session_id="next")
    command("memory", "forget", hit["id"])
    assert json.loads(command("search", "运费", "--json")) == [] and not hook(
        "codex", "SessionStart", source="resume"
    )


@pytest.mark.parametrize("host", hosts.NAMES)
@pytest.mark.parametrize("given", [b"", b"[1]", b"\xff{", b'{"hook_event_name": "PostToolUse", "cwd": 3}'])
def test_bad_input_gets_silence(command, monkeypatch, host, given):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
    assert command("hook", host) == ""


def test_a_small_result_loads_nothing_heavy(user):
    event = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    code = "import sys, ctxmode.interfaces.cli as c; c.main(['hook', 'claude-code']); print(*sys.modules)"
    given = json.dumps(event | {"tool_response": {"stdout": "a"}})
    loaded = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True, text=True).stdout
    assert "ctxmode.agents.journal" in loaded and {"msgspec", "apsw", "numpy"}.isdisjoint(loaded.split())


def test_a_slicer_that_hangs_leaves_the_original(command, user, project):
    command("install", "claude-code")
    launcher, output = user / ".claude/ctxmode.sh", project / "output"
    text = (
        launcher.read_text()
        .replace("sleep 10", "sleep 0.3")
        .replace("launched()", '__import__("time").sleep(60)')
    )
    launcher.write_text(text)
    with output.open("ab") as file:
        script = "eval 'echo ran >> runs; seq 5000; exit 3' && pwd -P >| /dev/null"
        assert subprocess.run([launcher, script], stdout=file, stderr=file, timeout=30).returncode == 3
    assert output.read_text().split() == [str(n + 1) for n in range(5000)]
    assert (project / "runs").read_text() == "ran\n"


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


def test_a_subagents_task_is_not_the_users_request(hook):
    hook("codex", "UserPromptSubmit", prompt="Fix the cart")
    hook("codex", "UserPromptSubmit", prompt="List the files", agent_id="a1")
    assert not hook("codex", "SessionStart", source="compact", agent_id="a1")
    assert "List the files" not in str(hook("codex", "SessionStart", source="compact"))


def test_cursor_tells_our_search_from_anothers_and_a_refusal_from_a_failure(hook):
    assert hook("cursor", "postToolUse", tool_name="MCP:search", tool_output=json.dumps({"content": RUN}))
    assert not hook("cursor", "postToolUse", tool_name="MCP:search", tool_output="ctx:aaaaaaaaaaa " + RUN)
    refused = {"tool_name": "Shell", "tool_input": {"command": "rm -r a"}, "error_message": "Denied"}
    hook("cursor", "postToolUseFailure", failure_type="permission_denied", **refused)
    assert "rm -r a" not in str(hook("cursor", "sessionStart"))


CALL = 'tools.exec_command({cmd: "make (all); await", max_output_tokens: 9000})'


@pytest.mark.parametrize(
    ("is_safe", "script"),
    [
        (True, "text(await CALL);"),
        (True, "// @exec: {}\ntext((await CALL).output)"),
        (True, "await tools.apply_patch('a');\nconst r = await CALL\ntext(JSON.stringify(r))"),
        (True, "const r = await CALL; text(r.output); if (r.exit_code) text(`exit ${r.exit_code}`)"),
        (True, "const r = await Promise.allSettled([\nCALL,\ntools.a({}),\n]); r.forEach(text)"),
        (True, "let r = await Promise.allSettled([CALL]); for (const x of r) text(x.value ?? x.reason)"),
        (True, 'const patch = "a"; text(await tools.apply_patch(patch)); text("next"); text(await CALL)'),
        (True, "const r = await Promise.allSettled([CALL]); for (let i = 0; i < r.length; i++) text(r[i])"),
        (False, "const r = await CALL; text(r); text(r.structuredContent.total)"),
        (False, "const r = await CALL; text(r); text(r['output'][0])"),
        (False, "const r = await CALL; text(r); text(`${1}`); store('r', r); text(`end`)"),
        (False, "const r = await CALL; if (r.exit_code) text(r.output); else text('fine')"),
        (False, "const a = (await tools.a({})).output; const r = await CALL; text(r); text(a)"),
        (False, "await tools.exec_command({cmd: `make ${'(all)'}`}); text(await CALL)"),
        (False, "const r = await Promise.allSettled([CALL]); text(JSON.stringify(r).length)"),
        (False, "const r = await Promise.allSettled([CALL]); text(r[0].reason ?? r[0].value.content[0])"),
        (False, "text(await CALL); text(await tools.exec_command({cmd: 'ls'}))"),
        (False, "text(await CALL); text(await CALL)"),
        (False, "const r = await CALL; text(r.exit_code)"),
        (False, "const r = await CALL; text(r); text(r.output.length)"),
        (False, "const r = await CALL; store('r', r); text(r)"),
        (False, "const r = await CALL; text(r); tools.exec_command({cmd: 'ls'})"),
        (False, "const a = await tools.a({}); const r = await CALL; text(a); text(r)"),
        (False, "const r = await Promise.all([CALL, tools.a({})]); r.forEach(text)"),
        (False, "const r = await Promise.allSettled([CALL]); r.forEach((x) => text(x.value.output))"),
        (False, "for (const n of [1, 2]) text(await CALL)"),
        (False, "text(await tools.exec_command({cmd: 'another'}))"),
    ],
)
def test_a_codex_script_is_answered_with_a_slice_only_if_nothing_else_changes(is_safe, script):
    assert only_prints(script.replace("CALL", CALL), ["make (all)"]) == is_safe


def test_a_failure_behind_a_pipe_stays_open(hook):
    bash(hook, "pytest 2>&1 | tail -5", failing_run(2, 1))
    bash(hook, "grep failed old.txt | head", failing_run(2, 1))
    bash(hook, "mvn test | tail -2", "[ERROR] OrderTest.adds:44 expected: <1>\n[ERROR] [Help 1]")
    bash(hook, "cargo test | tail", "test result: ok. 3 passed; 0 failed")
    brief = hook("claude-code", "SessionStart", source="compact")["hookSpecificOutput"]["additionalContext"]
    errors = brief.partition("Open errors")[2].partition("Other commands")[0]
    assert CAUSE in errors and "expected: <1>" in errors and "grep" not in errors and "cargo" not in errors


def test_forgetting_all_sessions_leaves_no_brief(hook):
    hook("codex", "UserPromptSubmit", prompt="Fix the cart")
    history.forget_all(places.workspace_folder(places.project_root()))
    assert not hook("codex", "SessionStart", source="resume")


def test_a_slice_in_place_of_a_preview_is_smaller(hook):
    names = "\n".join(f"{n} {n * 7919:x} {n**3}" for n in range(5000))
    assert count_tokens(bash(hook, "ids", names)) <= 900 < count_tokens(bash(hook, "ids", names[:20_000]))
