import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from ctxmode.interfaces.frameworks.langchain import ContextMiddleware
from tests.chat.proxy.provider import provider  # noqa: F401
from tests.chat.talks import filler, rows, user
from tests.chat.validators import text_of, tokens_of


def lookup():
    """List the stock."""
    return rows(400)


@pytest.fixture
def loop():
    with asyncio.Runner() as runner:
        yield runner


@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_is_shown_a_window_and_keeps_everything(provider, loop, is_async):  # noqa: F811
    model = ChatOpenAI(model="gpt-4o", base_url=f"{provider.url}/v1", api_key="k")
    middleware = [ContextMiddleware(max_context_len=800)]
    agent = create_agent(
        model, [lookup], system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver()
    )

    def say(*messages, thread="t"):
        arguments = {"messages": list(messages)}, {"configurable": {"thread_id": thread}}
        return loop.run(agent.ainvoke(*arguments)) if is_async else agent.invoke(*arguments)

    state = say(user("My locker is 4417."), *filler(60), user("Which locker?"))
    assert len(state["messages"]) == 125 and state["messages"][-2].content == rows(400)
    assert tokens_of(provider.last) <= 800 and text_of(provider.last).count("Be brief.") == 1
    assert provider.last["messages"][-1]["role"] == "tool" and b"4417" in provider.seen[0].body
    say(user("Which locker?"), thread="other")
    assert "4417" not in text_of(provider.last)


def test_a_graphs_own_node_gets_its_own_objects_back():
    said = [{"type": "reasoning", "id": "rs", "summary": []}, {"type": "text", "text": "Yes."}]
    messages = [
        *convert_to_messages(filler(60)),
        HumanMessage("Sure?"),
        AIMessage(said),
        HumanMessage("Good."),
    ]
    shown = ContextMiddleware(max_context_len=300, mode="sliding").fit(messages)
    assert 4 < len(shown) < 30 and all(a is b for a, b in zip(shown[::-1], messages[::-1], strict=False))


def test_thinking_goes_once_the_messages_that_it_was_signed_for_have():
    said = [{"type": "thinking", "thinking": "hm", "signature": "s"}, {"type": "text", "text": "Yes."}]
    last, middleware = (
        [HumanMessage("Sure?"), AIMessage(said), HumanMessage("Good.")],
        ContextMiddleware(max_context_len=300),
    )
    assert middleware.fit(last) == last
    assert middleware.fit([*convert_to_messages(filler(60)), *last])[-2].content == "Yes."


def test_a_call_that_did_not_parse_keeps_its_answer():
    broken = AIMessage("", invalid_tool_calls=[{"id": "c", "name": "lookup", "args": "{oops", "error": None}])
    last = [HumanMessage("Look."), broken, ToolMessage("Bad JSON.", tool_call_id="c", status="error")]
    assert (
        ContextMiddleware(max_context_len=300).fit([*convert_to_messages(filler(60)), *last])[-2:] == last[1:]
    )
