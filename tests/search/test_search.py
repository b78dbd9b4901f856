import json
import math
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import Bm25, Unit, Workspace
from ctxmode.errors import BadInput, Denied
from ctxmode.search import index
from ctxmode.settings.files import Settings
from ctxmode.text.tokens import count_tokens

HELP = [
    {
        "id": "fee",
        "title": "使用手册 > 第三章",
        "text": "七天无理由退货，运费由买家承担。质量问题由卖家承担。",
    },
    {"id": "cat", "title": "寵物", "text": "貓喜歡魚，也喜歡曬太陽。"},
    {"id": "tax", "title": "Invoices", "text": "Invoices are emailed within three days of the payment."},
    {"id": "code", "text": "def parseHTTPResponse(raw_bytes): return json.loads(raw_bytes)"},
    {
        "id": "r1",
        "text": "差旅报销 travel expenses",
        "fields": {"state": "rejected", "operator": "张三", "n": 3},
    },
    {"id": "r2", "text": "差旅报销 expenses for travel", "fields": {"state": "approved", "operator": "李四"}},
]


@pytest.fixture(scope="module")
def helpdesk(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("helpdesk"), settings=Settings()) as workspace:
        workspace.add_texts(HELP)
        yield workspace


def ids(hits):
    return [hit.id for hit in hits]


@pytest.mark.parametrize(
    ("question", "best"),
    [
        ("运费谁承担", "fee"),
        ("運費誰承擔", "fee"),
        ("猫", "cat"),
        ("猫吃什么", "cat"),
        ("太阳", "cat"),
        ("When is my invoice emailed?", "tax"),
        ("ＩＮＶＯＩＣＥ", "tax"),
        ("parse http response", "code"),
        ("parsehttpresponse", "code"),
        ("json.loads", "code"),
    ],
)
def test_plain_questions(helpdesk, question, best):
    assert helpdesk.search(question)[0].id == best


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("报销 state=rejected", ["r1"]),
        ("operator=李四", ["r2"]),
        ("travel state=REJECTED operator=李四", []),
        ("travel state=withdrawn", []),
        ("n=3", ["r1"]),
        ("state=rejected AND operator=张三", ["r1"]),
        ("state=rejected AND operator=李四", []),
        ("travel AND state=approved and operator=李四", ["r2"]),
        ("state=rejected OR operator=李四", ["r1", "r2"]),
        ("state=rejected OR state=approved AND n=3", ["r1"]),
        ("报销 操作人=张三", ["r1"]),
        ("报销，狀態＝approved 且 审批人=“李四”", ["r2"]),
        ('"travel expenses"', ["r1"]),
        ('"expenses travel"', []),
        ("“买家承担”", ["fee"]),
        ('KeyError: "invoices payment"', ["tax"]),
        ("retries=3 invoices", ["r1", "tax"]),
        ("mode=fast invoices", ["tax"]),
        ("invoices kind=code", []),
    ],
)
def test_phrases_and_filters(helpdesk, question, found):
    assert sorted(ids(helpdesk.search(question))) == found


def test_where_takes_any_of_a_list_and_never_guesses(helpdesk):
    assert sorted(ids(helpdesk.search("travel", where={"state": ["approved", "rejected"]}))) == ["r1", "r2"]
    assert helpdesk.search("travel", where={"unknown": "x"}) == []
    assert helpdesk.search("travel", where={"state": []}) == []
    assert ids(helpdesk.search("travel", where={"操作人": "李四"})) == ["r2"]


@given(st.text() | st.text("\"*()-+^:= '\\%\0\ud800ANDORstate运"))
def test_no_input_is_syntax(helpdesk, question):
    scores = [hit.score for hit in helpdesk.search(question)]
    assert scores == sorted(scores, reverse=True)


def test_a_score_is_explained_by_its_parts(helpdesk):
    hit = helpdesk.search("travel expenses 报销", explain=True)[0]
    assert hit.parts.keys() == {"travel", "expenses", "报销", "(words together)"}
    assert sum(hit.parts.values()) == pytest.approx(hit.score)


def test_retrieve_cites_and_refuses(helpdesk):
    found = helpdesk.retrieve("刚才那个退货运费是多少")
    assert ids(found.hits) == ["fee"]
    assert "《使用手册》第三章" in found.text and HELP[0]["text"] in found.text
    assert ids(helpdesk.retrieve("travel").hits) == ["r1", "r2"]
    nothing = helpdesk.retrieve("What is the boiling point of nitrogen within a vacuum?")
    assert (nothing.hits, nothing.text) == ([], "Nothing relevant was found.")


def test_retrieve_puts_the_best_at_the_two_ends(workspace):
    workspace.add_texts({"id": f"d{n}", "text": "otter " * (9 - n) + "pad " * n} for n in range(4))
    found = workspace.retrieve("otter")
    assert ids(found.hits) == ["d0", "d1", "d2", "d3"]
    assert [block[:3] for block in found.text.split("\n\n")] == ["[1]", "[3]", "[4]", "[2]"]


