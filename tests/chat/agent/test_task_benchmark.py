"""benchmarks/agent_tasks.py, against a scripted model that knows only what its window shows."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.chat.agent.coding import HANDLE
from tests.chat.proxy.provider import FORMATS, Provider, answer
from tests.chat.validators import text_of, validate
from tests.conftest import ROOT


def next_call(request):
    window = text_of(request["messages"])
    *_, asked = re.finditer(r"(Set|Put) LIMIT in (\w+)\.py", window)
    name = asked[2]
    if "has been updated" in window[asked.end() :]:
        return None
    rule = re.search(rf"{name}\.py has the limit (\d+)", window)
    first = re.search(rf"LIMIT = ([1-4]\d+)\n[\s\d]*def {name}_", window)
    if not rule:
        return "read", {"path": "POLICY.md"}
    if not first and asked[1] == "Put":
        return "read_back", {"handle": HANDLE.search(window, window.index(f"read {name}.py"))[0]}
    if not first:
        return "read", {"path": f"{name}.py"}
    old, new = (first[1], rule[1]) if asked[1] == "Set" else (rule[1], first[1])
    return "edit", {"path": f"{name}.py", "old_string": f"LIMIT = {old}", "new_string": f"LIMIT = {new}"}


def play(handler):
    format = FORMATS[handler.path]
    request = handler.server.last
    validate(format, request)
    reply = answer(format, len(text_of(request)), calls=False)
    call = next_call(request)
    id = f"c{len(handler.server.seen)}"
    if call and format == "anthropic":
        reply["content"] = [{"type": "tool_use", "id": id, "name": call[0], "input": call[1]}]
    elif call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        reply["choices"][0]["message"]["tool_calls"] = [{"id": id, "type": "function", "function": function}]
    handler.send(200, json.dumps(reply).encode())


@pytest.mark.parametrize("format", ["anthropic", "openai"])
def test_the_task_is_solved_either_way_and_needs_a_read_back_in_the_mode(format):
    with Provider() as provider:
        provider.reply = play
        options = ["--model", "m", "--format", format, "--url", f"{provider.url}/v1", "--tasks", "1"]
        command = [sys.executable, ROOT / "benchmarks" / "agent_tasks.py", *options]
        figures = json.loads(subprocess.check_output(command, env=os.environ | {"API_KEY": "k"}, timeout=120))
    full, agent = figures["full"], figures["agent"]
    assert full["solved"] == agent["solved"] == 1
    assert agent["read_backs"] and agent["input"] < full["input"]
