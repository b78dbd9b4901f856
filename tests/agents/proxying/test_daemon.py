"""The installed hook and the real proxy process, in front of a strict provider on loopback."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx2
import pytest

from ctxmode.agents.install.values import read_settings
from ctxmode.agents.proxying import keeper
from ctxmode.agents.proxying.routes import LOOPBACK, route_in_use
from ctxmode.settings.files import Settings
from ctxmode.workspace import Workspace
from tests.chat.agent.coding import HANDLE, reads
from tests.chat.proxy.provider import Provider
from tests.chat.proxy.test_agents import body_of

BODY = body_of("anthropic", reads("anthropic", 30), "Bash")


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def route(command, user, provider, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    command("install", "claude-code", "--history")
    return route_in_use(user / ".claude", None)


def prompt(user, session, folder):
    group = read_settings(user / ".claude/settings.json")["hooks"]["UserPromptSubmit"][-1]
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(folder)})
    return subprocess.run(
        group["hooks"][0]["command"], shell=True, input=event, capture_output=True, text=True
    )


def test_one_proxy_serves_each_project_and_ends_with_the_install(command, user, route, provider, tmp_path):
    def sent(session):
        headers = {"x-claude-code-session-id": session}
        reply = httpx2.post(f"{route.address}/v1/messages", json=BODY, headers=headers, timeout=60)
        assert reply.status_code == 200
        return provider.last

    folders = {name: tmp_path.resolve() / name for name in ("shop", "商店", "broken")}
    for name, folder in folders.items():
        folder.mkdir()
        (folder / "ctxmode.toml").write_text("not TOML" if name == "broken" else "")
    with ThreadPoolExecutor() as pool:  # they all find no proxy, and start one
        prompts = list(pool.map(prompt, [user] * 3, "abc", folders.values()))
    assert [(done.returncode, done.stdout) for done in prompts] == [(0, "")] * 3

    for session, name in (("a", "shop"), ("b", "商店")):
        handle = HANDLE.search(json.dumps(sent(session)))[0]
        with Workspace(settings=Settings.load(folders[name])) as workspace:
            assert "total_f" in workspace.open(handle).text
    assert sent("unknown") == BODY
    assert f"its proxy answers at {route.address}" in command("doctor")
    assert sent("c") == BODY
    assert "passed on unchanged" in keeper.last_complaint(route, start="ctxmode:")

    command("uninstall", "claude-code")
    deadline = time.monotonic() + 30
    while keeper.is_running(route):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_another_program_on_the_port_stops_the_prompt(command, user, project, route):
    with HTTPServer((LOOPBACK, route.port), BaseHTTPRequestHandler) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        done = prompt(user, "a", project)
        report = command("doctor", status=1)
        other.shutdown()
    assert done.returncode == 2 and route.undo in done.stderr
    assert f"another program has port {route.port}" in done.stderr
    assert "another program" in report and "ctxmode install claude-code --no-history" in report
