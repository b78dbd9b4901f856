import asyncio
import json
import os
import subprocess
import sys
import uuid

import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from ctxmode.text.tokens import count_tokens
from tests.codemode.gateway.test_gateway import unruly
from tests.codemode.running import PNG, PNG_BASE64, commands, configure
from tests.server.running import Running
from tests.servers import eventually

WRITE = "text('before'); for (const n of [1, 2, 3]) text(await tools.mcp__s__write({n}))"


def talk(conversation, **options):
    async def run():
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "ctxmode", "mcp"], env=dict(os.environ)
        )
        async with Client(server, **options) as client:

            async def script(code, **more):
                return await client.call_tool("codemode", {"code": code}, **more)

            await conversation(client, script)

    asyncio.run(run())


def test_the_three_tools(project, home):
    configure(home, servers={"s": unruly()})
    (project / "dot.png").write_bytes(PNG)

    async def conversation(client, script):
        tools = [
            tool.model_dump(by_alias=True, exclude_none=True) for tool in (await client.list_tools()).tools
        ]
        assert [tool["name"] for tool in tools] == ["slice", "search", "codemode"]
        assert count_tokens(json.dumps(tools, ensure_ascii=False, separators=(",", ":"))) <= 700
        shown = await script("image(await tools.read({path: 'dot.png'}))")
        assert shown.content[1].data == PNG_BASE64 and ".png" in shown.content[0].text
        refused = await script(WRITE)
        assert refused.is_error and "`allow`" in refused.content[0].text
        assert (await client.call_tool("codemode", {"script": "1"})).is_error
        await script("store('k', 1)", meta={"threadId": "one"})
        assert [
            (await script("return load('k') ?? 0", meta={"threadId": name})).content[0].text
            for name in ("one", "two")
        ] == ["1", "0"]
        long = (await script("for (let i = 1; i < 9000; i++) text('row ' + i)")).content[0].text
        asked = {"source": long.split('"')[1], "lines": "4321"}
        assert "row 4321" in (await client.call_tool("slice", asked)).content[0].text

    talk(conversation)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_approval_by_elicitation(project, home, mode):
    configure(home, servers={"s": unruly()})
    asked, answers = [], [("accept", {}), ("decline", None), ("accept", {"always": True})]

    async def answer(context, params):
        asked.append(params.message)
        action, content = answers.pop(0)
        return types.ElicitResult(action=action, content=content)

    async def conversation(client, script):
        text = (await script(WRITE)).content[0].text
        assert text.startswith("before\nwrite\nScript failed") and "did not approve" in text
        assert '{"n":1}' in text and '{"n":2}' not in text
        assert (await script(WRITE)).content[0].text == "before\nwrite\nwrite\nwrite"

    talk(conversation, mode=mode, elicitation_callback=answer)
    assert len(asked) == 3 and "mcp__s__write" in asked[1] and '"n": 2' in asked[1]


def test_a_retry_without_the_answer_is_asked_again(project, home):
    configure(home, servers={"s": unruly()})

    async def conversation(client, _):
        def call(**more):
            code = {"code": "return tools.mcp__s__write({n: 1})"}
            return client.session.call_tool("codemode", code, allow_input_required=True, **more)

        again = await call(request_state=(await call()).request_state)
        answer = {"approval": types.ElicitResult(action="accept")}
        done = await call(request_state=again.request_state, input_responses=answer)
        assert done.content[0].text == "write"
        assert (await call(request_state=again.request_state, input_responses=answer)).is_error

    talk(conversation, elicitation_callback=lambda *_: None)


def test_closing_an_http_request_cancels_its_script(tmp_path, request):
    service = Running(tmp_path).start()
    request.addfinalizer(service.stop)
    headers = {"Authorization": f"Bearer {service.token('agent', 'mcp', ['read', 'scripts'])}"}
    slow = "const end = Date.now() + 2500; while (Date.now() < end); store('finished', true)"

    async def run():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(f"{service.url}/mcp", http_client=http)) as client,
        ):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.call_tool("codemode", {"code": slow}), 0.5)
            await asyncio.sleep(2.5)
            return await client.call_tool("codemode", {"code": "return load('finished') ?? false"})

    assert asyncio.run(run()).content[0].text == "false"


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
def test_the_clients_cancellation_ends_child_processes(project, home):
    configure(home, codemode={"bash": "unconfined"})
    mark = f"sleep 99.{uuid.uuid4().int % 10**9}"

    def is_running():
        return any(mark in command for command in commands())

    async def conversation(client, script):
        call = asyncio.create_task(script(f"await tools.bash({{command: '{mark}'}})"))
        await asyncio.to_thread(eventually, is_running)
        call.cancel()
        await asyncio.to_thread(eventually, lambda: not is_running(), 10)
        assert (await script("return 1")).content[0].text == "1"

    talk(conversation)


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
def test_terminating_the_server_ends_child_processes(project, home):
    configure(home, codemode={"bash": "unconfined"})
    mark = f"sleep 99.{uuid.uuid4().int % 10**9}"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    call = {"name": "codemode", "arguments": {"code": f"await tools.bash({{command: '{mark}'}})"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "ctxmode", "mcp"], stdin=subprocess.PIPE, text=True
    ) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        eventually(lambda: any(mark in command for command in commands()))
        server.terminate()
        assert server.wait(10) == 143
    eventually(lambda: not any(mark in command for command in commands()), 5)
