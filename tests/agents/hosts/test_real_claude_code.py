"""The real Claude Code, judged by what its model is sent."""

import json
import re
import sys

import pytest

from ctxmode.text.tokens import count_tokens
from tests.agents.hosts.rig import results
from tests.agents.samples import CAUSE, SHOP
from tests.agents.shop_server import orders

ALLOWED = ["Bash", "Write", "Edit", "mcp__shop", "mcp__ctxmode"]
READ_BACK = {"name": "mcp__ctxmode__slice", "input": {"source": "HANDLE", "lines": "1201-1202"}}


def bash(command, **more):
    return {"name": "Bash", "input": {"command": command, "description": "Run it", **more}}


def install(rig, *options, allow=ALLOWED, deny=(), **settings):
    permissions = {"allow": allow, "deny": list(deny)}
    rig.write(rig.home / ".claude/settings.json", {"permissions": permissions, **settings})
    rig.write(rig.home / ".claude.json", {"mcpServers": {"shop": SHOP}})
    rig.ctxmode("install", "claude-code", *options)


def claude(rig, steps, prompt="Fix the cart", *options, **environment):
    return rig.run("claude", ["-p", prompt, "--permission-mode", "default", *options], steps, **environment)


@pytest.mark.parametrize(("sandbox", "options"), [(False, ()), (True, ()), (False, ("--project",))])
def test_a_failing_run_arrives_as_its_cause_and_reads_back(real, sandbox, options):
    install(real, *options, sandbox={"enabled": sandbox})
    steps = [bash("sh check.sh"), bash("touch ~/outside; ctxmode slice HANDLE --lines 7-7"), READ_BACK]
    failed, by_shell, more = results(claude(real, steps))
    assert failed.startswith("Exit code 3\n") and CAUSE in failed and count_tokens(failed) < 1250
    assert 'mcp__ctxmode__slice(source="ctx:' in failed
    assert "test_case_1200 PASSED" in more
    assert (real.project / "runs").read_text() == "ran\n"
    assert (real.home / "outside").exists() != sandbox
    ledger = json.loads(real.ctxmode("stats", "--json"))
    assert ledger["slices"] == 1 and 2000 < ledger["would_send"] < 4000  # not the 40,000 that it printed
    assert ledger["read_back"] > 0 and ledger["standing"] > 0
    assert "test_case_6 PASSED" in by_shell


def test_ctxmodes_own_commands_work_in_the_sandbox(real):
    install(real, sandbox={"enabled": True})
    lines = ["ctxmode run -- sh check.sh", "ctxmode search total_in_cents", "ctxmode slice run.txt"]
    wrapped, found, refused = results(claude(real, map(bash, lines)))
    assert CAUSE in wrapped and "ctx:" in wrapped and CAUSE in found and "MCP tools" in refused


def test_what_succeeds_is_sliced_too(real):
    install(real)
    calls = [{"name": "mcp__shop__orders", "input": {"count": count}} for count in (2, 500, 5000)]
    steps = [bash("sh check.sh 0"), READ_BACK, *calls]
    passed, more, few, many, too_many = results(claude(real, steps, "Which order was refunded?"))
    assert "ctx:" in passed and "persisted-output" not in passed and "test_case_1200" in more
    assert few.startswith(orders(2))
    assert all(
        "ctx:" in text and "refunded" in text and count_tokens(text) < 1400 for text in (many, too_many)
    )


def test_a_result_in_several_blocks_is_stored_as_its_text(real):
    install(real)
    step = {"name": "mcp__shop__orders", "input": {"count": 5000, "shape": "blocks"}}
    (cut,) = results(claude(real, [step], "Which order was refunded?"))
    assert '"refunded"' in cut and "\\" not in cut


def test_everything_else_is_as_it_was(real):
    real.write(real.project / "sub/module.py", "".join(f"value_{n} = {n}\n" for n in range(1200)))
    commands = [
        "printf 'a\\tb\\033[31m 中文\\n'; echo warned >&2; exit 7",
        "cat run.txt | wc -l; sh check.sh > out.txt; wc -c < out.txt",
        "cd sub",
        "pwd; cat module.py",
        "cat module.py missing.py",
        "python3 - <<'EOF'\nprint(\"it's\", '$HOME')\nEOF",
        "sh -c 'kill -9 $$'; echo $?",
    ]
    install(real)
    with_us = results(claude(real, map(bash, commands)))
    real.ctxmode("uninstall", "claude-code")
    without = results(claude(real, map(bash, commands)))
    assert with_us[:-1] == without[:-1] and "value_600 = 600" in with_us[3]
    assert with_us[-1].endswith("137")


def test_commands_in_the_background_keep_their_output(real):
    install(real)
    steps = [
        bash("sh check.sh", run_in_background=True),
        # This one is moved to the background by its timeout, and ends only once the next has started.
        bash("until [ -e go ]; do sleep 0.1; done; sh check.sh 4", timeout=500),
        bash(
            "touch go; python3 -c 'import time; time.sleep(3)'; "
            "grep -c PASSED $TMPDIR/claude-*/*/*/tasks/*.output"
        ),
    ]
    counted = results(claude(real, steps))[-1]
    assert re.findall(r":(\d+)", counted).count("2400") == 2


