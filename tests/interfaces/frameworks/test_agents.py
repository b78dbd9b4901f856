import asyncio
import json

import pytest
from agents import Agent, OpenAIResponsesModel, Runner, function_tool, handoff, set_tracing_disabled
from agents.extensions.handoff_filters import remove_all_tools
from openai import AsyncOpenAI

from ctxmode.interfaces.frameworks.agents import ContextSession
from tests.chat.proxy.provider import provider  # noqa: F401
from tests.chat.talks import filler, rows, user
from tests.chat.validators import text_of, tokens_of

set_tracing_disabled(True)
HISTORY = [user("Our beagle snores."), *filler(60)]


@function_tool
def lookup() -> str:
    """List the stock."""
    return rows(400)


def agent_of(url, *tools):
    model = OpenAIResponsesModel("gpt-4o", AsyncOpenAI(base_url=f"{url}/v1", api_key="k"))
    return Agent(name="helper", instructions="Be brief.", model=model, tools=list(tools))


def test_a_session_alone_gives_a_window_and_keeps_everything(provider, workspace):  # noqa: F811
    async def run():
        session = ContextSession("s", max_context_len=600, workspace=workspace, user="ann")
        await session.add_items(HISTORY)
        await Runner.run(agent_of(provider.url), "Hello.", session=session)
        assert tokens_of(provider.last) <= 620
        again = ContextSession("s", workspace=workspace, user="ann")
        assert text_of(await again.pop_item()) == "Noted."
        assert await again.get_items(limit=999) == [*HISTORY, user("Hello.")]
        await again.clear_session()
        assert await session.get_items() == [] and await session.pop_item() is None

    asyncio.run(run())


@pytest.mark.parametrize("streams", [False, True])
def test_with_its_run_config_every_call_is_fitted_to_the_question(provider, streams):  # noqa: F811
    session = ContextSession("s", max_context_len=800)

    async def run():
        await session.add_items(HISTORY)
        for question in ("Who snores?", "Thanks."):
            arguments = {"input": question, "session": session, "run_config": session.run_config()}
            if streams:
                [
                    _
                    async for _ in Runner.run_streamed(
                        agent_of(provider.url, lookup), **arguments
                    ).stream_events()
                ]
            else:
                await Runner.run(agent_of(provider.url, lookup), **arguments)

    asyncio.run(run())
    sent = [json.loads(seen.body) for seen in provider.seen]
    assert len(sent) == 4 and all(tokens_of(request) <= 800 for request in sent)
    assert "Our beagle snores." in text_of(sent[0]["input"][-1])
    kept = session.chat.messages[len(HISTORY) :]
    assert [item.get("role") or item["type"] for item in kept] == [
        *("user", "function_call", "function_call_output", "assistant")
    ] * 2
    assert kept[0] == user("Who snores?") and kept[2]["output"] == rows(400)


@pytest.mark.parametrize("hides", [False, True])
def test_a_handoffs_filter_decides_what_the_next_agent_sees(provider, hides):  # noqa: F811
    async def run():
        session, first = ContextSession("s", max_context_len=800), agent_of(provider.url)
        hide = remove_all_tools if hides else None
        first.handoffs = [handoff(agent_of(provider.url), tool_name_override="lookup", input_filter=hide)]
        call = {"type": "function_call", "call_id": "c", "name": "pay", "arguments": "{}"}
        result = {"type": "function_call_output", "call_id": "c", "output": "card 4417"}
        await session.add_items([*HISTORY, user("Pay."), call, result])
        await Runner.run(first, "Hello.", session=session, run_config=session.run_config())
        assert len(provider.seen) == 2 and tokens_of(provider.last) <= 800
        assert ("card 4417" not in text_of(provider.last)) == hides and "Hello." in text_of(provider.last)

    asyncio.run(run())
