import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import ContextManager, Workspace
from ctxmode.connectors.access import Access
from ctxmode.models.prices import price
from ctxmode.server.inspector.lines import PAGE_ROWS, ROW_CHARACTERS
from ctxmode.server.inspector.listings import PAGE_ITEMS
from tests.server.inspector.samples import EXAMPLES, add_envelopes, add_log, signed_in


@pytest.fixture
def ask(workspace):
    return signed_in(workspace)


def every_row(ask, handle, stretches):
    for stretch in stretches:
        if stretch["rows"]:
            yield from ((*row, stretch["kept"]) for row in stretch["rows"])
        else:
            yield from every_row(ask, handle, ask("lines", source=handle, stretch=stretch))


def test_the_kept_lines_are_those_that_the_slice_quotes(ask, workspace):
    handle = add_log(workspace)
    cut, expected = ask("slice", source=handle, question="refund"), workspace.slice(handle, "refund")
    rows = list(every_row(ask, handle, cut["stretches"]))
    assert cut["text"] == expected.text
    assert [row[2] for row in rows] == workspace.open(handle).lines
    quoted = [line for line in expected.text.split("\n")[1:] if line and not line.startswith("[")]
    assert [text for _, _, text, kept in rows if kept and text] == quoted


LINES = st.lists(
    st.tuples(st.sampled_from(["", "运费。", "error: no 🙂 ", "x"]), st.sampled_from([1, 400, 900]))
)


@given(lines=LINES, budget=st.integers(80, 600))
def test_the_pages_hold_each_character_once(ask, workspace, lines, budget):
    source = workspace.capture("\n".join(word * times for word, times in lines))
    cut, found = ask("slice", source=source.handle, budget=budget), [""] * len(source.lines)
    for line, column, text, kept in every_row(ask, source.handle, cut["stretches"]):
        assert column == len(found[line - 1]) + 1
        assert not kept or text.strip() in cut["text"]
        found[line - 1] += text
    assert found == source.lines


def test_one_huge_line_comes_a_page_at_a_time(ask, workspace):
    handle = workspace.capture(json.dumps([{"id": n, "city": "杭州"} for n in range(20_000)])).handle
    page, rest = ask("lines", source=handle, stretch={"start": [1, 1], "end": [9, 1]})
    assert rest["start"] == page["end"] == [1, PAGE_ROWS * ROW_CHARACTERS + 1]
    assert len(json.dumps(ask("slice", source=handle))) < 60_000


def test_a_mode_that_rewrites_claims_no_kept_lines_and_shows_the_masked_source(ask):
    path = EXAMPLES / "workflow" / "expenses.json"
    cut = ask("slice", source=str(path))
    assert (cut["mode"], cut["quotes"]) == ("workflow-step", False)
    assert json.loads(path.read_bytes())["form"]["phone"] not in json.dumps(cut)


def test_a_binary_source_has_no_lines(ask, workspace):
    cut = ask("slice", source=workspace.capture(bytes(range(256)) * 4).handle)
    assert (cut["lines"], cut["stretches"]) == (0, [])


def test_a_denied_file_is_neither_listed_nor_opened(workspace, project):
    (project / "plan.txt").write_text("private")
    handle = workspace.slice("plan.txt").handle
    ask = signed_in(workspace.acting_for(Access(is_owner=True, deny=("*/plan.txt",))))
    assert ask("sources")["items"] == ask("sent")["items"] == []
    ask("lines", 403, source=handle, stretch={"start": [1, 1], "end": [2, 1]})


@pytest.mark.parametrize(
    ("name", "question", "status"),
    [
        ("slice", {"source": "missing.log"}, 404),
        ("slice", {"source": "ctxmode.toml", "mode": "nope"}, 406),
        ("slice", {"source": "ctxmode.toml", "budget": 0}, 400),
        ("slice", {"source": "x" * (2 << 20)}, 413),
        ("lines", {"source": "ctxmode.toml", "stretch": {"start": [0, 1], "end": [1, 1]}}, 400),
        ("record", {"id": "nope"}, 404),
        ("slice", {}, 400),
        ("turns", {"session": "nope"}, 404),
        ("envelope", {"id": "nope"}, 404),
        ("nope", {}, 404),
    ],
)
def test_a_wrong_question_gets_a_message(ask, name, question, status):
    assert ask(name, status, **question)["message"]


