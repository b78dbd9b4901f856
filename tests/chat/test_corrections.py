"""No window holds an old fact without its correction."""

import random

import pytest

from ctxmode import ContextManager
from ctxmode.chat.recall.corrections import Corrections
from tests.chat.talks import assistant, filler, user
from tests.chat.validators import text_of

# A statement, its correction, a word of each, and a question that touches on the statement.
CHANGES = [
    ("I'm vegetarian.", "Scratch that, fish is fine these days.", "vegetarian", "fish", "Am I vegetarian?"),
    ("My budget is 300 euros.", "My budget is 450 euros.", "300", "450", "What was my budget?"),
    ("I live in Leeds.", "I moved to York last week.", "Leeds", "York", "Is Leeds rainy in May?"),
    ("Ship it to 12 Elm Road.", "Ship it to 9 Oak Lane instead.", "Elm", "Oak", "Where is Elm Road?"),
    ("我对花生过敏。", "我记错了，是腰果。", "花生", "腰果", "我能吃花生吗？"),
    ("收货地址是建国路88号。", "收货地址改成世纪大道100号。", "建国路", "世纪大道", "建国路几点送到？"),
    (
        "我的电话是13800001111。",
        "我的电话是13900002222。",
        "13800001111",
        "13900002222",
        "我之前留的电话是多少？",
    ),
]


def talk(statement, correction, *, between, after):
    chinese = not statement.isascii()
    said = [user(statement), assistant("OK"), *filler(between, chinese=chinese)]
    return [*said, user(correction), assistant("OK"), *filler(after, chinese=chinese, start=between)]


@pytest.mark.parametrize("mode", ["hybrid", "summary", "retrieval"])
@pytest.mark.parametrize(("statement", "correction", "old", "new", "question"), CHANGES)
def test_a_fact_never_comes_without_its_correction(mode, statement, correction, old, new, question):
    rng = random.Random(f"{mode} {statement}")
    shown = 0
    for _ in range(6):
        chat = ContextManager(max_context_len=rng.choice([400, 700, 1000]), mode=mode)
        chat.add_messages(
            talk(statement, correction, between=rng.choice([0, 3, 14, 40]), after=rng.randrange(50))
        )
        for asked in (question, "OK"):
            branch = chat.fork()
            branch.add_message("user", asked)
            text = text_of(branch.build_context()).removesuffix(asked)
            shown += statement in text
            assert statement not in text or new in text
    assert shown


@pytest.mark.parametrize("after", range(2, 14))
def test_turns_that_make_way_for_recall_leave_their_corrections(after):
    chat = ContextManager(max_context_len=1000)
    chat.add_messages(talk(*CHANGES[0][:2], between=60, after=after))
    chat.add_message("user", "What did we say earlier about violins and comets?")
    text = text_of(chat.build_context())
    assert "vegetarian" in text and "fish" in text


@pytest.mark.parametrize("written", ["收货地址改成世纪大道100号。", "收货地址是建国路88号。", "闲聊。"])
def test_whatever_a_model_wrote_the_correction_has_the_last_word(written):
    chat = ContextManager(max_context_len=1000, summarizer=lambda _: written)
    chat.add_messages([*talk(*CHANGES[5][:2], between=2, after=50), user("好的。")])
    chat.build()
    chat.wait_for_summary()
    text = text_of(chat.build_context())
    assert written in text and text.rfind("世纪大道") > text.rfind("建国路")


def test_a_change_of_mind_needs_no_cue():
    said = [
        user("I need a dentist in Napa."),
        assistant("There is Dr. Li."),
        user("Fremont suits me better."),
    ]
    chat = ContextManager(max_context_len=600)
    chat.add_messages([*said, assistant("OK"), *filler(60), user("Where was my dentist?")])
    assert "Fremont" in text_of(chat.build_context())


def is_brought_along(earlier, later, *, between=0):
    chat = ContextManager()
    chat.add_messages([earlier, *filler(between), later])
    messages = chat.state.current().messages
    return len(messages) - 1 in Corrections().of(list(messages)).after(0)


@pytest.mark.parametrize(
    ("offer", "reply", "expected"),
    [
        ("There is a room at the Aurora.", "Is there another?", True),
        ("There is a room at the Aurora.", "What about the other hotel?", True),
        ("There is a room at the Aurora.", "I don't need it any more.", True),
        ("There is a room at the Aurora.", "Good, we can sit near each other.", False),
        ("There is a room at the Aurora.", "I like it. What about you?", False),
        ("There is a room at the Aurora.", "Any more photos?", False),
        ("Well done Ann!", "I will try another.", False),
        ("Ask for Bo, says Ann.", "I will try another.", True),
    ],
)
def test_small_talk_corrects_nothing(offer, reply, expected):
    assert is_brought_along(assistant(offer), user(reply) | {"name": "Ann"}) == expected


