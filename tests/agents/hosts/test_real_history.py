"""Real hosts with `--history`: every request is valid, old results are retired, and they can be read back."""

import json
import re
import sys
from pathlib import Path

import pytest

from ctxmode.agents.proxying.routes import ROUTES_NAME, stored_routes
from tests.agents.audit import setups, tripwire
from tests.agents.audit.test_real_audit import break_sandbox
from tests.agents.hosts.rig import URL, results
from tests.agents.hosts.test_real_claude_code import bash, claude, install
from tests.agents.hosts.test_real_others import codex, command, install_codex, script
from tests.agents.hosts.test_real_pi import install_pi
from tests.chat.agent.coding import HANDLE, source
from tests.chat.validators import text_of, validate

STEPS = 60
LINES = {"source": "HANDLE", "lines": "8-9"}
BY_MCP_NAME = 'mcp__ctxmode__slice(source="'


@pytest.fixture(autouse=True)
def stop_proxies(real):
    yield
    for routes in real.home.glob(f"*/{ROUTES_NAME}"):
        routes.unlink()


def long_task(rig, read, write, read_back):
    """It reads one file after another, now and then writes one, and at the end reads a handle."""
    script = []
    for number in range(STEPS - 1):
        file = rig.project / f"f{number}.py"
        if number % 10 == 5:
            script.append(write(str(file), source(f"f{number}", 60)))
        else:
            rig.write(file, source(f"f{number}", 150))
            script.append(read(str(file)))
    return [step | {"thinks": True} for step in [*script, read_back]]


def check(format, requests, recall):
    """`recall` is how the model must be told to read back, which is how the script does."""
    for request in requests:
        validate(format, request)
    *_, latest, read_back = results(requests)
    before = text_of(requests[-2].get("messages") or requests[-2]["input"])
    assert len(requests) > STEPS and f"total_f{STEPS - 2}_7 " in latest
    assert recall in before and len(set(HANDLE.findall(before))) >= 10
    assert re.search(r"total_f\d+_\d = add\(price_\d, \d+\)  # 第\d行", read_back)[0] not in before


def test_claude_code(real):
    install(real, "--history")
    steps = long_task(
        real,
        lambda file: {"name": "Read", "input": {"file_path": file}},
        lambda file, text: {"name": "Write", "input": {"file_path": file, "content": text}},
        {"name": "mcp__ctxmode__slice", "input": LINES},
    )
    check("anthropic", claude(real, steps), BY_MCP_NAME)


def test_codex(real):
    """Its own provider tries WebSockets first, and its default model writes scripts."""

    def run(line):
        return script(f"text((await tools.exec_command({json.dumps({'cmd': line, 'login': False})})).output)")

    real.write(
        real.home / ".codex/config.toml", f'openai_base_url = "{URL}/v1"\nsandbox_mode = "workspace-write"\n'
    )
    real.write(real.home / ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"})
    real.ctxmode("install", "codex", "--history")
    steps = long_task(
        real,
        lambda file: run(f"cat {file}"),
        lambda file, text: run(f"cat > {file} <<'END'\n{text}\nEND"),
        script(f"text((await tools.mcp__ctxmode__slice({json.dumps(LINES)})).content[0].text)"),
    )
    check("responses", codex(real, steps, "Fix the cart"), 'tools.mcp__ctxmode__slice({source: "')
    assert "Reconnecting" not in real.done.stderr


def test_pi(real):
    install_pi(real, "--history")
    steps = long_task(
        real,
        lambda file: {"name": "read", "input": {"path": file}},
        lambda file, text: {"name": "write", "input": {"path": file, "content": text}},
        {"name": "mcp__ctxmode__slice", "input": LINES},
    )
    check("anthropic", real.run("pi", ["-p", "Fix the cart"], steps), BY_MCP_NAME)


def test_opencode(real):
    provider = {"anthropic": {"options": {"baseURL": f"{URL}/v1"}}}
    settings = {"model": "anthropic/claude-sonnet-4-5", "provider": provider, "snapshot": False}
    real.write(real.home / ".config/opencode/opencode.json", settings)
    real.ctxmode("install", "opencode", "--history")
    steps = long_task(
        real,
        lambda file: {"name": "read", "input": {"filePath": file}},
        lambda file, text: {"name": "write", "input": {"filePath": file, "content": text}},
        {"name": "ctxmode_slice", "input": LINES},
    )
    check("anthropic", real.run("opencode", ["run", "Fix the cart"], steps), 'ctxmode_slice(source="')


def test_codex_works_before_its_hooks_are_trusted(real):
    install_codex(real)
    real.ctxmode("install", "codex", "--history")
    assert "42" in results(real.run("codex", ["exec", "-m", "mock", "Go"], [command("expr 6 + 36")]))[0]


def test_claude_code_works_with_ctxmode_off(real):
    install(real, "--history")
    assert results(claude(real, [bash("expr 6 + 36")], CTXMODE_OFF="1")) == ["42"]


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_without_ctxmode_the_user_is_told_a_way_back_that_works(real, host):
    def ask():
        if host == "claude-code":
            return claude(real, [], may_send_nothing=True)
        words = ["exec", "--dangerously-bypass-hook-trust", "-m", "mock", "Fix the cart"]
        return real.run("codex", words, may_send_nothing=True)

    if host == "codex":
        install_codex(real)
    real.ctxmode("install", host, "--history")
    [launcher] = real.home.glob("*/ctxmode.sh")
    launcher.write_text(launcher.read_text().replace(sys.executable, "/gone/python"))
    [route] = stored_routes(launcher.parent).values()
    assert not ask()
    shown = route.undo if host == "claude-code" else "Blocked"  # `codex exec` prints no hook's reason
    assert shown in real.done.stdout + real.done.stderr

    settings = Path(route.file)
    settings.write_text(settings.read_text().replace(route.address, route.upstream))
    assert "Fix the cart" in json.dumps(ask())


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_an_audit_neither_starts_the_proxy_nor_reaches_its_provider(real, host):
    real.environment |= dict.fromkeys(("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"), tripwire.URL)
    assert tripwire.URL in real.ctxmode("install", host, "--history")
    break_sandbox(real)
    assert setups.audit(real, host)["before"] > 5000
    assert not (real.folder / "tripped").exists() and not list(real.home.rglob("*.key"))
