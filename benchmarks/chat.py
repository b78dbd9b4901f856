"""What a conversation window recalls, and what it costs, on LoCoMo (github.com/snap-research/LoCoMo).

recall_at_N: every turn labelled as a question's evidence stands, word for word, in at most N tokens.
across_at_1000: the same with each of LoCoMo's sessions stored apart, and the question in a new one.
held_out_*: those two on the conversations after the third. New weights were fitted on the first three.
across_*_ms: CPU time of a new conversation's first build, for a user with 500 others of 20 messages:
in a new process, and once it has read them.
follow_up_at_1000: the same when the question was the previous turn, and this one only leans on it.
cached, filled: `cache` mode at 4,000 tokens, once the history has outgrown them.
cost: of a turn in uncached tokens (cached 0.1, written 1.25), replaying the conversations themselves,
beside LangChain's trim_messages.
With --model, only recall is measured, with that embedding model.
"""

import gzip
import json
import os
import re
import tempfile
import time
from datetime import datetime
from functools import cache
from itertools import chain, count, cycle, groupby, islice, takewhile
from pathlib import Path
from statistics import mean

from common import parser, report

from ctxmode import ContextManager, Workspace
from ctxmode.text.tokens import count_tokens

SYSTEM = "Answer from the conversation."
TUNED_ON = 3
tokens_in = cache(count_tokens)


def turn_ids(text):
    return [(int(a), int(b)) for a, b in re.findall(r"D:?(\d+):(\d+)", text)]


def read_turns(talk):
    turns = {}
    for day in takewhile(lambda n: f"session_{n}" in talk, count(1)):
        at = datetime.strptime(talk[f"session_{day}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in talk[f"session_{day}"]:
            role = "user" if turn["speaker"] == talk["speaker_a"] else "assistant"
            caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            said = {"role": role, "content": turn["text"] + caption, "name": turn["speaker"], "at": at}
            turns[turn_ids(turn["dia_id"])[0]] = said
    return turns


def read_locomo(data):
    talks = json.loads(gzip.decompress((data / "locomo/conversations.json.gz").read_bytes()))
    return [(read_turns(talk["conversation"]), talk["qa"]) for talk in talks]


def size(messages):
    return sum(tokens_in(message["content"]) + 4 for message in messages)


def answerable(turns, questions):
    """Each question, with the turns that are its evidence."""
    for question in questions:
        evidence = turn_ids(" ".join(question["evidence"]))
        if question["category"] != 5 and evidence and set(evidence) <= turns.keys():
            yield question["question"], [turns[turn] for turn in evidence]


def holds(messages, evidence, budget):
    text = " ".join(" ".join(message["content"] for message in messages).split())
    return size(messages) <= budget and all(" ".join(turn["content"].split()) in text for turn in evidence)


def recalled(turns, questions, budget, semantic=False, follow_up=""):
    chat = ContextManager(max_context_len=budget, semantic=semantic)
    chat.add_messages(turns.values())
    for question, evidence in answerable(turns, questions):
        branch = chat.fork()
        branch.add_message("user", question)
        if follow_up:
            branch.add_message("assistant", "Let me think.")
            branch.add_message("user", follow_up)
        yield holds(branch.build_context(SYSTEM), evidence, budget)


def recalled_across(turns, questions, budget):
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        for session, ids in groupby(turns, key=lambda turn: turn[0]):
            ContextManager(workspace=workspace, user="ann", session=session).add_messages(map(turns.get, ids))
        chat = ContextManager(max_context_len=budget, workspace=workspace, user="ann", across_sessions=True)
        for question, evidence in answerable(turns, questions):
            chat.add_message("user", question)
            yield holds(chat.build_context(SYSTEM), evidence, budget)
            chat.rewind()


def across_times(messages, question):
    said = cycle(messages)
    times = []
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        for session in range(500):
            ContextManager(workspace=workspace, user="ann", session=session).add_messages(islice(said, 20))
        for session in range(500, 511):
            chat = ContextManager(workspace=workspace, user="ann", session=session, across_sessions=True)
            chat.add_message("user", question)
            started = time.process_time()
            chat.build(SYSTEM)
            times.append(1000 * (time.process_time() - started))
    return {"across_first_ms": times[0], "across_later_ms": mean(times[1:])}


def across(talks):
    hits = [list(recalled_across(turns, questions, 1000)) for turns, questions in talks]
    turns, questions = talks[0]
    return {
        "across_at_1000": mean(chain(*hits)),
        "held_out_across_at_1000": mean(chain(*hits[TUNED_ON:])),
        "held_out_recall_at_1000": recall(talks[TUNED_ON:], 1000),
        **across_times(turns.values(), questions[0]["question"]),
    }


def windows(messages, mode, budget):
    chat = ContextManager(max_context_len=budget, mode=mode)
    for message in messages:
        chat.add_message(message)
        yield chat.build_context(SYSTEM) if message["role"] == "user" else None


def trimmed(messages, budget):
    from langchain_core.messages import convert_to_messages, trim_messages

    history = convert_to_messages([("system", SYSTEM), *((m["role"], m["content"]) for m in messages)])
    options = {"max_tokens": budget, "include_system": True, "start_on": "human"}
    for end, message in enumerate(messages, 2):
        if message["role"] != "user":
            yield None
            continue
        kept = trim_messages(
            history[:end], token_counter=lambda ms: sum(tokens_in(m.content) + 4 for m in ms), **options
        )
        yield [{"role": one.type, "content": one.content} for one in kept]


def requests(chats, mode, budget=4000):
    """(tokens repeated, tokens sent) for each request after a history outgrows the budget."""
    for messages in chats:
        previous, history = [], 0
        shown = trimmed(messages, budget) if mode == "trim_messages" else windows(messages, mode, budget)
        for message, window in zip(messages, shown, strict=True):
            history += size([message])
            if window and history > budget:
                pairs = takewhile(lambda pair: pair[0] == pair[1], zip(window, previous, strict=False))
                yield size(one for one, _ in pairs), size(window)
            previous = window or previous


def cost(chats, mode):
    return mean(0.1 * repeated + 1.25 * (sent - repeated) for repeated, sent in requests(chats, mode))


def recall(talks, budget, **more):
    return mean(hit for turns, questions in talks for hit in recalled(turns, questions, budget, **more))


def main(args):
    talks = read_locomo(args.data)
    if args.model:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["CTXMODE_HOME"] = folder
            Path(folder, "config.toml").write_text(f"[embeddings]\nmodel = {json.dumps(args.model)}")
            return report({"semantic_recall_at_2000": recall(talks, 2000, semantic=True)})
    chats = [list(turns.values()) for turns, _ in talks]
    figures = {f"recall_at_{budget}": recall(talks, budget) for budget in (1000, 2000, 4000)}
    figures["follow_up_at_1000"] = recall(talks, 1000, follow_up="And what else about that?")
    figures |= across(talks)
    repeated, sent = zip(*requests(chats, "cache"), strict=True)
    figures |= {"cached": sum(repeated) / sum(sent), "filled": mean(sent) / 4000}
    report(figures | {f"cost_{mode}": cost(chats, mode) for mode in ("hybrid", "cache", "trim_messages")})


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--model", help="an embedding model's repository or folder")
    main(options.parse_args())
