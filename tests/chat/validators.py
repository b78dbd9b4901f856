"""The providers' rules for a request, checked strictly and apart from the product's own code."""

import json
import re
from itertools import pairwise

from ctxmode.text.tokens import count_tokens

_CALLS = {"function_call": "arguments", "shell_call": "action", "computer_call": "action"}
_OUTPUTS = {"function_call_output": (str, list), "shell_call_output": list, "computer_call_output": dict}


def check_openai(request):
    waiting = set()
    for before, message in pairwise([{}, *request["messages"]]):
        role, content = message["role"], message.get("content")
        assert role in ("system", "developer", "user", "assistant", "tool", "function")
        assert role != "function" or before["function_call"]["name"] == message["name"]
        assert re.fullmatch(r"[^\s<|\\/>]{1,64}", message.get("name", "x"))
        if isinstance(content, list):
            kinds = ("text", "image_url", "file", "input_audio") if role == "user" else ("text",)
            assert content and all(block["type"] in kinds for block in content)
        else:
            assert isinstance(content, str) or (content is None and message["tool_calls"])
        if role == "tool":
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a call has no result"
        calls = message.get("tool_calls")
        assert calls is None or (calls and role == "assistant")
        waiting = {call["id"] for call in calls or ()}
        assert len(waiting) == len(calls or ())
        assert all(isinstance(call["function"]["arguments"], str) for call in calls or ())
    assert not waiting, "a call has no result"


def check_responses(request):
    waiting, items = set(), request["input"]
    for item, following in zip(items, [*items[1:], {}], strict=False):
        kind = item.get("type", "message")
        if kind in _CALLS:
            assert isinstance(item[_CALLS[kind]], str if kind == "function_call" else dict)
            assert (kind, item["call_id"]) not in waiting
            waiting.add((kind, item["call_id"]))
        elif kind.removesuffix("_output") in _CALLS:
            waiting.remove((kind.removesuffix("_output"), item["call_id"]))
            assert isinstance(item["output"], _OUTPUTS[kind])
        elif kind == "reasoning":
            assert following.get("role") == "assistant" or following.get("type") in (*_CALLS, "reasoning")
        elif kind == "message":
            assert item["role"] in ("system", "developer", "user", "assistant")
            assert item["role"] == "assistant" or not waiting, "a call has no result"
            kinds = (
                ("output_text",)
                if item["role"] == "assistant"
                else ("input_text", "input_image", "input_file")
            )
            assert isinstance(item["content"], str) or all(b["type"] in kinds for b in item["content"])
    assert not waiting, "a call has no result"


def check_anthropic(request):
    messages, waiting, used = request["messages"], [], set()
    assert [m["role"] for m in messages] == [("user", "assistant")[n % 2] for n in range(len(messages))]
    assert messages and json.dumps(request).count('"cache_control":') <= 4
    for message in messages:
        assert message.keys() == {"role", "content"} and message["content"]
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert sorted(results) == sorted(waiting), "calls and results differ"
        assert all(block["type"] == "tool_result" for block in blocks[: len(results)])
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        served = [block["tool_use_id"] for block in blocks if block["type"] == "web_search_tool_result"]
        assert served == [block["id"] for block in blocks if block["type"] == "server_tool_use"]
        assert served or not any(block.get("citations") for block in blocks)
        for block in blocks:
            own = (
                ("image", "document", "tool_result")
                if message["role"] == "user"
                else ("thinking", "tool_use", "server_tool_use", "web_search_tool_result")
            )
            assert block["type"] in ("text", "compaction", *own)
            assert block["type"] != "text" or block["text"].strip()
            assert block["type"] != "thinking" or block.keys() == {"type", "thinking", "signature"}
            if block["type"] == "tool_use":
                assert re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]) and block["id"] not in used
                assert isinstance(block["input"], dict)
                used.add(block["id"])
    assert not waiting, "a call has no result"


CHECKS = {"openai": check_openai, "responses": check_responses, "anthropic": check_anthropic}
_SAID = ("content", "text", "system", "arguments", "output", "thinking", "name", "instructions", "stdout")


def texts_of(value, key=""):
    if isinstance(value, dict):
        if value.get("type") == "tool_use":
            return [value["name"], json.dumps(value["input"], ensure_ascii=False, separators=(",", ":"))]
        return [text for name, inner in value.items() for text in texts_of(inner, name)]
    if isinstance(value, list):
        return [text for inner in value for text in texts_of(inner, key)]
    return [value] if isinstance(value, str) and key in _SAID else []


def text_of(value):
    return "\n".join(texts_of(value))


def tokens_of(request, count=count_tokens):
    """Each text, and 4 for each message."""
    return sum(map(count, texts_of(request))) + 4 * len(request.get("messages", request.get("input")))