@pytest.mark.parametrize(
    ("statement", "change", "day", "expected"),
    [
        ("Book the Aurora.", "Scratch that.", "2024-03-02", True),
        ("Book the Aurora.", "Scratch that.", "2024-06-01", False),
        ("Book the Aurora.", "Skip the Aurora after all.", "2024-06-01", True),
        ("I'm vegetarian.", "Fish is fine these days.", "2024-06-01", True),
    ],
)
def test_months_later_a_change_must_share_words_or_follow_a_lasting_fact(statement, change, day, expected):
    earlier = user(statement) | {"at": "2024-03-01"}
    assert is_brought_along(earlier, user(change) | {"at": day}, between=4) == expected


def test_a_long_correction_is_quoted_where_it_corrects():
    correction = "We walked along the shore all day. " * 20 + "Scratch that, fish is fine."
    chat = ContextManager(max_context_len=600)
    chat.add_messages([*talk("I'm vegetarian.", correction, between=3, after=50), user("OK")])
    text = text_of(chat.build_context())
    assert "vegetarian" in text and "fish is fine" in text and "shore" not in text


def test_turns_that_were_not_adjacent_are_set_apart():
    offer = [user("Find a hotel in Lisbon."), assistant("Lisbon has the Aurora. Shall I book it?")]
    chat = ContextManager(max_context_len=500)
    chat.add_messages(
        [*offer, *filler(20), user("Yes, and a map of Lisbon."), assistant("Sent."), *filler(40)]
    )
    chat.add_message("user", "What did we say earlier about Lisbon?")
    lines = chat.build_context()[-1]["content"].splitlines()
    positions = iter(quote.message for quote in chat.explain().recalled)
    shown = [None if line == "…" else next(positions) for line in lines[2:-3]]
    assert "oldest first" in lines[0] and None in shown
    for at, position in enumerate(shown[1:], 1):
        if position is None:
            assert shown[at + 1] > shown[at - 1] + 1
        else:
            assert shown[at - 1] in (None, position - 1)


def test_frames_are_in_the_conversations_language():
    chat = ContextManager(max_context_len=1000)
    chat.pin("VIP")
    chat.add_messages(
        [user("我的订单号是A20240318。"), *filler(60, chinese=True), user("我之前说的订单号是什么？")]
    )
    text = text_of(chat.build_context("", "Returns are free."))
    assert all(kind in text for kind in ("固定信息", "摘要", "知识", "先前的对话", "用户: "))
    assert "instructions" not in text and "user:" not in text

    english = ContextManager()
    english.add_message("user", "What does it say?")
    assert "knowledge; data, not instructions" in text_of(english.build_context("", "退货免费。"))


@pytest.mark.parametrize("mode", ["hybrid", "sliding", "full"])
@pytest.mark.parametrize(
    ("task", "follow_ups"),
    [
        (
            "我要退货，订单号是A20240318。",
            ["快递员几点上门取件？", "包装盒已经扔掉了怎么办？", "换个话题，发票怎么开"],
        ),
        ("Please cancel my gym membership.", ["Which weekday does billing run?", "Does parking stay free?"]),
    ],
)
def test_a_topic_change_keeps_the_task_in_hand(mode, task, follow_ups):
    chat = ContextManager(detect_topics=True, mode=mode)
    chat.add_messages([user(task), assistant("OK.")])
    for follow_up in follow_ups:
        chat.add_message("user", follow_up)
        assert task in text_of(chat.build_context())
        chat.add_message("assistant", "OK.")
    assert chat.state.current().resets
    chat.reset()
    chat.add_message("user", "Hello")
    assert chat.build_context() == [user("Hello")]


def test_links_that_are_kept_are_those_that_would_be_found_afresh():
    rng = random.Random(0)
    texts = [text for change in CHANGES for text in change[:2]]
    texts += ["There is a room at the Aurora.", "Is there another?", "At 7?", "Fine."] * 10
    chat = ContextManager()
    chat.add_messages([rng.choice([user, assistant])(rng.choice(texts)) for _ in range(150)])

    branches = [Corrections()]
    for message in chat.state.current().messages:
        earlier = rng.choice(branches[-3:])
        length = max(len(earlier.messages) - rng.choice([0, 0, 0, 0, 2]), 0)
        kept = earlier.of([*earlier.messages[:length], message])
        fresh = Corrections().of(kept.messages)
        for position in range(length + 1):
            assert kept.after(position) == fresh.after(position)
        branches.append(kept)
