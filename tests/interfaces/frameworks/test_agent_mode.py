"""Each framework offers `read_back` from the first request, and answers it."""

import asyncio
import json

import pytest
from agents import Runner
from langchain.agents import create_agent
from langchain_core.messages import convert_to_messages
from langchain_openai import ChatOpenAI

from ctxmode.errors import BadInput
from ctxmode.interfaces.frameworks.agents import ContextSession
from ctxmode.interfaces.frameworks.langchain import ContextMiddleware
from tests.chat.agent.coding import HANDLE, listing, reads, source
from tests.chat.proxy.provider import FORMATS, answer, provider  # noqa: F401
from tests.chat.talks import user
from tests.chat.validators import text_of, validate
from tests.interfaces.frameworks.test_agents import agent_of

OPTIONS = {"mode": "agent", "max_context_len": 1_000_000}
FIRST_FILE = listing(source("f0", 200))


def read_first_handle(handler):
    """A model that reads back the first handle that it is shown, and then answers."""
    format = FORMATS[handler.path]
    request = handler.server.last
    validate(format, request)
    reply = json.dumps(answer(format, 10, calls=len(handler.server.seen) == 1))
    arguments = json.dumps({"handle": HANDLE.search(text_of(request))[0]})
    handler.send(
        200, reply.replace('"lookup"', '"read_back"').replace('"{}"', json.dumps(arguments)).encode()
    )


def test_langchain(provider):  # noqa: F811
    provider.reply = read_first_handle
    model = ChatOpenAI(model="gpt-4o", base_url=f"{provider.url}/v1", api_key="k")
    agent = create_agent(model, middleware=[ContextMiddleware(**OPTIONS)])
    state = agent.invoke({"messages": [*reads("openai", 30), user("What was in f0?")]})
    first = json.loads(provider.seen[0].body)
    assert [tool["function"]["name"] for tool in first["tools"]] == ["read_back"]
    assert "total_f0_7 =" not in text_of(first) and "total_f0_7 =" in text_of(provider.last)
    assert state["messages"][2].content == FIRST_FILE and FIRST_FILE in state["messages"][-2].content


def test_a_graphs_own_node_retires_only_if_its_model_can_read_back():
    middleware = ContextMiddleware(**OPTIONS)
    messages = convert_to_messages(reads("openai", 30))
    assert "total_f0_7 =" in middleware.fit(messages)[2].content
    assert HANDLE.search(middleware.fit(messages, middleware.tools)[2].content)


def test_the_agents_sdk(provider):  # noqa: F811
    provider.reply = read_first_handle
    session = ContextSession("s", **OPTIONS)

    async def run(*tools):
        agent = agent_of(provider.url, *tools)
        await Runner.run(agent, "What was in f0?", session=session, run_config=session.run_config())

    asyncio.run(session.add_items(reads("responses", 30)))
    asyncio.run(run(session.read_back_tool()))
    assert "total_f0_7 =" not in text_of(json.loads(provider.seen[0].body))
    assert "total_f0_7 =" in text_of(provider.last)
    with pytest.raises(BadInput, match="read_back_tool"):
        asyncio.run(run())
