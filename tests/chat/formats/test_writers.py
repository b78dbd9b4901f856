import json

from anthropic.types import Message as AnthropicMessage
from openai.types.chat import ChatCompletionMessage

from ctxmode import ContextManager
from tests.chat.talks import filler, rows, tool_step, user
from tests.chat.validators import check_anthropic, check_responses, text_of


def thinking(number):
    return {"type": "thinking", "thinking": f"step {number}", "signature": f"sig{number}"}


def test_a_tool_call_and_an_image_cross_every_format():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [user([{"type": "text", "text": "Look."}, picture]), *tool_step("c1", "sunny")]
    for format in ("responses", "anthropic"):
        there, back = ContextManager(mode="sliding"), ContextManager()
        there.add_messages(messages)
        back.add_messages(there.build(format=format).messages)
        seen, called, answered = back.build_context()
        assert (seen, answered) == (messages[0], messages[2])
        assert json.loads(called["tool_calls"][0]["function"]["arguments"]) == {"key": "c1"}


def test_the_sdks_own_objects_are_taken():
    chat = ContextManager(mode="sliding")
    chat.add_message("user", "a")
    chat.add_message(ChatCompletionMessage(role="assistant", content="b"))
    chat.add_message("user", "c")
    blocks, usage = [thinking(1), {"type": "text", "text": "d"}], {"input_tokens": 1, "output_tokens": 1}
    chat.add_message(
        AnthropicMessage(id="m", type="message", role="assistant", model="x", content=blocks, usage=usage)
    )
    assert [message["content"] for message in chat.build_context(format="anthropic")["messages"]] == [
        *"abc",
        blocks,
    ]
    assert [message["content"] for message in chat.build_context()] == [*"abcd"]


def test_thinking_is_sent_only_after_the_messages_it_was_signed_for():
    def unmarked(messages):
        def blocks(content):
            listed = [{"type": "text", "text": content}] if isinstance(content, str) else content
            return [{k: v for k, v in block.items() if k != "cache_control"} for block in listed]

        return [blocks(message["content"]) for message in messages]

    chat, signed, dropped = ContextManager(max_context_len=1500), {}, 0
    for number in range(60):
        if number % 3 == 0:
            chat.add_message("user", f"Which shelf holds item {number % 7}?")
        request = chat.build_context("Be brief.", format="anthropic")
        check_anthropic(request)
        sent = unmarked(request["messages"])
        for place, blocks in enumerate(sent):
            if blocks[0]["type"] == "thinking":
                assert signed[blocks[0]["signature"]] == sent[:place]
        dropped += sum(blocks[0]["type"] == "tool_use" for blocks in sent)
        if number % 3 and chat.explain().cache_break == "":
            assert sent[-2][0] == thinking(number - 1)
        signed[f"sig{number}"] = sent
        use = {"type": "tool_use", "id": f"t{number}", "name": "f", "input": {}}
        if number % 3 == 2:
            chat.add_message("assistant", [thinking(number), {"type": "text", "text": "Found."}])
        else:
            chat.add_message("assistant", [thinking(number), use])
            chat.add_message(
                "user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": rows(15)}]
            )
    assert dropped


def test_breakpoints_mark_what_will_be_repeated():
    chat = ContextManager(mode="cache")
    chat.add_messages([*filler(3), user("Next?")])

    def marked(**more):
        request = chat.build_context("Be brief.", format="anthropic", **more)
        places = [
            n for n, message in enumerate(request["messages"]) if "cache_control" in json.dumps(message)
        ]
        return places, "cache_control" in json.dumps(request["system"])

    assert marked() == ([4, 6], True)
    assert marked(knowledge="for this question only") == ([3, 5], True)
    assert marked(tools=[{"name": "f", "cache_control": {"type": "ephemeral"}}] * 3) == ([6], False)


def test_reasoning_unknown_items_and_compactions_pass_through():
    compaction = {"type": "compaction", "id": "cmp", "encrypted_content": "x" * 100}
    said = [{"type": "output_text", "text": "Hello.", "annotations": []}]
    last = [
        user("Search."),
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "secret"},
        {"type": "message", "id": "m", "role": "assistant", "phase": "commentary", "content": said},
        {"type": "future_call", "id": "fc", "detail": {"a": 1}},
        user("Go on."),
    ]
    chat = ContextManager(max_context_len=400, mode="sliding")
    chat.add_messages([compaction, *filler(40), *last], "responses")
    window = chat.build(format="responses")
    check_responses(window.request)
    assert window.messages[0] == compaction and window.messages[-5:] == last and not window.is_whole


def test_a_failed_result_stays_failed_when_it_shrinks():
    use = {"type": "tool_use", "id": "t", "name": "f", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": rows(900)}
    chat = ContextManager(max_context_len=600)
    chat.add_messages([user("Run."), {"role": "assistant", "content": [use]}, user([result])])
    assert chat.build_context(format="anthropic")["messages"][-1]["content"][0]["is_error"]
    assert "[error" in text_of(chat.build_context())
