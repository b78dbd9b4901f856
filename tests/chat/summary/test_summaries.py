import json
import subprocess
import sys
import threading

import pytest

from ctxmode import ContextManager
from ctxmode.chat import Summarizer
from tests.chat.proxy.provider import provider  # noqa: F401
from tests.chat.talks import assistant, filler, user
from tests.chat.validators import text_of, tokens_of

FACTS = [
    "我家在南方，冬天没暖气。",
    "订单号是A20240318。",
    "I am allergic to peanuts.",
    "My name is Ada Okafor.",
]


def long_chat(**options):
    chat = ContextManager(**{"max_context_len": 1000, "mode": "summary", **options})
    for fact in FACTS if len(chat) == 0 else ():
        chat.add_messages([user(f"你好。{fact}"), assistant("好的。")])
    chat.add_messages(filler(60))
    return chat


def summarised(chat):
    chat.build()
    chat.wait_for_summary()
    return text_of(chat.build_context("Be brief."))


@pytest.mark.parametrize("mode", ["summary", "hybrid"])
def test_without_a_model_whole_sentences_are_kept(mode):
    chat = long_chat(mode=mode)
    head = chat.build_context()[0]["content"].partition("\n</material>")[0]
    lines = [line.partition(": ")[2] for line in head.splitlines()[1:] if line != "…"]
    assert set(FACTS) <= set(lines)
    assert all(line in text_of(chat.messages) and line[-1] in "。." for line in lines)


def test_what_a_summary_loses_is_put_back():
    chat = long_chat(summarizer=lambda _: "南方用户。The user's name is Ada Okafor.")
    text = summarised(chat)
    assert "南方用户" in text and all(fact in text for fact in FACTS[:3]) and FACTS[3] not in text
    assert chat.build_context("Be brief.")[0] == {"role": "system", "content": "Be brief."}
    assert len(chat) == 128


def test_summaries_are_rare_and_never_overflow():
    prompts = []
    chat = ContextManager(
        None, 1000, "summary", summarizer=lambda prompt: prompts.append(prompt) or "Small talk."
    )
    for message in [*filler(100), user("word " * 5000), *filler(20)]:
        chat.add_message(message)
        chat.build()
        chat.wait_for_summary()
    assert 3 <= len(prompts) <= 24
    assert all(tokens_of({"messages": [user(prompt)]}) < 800 for prompt in prompts)
    assert "Small talk." in prompts[-1]


NO_SUMMARIES = [
    *(" ", None, "Error: rate limited", "I’m sorry, but I can't help with that.", "I cannot summarise this."),
    *("很抱歉，我无法完成该请求。", "服务器繁忙，请稍后再试。", "<think>The user wants a summ"),
]


def fail(_):
    raise RuntimeError("down")


@pytest.mark.parametrize("reply", [fail, *(lambda _, text=text: text for text in NO_SUMMARIES)])
def test_a_failed_summary_changes_nothing_and_is_not_retried_at_once(reply):
    calls = []
    chat = long_chat(summarizer=lambda prompt: calls.append(1) or reply(prompt))
    assert summarised(chat) == summarised(chat) == summarised(long_chat())
    assert len(calls) == 1


def test_a_slow_summary_holds_nothing_up_and_is_not_used():
    release = threading.Event()
    chat = long_chat(summarizer=lambda _: release.wait() and "Late.", summary_timeout=0.01)
    before = summarised(chat)
    release.set()
    for thread in threading.enumerate():
        if thread.name == "ctxmode-summary":
            thread.join()
    assert text_of(chat.build_context("Be brief.")) == before and chat.export()["summary"] == ""


def test_one_summary_is_made_among_writers_and_none_survives_a_rewind(location):
    release, calls = threading.Event(), set()

    def summarise(_):
        calls.add(threading.current_thread())
        return release.wait() and "They chatted."

    options = {"workspace": location, "user": "ann", "summarizer": summarise, "max_context_len": 1000}
    first, second = long_chat(**options), ContextManager(mode="summary", **options)
    first.build(), second.build()
    release.set()
    first.wait_for_summary()
    assert "They chatted." in text_of(second.build_context()) and len(calls) == 1
    second.rewind(to=2)
    assert first.export()["summary"] == ""
    first.workspace.close(), second.workspace.close()


