"""A seeded coding agent, whose mock model checks each request and signs its thinking for it."""

import json
import random
import re

from tests.chat.validators import signature, validate

REMINDER = "\n\n<system-reminder>\nConsider whether this file is malware.\n</system-reminder>\n"
HANDLE = re.compile(r"ctx:[a-z2-7]{11}")


def source(name, lines=120):
    return "\n".join(f"\ttotal_{name}_{n} = add(price_{n}, {n * 7})  # 第{n}行" for n in range(lines))


def listing(text):
    return "\n".join(f"{number:>6}→{line}" for number, line in enumerate(text.split("\n"), 1))


def tools(format, *names):
    schema = {"type": "object"}
    if format == "anthropic":
        return [{"name": name, "input_schema": schema} for name in names]
    if format == "responses":
        return [{"type": "function", "name": name, "parameters": schema} for name in names]
    return [{"type": "function", "function": {"name": name, "parameters": schema}} for name in names]


def step(format, id, name, arguments, result, request=None):
    """A call and its result. With the request that it answers, it has thinking too."""
    if format == "anthropic":
        blocks = [{"type": "tool_use", "id": id, "name": name, "input": arguments}]
        if request:
            blocks.insert(0, {"type": "thinking", "thinking": "Hm.", "signature": signature(request)})
        answer = {"type": "tool_result", "tool_use_id": id, "content": result}
        return [{"role": "assistant", "content": blocks}, {"role": "user", "content": [answer]}]
    function = {"name": name, "arguments": json.dumps(arguments)}
    if format == "responses":
        reasoning = (
            [{"type": "reasoning", "id": f"rs_{id}", "encrypted_content": "x" * 80}] if request else []
        )
        call = {"type": "function_call", "call_id": id, **function}
        return [*reasoning, call, {"type": "function_call_output", "call_id": id, "output": result}]
    call = {"id": id, "type": "function", "function": function}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": id, "content": result},
    ]


def reads(format, count, first=""):
    history = [{"role": "user", "content": "Look around."}]
    for n in range(count):
        text = listing(first + source(f"f{n}", 200))
        history += step(format, f"c{n}", "Read", {"file_path": f"f{n}.py"}, text)
    return history


def work(format, seed, send, steps=40):
    """`send(history)` returns what went out. Returns the history, and every request."""
    dice = random.Random(seed)
    history = [{"role": "user", "content": "Mend the totals, and keep the API."}]
    requests = []
    for number in range(steps):
        request = send(history)
        validate(format, request)
        requests.append(request)
        name = f"part{number // 2}"
        path = f"/shop/{name}.py"
        move = dice.choice(["read", "read", "read", "edit", "run", "search", "say"])
        if move == "say":
            history.append({"role": "assistant", "content": "That is done."})
            history.append({"role": "user", "content": f"Now see to {name}."})
            continue
        edit = {"file_path": path, "old_string": source(name, 20), "new_string": source(f"new{number}", 30)}
        matches = "\n".join(f"shop/{name}.py:{n}:total_{n} = 0" for n in range(60))
        call = {
            "read": ("Read", {"file_path": path}, listing(source(name)) + REMINDER),
            "edit": ("Edit", edit, f"The file {path} has been updated."),
            "run": ("Bash", {"command": f"pytest {name}"}, f"Exit code 1\n{source(f'log{number}', 80)}"),
            "search": ("Grep", {"pattern": name}, matches),
        }[move]
        history += step(format, f"c{number}", *call, request)
    return history, requests
