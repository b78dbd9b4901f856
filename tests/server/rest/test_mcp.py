import asyncio
import json
import subprocess

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from ctxmode.interfaces.mcp.server import ERROR_KEY
from ctxmode.interfaces.mcp.tools import MODE_KEY, SEARCH, SLICE
from ctxmode.text.tokens import count_tokens
from tests.server.running import NODE_MODULES, ROOT, nginx, upload

# The other scenarios need prompts, resources, logging, completion, sessions or the suite's own test tools.
APPLICABLE = (
    "server-initialize",
    "server-stateless",
    "server-sse-multiple",
    "ping",
    "tools-list",
    "caching",
    "dns-rebinding",
    "http-header-validation",
)
NOT_OFFERED = (
    "prompts-list-caching",
    "resources-list",
    "resources-templates",
    "undeclared-capability",
    "missing-capability",
)


def talk(service, token, conversation, headers=(), **options):
    async def run():
        sent = {"Authorization": f"Bearer {token}", **dict(headers)}
        async with (
            httpx2.AsyncClient(headers=sent, timeout=60) as http,
            Client(streamable_http_client(f"{service.url}/mcp", http_client=http), **options) as client,
        ):
            await conversation(client)

    asyncio.run(run())


async def negotiates(client, hello, other):
    async def cut(source, modes, **more):
        return await client.call_tool("slice", {"source": source, **more}, meta={MODE_KEY: modes})

    made = await cut(hello, ["missing", "shout;version=2"])
    assert (made.content[0].text, made.meta[MODE_KEY], made.structured_content) == ("HELLO", "shout", None)
    assert (await cut(hello, "shout", mode="full")).meta[MODE_KEY] == "full"
    refused = await cut(hello, "missing")
    assert refused.is_error and refused.meta[ERROR_KEY]["status"] == 406
    assert "shout" in refused.meta[ERROR_KEY]["supported"] and "shout" in refused.content[0].text
    assert (await cut(other, "shout", params={"wrong": 1})).meta[ERROR_KEY]["status"] == 415


@pytest.mark.parametrize("era", ["auto", "legacy"])
def test_the_sdks_client_negotiates_slices_and_searches(service, era):
    token = service.token("agent", "mcp")
    hello, other = (upload(service.client(token), text) for text in (b"hello", b"the parcel is late"))

    async def conversation(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["slice", "search"]
        await negotiates(client, hello, other)
        assert (await client.call_tool("slice", {"source": hello})).meta[MODE_KEY] == "shout"
        assert other in (await client.call_tool("search", {"query": "parcel"})).content[0].text
        assert (await client.call_tool("slice", {"source": "ctxmode.toml"})).meta[ERROR_KEY]["status"] == 403
        assert (await client.call_tool("codemode", {"code": "return 1"})).is_error

    talk(service, token, conversation, {"X-MCP-Context-Mode": "shout"}, mode=era)


def test_meta_negotiates_on_stdio_too(service):
    hello, other = (upload(service.owner, text) for text in (b"hello", b"bye"))

    async def run():
        server = StdioServerParameters(command="ctxmode", args=["mcp"], env=service.env, cwd=service.project)
        async with Client(server) as client:
            assert MODE_KEY in client.server_capabilities.extensions
            await negotiates(client, hello, other)

    asyncio.run(run())


def test_scripts_need_their_scope_and_get_no_files_with_it(service):
    async def conversation(client):
        script = "return [6 * 7, ...ALL_TOOLS.map(tool => tool.name)].join(' ')"
        words = (await client.call_tool("codemode", {"code": script})).content[0].text.split()
        assert {"42", "slice"} <= set(words) and not {"bash", "read"} & set(words)

    talk(service, service.token("agent", "mcp", ["read", "scripts"]), conversation)


def test_the_two_tools_cost_little():
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in (SLICE, SEARCH)]
    assert count_tokens(json.dumps(listed, ensure_ascii=False, separators=(",", ":"))) <= 350


@pytest.mark.parametrize(("revision", "passes"), [("2025-11-25", 6), ("2026-07-28", 42)])
def test_the_conformance_suite(service, require, tmp_path, revision, passes):
    node = ROOT / ".tools" / "node22" / "bin" / "node"
    require(node.exists() and NODE_MODULES.is_dir(), "the MCP conformance suite")
    # The suite cannot send a token, so nginx adds one.
    locations = f"""location / {{
        proxy_pass {service.url}; proxy_http_version 1.1; proxy_set_header Host $http_host;
        proxy_set_header Authorization "Bearer {service.token("suite", "conformance")}"; }}"""
    with nginx(require, tmp_path, f"server {{ listen 80; {locations} }}") as url:
        command = [
            node,
            NODE_MODULES / ".bin" / "conformance",
            "server",
            "--url",
            f"{url}/mcp",
            "--suite",
            "all",
        ]
        subprocess.run([*command, "--spec-version", revision, "-o", tmp_path / "out"], capture_output=True)
    checks = [
        check
        for file in tmp_path.glob("out/*/checks.json")
        if file.parent.name.removeprefix("server-").startswith(APPLICABLE)
        for check in json.loads(file.read_text())
        if not any(word in check["id"] for word in NOT_OFFERED)
    ]
    assert [check for check in checks if check["status"] == "FAILURE"] == []
    assert sum(check["status"] == "SUCCESS" for check in checks) >= passes
