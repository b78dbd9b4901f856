"""Whether a model still finishes long tasks in the agent mode. It calls a model, and so costs money.

usage: API_KEY=... agent_tasks.py --model MODEL [--url URL] [--format anthropic|openai] [--tasks N]

Each task is a seeded project, held in memory. The model is asked, a turn at a time, to give each module the
limit that a long policy names for it; and then to restore a limit that it has overwritten, which only an
early read or edit still shows. Every task is run with the whole history, and in the agent mode.
"""

import argparse
import json
import os
import random
from collections import Counter

import httpx2

from ctxmode import ContextManager

SYSTEM = "You are a coding agent. Use the tools, change only what is asked, and end with one short sentence."
FIELDS = {"read": ["path"], "edit": ["path", "old_string", "new_string"]}
DESCRIPTIONS = {
    "read": "Read a file, with line numbers.",
    "edit": "Replace text that a file has exactly once.",
}
URLS = {"anthropic": "https://api.anthropic.com/v1", "openai": "https://api.openai.com/v1"}
FUNCTIONS_A_MODULE = 40
RULES_A_MODULE = 12
MOST_STEPS_A_TURN = 12
REPLY_TOKENS = 4000
BUDGET = 1_000_000


class Task:
    """A project, what the user asks of it, and how it must end."""

    def __init__(self, seed, modules):
        dice = random.Random(seed)
        names = [f"service_{number}.py" for number in range(modules)]
        old = {name: dice.randrange(1000, 5000) for name in names}
        new = {name: dice.randrange(5000, 9999) for name in names}
        rules = [f"{name} has the limit {new[name]}." for name in names]
        rules += [
            f"job_{n}.py has the limit {dice.randrange(9999)}." for n in range(modules * RULES_A_MODULE)
        ]
        dice.shuffle(rules)
        policy = {"POLICY.md": "\n".join(rules)}
        self.files = policy | {name: module(name, old[name]) for name in names}
        self.turns = [f"Set LIMIT in {name} to what POLICY.md says." for name in names]
        self.turns.append(f"Put LIMIT in {names[0]} back to what it was at first.")
        limits = new | {names[0]: old[names[0]]}
        self.expected = policy | {name: module(name, limits[name]) for name in names}

    def answer(self, tool, arguments):
        text = self.files.get(arguments.get("path"))
        if text is None or tool not in FIELDS or not set(FIELDS[tool]) <= arguments.keys():
            return "Error: no such file, tool or arguments."
        if tool == "read":
            return "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(text.split("\n"), 1))
        if text.count(arguments["old_string"]) != 1:
            return "Error: old_string must be in the file exactly once."
        self.files[arguments["path"]] = text.replace(arguments["old_string"], arguments["new_string"])
        return "The file has been updated."


def module(name, limit):
    stem = name.removesuffix(".py")
    functions = [
        f"def {stem}_step_{n}(amount):\n    return min(amount * {n + 2}, LIMIT)\n"
        for n in range(FUNCTIONS_A_MODULE)
    ]
    return "\n\n".join([f"LIMIT = {limit}\n", *functions])


def definition(name, format):
    properties = {field: {"type": "string"} for field in FIELDS[name]}
    schema = {"type": "object", "properties": properties, "required": FIELDS[name]}
    tool = {"name": name, "description": DESCRIPTIONS[name]}
    if format == "anthropic":
        return tool | {"input_schema": schema}
    return {"type": "function", "function": tool | {"parameters": schema}}


def next_reply(chat, client, args):
    """Add the model's next message, and return its calls, each as an id, a name and arguments."""
    tools = [definition(name, args.format) for name in FIELDS]
    if chat.mode == "agent":
        tools.append(chat.read_back_tool(args.format))
    request = chat.build(SYSTEM, format=args.format, tools=tools).request | {
        "model": args.model,
        "tools": tools,
    }
    if args.format == "anthropic":
        reply = (
            client.post("/messages", json=request | {"max_tokens": REPLY_TOKENS}).raise_for_status().json()
        )
        message = {"role": "assistant", "content": reply["content"]}
        calls = [(b["id"], b["name"], b["input"]) for b in reply["content"] if b["type"] == "tool_use"]
    else:
        reply = client.post("/chat/completions", json=request).raise_for_status().json()
        message = reply["choices"][0]["message"]
        functions = [(call["id"], call["function"]) for call in message.get("tool_calls") or ()]
        calls = [(id, function["name"], json.loads(function["arguments"])) for id, function in functions]
    chat.record_usage(reply)
    chat.add_messages([message], args.format)
    return calls


def run(task, mode, client, args):
    chat = ContextManager(max_context_len=BUDGET, mode=mode, model=args.model, summarizer=False)
    read_backs = 0
    for turn in task.turns:
        chat.add_message("user", turn)
        for _ in range(MOST_STEPS_A_TURN):
            calls = next_reply(chat, client, args)
            if not calls:
                break
            for id, name, arguments in calls:
                read_backs += name == "read_back"
                result = chat.read_back(arguments) if name == "read_back" else task.answer(name, arguments)
                chat.add_message({"role": "tool", "tool_call_id": id, "content": result})
    used = chat.usage
    tokens = {name: getattr(used, name) for name in ("requests", "input", "cached", "written", "output")}
    return {"solved": int(task.files == task.expected), "read_backs": read_backs, **tokens}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--format", choices=URLS, default="anthropic")
    parser.add_argument("--url", help="the provider's, with its /v1")
    parser.add_argument("--tasks", type=int, default=5)
    parser.add_argument("--modules", type=int, default=15, help="each takes about three requests")
    args = parser.parse_args()
    key = os.environ.get("API_KEY") or parser.error("set API_KEY to the provider's key")
    headers = {"authorization": f"Bearer {key}"}
    if args.format == "anthropic":
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    totals = {"full": Counter(), "agent": Counter()}
    with httpx2.Client(base_url=args.url or URLS[args.format], headers=headers, timeout=600) as client:
        for seed in range(args.tasks):
            for mode, total in totals.items():
                total.update(run(Task(seed, args.modules), mode, client, args))
    print(json.dumps({"tasks": args.tasks, **totals}))


if __name__ == "__main__":
    main()
