"""The real Codex, Gemini CLI and OpenCode, judged by what their models are sent."""

import json
import sys

from ctxmode.text.tokens import count_tokens
from tests.agents.hosts.rig import URL, results
from tests.agents.samples import CAUSE, SHOP

RANGE = {"source": "HANDLE", "lines": "101-102"}
QUESTION = "Fix the cart. Which order was refunded?"


def check(failed, more, orders):
    assert CAUSE in failed and "exit 3" in failed and count_tokens(failed) < 1250
    assert "test_case_100 PASSED" in more
    assert "refunded" in orders and "ctx:" in orders and count_tokens(orders) < 1250


def check_brief(request):
    brief = json.dumps(request).partition("[ctxmode: a record")[2]
    assert all(needed in brief for needed in ("Fix the cart", CAUSE, "exit 3", "ctx:"))


def install_codex(rig):
    provider = f'name = "mock"\nbase_url = "{URL}/v1"\nwire_api = "responses"\nenv_key = "MOCK_KEY"\n'
    shop = "".join(f"{key} = {json.dumps(value)}\n" for key, value in SHOP.items())
    head = (
        'model_provider = "mock"\nmodel_auto_compact_token_limit = 100000\nsandbox_mode = "workspace-write"\n'
    )
    rig.write(
        rig.home / ".codex/config.toml", f"{head}[model_providers.mock]\n{provider}[mcp_servers.shop]\n{shop}"
    )
    rig.write(rig.home / ".codex/rules/own.rules", 'prefix_rule(pattern=["rm"], decision="forbidden")\n')
    rig.ctxmode("install", "codex")


def codex(rig, steps, *words):
    # This flag stands in for the user's approval in /hooks, for one run of this scratch copy.
    return rig.run("codex", ["exec", "--dangerously-bypass-hook-trust", *words], steps)


def command(line, **more):
    return {"name": "exec_command", "input": {"cmd": line}, **more}


def test_codex(real):
    install_codex(real)
    steps = [
        command("sh check.sh"),
        {"name": "slice", "namespace": "mcp__ctxmode", "input": RANGE},
        {"name": "orders", "namespace": "mcp__shop", "input": {"count": 5000}},
        {"name": "orders", "namespace": "mcp__shop", "input": {"count": 5000, "shape": "structured"}},
        {"name": "orders", "namespace": "mcp__shop", "input": {"count": 5000, "shape": "blocks"}},
        command("echo small; exit 5"),
        command("rm run.txt"),
    ]
    *sliced, structured, blocks, small, denied = results(codex(real, steps, "-m", "mock", QUESTION))
    assert all("refunded" in text and "ctx:" in text for text in (structured, blocks))
    check(*sliced)
    assert "exited with code 5" in small and small.endswith("Output:\nsmall\n")
    assert "rejected" in denied and (real.project / "run.txt").exists()
    assert (real.project / "runs").read_text() == "ran\n"
    check_brief(codex(real, [], "-m", "mock", "resume", "--last", "Go on")[-1])


def test_codex_gets_the_brief_after_a_compaction(real):
    install_codex(real)
    requests = codex(real, [command("sh check.sh", tokens=200_000)], "-m", "mock", QUESTION)
    assert not results(requests)  # the call itself was compacted away
    check_brief(requests[-1])


def script(source):
    return {"item": {"type": "custom_tool_call", "name": "exec", "input": source}}


