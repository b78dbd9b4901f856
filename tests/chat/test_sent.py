"""The record of a stored conversation's windows."""

import json
import random

import pytest

from ctxmode import ContextManager, Workspace
from ctxmode.chat import delete_user, redaction, sent
from ctxmode.chat.log.journal import SENT
from ctxmode.settings.files import Settings

WORDS = ["order", "parcel", "refund", "退款", "invoice", "courier", "Leeds", "Tuesday", "kettle", "late"]
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def ws(tmp_path):
    with Workspace(tmp_path / "ws", settings=Settings({}, tmp_path)) as workspace:
        yield workspace


def chat_in(ws, **options):
    return ContextManager(**{"workspace": ws, "user": "ann", "max_context_len": 600} | options)


def sentence(choose):
    return f"{' '.join(choose.choices(WORDS, k=choose.randint(4, 40)))} {choose.randrange(10**6)}"


@pytest.mark.parametrize("mode", ["hybrid", "cache", "agent"])
def test_windows_come_back_exactly_whoever_built_them(ws, mode):
    choose = random.Random(mode)
    writers = [chat_in(ws, mode=mode), chat_in(ws, mode=mode)]
    built = []
    for turn in range(70):
        chat = choose.choice(writers)
        chat.add_message("user", sentence(choose))
        format = choose.choice(["openai", "anthropic", "responses"])
        window = chat.build(f"The time is {turn}.", choose.choice(["", sentence(choose)]), format=format)
        chat.record_usage({"prompt_tokens": window.tokens, "completion_tokens": turn + 1})
        built.append((json.loads(json.dumps(window.request)), window.explanation, turn + 1))
        window.messages.clear()  # what the app does to its copy is its own affair
        chat.add_message("assistant", sentence(choose))
        if choose.random() < 0.1:
            chat.rewind()
    records = chat_in(ws).sent()
    assert [(record.request, record.explanation, record.usage.output) for record in records] == built
    assert [record.number for record in chat_in(ws).sent(2)] == [69, 70]
    assert len(ws.store.records.scan(SENT)) > 1


def test_usage_reaches_a_window_that_has_left_the_tip(ws):
    choose = random.Random(1)
    chat = chat_in(ws)
    chat.add_message("user", "hello")
    first = chat.build()
    for _ in range(60):
        chat.build(sentence(choose))
    chat.record_usage(12, first)
    assert [record.usage and record.usage.input for record in chat.sent()] == [12, *[None] * 60]


def test_records_are_smaller_than_their_conversation(ws):
    choose = random.Random(2)
    chat = chat_in(ws)
    for _ in range(300):
        chat.add_message("user", sentence(choose))
        chat.build("You help a shop's customers. " * 10)
        chat.add_message("assistant", sentence(choose))
    recorded = sum(len(record.value) for record in ws.store.records.scan(SENT))
    assert recorded < len(json.dumps(chat.export()["messages"]))


def test_only_a_stored_conversation_with_recording_on_has_records(ws, tmp_path):
    with Workspace(ws.location, settings=Settings({"sent": {"record": False}}, tmp_path)) as quiet:
        for chat in (ContextManager(), chat_in(quiet), chat_in(ws.unrecorded())):
            chat.add_message("user", "hello")
            assert chat.build().number == 0
            assert chat.sent() == []


def test_a_failure_to_record_does_not_fail_the_build(ws, monkeypatch):
    monkeypatch.setattr(sent, "_compress", lambda *_: 1 / 0)
    chat = chat_in(ws)
    chat.add_message("user", "hello")
    assert chat.build_context() == [{"role": "user", "content": "hello"}]
    assert chat.record_usage(9).input == 9


@pytest.mark.parametrize("delete", [lambda ws: chat_in(ws).delete(), lambda ws: delete_user(ws, "ann")])
def test_records_are_deleted_with_their_conversation(ws, delete):
    chat = chat_in(ws)
    chat.add_message("user", "hello")
    chat.build("Be brief.")
    delete(ws)
    assert chat.sent() == []
    assert SENT not in ws.store.records.spaces()


def test_records_expire_with_their_conversation(ws):
    chat = chat_in(ws, keep_days=1)
    chat.add_message("user", "hello")
    chat.build()
    assert ws.store.records.scan(SENT)[0].expires == ws.store.records.scan("chats")[0].expires


def test_a_removed_source_leaves_the_windows_that_quoted_it(ws):
    ws.add_texts([{"id": "faq", "text": "A refund takes five zebra days.\nPIN 4417"}])
    chat = chat_in(ws)
    chat.add_message("user", "How long does a refund take?")
    assert "zebra" in str(chat.build_context("Be brief.", ws))
    chat.build(f"Be brief. Use this: {ws.list_hits('refund').text}")
    assert len(ws.sent()) == 1  # the window's own retrieval went to no one by itself
    ws.remove("faq")
    chat.build("Be kind.")
    shown = str([record.request for record in chat.sent()])
    assert "zebra" not in shown
    assert "4417" not in shown
    assert shown.count("How long does a refund take?") == 3


def test_others_are_shown_a_masked_window(ws):
    chat = chat_in(ws)
    call = {"type": "tool_use", "id": "a", "name": "login", "input": {"password": "hunter2hunter"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
    chat.add_message("user", f"my token is {SECRET}")
    chat.add_messages([{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}])
    chat.build(format="anthropic")
    (record,) = chat.sent()
    assert SECRET in str(record.request)
    assert SECRET not in str(redaction.masked(record))
    assert "hunter2hunter" not in str(redaction.masked(record))


def test_a_deleted_conversation_leaves_the_windows_that_recalled_it(ws):
    earlier = chat_in(ws, session="march")
    earlier.add_message("user", "My locker code is zebra-4417.")
    earlier.add_message("assistant", "Noted.")
    chat = chat_in(ws, session="april", across_sessions=True)
    chat.add_message("user", "What is my locker code?")
    assert "zebra-4417" in str(chat.build_context())
    earlier.delete()
    assert "zebra" not in str(chat.sent())
    assert "What is my locker code?" in str(chat.sent())


def test_records_work_on_every_backend(location):
    with Workspace(location) as ws:
        cut = ws.slice(b"A refund takes five zebra days.")
        chat = chat_in(ws)
        chat.add_message("user", "hello")
        window = chat.build("", cut)
        chat.record_usage(40)
        assert [record.text for record in ws.sent()] == [cut.text]
        assert [(record.request, record.usage.input) for record in chat.sent()] == [(window.request, 40)]
        ws.remove(cut.handle)
        assert "zebra" not in str([ws.sent(), chat.sent()])