def latest_record(ask):
    return ask("record", id=ask("sent")["items"][0]["state"]["record"])


def test_a_record_marks_the_lines_that_were_sent_and_a_what_if_adds_no_record(ask, workspace):
    handle = add_log(workspace)
    cut = workspace.slice(handle, "teapot price", budget=200)
    record = latest_record(ask)
    kept = [text for _, _, text, kept in every_row(ask, handle, record["stretches"]) if kept]
    assert (record["text"], record["question"], record["budget"]) == (cut.text, "teapot price", 200)
    assert kept and all(text in cut.text for text in kept)
    assert ask("slice", source=handle, budget=900)["text"] != cut.text
    assert len(workspace.sent()) == 2


@pytest.mark.parametrize(
    "how",
    [
        {"question": "kettle", "terms": ["teapot"]},
        {"question": "a\nrefund", "is_hint": True},
        {"grep": "E  "},
    ],
)
def test_a_what_if_keeps_what_the_form_does_not_show(ask, workspace, how):
    handle = add_log(workspace)
    mode = workspace.slice(handle, budget=200, **how).mode
    (sent,) = workspace.sent(1)
    question = sent.question.replace("\n", " ")
    tried = ask("slice", source=handle, record=sent.id, question=question, mode=mode, budget=500)
    assert tried["text"] == workspace.slice(handle, budget=500, **how).text


def test_a_search_has_a_record_and_a_what_if(ask, workspace):
    workspace.add_texts(
        [{"id": "a", "text": "Refunds take five days."}, {"id": "b", "text": "Shipping is free."}]
    )
    cut = workspace.list_hits("refunds")
    assert latest_record(ask)["text"] == cut.text
    assert "is free" in ask("slice", record=workspace.sent()[0].id, question="shipping")["text"]


