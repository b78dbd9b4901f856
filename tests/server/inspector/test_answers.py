import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from ctxmode import ContextManager
from ctxmode.chat import conversations, replay
from ctxmode.connectors.access import Access
from ctxmode.server.inspector import conversations as view
from ctxmode.server.inspector.lines import PAGE_ROWS, ROW_CHARACTERS
from ctxmode.server.inspector.local import LocalInspector
from tests.server.inspector.samples import EXAMPLES, add_envelopes, add_log


def signed_in(workspace):
    links = []
    client = TestClient(LocalInspector(workspace, links.append), base_url="http://127.0.0.1")
    page = client.get(links[0]).url

    def ask(name, status=200, **question):
        reply = client.post(f"{page}api/{name}", json=question)
        assert reply.status_code == status, reply.text
        return reply.json()

    return ask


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
    handle = workspace.open("plan.txt").handle
    ask = signed_in(workspace.acting_for(Access(is_owner=True, deny=("*/plan.txt",))))
    assert ask("sources") == []
    ask("lines", 403, source=handle, stretch={"start": [1, 1], "end": [2, 1]})


@pytest.mark.parametrize(
    ("name", "question", "status"),
    [
        ("slice", {"source": "missing.log"}, 404),
        ("slice", {"source": "ctxmode.toml", "mode": "nope"}, 406),
        ("slice", {"source": "ctxmode.toml", "budget": 0}, 400),
        ("slice", {"source": "x" * (2 << 20)}, 413),
        ("lines", {"source": "ctxmode.toml", "stretch": {"start": [0, 1], "end": [1, 1]}}, 400),
        ("turns", {"session": "nope"}, 404),
        ("envelope", {"id": "nope"}, 404),
        ("nope", {}, 404),
    ],
)
def test_a_wrong_question_gets_a_message(ask, name, question, status):
    assert ask(name, status, **question)["message"]


def long_chat(workspace, mode, turns):
    chat = ContextManager(max_context_len=500, mode=mode, workspace=workspace, session="s")
    chat.pin("The customer is in 杭州.")
    call = {"id": "c", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    for turn in range(turns):
        chat.add_message("user", f"Where is order A{turn % 17}, which I mentioned earlier?")
        if turn % 10 == 0:
            chat.add_message({"role": "assistant", "tool_calls": [call | {"id": f"c{turn}"}]})
            chat.add_message({"role": "tool", "tool_call_id": f"c{turn}", "content": "in transit " * 40})
        chat.add_message("assistant", f"It arrives in {turn} days.")


@pytest.mark.parametrize("mode", ["hybrid", "sliding", "summary", "retrieval", "cache"])
def test_the_pages_agree_with_a_whole_replay(ask, workspace, mode):
    long_chat(workspace, mode, 125)
    kept, (about,) = ContextManager(workspace=workspace, session="s").export(), conversations(workspace)
    options = {"mode": mode, "max_context_len": about.max_context_len, "max_turns": about.max_turns}
    whole = replay(kept["messages"], pins=kept["pins"], **options).requests
    pages = [ask("turns", session="s", turn=turn) for turn in (1, 70, 9999)]
    turns = [turn for page in pages for turn in page["turns"]]
    assert [turn["number"] for turn in turns] == list(range(1, len(whole) + 1))
    for turn, request in zip(turns, whole, strict=True):
        shown = turn["explanation"]
        assert (shown["layers"], shown["start"]) == (request.layers, request.start)
        assert (shown["cache_break"], turn["cost"]) == (request.cache_break, request.cost)


def test_a_replay_that_starts_partway_says_so_and_still_recalls_from_the_start(ask, workspace, monkeypatch):
    monkeypatch.setattr(view, "LEAD", 5)
    long_chat(workspace, "hybrid", 80)
    page = ask("turns", session="s", find="order a0,")
    assert not page["from_start"] and page["found"][0] == 0
    assert any(one["message"] == 0 for turn in page["turns"] for one in turn["explanation"]["recalled"])


def test_a_replay_follows_recorded_topics_evictions_and_summaries(ask, workspace, monkeypatch):
    monkeypatch.setattr(view, "LEAD", 2)
    chat = ContextManager(None, 600, "summary", workspace, session="s", summarizer=lambda _: "写好的摘要")
    built = []
    for turn in range(90):
        if turn == 50:
            chat.reset()
        chat.add_message("user", f"Where is order A{turn}? " * 3)
        built.append(chat.build("Be brief."))
        chat.wait_for_summary()
        chat.add_message("assistant", f"It arrives in {turn} days.")
    page = ask("turns", session="s", system="Be brief.")
    shown = [[page["sent"][at][1] for at in turn["sent"]] for turn in page["turns"]]
    assert shown == [[message["content"] for message in window.messages] for window in built[30:]]
    assert "写好的摘要" in "".join(shown[-1])


def test_a_replay_changes_nothing_that_is_stored(ask, workspace):
    long_chat(workspace, "hybrid", 30)
    before = workspace.store.records.scan("chats")
    assert ask("turns", session="s", mode="cache", budget=300)["turns"][0]["explanation"]["budget"] == 300
    assert workspace.store.records.scan("chats") == before


def test_living_envelopes_are_listed(ask, workspace):
    made = add_envelopes(workspace)
    assert {one["id"] for one in ask("envelopes")} == set(made)


def test_a_full_replay_shows_what_is_over_budget(ask, workspace):
    chat = ContextManager(max_context_len=60, workspace=workspace, session="s")
    for number in range(12):
        chat.add_message(
            ("user", "assistant")[number % 2], f"The parcel number {number} is late again today."
        )
    last = ask("turns", session="s", mode="full")["turns"][-1]["explanation"]
    assert last["tokens"] > last["budget"] == 60


def test_a_hit_says_how_it_spells_what_matched(ask, workspace):
    workspace.add_texts([{"id": "a", "text": "Our policies：運費由買家承擔"}])
    assert ask("search", query="运费 policy")["matched"] == [["policies", "運費"]]
    assert [source["name"] for source in ask("sources")] == ["a"]
