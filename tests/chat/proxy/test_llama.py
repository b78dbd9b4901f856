"""The official SDKs, through the proxy, to a real model."""

import anthropic
import httpx2
import openai
import pytest

from ctxmode import ContextManager
from ctxmode.chat import Summarizer
from tests.chat.proxy.provider import proxy
from tests.chat.talks import filler
from tests.llama import llama  # noqa: F401
from tests.servers import eventually

BUDGET = 400


def chat(url, messages, stream):
    create = openai.OpenAI(base_url=f"{url}/v1", api_key="k").chat.completions.create
    more = {"stream": True, "stream_options": {"include_usage": True}} if stream else {}
    reply = create(model="smol", messages=messages, max_tokens=2, **more)
    usage = (list(reply)[-1] if stream else reply).usage
    return usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens


def responses(url, messages, stream):
    create = openai.OpenAI(base_url=f"{url}/v1", api_key="k").responses.create
    reply = create(
        model="smol",
        input=[one | {"type": "message"} for one in messages],
        max_output_tokens=2,
        stream=stream,
    )
    usage = (list(reply)[-1].response if stream else reply).usage
    return usage.input_tokens, usage.input_tokens_details.cached_tokens


def messages(url, messages, stream):
    create = anthropic.Anthropic(base_url=url, api_key="k").messages.create
    reply = create(model="smol", messages=messages, max_tokens=2, stream=stream)
    usage = (list(reply)[0].message if stream else reply).usage  # noqa: RUF015
    return usage.input_tokens + usage.cache_read_input_tokens, usage.cache_read_input_tokens


@pytest.mark.parametrize("ask", [chat, responses, messages])
def test_the_servers_own_figures_show_the_cache_at_work(llama, ask):  # noqa: F811
    history = filler(70)
    with proxy(llama, "--budget", BUDGET, "--mode", "cache") as url:
        used = [ask(url, history[:end], end % 4 == 1) for end in range(121, 133, 2)]
        totals = dict(zip(("input", "cached"), map(sum, zip(*used, strict=True)), strict=True))
        recorded = httpx2.Client(base_url=url, headers={"x-api-key": "k"})
        eventually(lambda: totals.items() <= recorded.get("/ctxmode/usage").json()["total"].items(), 10)
    assert all(sent <= BUDGET for sent, _ in used)
    assert sum(cached > 0.8 * sent for sent, cached in used[1:]) >= 3


def test_the_servers_overflow_error_is_retried(llama):  # noqa: F811
    with proxy(llama, "--budget", 50_000, "--mode", "retrieval") as url:
        assert chat(url, [*filler(200), {"role": "user", "content": "Thanks."}], False)[0] < 2048


def test_a_real_model_answers_a_summarizer_and_a_cut_off_summary_is_refused(llama):  # noqa: F811
    assert Summarizer(base_url=llama, max_tokens=1000)("Say hello.")
    talk = ContextManager(None, 300, "summary", summarizer=Summarizer(base_url=llama, max_tokens=1))
    talk.add_messages([{"role": "user", "content": "My order is A20240318."}, *filler(8)])
    talk.build()
    talk.wait_for_summary()
    assert not talk.export()["summary"] and "A20240318" in talk.build_context()[0]["content"]