def test_lists_have_pages_and_a_filter_and_documents_push_no_slice_out(ask, workspace):
    add_log(workspace)
    workspace.add_texts({"id": f"doc-{number}", "text": f"text {number}"} for number in range(300))
    assert [item["title"] for item in ask("sent")["items"]] == ["examples/build.log"]
    pages = [ask("sources", page=page) for page in range(300 // PAGE_ITEMS + 1)]
    assert [page["has_more"] for page in pages[-2:]] == [True, False]
    assert len({item["title"] for page in pages for item in page["items"]}) == 301
    assert [item["title"] for item in ask("sources", filter="BUILD log")["items"]] == ["examples/build.log"]


def long_chat(workspace, turns, system=lambda turn: "Be brief.", **options):
    chat = ContextManager(**{"max_context_len": 500, "workspace": workspace, "session": "s"} | options)
    chat.pin("The customer is in 杭州.")
    built = []
    for turn in range(turns):
        chat.add_message("user", f"Where is order A{turn}, which I mentioned earlier?")
        built.append(chat.build(system(turn), "Parcels leave at noon.", reply_tokens=100))
        chat.add_message("assistant", f"It arrives in {turn} days.")
    return chat, built


def texts(shown):
    return [text for _, text in shown["sent"]]


def test_the_pages_show_the_windows_that_were_built(ask, workspace):
    _, built = long_chat(workspace, 70, lambda turn: f"The time is {turn}.")
    pages = [ask("turns", session="s", turn=turn) for turn in (1, 9999)]
    turns = [turn for page in pages for turn in page["turns"]]
    assert [turn["layers"] for turn in turns] == [window.explanation.layers for window in built]
    assert {turn["cache_break"] for turn in turns[1:]} == {"the system prompt changed"}
    assert texts(pages[1]["chosen"]) == [message["content"] for message in built[-1].messages]


@pytest.mark.parametrize("mode", ["hybrid", "sliding", "cache"])
def test_a_what_if_starts_from_the_record_and_stores_nothing(ask, workspace, mode):
    _, built = long_chat(workspace, 40, mode=mode)
    before = [workspace.store.records.scan(space) for space in ("chats", "chat-sent")]
    same = ask("window", session="s", turn=30)
    assert texts(same) == [message["content"] for message in built[29].messages]
    whole = ask("window", session="s", turn=30, mode="full", system="Be kind.")
    assert whole["tokens"] > whole["budget"] == 500
    assert all(words in str(whole["sent"]) for words in ("Be kind.", "order A0", "at noon", "杭州"))
    assert "order A30" not in str(whole["sent"])
    assert [workspace.store.records.scan(space) for space in ("chats", "chat-sent")] == before


def test_windows_of_separate_processes_are_compared_too(ask, workspace):
    for prompt in ("Be brief.", "Be brief.", "Be kind."):
        chat = ContextManager(workspace=workspace, session="s")
        chat.add_message("user", "hello")
        chat.build(prompt)
        chat.add_message("assistant", "hi")
    breaks = [turn["cache_break"] for turn in ask("turns", session="s")["turns"]]
    assert breaks == ["the first request", "", "the system prompt changed"]


def test_a_conversation_without_records_has_only_a_what_if(ask, workspace):
    ContextManager(workspace=workspace, session="s").add_message("user", "hello")
    assert ask("turns", session="s")["count"] == 0
    assert texts(ask("window", session="s")) == ["hello"]


def test_share_cost_and_price_come_from_one_calculation(ask, workspace):
    chat, _ = long_chat(workspace, 6, mode="cache", model="gpt-4o")
    assert chat.explain().cache_share > 0.3
    short = ask("turns", session="s")["chosen"]
    assert (short["cache_share"], short["cost"]) == (0, short["tokens"])  # too short for a provider's cache
    assert short["price"] == price("gpt-4o", short["tokens"])
    chat.record_usage({"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 1500}})
    billed = ask("turns", session="s")["chosen"]
    assert (billed["is_reported"], billed["cache_share"], billed["cost"]) == (True, 0.75, 650)
    assert billed["price"] == price("gpt-4o", 2000, cached=1500)


def test_find_shows_the_match_in_a_long_message_and_whether_it_was_sent(ask, workspace):
    chat = ContextManager(max_context_len=300, mode="sliding", workspace=workspace, session="s")
    chat.add_message("user", "filler words " * 2000 + "order ZX-4417 " + "more words " * 2000)
    chat.build()
    chat.add_message("assistant", "Was that zx-4417?")
    shown = ask("turns", session="s", find="zx-4417")["chosen"]
    assert shown["found"] == [0, 1]
    assert "order ZX-4417" in shown["messages"]["0"][1] and len(shown["messages"]["0"][1]) < 1000
    assert shown["is_found_sent"] == ("ZX-4417" in str(chat.sent()[0].request))


def test_a_conversation_is_listed_by_its_first_question_and_shown_masked(ask, workspace):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    chat = ContextManager(workspace=workspace, user="key-0123", session="s")
    chat.add_messages([{"role": "system", "content": "Hi."}, {"role": "user", "content": f"Use {secret}"}])
    chat.build()
    assert [item["title"] for item in ask("conversations")["items"]] == ["Use [masked]"]
    for question in ("turns", "window"):
        assert secret not in str(ask(question, user="key-0123", session="s", find="use"))
    assert ask("turns", user="key-0123", session="s", find=secret[:9])["chosen"]["found"] == []


def test_envelopes_are_listed_newest_first_and_found_by_a_short_id_in_any_tenant(ask, workspace):
    made = [add_envelopes(workspace) for _ in range(PAGE_ITEMS // 2 + 3)]
    listed = [item["state"]["id"] for item in ask("envelopes")["items"]]
    assert made[-1][0] in listed and made[0][0] not in listed
    assert ask("envelope", id=listed[0][4:12])["id"] == listed[0]
    assert "More than one" in ask("envelope", 400, id="mcx-")["message"]
    with Workspace(workspace.location, tenant="shop") as shop:
        _, child = add_envelopes(shop, "shop")
    found = ask("envelope", id=child[:12])
    assert (found["tenant"], found["id"]) == ("shop", child)


def test_a_hit_says_how_it_spells_what_matched(ask, workspace):
    workspace.add_texts([{"id": "a", "text": "Our policies：運費由買家承擔"}])
    assert ask("search", query="运费 policy")["matched"] == [["policies", "運費"]]
    assert [item["title"] for item in ask("sources")["items"]] == ["a"]
