"""Rules of the providers' own, from their SDKs' types and their documentation."""

import json
import re

import pytest

from ctxmode import ContextManager
from tests.chat.talks import assistant, filler, rows, shell_step, tool_step, user, web_search
from tests.chat.validators import CHECKS, text_of


def window(messages, format="openai", budget=600, **more):
    chat = ContextManager(max_context_len=budget)
    chat.add_messages(messages, format)
    return chat, chat.build(format=format, **more).request


def test_a_legacy_function_keeps_its_shape_when_its_result_shrinks():
    call = {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": "{}"}}
    _, request = window([user("Go."), call, {"role": "function", "name": "f", "content": rows(400)}])
    _, called, result = request["messages"]
    assert called["function_call"] == call["function_call"] and "tool_calls" not in called
    assert (result["role"], result["name"]) == ("function", "f") and "ctx:" in result["content"]


def test_a_shells_output_shrinks_in_its_own_shape_and_stays_failed():
    chat, request = window([user("Build."), *shell_step("c", rows(400), exit_code=2)], "responses")
    CHECKS["responses"](request)
    (ran,) = request["input"][-1]["output"]
    assert ran["outcome"]["exit_code"] == 2 and ran["stdout"].startswith("[error")
    assert "item 200:" in chat.read_back({"handle": re.search(r"ctx:\w+", ran["stdout"])[0], "lines": 201})


def test_an_old_web_search_shrinks_whole_before_a_turn_is_dropped():
    messages = [user("Search."), assistant(web_search("s", "x" * 20_000)), user("Thanks.")]
    _, request = window(messages, "anthropic", 2000)
    CHECKS["anthropic"](request)
    assert all(text in text_of(request) for text in ("Search.", "https://example.com", "They boil."))


def test_a_long_text_document_is_sliced():
    source = {
        "type": "text",
        "media_type": "text/plain",
        "data": f"{rows(300)}\nvoucher PLUM-77\n{rows(300)}",
    }
    asked = [{"type": "document", "source": source}, {"type": "text", "text": "Which voucher?"}]
    assert "PLUM-77" in text_of(window([user(asked)], "anthropic")[1])


def test_a_chinese_text_document_is_counted_and_sliced_as_text():
    source = {"type": "text", "media_type": "text/plain", "data": "合同条款如下。" * 900 + "押金是三千元。"}
    asked = [{"type": "document", "source": source}, {"type": "text", "text": "押金是多少？"}]
    assert "三千元" in text_of(window([user(asked)], "anthropic")[1])


def test_deepseek_is_given_its_reasoning_field_even_when_that_cannot_fit():
    call, result = tool_step("c", "ok")
    _, request = window([user("Go."), call | {"reasoning_content": rows(400)}, result])
    assert request["messages"][1]["reasoning_content"] == ""


def test_tools_and_settings_that_came_as_items_outlast_their_turn():
    tools = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "f"}]}
    effort = {"type": "configuration_update", "reasoning": {"effort": "low"}}
    chat, request = window([user("Hi."), tools, effort, *filler(60), user("Next.")], "responses")
    assert request["input"][:2] == [tools, effort]
    assert chat.build_context()[0]["role"] == "user"


def test_anthropics_system_messages_keep_their_fields_and_places():
    added = {"role": "system", "content": [{"type": "tool_addition", "tool": {"name": "f"}}]}
    once = {"role": "system", "content": "Shout.", "clear_at": "next_user_message"}
    effort = {"role": "system", "output_config": {"effort": "low"}}
    messages = [user("Hi."), added, once | {"content": "Whisper."}, *filler(60), user("Next."), once, effort]
    _, request = window(messages, "anthropic")
    assert "system" not in request and "Whisper." not in text_of(request)
    assert request["messages"][1] == added and request["messages"][-2:] == [once, effort]


def test_a_call_that_runs_on_is_answered_in_a_later_turn():
    call = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}", "async": True}
    last = [call, user("Meanwhile…"), {"type": "function_call_output", "call_id": "c", "output": "done"}]
    assert window([user("Go."), *last], "responses")[1]["input"][1:] == last

    result = {"type": "tool_result", "tool_use_id": "c", "content": "…"}
    steps = [assistant([{"type": "tool_use", "id": "c", "name": "f", "input": {}}])]
    steps += [user([result | {"status": "running"}]), assistant("Waiting."), user([result])]
    assert (
        window([user("Go."), *steps], "anthropic")[1]["messages"][-1]["content"][0]["type"] == "tool_result"
    )


def test_deferred_tools_take_no_room():
    tools = [{"name": f"f{n}", "description": rows(40), "defer_loading": True} for n in range(50)]
    assert window([user("Hi.")], tools=tools)[1]["messages"] == [user("Hi.")]


@pytest.mark.parametrize(
    ("format", "key", "marker"),
    [
        ("openai", "cache_control", {"type": "ephemeral"}),
        ("openai", "prompt_cache_breakpoint", {"mode": "explicit"}),
        ("responses", "prompt_cache_breakpoint", {"mode": "explicit"}),
    ],
)
def test_explicit_breakpoints_mark_the_ends_of_the_last_requests(format, key, marker):
    _, request = window([*filler(4), user("Next.")], format, cache_control=marker)
    CHECKS[format](request)
    (messages,) = request.values()
    assert [at for at, message in enumerate(messages) if key in json.dumps(message)] == [4, 6, 8]


@pytest.mark.parametrize("written", ["cache_write_tokens", "cache_creation_input_tokens"])
def test_tokens_written_to_the_cache_are_recorded(written):
    chat, _ = window([user("Hi.")])
    assert chat.record_usage({"prompt_tokens": 12, "prompt_tokens_details": {written: 9}}).written == 9


def test_a_providers_own_searches_do_not_widen_the_margin():
    chat, _ = window([user("Search.")], "anthropic")
    chat.record_usage({"input_tokens": 90_000, "server_tool_use": {"web_search_requests": 3}})
    assert chat.build(format="anthropic").explanation.margin == 1.25 and chat.usage.input == 90_000


@pytest.mark.parametrize(
    ("error", "is_overflow"),
    [
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", True),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens", True),
        ("Range of input length should be [1, 30720]", True),
        ("Rate limit reached: too many tokens per minute", False),
    ],
)
def test_overflows_are_told_from_other_errors(error, is_overflow):
    assert window([user("Hi.")])[0].record_overflow(error) == is_overflow


def test_a_result_that_is_a_list_of_data_takes_no_breakpoint():
    messages = [user("Go."), *tool_step("c", [1, {"id": 2}])]
    assert window(messages, cache_control={"type": "ephemeral"})[1]["messages"][-1] == messages[-1]