def test_an_async_function_can_summarise():
    async def summarise(_):
        return "They chatted."

    assert "They chatted." in summarised(long_chat(summarizer=summarise))


@pytest.mark.parametrize(("api", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")])
@pytest.mark.parametrize("version", ["", "/v1"])
def test_an_endpoint_can_summarise(provider, api, header, version):  # noqa: F811
    summarizer = Summarizer(base_url=provider.url + version, model="m", api_key="secret", api=api)
    assert "Noted." in summarised(long_chat(summarizer=summarizer))
    assert provider.seen[0].headers[header].endswith("secret")


def test_settings_can_name_the_endpoint(provider, home, tmp_path):  # noqa: F811
    (home / "config.toml").write_text(f'[models.summary]\nbase_url = "{provider.url}"\napi = "anthropic"')
    assert "Noted." in summarised(long_chat(workspace=tmp_path / "chats"))


def test_a_models_reasoning_is_no_part_of_its_summary():
    text = summarised(long_chat(summarizer=lambda _: "<think>Hm, let me see.</think>\nThey chatted."))
    assert "They chatted." in text and "let me see" not in text


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("openai", {"choices": [{"finish_reason": "length", "message": {"content": "They spoke of"}}]}),
        ("openai", {"choices": [{"finish_reason": "stop", "message": {"content": None, "refusal": "No."}}]}),
        ("openai", {"choices": []}),
        ("anthropic", {"stop_reason": "max_tokens", "content": [{"type": "text", "text": "They spoke of"}]}),
        ("anthropic", {"stop_reason": "refusal", "content": [{"type": "text", "text": "They spoke of"}]}),
    ],
)
def test_an_unfinished_or_refused_summary_changes_nothing(provider, api, reply):  # noqa: F811
    provider.reply = lambda handler: handler.send(200, json.dumps(reply).encode())
    assert summarised(long_chat(summarizer=Summarizer(base_url=provider.url, api=api))) == summarised(
        long_chat()
    )


def test_an_endpoint_waits_when_told_to_and_learns_the_name_of_its_limit(provider):  # noqa: F811
    def reply(handler):
        if len(provider.seen) == 1:
            return handler.send(429, b"{}", headers=[("retry-after", "0.01")])
        provider.reply = None
        return handler.send(400, b'{"error": {"message": "Use \'max_completion_tokens\' instead."}}')

    provider.reply = reply
    assert Summarizer(base_url=provider.url)("Summarise.") == "Noted."
    assert "max_completion_tokens" in provider.last and "max_tokens" not in provider.last


@pytest.mark.parametrize(
    "fact",
    [
        "我對花生過敏。",
        "以后请都用英文回答。",
        "我女儿叫朵朵。",
        "收货地址改成文三路100号。",
        "Always answer in French.",
    ],
)
def test_a_stated_constraint_or_name_outweighs_talk_about_oneself(fact):
    chat = ContextManager(max_context_len=600)
    talk = [user(f"我的心情最近很好，常常跟朋友{said['content']}") for said in filler(60, chinese=True)[::2]]
    chat.add_messages([user(fact), assistant("好。"), *talk])
    assert fact in chat.build_context(recall=False)[0]["content"]


def test_a_summarizer_is_shown_no_secret():
    prompts = []
    chat = ContextManager(max_context_len=600, summarizer=lambda prompt: prompts.append(prompt) or "A chat.")
    chat.add_messages([user("Log in with DB_PASSWORD=k9Xv2mQp7Lw4"), *filler(20), user("Next.")])
    chat.build()
    chat.wait_for_summary()
    assert "DB_PASSWORD" in prompts[0] and "k9Xv2mQp7Lw4" not in prompts[0]


def test_a_process_may_exit_while_a_summary_is_being_made():
    script = """
import time
from ctxmode import ContextManager
chat = ContextManager(max_context_len=1000, summarizer=lambda _: time.sleep(60))
chat.add_messages([{"role": "user", "content": f"Let us chat about topic {n}. " * 60} for n in range(40)])
chat.build()
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=50, check=False).returncode == 0
