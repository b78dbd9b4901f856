"""The milliseconds that the proxy adds before the first byte, on the next turn of 100,000 tokens of LoCoMo.

`fits` has a budget above the history's size. With --llama, it measures instead the cache share that a real
llama.cpp server reports behind the proxy (.ci/setup/chat.sh installs it).
"""

import http.client
import json
import sys
import time
from itertools import cycle
from pathlib import Path
from statistics import median

from chat import read_locomo, tokens_in
from common import parser, report

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.chat.proxy.provider import FORMATS, Provider, proxy
from tests.llama import llama_server

HISTORY_TOKENS = 100_000


def connect(url):
    return http.client.HTTPConnection(url.removeprefix("http://"))


def post(connection, path, body):
    start = time.perf_counter()
    connection.request("POST", path, body, {"content-type": "application/json"})
    reply = connection.getresponse()
    content = reply.read(1)
    took = 1000 * (time.perf_counter() - start)
    assert reply.status == 200, content + reply.read()
    return took, content + reply.read()


def added_ms(provider, url, path, history, questions):
    """The median over later requests, and the first one's."""
    direct = connect(provider.url)
    through = connect(url)
    key = "input" if "responses" in path else "messages"
    history = list(history)
    added = []
    for question in questions:
        history += [{"role": "assistant", "content": "Let me think."}, {"role": "user", "content": question}]
        body = json.dumps({"model": "gpt-4o", key: history}).encode()
        through_ms, _ = post(through, path, body)
        direct_ms, _ = post(direct, path, body)
        added.append(through_ms - direct_ms)
        provider.seen.clear()
    return median(added[1:]), added[0]


def latency(said, questions):
    history = []
    tokens = 0
    figures = {}
    for message in cycle(said):
        history.append(message)
        tokens += tokens_in(message["content"])
        if tokens > HISTORY_TOKENS:
            break
    with Provider() as provider:
        provider.reply = lambda handler: handler.send(200, b'{"usage": {"input_tokens": 1}}')
        for name, budget in (("8k", 8000), ("64k", 64_000), ("fits", 200_000)):
            with proxy(provider.url, "--budget", budget) as url:
                for path, format in FORMATS.items():
                    figures[f"{format}_{name}_ms"], first = added_ms(provider, url, path, history, questions)
                    figures.setdefault(f"first_request_{name}_ms", first)
    return figures | {"messages": len(history)}


def cache_share(said):
    ends = [end for end in range(100, len(said)) if said[end - 1]["role"] == "user"][:36]
    with llama_server() as llama, proxy(llama, "--budget", 1950, "--mode", "cache") as url:
        bodies = (json.dumps({"messages": said[:end], "max_tokens": 1}) for end in ends)
        replies = [post(connect(url), "/v1/chat/completions", body)[1] for body in bodies]
    used = [json.loads(reply)["usage"] for reply in replies[1:]]
    sent = [usage["prompt_tokens"] for usage in used]
    cached = sum(usage["prompt_tokens_details"]["cached_tokens"] for usage in used)
    return {"llama_cached": cached / sum(sent), "llama_most_tokens": max(sent)}


options = parser(__doc__)
options.add_argument("--llama", action="store_true")
args = options.parse_args()
talks = read_locomo(args.data)
said = [{"role": one["role"], "content": one["content"]} for turns, _ in talks for one in turns.values()]
report(cache_share(said) if args.llama else latency(said, [one["question"] for one in talks[0][1][:25]]))