def test_what_was_not_allowed_still_is_not(real):
    real.write(real.project / "private/plan.txt", "the secret plan")
    steps = [
        bash("sh check.sh"),
        bash("touch unasked"),
        bash("rm run.txt"),
        {"name": "mcp__ctxmode__slice", "input": {"source": "private/plan.txt"}},
    ]
    install(real, allow=["Bash(sh check.sh)", "mcp__ctxmode"], deny=["Bash(rm:*)", "Read(./private/**)"])
    allowed, unasked, denied, read = results(claude(real, steps))
    assert CAUSE in allowed and "denied" in denied and "deny" in read and "secret plan" not in read
    assert not (real.project / "unasked").exists() and (real.project / "run.txt").exists()
    real.ctxmode("uninstall", "claude-code")
    assert results(claude(real, steps[1:3])) == [unasked, denied]


@pytest.mark.parametrize("trouble", ["off", "removed", "broken"])
def test_without_a_working_ctxmode_the_original_arrives(real, trouble):
    install(real)
    launcher = real.home / ".claude/ctxmode.sh"
    if trouble == "removed":
        launcher.write_text(launcher.read_text().replace(sys.executable, "/gone/python"))
    elif trouble == "broken":
        real.write(real.home / ".config/ctxmode/config.toml", "budget = [")
    (failed,) = results(claude(real, [bash("sh check.sh")], CTXMODE_OFF=str(int(trouble == "off"))))
    assert failed.startswith("Exit code 3\ntests/test_orders.py::test_case_0 PASSED") and "ctx" not in failed
    assert (real.project / "runs").read_text() == "ran\n"


def test_the_brief_follows_a_compaction_and_a_fresh_start_has_only_pins(real):
    install(real)
    real.ctxmode("memory", "keep", "Prices are integers", "--pin")
    real.ctxmode("memory", "keep", "The office is in Hangzhou")
    file = str(real.project / "cart.py")
    write = {"name": "Write", "input": {"file_path": file, "content": "total = 1\n"}}
    edit = {"name": "Edit", "input": {"file_path": file, "old_string": "1", "new_string": "round(1.5)"}}
    claude(real, [write, bash("sh check.sh"), edit, bash("sh check.sh")], "Fix the rounding in the cart")
    resumed = claude(real, [], "No, never use floats", "--continue")
    assert "[ctxmode: a record" in json.dumps(resumed[-1])
    compacted = claude(real, [{**bash("echo done"), "tokens": 999_000}], "Go on", "--continue")[-1]
    sent = json.dumps(compacted["messages"], ensure_ascii=False)
    assert "being continued from a previous conversation" in sent and "test_case_1999" not in sent
    brief = sent.rpartition("[ctxmode:")[2]
    assert "echo done" in brief  # so it is not the one that the resume gave
    for needed in (
        "Fix the rounding",
        "never use floats",
        "cart.py",
        CAUSE,
        "round(1.5)",
        "ctx:",
        "are integers",
    ):
        assert needed in brief
    fresh = json.dumps(claude(real, [], "Hello")[-1])
    assert "Prices are integers" in fresh and "Hangzhou" not in fresh and "rounding" not in fresh
    assert "never use floats" in real.ctxmode("search", "floats kind=memory")


def test_a_read_on_the_same_line_does_not_cost_the_cause(real):
    install(real)
    lines = ["head -1 check.sh; sh check.sh", "sh check.sh > out.txt; code=$?; cat out.txt; exit $code"]
    assert all(CAUSE in text and "ctx:" in text for text in results(claude(real, map(bash, lines))))


def test_a_refused_command_leaves_no_secret_behind(real):
    secret = "ghp_" + "a1B2" * 9
    install(real, deny=["Bash(gh:*)"])
    assert "denied" in results(claude(real, [bash(f"gh auth {secret}")]))[0]
    files = (real.home / ".local/share/ctxmode").rglob("*")
    assert not any(secret.encode() in file.read_bytes() for file in files if file.is_file())


def test_an_agent_that_uninstalls_ctxmode_keeps_its_shell(real):
    install(real)
    gone, after = results(claude(real, [bash("ctxmode uninstall claude-code"), bash("echo still here")]))
    assert "Run this again" in gone and after == "still here"
    real.ctxmode("uninstall", "claude-code")
    assert not (real.home / ".claude/ctxmode.sh").exists()


def test_the_trap_that_windows_uses_does_the_prefixs_job(real):
    install(real)
    file = real.home / ".claude/settings.json"
    settings = json.loads(file.read_text())
    del settings["env"]["CLAUDE_CODE_SHELL_PREFIX"]
    set_trap = f"{sys.executable} -c 'from ctxmode.agents.hosts.claude_code_trap import *; set_trap()'"
    settings["hooks"]["SessionStart"].append({"hooks": [{"type": "command", "command": set_trap}]})
    real.write(file, settings)
    steps = [bash("sh check.sh"), READ_BACK, bash("mkdir sub; cd sub"), bash("pwd; exit 7")]
    failed, more, _, small = results(claude(real, steps))
    assert failed.startswith("Exit code 3\n") and CAUSE in failed and count_tokens(failed) < 1250
    assert "test_case_1200 PASSED" in more
    assert small == f"Exit code 7\n{real.project}/sub"
