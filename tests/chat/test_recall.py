import numpy as np
import pytest

from ctxmode import ContextManager
from ctxmode.chat import replay
from tests.chat.talks import assistant, dated, filler, rows, tool_step, user
from tests.chat.validators import text_of


def last_message(messages, question, **options):
    chat = ContextManager(**{"max_context_len": 600, **options})
    chat.add_messages([*messages, user(question)])
    return chat.build_context()[-1]["content"]


@pytest.mark.parametrize("mode", ["hybrid", "retrieval"])
def test_an_old_answer_comes_back_word_for_word_and_dated(mode):
    old = dated([user("退货要付钱吗？"), assistant("退货运费是十二元，由买家承担。")], 5)
    shown = last_message([*old, *filler(80, chinese=True)], "刚才那个退货运费是多少", mode=mode)
    assert "2024-03-05\n用户: 退货要付钱吗？\n助手: 退货运费是十二元，由买家承担。" in shown
    assert shown.endswith("</material>\n\n刚才那个退货运费是多少")


def test_an_answer_is_found_by_its_question_and_by_a_past_tense():
    old = [
        assistant("Which airline do you prefer?"),
        user("Lufthansa, always."),
        *filler(9),
        user("I bought a kayak."),
    ]
    assert "Lufthansa" in last_message([*old, *filler(80)], "Which airline was it?")
    assert "kayak" in last_message([*old, *filler(80)], "What did I buy?")


@pytest.mark.parametrize(
    "question", ["What happened on March 9th?", "3月9号我做了什么？", "Anything from 2024-03-09?"]
)
def test_a_date_finds_its_day(question):
    old = [message for day in range(1, 29) for message in dated(filler(2, start=day * 2), day)]
    assert "2024-03-09\n" in last_message([*old, *filler(20)], question, max_context_len=400)


@pytest.mark.parametrize(
    ("old", "previous", "question"),
    [
        (
            "Laptop picks: first the Aero, second the Brix at $899.",
            "Back to the laptop picks.",
            "And the second one?",
        ),
        ("耳机推荐：首选云雀，其次夜莺，售价899元。", "回到耳机推荐吧。", "那第二个呢？"),
    ],
)
def test_a_follow_up_leans_on_the_previous_turn(old, previous, question):
    messages = [user("hi"), assistant(old), *filler(80), user(previous), assistant("OK.")]
    assert old in last_message(messages, question)


def test_a_detail_comes_back_from_a_shrunk_result():
    result = f"{rows(150)}\nthe voucher code is PLUM-77\n{rows(150)}"
    messages = [user("Check the store."), *tool_step("c", result), assistant("Checked."), *filler(2)]
    assert "PLUM-77" in last_message(messages, "What was the voucher code?", max_context_len=1000)


def test_small_talk_recalls_nothing_and_stays_cheap():
    assert last_message(filler(80), "Lovely, thanks!") == "Lovely, thanks!"
    hybrid, sliding = (
        replay(filler(200), mode=mode, max_context_len=2000).requests for mode in ("hybrid", "sliding")
    )
    assert sum(one.cost for one in hybrid) < sum(one.cost for one in sliding) / 3


def test_recalled_turns_stay_the_same_through_a_tool_loop():
    chat = ContextManager(max_context_len=1000)
    chat.add_messages([*filler(100), user("Remember what we said of violins and comets?")])
    chat.build()
    breaks = 0
    for number in range(4):
        chat.add_messages(tool_step(f"c{number}", "ok"))
        assert "earlier turns" in text_of(chat.build_context())
        breaks += bool(chat.explain().cache_break)
    assert breaks <= 1


def test_meaning_finds_what_words_do_not(monkeypatch):
    class Animals:
        def embed(self, texts, is_query):
            is_pet = np.array([("beagle" in text or "pet" in text) for text in texts], np.float32)
            return np.stack([is_pet, 1 - is_pet], axis=1)

    messages = [user("Our beagle snores."), assistant("Ha."), *filler(80)]
    assert "beagle" not in last_message(messages, "Which pet?", mode="retrieval")
    monkeypatch.setattr("ctxmode.chat.manager.embedder", lambda _: Animals())
    assert "beagle" in last_message(messages, "Which pet?", mode="retrieval")


def test_a_short_remark_brings_back_what_it_touches_on():
    old = [user("我上个月学会了游泳。"), assistant("真棒。")]
    assert "学会了游泳" in last_message(
        [*old, *filler(80, chinese=True)], "明天放假，打算跟同学一起去游泳，好期待。"
    )
