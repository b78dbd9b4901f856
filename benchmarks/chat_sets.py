"""Conversation windows in Chinese and in tool loops.

memorybank (github.com/zhongwanjun/MemoryBank-SiliconFriend) has no evidence labels. dated_*: of its
questions that name a day with talk, the share that bring back a turn of that day in 500 tokens.
cost_*: all users' exchanges replayed as one chat, hybrid's cost over trim_messages'.
madial (github.com/hejunqing/MADial-Bench): the share of dialogues for which a memory labelled as
relevant is in 1,000 tokens. The memories are told first, as dated messages.
taubench (github.com/sierra-research/tau-bench): each request of each run, in 3,000 tokens.
known: of the ids in the model's next call that the conversation had given, the share in the window.
"""

import json
import re
from statistics import mean

from chat import cost
from common import parser, read_jsonl, read_retrieval_set, report

from ctxmode import ContextManager

MONTHS = {"April": 4, "May": 5}


def exchanges(person):
    return [
        {"role": role, "content": exchange[key], "at": day}
        for day, talk in person["history"].items()
        for exchange in talk
        for role, key in (("user", "query"), ("assistant", "response"))
    ]


def memorybank(data, language):
    people = json.loads((data / f"memorybank/memory_bank_{language}.json").read_bytes())
    hits = []
    for row in read_jsonl(data / f"memorybank/probing_questions_{language}.jsonl"):
        ((name, questions),) = row.items()
        history = exchanges(people[name]) if name in people else []
        for question in questions:
            found = re.search(r"(\d|April|May)[月 ](\d\d?)", question)
            day = found and f"2023-{int(MONTHS.get(found[1], found[1])):02}-{int(found[2]):02}"
            if said := [message["content"] for message in history if message["at"] == day]:
                chat = ContextManager(max_context_len=500)
                chat.add_messages([*history, {"role": "user", "content": question}])
                shown = "\n".join(message["content"] for message in chat.build_context())
                hits.append(any(text in shown for text in said))
    everything = [[message for person in people.values() for message in exchanges(person)]]
    ratio = cost(everything, "hybrid") / cost(everything, "trim_messages")
    return {f"dated_{language}": mean(hits), f"cost_{language}": ratio}


def madial(data, mode):
    documents, dialogues = read_retrieval_set(data / "madial-zh")
    chat, hits = ContextManager(max_context_len=1000, mode=mode), []
    for memory in documents:
        day = memory["title"] if re.fullmatch(r"\d{4}-\d\d-\d\d", memory["title"]) else None
        chat.add_message("user", memory["text"], at=day)
    for dialogue, relevant in dialogues:
        branch = chat.fork()
        for speaker, text in re.findall(r'<(\w+)>\s*[:：]\s*"?(.*?)"?$', dialogue, re.MULTILINE):
            branch.add_message("assistant" if speaker == "Assistant" else "user", text)
        shown = "\n".join(message["content"] for message in branch.build_context())
        hits.append(any(memory["text"] in shown for memory in documents if memory["id"] in relevant))
    return mean(hits)


def taubench(data, mode):
    known, explanations = [], []
    for run in read_jsonl(data / "traj-taubench/runs.jsonl.gz"):
        chat = ContextManager(max_context_len=3000, mode=mode)
        for at, message in enumerate(run["messages"]):
            if message["role"] == "assistant":
                window = chat.build()
                calls = [call["id"] for one in window.messages for call in one.get("tool_calls") or ()]
                assert calls == [one["tool_call_id"] for one in window.messages if one["role"] == "tool"]
                if not window.is_whole:
                    explanations.append(window.explanation)
                    arguments = " ".join(
                        call["function"]["arguments"] for call in message.get("tool_calls") or ()
                    )
                    given, shown = json.dumps(run["messages"][:at]), json.dumps(window.messages)
                    ids = set(re.findall(r'"((?=\w*\d)(?=\w*[A-Za-z])\w{5,})"', arguments))
                    known += [one in shown for one in ids if one in given]
            chat.add_message(message)
    cached = sum(one.cached_tokens for one in explanations) / sum(one.tokens for one in explanations)
    return {f"taubench_known_{mode}": mean(known), f"taubench_cached_{mode}": cached}


data = parser(__doc__).parse_args().data
figures = memorybank(data, "cn") | memorybank(data, "en")
figures |= {f"madial_{mode}": madial(data, mode) for mode in ("sliding", "hybrid", "retrieval")}
report(figures | taubench(data, "hybrid") | taubench(data, "cache"))
