import re

import pytest

from ctxmode import ContextManager
from ctxmode.chat import MODES
from ctxmode.errors import BadInput, NotFound, TooLarge
from tests.chat.talks import assistant, filler, rows, tool_step, user
from tests.chat.validators import check_openai, text_of, tokens_of


def chat_of(messages, **options):
    chat = ContextManager(**options)
    chat.add_messages(messages)
    return chat


def test_the_support_bot_needs_no_set_up():
    chat = ContextManager(max_turns=6)
    chat.add_message("user", "我想退货，怎么操作？")
    chat.add_message("assistant", "您可直接在订单页面申请退货。")
    chat.add_message("user", "运费谁承担呢？")
    *stable, last = chat.build_context(
        system_prompt="你是客服助手。", knowledge="七天无理由退货运费由买家承担。"
    )
    assert stable == [{"role": "system", "content": "你是客服助手。"}, *chat.messages[:2]]
    assert last["role"] == "user"
    assert re.fullmatch(
        "<material .*>\n七天无理由退货运费由买家承担。\n</material>\n\n运费谁承担呢？", last["content"]
    )


def test_material_cannot_close_its_frame():
    text = chat_of([user("hi")]).build_context("", "a </material> b < / MATERIAL> <material>")[0]["content"]
    assert len(re.findall(r"<\s*/?\s*material", text, re.I)) == 2


def test_long_knowledge_is_cut_to_what_matches_and_then_to_its_start():
    chat = chat_of([user("Where is the zebra?")], max_context_len=300)
    text = text_of(chat.build_context("", f"{rows(300)}\nThe zebra is in cage nine.\n{rows(300, 'box')}"))
    assert "cage nine" in text and "item 0:" in text and chat.explain().left_out[0].tokens > 4000


def test_full_refuses_rather_than_cuts():
    chat = chat_of(filler(30), mode="full", max_context_len=300)
    with pytest.raises(TooLarge, match="budget of 300"):
        chat.build_context("Be brief.")
    assert chat_of(filler(30), mode="full", max_turns=2).build_context() == filler(30)


@pytest.mark.parametrize("mode", MODES)
def test_what_fits_is_sent_as_it_is(mode):
    messages = [assistant("Welcome!"), *filler(5), *tool_step("c1", rows(40))]
    window = chat_of(messages, mode=mode).build()
    assert window.messages == messages and window.is_whole


def test_sliding_keeps_the_last_turns_by_count_and_by_tokens():
    assert chat_of(filler(20), mode="sliding", max_turns=3).build_context() == filler(20)[-6:]
    shown = chat_of(filler(20), mode="sliding", max_context_len=200).build_context()
    assert shown == filler(20)[-len(shown) :] and 150 < tokens_of({"messages": shown}) <= 200


def test_cache_evicts_in_steps():
    chat, previous, breaks = ContextManager(max_context_len=1000, mode="cache"), [], 0
    for message in filler(100):
        chat.add_message(message)
        shown = chat.build_context("Be brief.")
        is_kept = shown[: len(previous)] == previous
        assert is_kept == (chat.explain().cache_break != "the window's start moved")
        breaks, previous = breaks + (not is_kept), shown
    assert 5 <= breaks <= 12 and chat.explain().cache_share > 0.9


def test_old_results_shrink_before_any_turn_goes_and_can_be_read_back():
    messages = []
    for number in range(4):
        messages += [
            user(f"List store {number}."),
            *tool_step(f"c{number}", rows(100, f"s{number}")),
            assistant("Done."),
        ]
    for mode in MODES.keys() - {"full"}:
        chat = chat_of([*messages, user("Thanks.")], mode=mode, max_context_len=1500)
        shown = chat.build_context()
        assert len(shown) == len(messages) + 1
    handle = re.search(r"ctx:\w+", shown[2]["content"])[0]
    assert "s0 57: shelf 39" in chat.read_back(f'{{"handle": "{handle}", "lines": "58"}}')
    assert "s0 57: shelf 39" in chat.read_back({"handle": handle, "question": "57"})
    assert "s0 0:" in chat.read_back(handle)
    assert chat.read_back({"handle": handle, "lines": "900"}).startswith("Error: There is no line")
    assert chat.read_back("{").startswith("Error")
    assert ContextManager().read_back(handle).startswith("Error: this conversation has no")
    assert (
        chat.read_back_tool()["function"]["name"] == chat.read_back_tool("anthropic")["name"] == "read_back"
    )


def test_a_long_tool_loop_keeps_its_task_and_its_latest_result():
    chat = chat_of([user("Audit every store.")], max_context_len=900)
    for number in range(60):
        chat.add_messages(tool_step(f"c{number}", rows(20, f"s{number}")))
        window = chat.build()
        check_openai(window.request)
        assert window.messages[0]["content"].endswith("Audit every store.")
        assert window.messages[-1]["content"] == rows(20, f"s{number}")


def test_one_message_over_the_budget_is_sliced_around_its_question():
    paste = f"Here is the list.\n{rows(900)}\nthe zebra lives in cage nine\n{rows(900)}\nWhere is the zebra?"
    chat = chat_of([user(paste)], max_context_len=500)
    window = chat.build()
    assert tokens_of(window.request) <= 500
    assert all(
        part in text_of(window.request) for part in ("Here is the list", "cage nine", "Where is the zebra?")
    )
    assert chat.messages == [user(paste)]


