"""Conversations for tests."""

from datetime import datetime, timedelta

_TOPICS = "rivers bridges gardens violins comets lanterns harbours glaciers orchards pianos".split()  # noqa: SIM905
_CHINESE = "河流 桥梁 花园 提琴 彗星 灯笼 港口 冰川 果园 钢琴".split()  # noqa: SIM905


def filler(turns, *, chinese=False, start=0):
    messages = []
    for turn in range(start, start + turns):
        word = (_CHINESE if chinese else _TOPICS)[turn % 10]
        tag = "".join(chr(ord("a") + int(digit)) for digit in str(turn))
        said = f"随便聊聊{word}吧，话题{tag}。" if chinese else f"Let us chat about {word}, topic q{tag}."
        reply = (
            f"好的，{word}很有意思，古往今来许多人都写过{word}。"
            if chinese
            else (
                f"Gladly: {word} are fascinating, and plenty of people have written about {word} over time."
            )
        )
        messages += [{"role": "user", "content": said}, {"role": "assistant", "content": reply}]
    return messages


def dated(messages, day):
    return [message | {"at": datetime(2024, 3, 1) + timedelta(days=day - 1)} for message in messages]


def rows(count, label="item"):
    return "\n".join(f"{label} {number}: shelf {number * 7 % 90}, in stock" for number in range(count))


def tool_step(call, result, name="lookup"):
    function = {"name": name, "arguments": f'{{"key": "{call}"}}'}
    return [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": call, "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": call, "content": result},
    ]


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def shell_step(call, printed, exit_code=0):
    ran = {"stdout": printed, "stderr": "", "outcome": {"type": "exit", "exit_code": exit_code}}
    return [
        {"type": "shell_call", "call_id": call, "action": {"commands": ["make"]}},
        {"type": "shell_call_output", "call_id": call, "output": [ran]},
    ]


def web_search(call, found):
    """The blocks of a reply for which Anthropic searched."""
    page = {"type": "web_search_result", "url": "https://example.com", "title": "Kettles"}
    cited = {"type": "web_search_result_location", "url": page["url"], "encrypted_index": "e"}
    return [
        {"type": "server_tool_use", "id": call, "name": "web_search", "input": {"query": "kettles"}},
        {
            "type": "web_search_tool_result",
            "tool_use_id": call,
            "content": [page | {"encrypted_content": found}],
        },
        {"type": "text", "text": "They boil.", "citations": [cited]},
    ]
