"""Milliseconds to add a message and build a window of 4,000 tokens, at 10,000 messages of LoCoMo.

In `hybrid` every turn asks one of LoCoMo's questions, so every turn recalls.
"""

import tempfile
from itertools import cycle, islice
from statistics import median

from chat import SYSTEM, read_locomo, tokens_in
from common import median_ms, milliseconds, p95, parser, report

from ctxmode import ContextManager, Workspace

talks = read_locomo(parser(__doc__).parse_args().data)
history = list(islice(cycle(turn for turns, _ in talks for turn in turns.values()), 10_000))
questions = [question["question"] for _, asked in talks for question in asked][::5]


def turns(name, **options):
    chat = ContextManager(**options)
    times = []
    chat.add_messages(history)

    def turn(question):
        chat.add_message("user", question)
        chat.build_context(SYSTEM)

    first = milliseconds(turn, "What did we talk about?")
    for question in questions:
        chat.add_message("assistant", "Let me think about that.")
        times.append(milliseconds(turn, question))
    return {f"{name}_ms": median(times), f"{name}_p95_ms": p95(times), f"{name}_first_ms": first}


def trim_messages_ms():
    from langchain_core.messages import convert_to_messages, trim_messages

    messages = convert_to_messages([(message["role"], message["content"]) for message in history])
    options = {
        "max_tokens": 4000,
        "token_counter": lambda some: sum(tokens_in(one.content) + 4 for one in some),
    }
    return median_ms(lambda: trim_messages(messages, **options))


figures = {}
for mode in ("sliding", "cache", "summary", "hybrid"):
    figures |= turns(mode, mode=mode)
with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
    figures |= turns("hybrid_stored", workspace=workspace)
report(figures | {"trim_messages_cached_counts_ms": trim_messages_ms()})
