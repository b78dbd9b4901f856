"""Recall across a user's conversations."""

import time

import pytest

from ctxmode import ContextManager, Workspace
from ctxmode.chat import MODES, delete_user
from ctxmode.chat.log.journal import Journal
from ctxmode.errors import BadInput
from tests.chat.generated import TOOLS, Talk
from tests.chat.talks import assistant, dated, filler, tool_step, user
from tests.chat.validators import CHECKS, text_of

LOCKER = [user("My locker is 4417."), assistant("Noted.")]


def store(workspace, session, messages, name="ann", **options):
    chat = ContextManager(workspace=workspace, user=name, session=session, **options)
    chat.add_messages(messages)
    return chat


def asking(workspace, question="Which locker is mine?", name="ann", **options):
    return store(workspace, "now", [user(question)], name, across_sessions=True, **options)


def shown(chat):
    return text_of(chat.build_context())


@pytest.mark.parametrize("mode", MODES)
def test_another_conversation_is_quoted_word_for_word_and_dated(workspace, mode):
    store(workspace, "gym", dated(LOCKER, 5))
    window = asking(workspace, mode=mode).build()
    assert "2024-03-05\nuser: My locker is 4417." in text_of(window.messages) and not window.is_whole
    assert "recalled: message 0 of gym" in str(window.explanation)


def test_it_is_off_by_default(workspace):
    store(workspace, "gym", LOCKER)
    assert "4417" not in shown(store(workspace, "now", [user("Which locker is mine?")]))


def test_the_newest_fact_is_last_however_conversations_overlap(workspace):
    first = store(workspace, "a", dated([user("我的收货地址是建国路88号。"), assistant("好的。")], 1))
    store(workspace, "b", dated([user("我搬家了，以后寄到世纪大道100号。"), assistant("好的。")], 9))
    first.add_messages(dated(filler(2, chinese=True), 20))
    text = shown(asking(workspace, "我的收货地址是什么？"))
    assert 0 < text.index("建国路") < text.index("2024-03-09") < text.index("世纪大道")


def test_a_summary_gets_its_correction_from_another_conversation(workspace):
    chat = store(workspace, "a", dated([*LOCKER, *filler(60)], 1), across_sessions=True, max_context_len=800)
    store(workspace, "b", dated([user("My locker is 9021.")], 9))
    chat.add_message("user", "Lovely, thanks!")
    assert 0 < shown(chat).index("4417") < shown(chat).index("9021")


def test_it_never_crosses_users_tenants_or_workspaces(tmp_path):
    with Workspace(tmp_path / "a", tenant="ours") as ours:
        store(ours, "gym", LOCKER)
        assert "4417" in shown(asking(ours))
        assert "4417" not in shown(asking(ours, name="an"))
    for folder, tenant in (("a", "theirs"), ("a", ""), ("b", "ours")):
        with Workspace(tmp_path / folder, tenant=tenant) as other:
            store(other, "gym", [user("My locker is blue."), assistant("Noted.")])
            text = shown(asking(other))
            assert "blue" in text and "4417" not in text


@pytest.mark.parametrize("forget", ["delete", "rewind", "reset", "delete_user"])
def test_what_is_deleted_or_undone_is_gone_at_once(workspace, forget):
    old = store(workspace, "gym", LOCKER)
    chat = asking(workspace)
    assert "4417" in shown(chat)
    if forget == "delete_user":
        delete_user(workspace, "ann")
        chat.add_message("user", "Which locker is mine?")
    else:
        getattr(old, forget)()
    assert "4417" not in shown(chat) and "4417" not in shown(asking(workspace))


def test_an_expired_conversation_is_not_recalled(workspace, monkeypatch):
    store(workspace, "gym", LOCKER, keep_days=1)
    chat = asking(workspace)
    assert "4417" in shown(chat)
    later = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert "4417" not in shown(chat)


def test_prompts_tool_results_and_branches_stay_where_they_are(workspace):
    prompt = {"role": "system", "content": "The locker code is 1111."}
    store(workspace, "gym", [prompt, user("Hello"), *tool_step("c", "locker 2222")])
    branch = store(workspace, "main", [*filler(1), *LOCKER], across_sessions=True).fork(length=2)
    branch.add_message("user", "Which locker is mine?")
    assert branch.build().is_whole


def test_only_conversations_that_changed_are_read_again(workspace, monkeypatch):
    chats = [store(workspace, f"s{number}", filler(1, start=number)) for number in range(20)]
    asking(workspace).build()
    chats[3].add_messages(LOCKER)
    sessions = set()
    read = Journal.read
    monkeypatch.setattr(Journal, "read", lambda self: sessions.add(self._conversation.session) or read(self))
    assert "4417" in shown(asking(workspace)) and sessions == {"s3", "now"}


def test_it_needs_a_user_and_a_workspace(workspace):
    for options in ({"user": "ann"}, {"workspace": workspace}):
        with pytest.raises(BadInput, match="`workspace` and `user`"):
            ContextManager(across_sessions=True, **options)


@pytest.mark.parametrize("format", CHECKS)
@pytest.mark.parametrize("option", ["across_sessions", "detect_topics"])
def test_every_window_would_be_accepted(workspace, format, option):
    for seed in range(2):
        chat = store(workspace, f"s{seed}", [], max_context_len=3000, **{option: True})

        def send(history, system, reply_tokens, chat=chat):
            chat.add_messages(history[len(chat) :], format)
            window = chat.build(system, format=format, tools=TOOLS, reply_tokens=reply_tokens)
            assert window.tokens <= 3000 - reply_tokens
            return window.request | {"tools": TOOLS}

        Talk(format, seed).run(send)
