"""The agent mode through the proxy, and through `ctxmode window`."""

import json
from itertools import count

import httpx2
import pytest

from tests.chat.agent.coding import HANDLE, reads, tools, work
from tests.chat.proxy.provider import FORMATS, Provider, proxy
from tests.chat.talks import rows, user
from tests.chat.validators import text_of, tokens_of

SESSION = {"x-claude-code-session-id": "7f3c"}
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


def body_of(format, history, *names):
    key = "input" if format == "responses" else "messages"
    return {"model": "m", "tools": tools(format, "Read", *names), key: history}


@pytest.mark.parametrize(("path", "format"), FORMATS.items())
def test_a_restart_and_a_new_token_change_no_window(provider, project, workspace, path, format):
    tokens = count()
    sessions = set()

    def send(history):
        headers = SESSION | {"authorization": f"Bearer {next(tokens)}"}
        reply = httpx2.post(url + path, json=body_of(format, history, "Bash"), headers=headers)
        sessions.add(reply.headers["x-ctxmode-session"])
        return provider.last

    with proxy(provider.url, "--mode", "agent") as url:
        history, _ = work(format, 1, send)
        before = send(history)
    with proxy(provider.url, "--mode", "agent") as url:
        assert send(history) == before
    assert sessions == {"7f3c"}
    assert format != "anthropic" or "signed:" in json.dumps(before)
    assert tokens_of(before) < 0.8 * tokens_of(body_of(format, history))
    assert all(workspace.open(handle).text for handle in HANDLE.findall(json.dumps(before)))


def test_what_is_retired_is_read_with_the_hosts_own_tools_and_is_masked(provider, cli):
    history = reads("anthropic", 30, first=f"token = {SECRET}\n")

    def sent(*names):
        httpx2.post(f"{url}/v1/messages", json=body_of("anthropic", history, *names), headers=SESSION)
        return text_of(provider.last["messages"])

    with proxy(provider.url, "--mode", "agent") as url:
        by_shell = sent("Bash")
        assert "mcp__ctxmode__slice(source=" in sent("Bash", "mcp__ctxmode__slice")
        assert "ctx:" not in sent()
    handle = HANDLE.search(by_shell)[0]
    assert "ctxmode slice HANDLE --lines" in by_shell
    read = cli("slice", handle, "--lines", "1-20").out
    assert "total_f0_7 = add(price_7, 49)" in read and SECRET not in read


def test_a_host_has_no_budget_and_sees_the_providers_own_refusal(provider, project):
    body = body_of("anthropic", [user("Hello.")]) | {"system": rows(4000), "max_tokens": 64_000}
    headers = SESSION | {"x-ctxmode-window": "agent", "x-api-key": "k"}
    with proxy(provider.url) as url, httpx2.Client(base_url=url, headers=headers) as client:
        assert client.post("/v1/messages", json=body).status_code == 200
        helper = client.post("/v1/messages", json=body, headers={"x-claude-code-agent-id": "a1"})
        assert helper.headers["x-ctxmode-session"] == "7f3c/a1"
        assert client.get("/ctxmode/usage").json()["sessions"].keys() == {"7f3c", "7f3c/a1"}
        assert not client.get("/ctxmode/usage", headers={"x-api-key": "other"}).json()["sessions"]
        provider.clear()
        provider.limit = 20_000
        refused = client.post("/v1/messages", json=body_of("anthropic", reads("anthropic", 30)))
        assert "prompt is too long" in refused.text and len(provider.seen) == 1


def test_another_process_hands_requests_over_line_by_line(cli):
    line = {"format": "anthropic", "session": "s", "request": body_of("anthropic", reads("anthropic", 30))}
    lines = [line | {"recall": "fetch HANDLE"}, {"format": "anthropic"}, line | {"request": {"input": "Hi"}}]
    done = cli("window", input="\n".join(map(json.dumps, lines)).encode())
    shortened, refused, untouched = map(json.loads, done.out.splitlines())
    text = text_of(shortened["request"]["messages"])
    assert "fetch HANDLE" in text and shortened["left_out"] > 50_000
    assert "total_f0_7 =" in cli("slice", HANDLE.search(text)[0], "--lines", "1-20").out
    assert "request" in refused["error"] and untouched["request"] == {"input": "Hi"}