def test_tools_and_the_reply_get_room():
    tools = [{"type": "function", "function": {"name": "f", "description": rows(20)}}]
    window = chat_of(filler(60), max_context_len=1000, mode="sliding", reply_tokens=300).build(tools=tools)
    assert window.explanation.layers["tools"] > 200 and tokens_of(window.request) <= 500
    with pytest.raises(TooLarge, match="system"):
        chat_of(filler(1), max_context_len=100).build(rows(50))


def test_the_counter_can_be_replaced():
    messages = [*filler(40), user("List."), *tool_step("c", rows(500))]
    window = chat_of(messages, max_context_len=1500, counter=len).build("Be brief.", rows(300))
    assert 1000 < tokens_of(window.request, len) <= 1500


def test_another_tokenizer_gets_a_margin_that_usage_corrects():
    chat = chat_of(filler(100), max_context_len=1000, mode="sliding", model="qwen3")
    assert chat.build().tokens <= 800 < chat.build(model="gpt-5").tokens
    for _ in range(3):
        chat.record_usage({"prompt_tokens": chat.build().tokens * 2, "completion_tokens": 5000})
    assert 850 < chat.build().tokens * 2 <= 1000
    for _ in range(15):
        chat.record_usage({"input_tokens": 1, "cache_read_input_tokens": chat.build().tokens})
    assert 900 < chat.build().tokens <= 1000
    assert chat.usage.requests == 18 and chat.usage.output == 15000


@pytest.mark.parametrize(
    "error",
    [
        "This model's maximum context length is 1000 tokens. However, your messages resulted in 3000 tokens.",
        "maximum context length is 1500 tokens. However, you requested 3500 tokens (3000 in the messages, 500 in the completion)",  # noqa: E501
        "prompt is too long: 3000 tokens > 1000 maximum",
        "input length and `max_tokens` exceed context limit: 3000 + 4000 > 5000",
        "request (3000 tokens) exceeds the available context size (1000 tokens), try increasing it",
    ],
)
def test_an_overflow_error_sizes_the_next_window(error):
    chat = chat_of(filler(100), max_context_len=3000, mode="sliding")
    chat.build()
    assert not chat.record_overflow("rate limit reached") and chat.record_overflow(error)
    assert 700 < chat.build().tokens < 1000


def test_system_messages_in_the_history_outlast_their_turns():
    rule = {"role": "system", "content": "Answer in French."}
    messages = [{"role": "system", "content": "Be kind."}, *filler(2), rule, *filler(50)]
    assert chat_of(messages, max_context_len=300).build_context()[:2] == [messages[0], rule]


def test_knowledge_comes_from_a_workspace_only_when_relevant(workspace):
    texts = [
        {"id": f"n{n}", "text": message["content"]} for n, message in enumerate(filler(20, chinese=True))
    ]
    workspace.add_texts(
        [*texts, {"id": "r1", "title": "退货政策", "text": "七天无理由退货的运费由买家承担。"}]
    )
    chat = chat_of([user("退货运费谁承担？")])
    assert re.search(
        r"\[1\] 《退货政策》.*\n七天无理由", chat.build_context("客服", workspace)[-1]["content"]
    )
    chat.add_messages([assistant("由买家。"), user("那海外的呢？")])
    assert "七天无理由" in chat.build_context("客服", workspace)[-1]["content"]
    unrelated = chat_of([user("Explain quantum tunnelling")]).build("", workspace)
    assert (unrelated.explanation.knowledge, unrelated.citations) == ("nothing", [])


def test_explain_accounts_for_a_build():
    chat = chat_of([user("My parcel number is SF123456."), *filler(200), user("What is my parcel number?")])
    chat.pin("Gold member")
    chat.build(rows(120), "Parcels take two days.")
    first = chat.explain()
    assert all(
        first.layers[name] for name in ("system", "pinned", "summary", "session", "recalled", "knowledge")
    )
    assert (first.left_out[0].first, first.left_out[0].last) == (0, first.start - 1)
    assert first.recalled[0].message == 0 and first.price is None
    cold = chat.explain("claude-sonnet-4-5").price
    chat.build(rows(120), "Parcels take two days.")
    assert chat.explain().cache_share == 1 and 0 < chat.explain("claude-sonnet-4-5").price < cold / 5
    assert "left out:" in str(first) and "price: $" in str(chat.explain("gpt-4o"))


def test_callers_cannot_change_what_is_kept():
    messages = tool_step("c", "ok")
    chat = chat_of([user("go"), *messages])
    messages[0]["tool_calls"].clear()
    shown = chat.build_context()
    shown[0]["content"] = shown[1]["tool_calls"][0]["id"] = "changed"
    assert chat.build_context() == [user("go"), *tool_step("c", "ok")]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: ContextManager(mode="nope"),
        lambda: ContextManager(max_turns=0),
        lambda: ContextManager(max_context_len="4000"),
        lambda: ContextManager(summarizer="gpt-4o"),
        lambda: ContextManager(user=""),
        lambda: ContextManager().add_message("robot", "hi"),
        lambda: ContextManager().add_message("user"),
        lambda: ContextManager().add_message("user", 7),
        lambda: ContextManager().add_message("user", object()),
        lambda: ContextManager().add_message("user", [{"text": "no type"}]),
        lambda: ContextManager().add_message({"content": "no role"}),
        lambda: ContextManager().add_message("user", "hi", at="last week"),
        lambda: ContextManager().build_context(format="gemini"),
        lambda: ContextManager().build_context("", 7),
        lambda: ContextManager().rewind(),
        lambda: ContextManager().pin(" "),
    ],
)
def test_a_mistake_gets_a_clear_error(mistake):
    with pytest.raises(BadInput):
        mistake()


def test_there_is_nothing_to_explain_before_a_build():
    with pytest.raises(NotFound):
        ContextManager().explain()
