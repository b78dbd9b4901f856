import json

import pytest

from ctxmode import ContextManager, Workspace
from ctxmode.chat import KnowledgeBase

FAQ = {
    "Reset your password": "Click 'Forgot password' on the sign-in page and follow the link.",
    "Shipping times": "Orders ship within two business days and arrive in three to five days.",
    "Returns": "Items may be returned within 30 days for a full refund.",
    "Payment methods": "We accept Visa, Mastercard and PayPal.",
    "Opening hours": "Support is open Monday to Friday from 9 to 5.",
}
CHATTY = "hi there, I totally forgot my password and can't get in, help?"
IDLE = "hi there, I totally want to see penguins and can't find any, help?"


@pytest.fixture
def faq(workspace):
    workspace.add_texts({"id": title, "title": title, "text": text} for title, text in FAQ.items())
    return workspace


def window(question, knowledge):
    chat = ContextManager()
    chat.add_message("user", question)
    return chat.build("Help.", knowledge)


def test_what_falls_a_little_short_is_shown_as_possibly_relevant(faq):
    cut = faq.retrieve(CHATTY)
    assert (cut.hits, cut.weak[0].id) == ([], "Reset your password")
    assert cut.text.startswith("[1] (possibly relevant) Reset your password")
    assert faq.retrieve(IDLE).weak == []


def test_a_passage_is_never_only_a_heading_and_is_cited_by_its_document(workspace, project):
    (project / "手册.md").write_text("# 第二章 退货政策\n\n## 第一节 费用\n\n运费由买家承担。\n", "utf-8")
    workspace.add("手册.md")
    cut = workspace.retrieve("退货政策")
    assert ["买家承担" in hit.text for hit in cut.hits] == [True]
    assert cut.text.startswith("[1] 手册.md · 第二章 退货政策 > 第一节 费用 · lines ")


def test_a_window_lists_its_citations_and_says_when_nothing_was_found(faq):
    (cited, *_) = window("which payment methods?", faq).citations
    assert (cited.number, cited.id, cited.is_weak) == (1, "Payment methods", False)
    assert window(CHATTY, faq.retrieve(CHATTY)).citations[0].is_weak
    empty = window(IDLE, faq)
    assert "Nothing relevant was found" in str(empty.messages)
    assert "knowledge: nothing was found" in str(empty.explanation)


def test_a_knowledge_base_takes_workspaces_a_filter_terms_and_functions(faq, tmp_path):
    def cited(question, knowledge):
        return [citation.id for citation in window(question, knowledge).citations]

    with Workspace(tmp_path / "other") as other:
        other.add_texts([{"id": "vip", "text": "Members get a refund at once.", "fields": {"for": "vip"}}])
        assert set(cited("refund", [faq, other])) == {"Returns", "vip"}
        assert cited("refund", KnowledgeBase(faq, other, where={"for": "vip"})) == ["vip"]
        only_vip = KnowledgeBase(faq, other, rerank=lambda _, hits: [hit for hit in hits if hit.id == "vip"])
        assert cited("refund", only_vip) == ["vip"]
    assert cited("money back?", KnowledgeBase(faq, terms=lambda _: ["refund", "returned"]))[0] == "Returns"
    assert cited("退款", KnowledgeBase(faq, rewrite=lambda *_: "refund")) == ["Returns"]


@pytest.mark.parametrize(
    "content",
    [
        "question,answer\nwhich payment methods?,PayPal\nmoney back?,Returns\npenguins?,\n".encode("utf-16"),
        "客服问题\r\n\r\n问题;答案\r\n"
        "which payment methods?;PayPal\r\nmoney back?;Returns\r\npenguins?;\r\n".encode("gbk"),
        b'{"question": "which payment methods?", "answer": "PayPal"}\n'
        b'{"question": "money back?", "answer": "Returns"}\n{"question": "penguins?"}\n',
    ],
    ids=["csv", "title and semicolons", "jsonl"],
)
def test_eval_scores_questions_and_lists_the_misses(faq, cli, project, content):
    (project / "questions").write_bytes(content)
    report = json.loads(cli("eval", "questions", "--json").out)
    assert [report[key] for key in ("answerable", "answered", "out_of_scope", "claimed")] == [2, 1, 1, 0]
    assert [(miss["question"], miss["why"]) for miss in report["misses"]] == [("money back?", "not found")]


PRICES = "part,price,member price,stock\n" + "".join(f"filter{n},{n}99,,{n}\n" for n in range(1, 60))


def test_a_retrieved_row_says_what_its_cells_are(workspace, project):
    (project / "prices.csv").write_text(PRICES)
    (project / "parts.json").write_text(json.dumps([{"part": f"pump{n}", "price": n} for n in range(60)]))
    workspace.add("prices.csv", "parts.json")
    assert "[part=filter3; price=399; stock=3]\nfilter3,399,,3" in workspace.retrieve("filter3").text
    assert "part=pump" not in workspace.retrieve("pump3").text


@pytest.mark.parametrize(("answer", "answered"), [("4299", 1), ("429", 0)])
def test_an_answer_can_be_a_whole_number_in_the_passage(workspace, cli, project, answer, answered):
    (project / "prices.csv").write_text(PRICES)
    workspace.add("prices.csv")
    (project / "questions").write_text(f"question,answer\nfilter42,{answer}\n")
    assert json.loads(cli("eval", "questions", "--json").out)["answered"] == answered


@pytest.mark.parametrize(
    ("spoken", "written"), [("金卡有啥权益", "金卡有什么权益"), ("金卡咋办理", "金卡怎么办理")]
)
def test_a_spoken_question_word_counts_as_little_as_a_written_one(faq, spoken, written):
    faq.add_texts([{"id": "gold", "text": "金卡权益：免费保养，到店办理。"}])
    assert faq.search(spoken)[0].relevance == faq.search(written)[0].relevance


def test_a_tight_listing_shows_the_matching_line_whole(workspace):
    answer = "2026-12-01 08:00:00 INFO certificate for gateway gw7 expires on the ninth of March"
    lines = [f"2026-12-01 07:02:11 INFO the gateway served order {n} without any delay" for n in range(15)]
    workspace.capture("\n".join([*lines, answer, *lines]))
    assert answer in workspace.list_hits("certificate gw7", budget=90).text
