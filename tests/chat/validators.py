"""The providers' rules for a request, checked strictly and apart from the product's own code.

`validate(format, request)` takes any request body, ours or a real host's. A mock model that signs its
thinking with `signature(request)` has that checked too.
"""

import hashlib
import json
import re
from itertools import pairwise

from ctxmode.text.tokens import count_tokens

_CALLS = {
    "function_call": "arguments",
    "shell_call": "action",
    "computer_call": "action",
    "custom_tool_call": "input",
}
_OUTPUTS = {
    "custom_tool_call_output": (str, list),
    "function_call_output": (str, list),
    "shell_call_output": list,
    "computer_call_output": dict,
}
_BLOCKS = {
    "user": ("image", "document", "tool_result", "search_result", "container_upload"),
    "assistant": ("thinking", "redacted_thinking", "tool_use", "server_tool_use", "mcp_tool_use"),
}
_SIGNED = "signed:"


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
    items = request["input"]
    waiting = set()
    programs = set()
    for item, following in zip(items, [*items[1:], {}], strict=False):
        kind = item.get("type", "message")
        caller = item.get("caller") or {}
        assert caller.get("type") != "program" or caller["caller_id"] in programs, "a call lacks its program"
        if kind == "program":
            programs.add(item["call_id"])
        elif kind == "program_output":
            assert item["call_id"] in programs, "an output lacks its program"
        elif kind in _CALLS:
            assert isinstance(
                item[_CALLS[kind]], str if kind in ("function_call", "custom_tool_call") else dict
            )
            assert (kind, item["call_id"]) not in waiting
            waiting.add((kind, item["call_id"]))
        elif kind.removesuffix("_output") in _CALLS:
            waiting.remove((kind.removesuffix("_output"), item["call_id"]))
            assert isinstance(item["output"], _OUTPUTS[kind])
        elif kind == "reasoning":
            leads_to = (*_CALLS, "reasoning", "program", "web_search_call")
            assert following.get("role") == "assistant" or following.get("type") in leads_to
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
    messages = request["messages"]
    assert json.dumps(request).count('"cache_control":') <= 4, "too many breakpoints"
    _check_roles(messages)
    said = [message for message in messages if message["role"] != "system"]
    _check_blocks(said)
    turns = _combined(said)
    _check_client_tools(turns)
    _check_server_tools(turns)
    _check_citations(turns)
    for position, message in enumerate(messages):
        for block in blocks_of(message):
            if block["type"] == "thinking" and block["signature"].startswith(_SIGNED):
                assert block["signature"] == signature(request, position), f"stale thinking in {position}"


def blocks_of(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature(request, length=None):
    """What thinking is signed for: the system prompt, the tools, and all before it, other thinking too."""

    def unmarked(items):
        return [{key: value for key, value in item.items() if key != "cache_control"} for item in items]

    system = unmarked(blocks_of({"content": request.get("system")}))
    tools = unmarked(tool for tool in request.get("tools", ()) if not tool.get("defer_loading"))
    turns = _combined(request["messages"][:length])
    before = [(message["role"], unmarked(blocks_of(message))) for message in turns]
    return _SIGNED + hashlib.sha256(json.dumps([system, tools, before], sort_keys=True).encode()).hexdigest()


def _combined(messages):
    """The API makes one turn of consecutive messages with the same role."""
    turns = []
    for message in messages:
        if not turns or turns[-1]["role"] != message["role"]:
            turns.append({"role": message["role"], "content": []})
        turns[-1]["content"] += blocks_of(message)
    return turns


def _check_roles(messages):
    roles = [message["role"] for message in messages]
    opens_with_compaction = blocks_of(messages[0])[0]["type"] == "compaction"
    assert roles[0] == "user" or opens_with_compaction, "a user's message must come first"
    for previous, message in pairwise(messages):
        if message["role"] == "system":
            assert previous["role"] != "assistant", "a system message must follow a user's"
            assert "clear_at" not in message or "cache_control" not in json.dumps(message), "marked clear_at"


def _check_blocks(turns):
    for number, message in enumerate(turns):
        assert message.keys() == {"role", "content"} and message["content"]
        for place, block in enumerate(blocks_of(message)):
            kind = block["type"]
            is_served = message["role"] == "assistant" and kind.endswith("_tool_result")
            assert is_served or kind in ("text", "compaction", *_BLOCKS[message["role"]])
            assert kind != "text" or block["text"].strip()
            assert kind != "thinking" or block.keys() == {"type", "thinking", "signature"}
            if kind == "compaction" and block.get("signature"):
                assert number == place == 0, "a signed compaction must come first"


def _check_client_tools(turns):
    waiting = {}
    used = set()
    for message in turns:
        blocks = blocks_of(message)
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert sorted(results) == sorted(waiting), "calls and results differ"
        assert all(block["type"] == "tool_result" for block in blocks[: len(results)])
        if any(map(_program_of, waiting.values())):
            assert len(results) == len(blocks), "running code takes nothing but its results"
        calls = [block for block in blocks if block["type"] == "tool_use"]
        for call in calls:
            assert re.fullmatch(r"[a-zA-Z0-9_-]+", call["id"]) and call["id"] not in used
            assert isinstance(call["input"], dict)
            used.add(call["id"])
        waiting = {call["id"]: call for call in calls}
    assert not waiting, "a call has no result"


def _check_server_tools(turns):
    """A server's result may come a step after its call, and running code may call for many steps."""
    running = []
    for message in turns:
        blocks = blocks_of(message)
        if message["role"] == "user" and blocks[0]["type"] != "tool_result":
            assert not running, "a server's call has no result"
        for block in blocks:
            assert _program_of(block) in (None, *running), "a call lacks its program"
            if block["type"] in ("server_tool_use", "mcp_tool_use"):
                running.append(block["id"])
            elif block["type"].endswith("_tool_result"):
                assert block["tool_use_id"] in running, "a server's result lacks its call"
                running.remove(block["tool_use_id"])


def _program_of(block):
    return (block.get("caller") or {}).get("tool_id")


def _check_citations(turns):
    titles = []
    has_searched = False
    for message in turns:
        for block in blocks_of(message):
            if block["type"] == "document":
                titles.append(block.get("title"))
            has_searched |= block["type"] == "web_search_tool_result"
            for citation in block["citations"] if block["type"] == "text" and block.get("citations") else ():
                if "document_index" in citation:
                    cited = titles[citation["document_index"] :][:1]
                    assert cited == [citation["document_title"]], "a citation lacks its document"
                elif citation["type"] == "web_search_result_location":
                    assert has_searched, "a citation lacks its search"


CHECKS = {"openai": check_openai, "responses": check_responses, "anthropic": check_anthropic}


def validate(format, request):
    """Raise an AssertionError for a request that its provider would refuse."""
    CHECKS[format](request)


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
