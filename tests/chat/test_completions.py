"""`add_message` takes whole replies and streams, and refuses what it cannot read."""

import json

import anthropic
import openai
import pytest

from ctxmode import ContextManager
from ctxmode.errors import BadInput
from tests.chat.proxy.provider import provider  # noqa: F401
from tests.chat.talks import assistant, user
from tests.chat.validators import text_of

USAGE = {"prompt_tokens": 70, "completion_tokens": 12}
COMPLETION = {"id": "c", "choices": [{"message": assistant("运费由买家承担。")}], "usage": USAGE}


def chunk(finish=None, **delta):
    return {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }


STREAMS = {
    "chat": [
        chunk(role="assistant", content="No"),
        chunk("stop", content="ted."),
        {"choices": [], "usage": USAGE},
    ],
    "messages": [
        {
            "type": "message_start",
            "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 9}},
        },
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "No"}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "ted."}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ],
}


@pytest.fixture
def chat():
    chat = ContextManager()
    chat.add_message("user", "Hello")
    chat.build()
    return chat


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
@pytest.mark.parametrize("is_stream", [False, True])
def test_the_sdks_replies_and_streams(provider, chat, api, is_stream):  # noqa: F811
    gpt = openai.OpenAI(base_url=f"{provider.url}/v1", api_key="k")
    claude = anthropic.Anthropic(base_url=provider.url, api_key="k")
    if is_stream and api in STREAMS:
        events = "".join(
            f"event: {event.get('type', '')}\ndata: {json.dumps(event)}\n\n" for event in STREAMS[api]
        )
        provider.reply = lambda handler: handler.send(200, events.encode(), "text/event-stream")
    asked = {"model": "m", "stream": is_stream}
    with gpt, claude:
        if api == "chat":
            more = {"stream_options": {"include_usage": True}} if is_stream else {}
            chat.add_message(gpt.chat.completions.create(messages=[user("Hello")], **asked, **more))
        elif api == "responses":
            chat.add_message(gpt.responses.create(input=[user("Hello")], **asked))
        else:
            chat.add_message(claude.messages.create(messages=[user("Hello")], max_tokens=9, **asked))
    reply = chat.build_context()[-1]
    assert reply["role"] == "assistant" and text_of([reply]).strip() == "Noted."
    assert chat.usage.requests == 1 and chat.usage.input and chat.usage.output


def test_streamed_calls_are_put_together(chat):
    opening = {"index": 0, "id": "c1", "type": "function", "function": {"name": "stock", "arguments": '{"a'}}
    rest = {"index": 0, "function": {"arguments": '": 1}'}}
    chunks = [chunk(role="assistant", tool_calls=[opening]), chunk(tool_calls=[rest]), chunk("tool_calls")]
    chat.add_message(iter(chunks))
    call = {"id": "c1", "type": "function", "function": {"name": "stock", "arguments": '{"a": 1}'}}
    assert chat.messages[-1] == {"role": "assistant", "tool_calls": [call]}


def test_streamed_thinking_keeps_its_signature(chat):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)

    thinking = {"type": "thinking", "thinking": ""}
    call = {"type": "tool_use", "id": "t", "name": "stock", "input": {}}
    chat.add_message(
        [
            {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 9}}},
            *block(0, thinking, {"thinking": "H"}, {"thinking": "m"}, {"signature": "s"}),
            *block(1, call, {"partial_json": '{"a"'}, {"partial_json": ": 1}"}),
            {"type": "message_stop"},
        ]
    )
    expected = [thinking | {"thinking": "Hm", "signature": "s"}, call | {"input": {"a": 1}}]
    assert chat.messages[-1]["content"] == expected


def test_usage_is_counted_once_and_corrects_the_margin(chat):
    chat.add_message(COMPLETION)
    chat.record_usage(USAGE)
    assert (chat.usage.input, chat.usage.requests) == (70, 1)
    assert chat.build().explanation.margin > 1
    chat.record_usage(USAGE)
    chat.add_message(COMPLETION)
    assert chat.usage.requests == 2


def test_a_reply_needs_no_window():
    chat = ContextManager()
    chat.add_messages([user("运费谁承担？"), COMPLETION])
    assert chat.messages[-1] == assistant("运费由买家承担。") and chat.usage.output == 12


async def async_stream():
    yield chunk("stop")


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (chunk(content="Hal"), "did not finish"),
        ([chunk(content="Hal"), {"error": {"message": "overloaded"}}], "overloaded"),
        ([{"type": "message_start", "message": {}}], "did not finish"),
        ([], "read already"),
        ([user("a"), assistant("b")], "add_messages"),
        (async_stream(), "async"),
        ({"type": "error", "error": {"message": "overloaded"}}, "overloaded"),
        ({"id": "c", "choices": []}, "no `choices"),
        ({"choices": [{"message": assistant("a")}] * 2}, "2 choices"),
        ({"object": "response", "status": "in_progress", "output": []}, "in_progress"),
        ({"id": "x", "text": "Hello"}, "no `role`"),
        ({"type": "ai", "content": "Hello"}, "no `role`"),
        ({"type": "text", "text": "Hello"}, "no `role`"),
        ({"role": "assistant", "parts": [{"text": "Hello"}]}, "no content"),
    ],
)
def test_what_cannot_be_read_is_an_error(chat, given, problem):
    with pytest.raises(BadInput, match=problem):
        chat.add_message(given)
    assert len(chat) == 1