def test_codex_scripts_that_only_print_get_slices(real):
    install_codex(real)
    ran = 'tools.exec_command({cmd: "sh check.sh"})'
    steps = [
        script(f"text(await tools.exec_command({{cmd: 'echo first'}})); text(await {ran});"),
        script(f"text((await tools.mcp__ctxmode__slice({json.dumps(RANGE)})).content[0].text)"),
        script("const r = await tools.mcp__shop__orders({count: 5000}); text(r)"),
        script(f"const all = await Promise.allSettled([{ran}]); all.forEach((v, i) => text({{i, ...v}}))"),
        script(f"text((await {ran}).output.split('\\n').length > 500)"),
        script(
            f'text(await tools.exec_command({{cmd: "{sys.executable} -m ctxmode search total_in_cents"}}))'
        ),
    ]
    failed, more, orders, settled, computed, found = results(codex(real, steps, QUESTION))
    check(failed, more, orders)
    assert "first" in failed and "tools.mcp__ctxmode__slice({source:" in failed
    assert CAUSE in settled and count_tokens(settled) < 1400
    assert computed.endswith("true") and CAUSE in found
    assert json.loads(real.ctxmode("stats", "--json"))["slices"] == 3


def test_codex_slices_a_command_that_it_had_to_poll(real):
    install_codex(real)
    start = (
        "tools.exec_command({cmd: 'until [ -e go ]; do sleep 0.1; done; sh check.sh', yield_time_ms: 250})"
    )
    steps = [
        script(f"const r = await {start}; await tools.exec_command({{cmd: 'touch go'}}); text(r)"),
        script('text(await tools.write_stdin({session_id: PROCESS, chars: ""}))'),
    ]
    _, polled = results(codex(real, steps, QUESTION))
    assert CAUSE in polled and "exit 3" in polled and count_tokens(polled) < 1250


def test_gemini_cli(real):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"allowed": ["run_shell_command(sh)", "mcp_shop_orders", "mcp_ctxmode_slice"]},
        "mcpServers": {"shop": SHOP},
    }
    real.write(real.home / ".gemini/settings.json", settings)
    real.ctxmode("install", "gemini-cli")
    steps = [
        {"name": "run_shell_command", "input": {"command": "sh check.sh"}},
        {"name": "mcp_ctxmode_slice", "input": RANGE},
        {"name": "mcp_shop_orders", "input": {"count": 5000}},
        {"name": "run_shell_command", "input": {"command": "rm run.txt"}},
    ]
    model = ["-m", "gemini-2.5-flash"]
    *sliced, denied = results(real.run("gemini", [*model, "-p", QUESTION], steps))
    check(*sliced)
    assert "denied" in denied and (real.project / "run.txt").exists()
    real.write(real.project / "small.sh", "echo fine")
    small = {"name": "run_shell_command", "input": {"command": "sh small.sh"}}
    steps = [{**small, "tokens": 900_000}, small, small]
    requests = real.run("gemini", [*model, "--resume", "latest", "-p", "Go on"], steps)
    check_brief(requests[0])
    *_, after_compression, later = results(requests)
    check_brief(after_compression)
    assert "[ctxmode:" not in later


def test_opencode(real):
    settings = {
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1"}}},
        "permission": {"bash": {"*": "allow", "rm *": "deny"}},
        "mcp": {"shop": {"type": "local", "command": [SHOP["command"], *SHOP["args"]]}},
    }
    real.write(real.home / ".config/opencode/opencode.json", settings)
    real.write(real.project / "private.txt", "the secret plan")
    real.ctxmode("install", "opencode")
    run = {"name": "bash", "input": {"command": "sh check.sh", "description": "Run it"}}
    steps = [
        run,
        {"name": "ctxmode_slice", "input": RANGE},
        {"name": "shop_orders", "input": {"count": 5000}},
        {"name": "bash", "input": {"command": "rm run.txt", "description": "Tidy"}},
        {"name": "ctxmode_slice", "input": {"source": "private.txt"}},
    ]
    rules = json.dumps({"permission": {"read": {"private.*": "deny"}}})
    *sliced, denied, read = results(
        real.run("opencode", ["run", QUESTION], steps, OPENCODE_CONFIG_CONTENT=rules)
    )
    assert "deny" in read and "secret plan" not in read
    check(*sliced)
    assert "rule" in denied and (real.project / "run.txt").exists()
    requests = real.run("opencode", ["run", QUESTION], [{**run, "tokens": 2_000_000}])
    assert "[ctxmode:" not in json.dumps(requests[1])
    check_brief(requests[-1])