@pytest.mark.parametrize("budget", [70, 120, 400])
def test_a_long_hit_gives_its_matching_part_inside_the_budget(workspace, budget):
    text = "The weather was mild. " * 60 + "The vault code is 7391. " + "Nothing else happened. " * 60
    workspace.add_texts([{"id": "diary", "text": text}])
    found = workspace.retrieve("vault code", budget)
    assert "7391" in found.text and "[… " in found.text
    assert found.tokens == count_tokens(found.text) <= budget


def test_texts_are_replaced_by_id_and_give_one_hit_each(workspace):
    workspace.add_texts([{"id": "a", "text": "old words"}, {"id": "a", "text": "new words\n\n" * 2000}])
    assert ids(workspace.search("words")) == ["a"]
    assert workspace.search("old") == []
    assert workspace.remove("a") == 2
    assert workspace.search("words") == []
    with pytest.raises(BadInput, match="Text 0"):
        workspace.add_texts([{"id": "a"}])


def test_adding_a_folder_twice(workspace, project):
    docs = project / "docs"
    (docs / "build").mkdir(parents=True)
    files = {"a.md": "walrus one", "b.md": "walrus two", "c.md": "walrus three", ".gitignore": "build/"}
    files |= {"build/x.md": "walrus", ".env": "walrus=1", "server.key": "walrus"}
    for name, text in files.items():
        (docs / name).write_text(text)
    (docs / "logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + os.urandom(500))
    (docs / "gbk.txt").write_bytes("walrus 退货运费由买家承担。".encode("gbk"))
    workspace.add(docs)
    assert sorted(ids(workspace.search("walrus", 20))) == [
        "docs/a.md",
        "docs/b.md",
        "docs/c.md",
        "docs/gbk.txt",
    ]
    assert ids(workspace.search("运费 path=docs")) == ["docs/gbk.txt"]

    (docs / "a.md").write_text("narwhal one")
    (docs / "b.md").unlink()
    again = workspace.add(docs)
    assert (again.added, again.unchanged, again.removed) == (1, 3, 1)
    assert sorted(ids(workspace.search("walrus", 20))) == ["docs/c.md", "docs/gbk.txt"]
    hit = workspace.search("narwhal")[0]
    assert hit.text in workspace.slice(hit.handle, lines=hit.lines).text
    with pytest.raises(Denied):
        workspace.add(docs / ".env")


def test_a_folder_does_not_drop_an_ignored_file_that_was_added_by_name(workspace, project):
    (project / "named.md").write_text("zebra")
    (project / "walked.md").write_text("zebra")
    workspace.add("named.md", ".")
    (project / ".gitignore").write_text("*.md")
    assert workspace.add(".").removed == 1
    assert ids(workspace.search("zebra")) == ["named.md"]


def test_lines_that_end_in_a_carriage_return_alone(workspace, project):
    (project / "old.csv").write_bytes(b'id,name\r1,"al\nice"\r2,bob\r3,carol\n')
    assert workspace.slice("old.csv", lines="1").data["text"] == "id,name"


def test_slicing_a_changed_document_does_not_make_it_expire(workspace, project):
    file = project / "a.md"
    file.write_text("first")
    workspace.add(file)
    file.write_text("second")
    workspace.slice(file)
    with Workspace(settings=Settings({"retention": {"days": 0}})) as strict:
        strict.gc()
        assert [hit.text for hit in strict.search("first second")] == ["second"]


def test_half_a_surrogate_pair_in_one_source_stops_no_search(workspace):
    workspace.capture(json.dumps({"items": [{"s": "\ud83d", "\ud83d": f"walrus {n}"} for n in range(300)]}))
    assert "walrus" in workspace.search("walrus")[0].text


def test_scores_are_bm25f():
    units = [Unit("cat cat dog", title="cat"), Unit("dog bird"), Unit("fish")]
    frequency, relative_length = 2 + 3 * 1, 4 / (7 / 3)
    expected = math.log(1 + 2.5 / 1.5) * frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * relative_length))
    assert Bm25(1.2, 0.75, {"title": 3}).score(units, "cats").tolist() == pytest.approx([expected, 0, 0])


WORDS = st.lists(st.sampled_from(["ant", "bee", "cow", "doe", "猫狗", "狗鱼"]), min_size=1, max_size=6).map(
    " ".join
)


@given(st.lists(st.tuples(st.integers(0, 9), st.none() | WORDS, st.booleans()), min_size=1, max_size=25))
def test_any_history_of_edits_scores_like_a_fresh_ranking(tmp_path_factory, monkeypatch, edits):
    monkeypatch.setattr(index, "_SEGMENT_BYTES", 30)
    ranking, now = {"k1": 1.0, "b": 0.5}, {}
    with Workspace(tmp_path_factory.mktemp("edits"), settings=Settings({"search": ranking})) as workspace:
        for name, text, is_searched in edits:
            if text:
                workspace.add_texts([{"id": name, "text": text}])
                now[str(name)] = text
            else:
                workspace.remove(name)
                now.pop(str(name), None)
            if is_searched:
                workspace.search("ant")
        scores = Bm25(**ranking).score([Unit(text) for text in now.values()], "bee 猫狗")
        expected = {name: score for name, score in zip(now, scores, strict=True) if score}
        assert {hit.id: hit.score for hit in workspace.search("bee 猫狗", 20)} == pytest.approx(expected)
