import io
import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import BadInput, NotFound, TooLarge, Unreadable
from ctxmode.modes.workflow_step.schema import StepData
from tests.lacks import need_modules
from tests.modes.workflow_step.approvals import PHONE, attached, encoded, export, pdf, step

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "workflow"
BPMN = EXAMPLES / "expenses.bpmn"


def ids(steps):
    return [one["id"] for one in steps]


def test_the_last_step_is_current_unless_one_is_named(workspace):
    source = encoded(export([step(f"s{n}") for n in range(1, 8)], labels={"amount": "金额"}))
    cut = workspace.slice(source)
    assert cut.mode == "workflow-step"
    assert cut.data["current_step"] == step("s7")
    assert cut.data["previous_steps"] == [step("s5"), step("s6")]
    assert cut.data["form"] == {"金额": 1200} and "金额: 1200" in cut.text
    assert "note on s5" in cut.text and "note on s4" not in cut.text
    msgspec.convert(cut.data, StepData)
    assert ids(workspace.slice(source, step="s3", depth=9).data["previous_steps"]) == ["s1", "s2"]
    assert workspace.slice(source, depth=0).data["previous_steps"] == []


def test_the_command_line_takes_numbers_for_ids(cli, project):
    (project / "p.json").write_bytes(encoded(export([step(n) for n in range(1, 5)])))
    data = json.loads(cli("slice", "p.json", "-p", "step=3", "-p", "depth=1", "--json").out)["data"]
    assert (data["current_step"]["id"], ids(data["previous_steps"])) == ("3", ["2"])


def test_returns_rounds_and_countersigners(workspace):
    cut = workspace.slice(EXAMPLES / "expenses.json", bpmn=BPMN)
    assert cut.data["current_step"]["name"] == "财务会签"
    assert ids(cut.data["countersigners"]) == ["s5"] and "1 approved, 1 pending" in cut.text
    assert [(one["id"], one["returned_to"]) for one in cut.data["returns"]] == [("s2", "提交申请")]
    assert [(one["name"], one["parallel"]) for one in cut.data["next_steps"]] == [
        ("出纳付款", True),
        ("归档", True),
    ]
    again = workspace.slice(cut.handle, step="经理审批", bpmn=BPMN).data
    assert (again["current_step"]["id"], again["current_step"]["round"]) == ("s4", 2)
    assert {one["id"]: one["when"] for one in again["next_steps"]} == {"finance": "同意", "submit": "退回"}
    assert workspace.slice(cut.handle, step="manager#1").data["current_step"]["id"] == "s2"


@pytest.mark.parametrize("known_by", ["definition", "branch", "times"])
def test_a_parallel_branch_is_not_among_the_previous_steps(workspace, known_by):
    steps = [step("finance"), step("pay"), step("archive")]
    for one, branch, (start, end) in zip(steps, ("", "a", "b"), ((1, 2), (2, 3), (2, 4)), strict=True):
        one |= {"branch": {"branch": branch}, "times": {"started": start, "timestamp": end}}.get(known_by, {})
    more = {"bpmn": BPMN.read_text("utf-8")} if known_by == "definition" else {}
    data = workspace.slice(encoded(export(steps, **more))).data
    assert (ids(data["previous_steps"]), ids(data["parallel_steps"])) == (["finance"], ["pay"])


def test_a_definition_alone_gives_what_may_come_next(workspace):
    cut = workspace.slice(BPMN, step="pay")
    assert cut.mode == "workflow-step" and ids(cut.data["next_steps"]) == ["end"]
    assert "经理审批" in workspace.slice(BPMN).text


def test_public_definitions(workspace, shared_data):
    files = [*shared_data.glob("bpmn-*/**/*.bpmn")]
    assert files and all("→" in workspace.slice(file).text for file in files)
    leave = workspace.slice(shared_data / "bpmn-zh/activiti/leave.bpmn", step="deptLeaderAudit").data
    assert {one["name"] for one in leave["next_steps"]} == {"人事审批", "调整申请"}


def test_a_long_process_stays_short_and_its_gaps_can_be_read(workspace):
    steps = [step(f"s{n}", comment=f"第{n}步的意见。" * 60) for n in range(137)]
    files = [{"name": f"f{n}.pdf", "page_count": 9, "ocr_text": f"条款{n}。" * 4000} for n in range(40)]
    files[33]["ocr_text"] += "违约金为合同总额的两成。"
    source = workspace.open(encoded(export(steps, attachments=files)))
    cut = workspace.slice(source, step="s70")
    assert cut.tokens <= 600 and all(f"第{n}步" in cut.text for n in (68, 69, 70))
    assert cut.data["attachments"][33]["ocr_text"] == files[33]["ocr_text"]
    assert '"s68"' in workspace.slice(source, lines=cut.omitted[0]).text
    assert "两成" in workspace.slice(source, "违约金").text


@given(st.integers(1, 900), st.integers(0, 12))
def test_any_budget_is_kept_or_refused(workspace, budget, depth):
    try:
        cut = workspace.slice(EXAMPLES / "expenses.json", budget=budget, depth=depth)
    except TooLarge:
        assert budget < 120
    else:
        assert cut.tokens <= budget and len(cut.data["previous_steps"]) == min(depth, 5)


def test_attachments_give_pages_and_text(workspace):
    need_modules("pypdfium2")
    files = [
        attached("contract.pdf", pdf("Party A", f"Call {PHONE}")),
        attached("note.txt", ("情况说明，请尽快处理这笔报销。" * 5).encode("gbk")),
        attached("broken.pdf", b"%PDF-1.4\n\xff\xfe\0\1" * 9),
        "https://files.example/a/%E5%8F%91%E7%A5%A8.png?signature=abc",
    ]
    contract, note, broken, linked = workspace.slice(encoded(export(attachments=files))).data["attachments"]
    assert (
        contract["page_count"] == 2
        and "Party A" in contract["ocr_text"]
        and "[phone:" in contract["ocr_text"]
    )
    assert note["ocr_text"].startswith("情况说明")
    assert broken["ocr_text"] is None and broken["note"]
    assert (linked["name"], linked["ocr_text"]) == ("发票.png", None)


def test_scans_are_read_and_masked(workspace):
    from PIL import Image, ImageDraw

    page, files = Image.new("RGB", (700, 500), "white"), []
    ImageDraw.Draw(page).text((30, 40), f"Invoice total 880 call {PHONE}", "black", font_size=32)
    for kind in ("png", "pdf"):
        page.save(content := io.BytesIO(), kind)
        files.append(attached(f"scan.{kind}", content.getvalue()))
    for one in workspace.slice(encoded(export(attachments=files))).data["attachments"]:
        assert one["page_count"] == 1 and "880" in one["ocr_text"] and "[phone:" in one["ocr_text"]


def test_search_by_state_operator_attachment_type_and_text(workspace):
    cases = {
        "a": ("rejected", "li", "pdf"),
        "b": ("approved", "li", "pdf"),
        "c": ("rejected", "wu", "pdf"),
        "d": ("rejected", "li", "png"),
    }
    for key, (state, operator, kind) in cases.items():
        comment = "差旅超标" + ("; was rejected, rejected again" if key == "b" else "")
        files = [{"name": f"x.{kind}", "ocr_text": "酒店发票"}]
        workspace.open(encoded(export([step("s1", state, operator, comment)], id=key, attachments=files)))
    for words in ("差旅", "酒店发票"):
        hits = workspace.search(f"{words} state=rejected operator=li attachment_type=pdf")
        assert [hit.fields["process"] for hit in hits] == ["a"]
    for words in ("rejected 差旅", "驳回 差旅"):
        hits = workspace.search(words, 3, {"mode": "workflow-step"})
        assert {hit.fields["process"] for hit in hits} == {"a", "c", "d"}
    assert "差旅超标" in workspace.slice(hits[0].handle, lines=hits[0].lines).text


def test_a_file_of_several_processes(workspace):
    source = b"\n".join(encoded(export([step(f"{key}1")], id=key)) for key in "ab")
    assert workspace.slice(source, process="a").data["current_step"]["id"] == "a1"
    assert workspace.slice(source, step="a1").data["process"]["id"] == "a"
    with pytest.raises(NotFound, match="It has: a, b"):
        workspace.slice(source, process="c")


def test_bad_input_names_its_cause(workspace):
    source = encoded(export([step("review-1", name="Review")]))
    with pytest.raises(NotFound, match=r'No step review-2 .* Nearest: review-1 "Review"'):
        workspace.slice(source, step="review-2")
    with pytest.raises(BadInput, match="depth"):
        workspace.slice(source, depth=-1)
    with pytest.raises(Unreadable, match="cannot read"):
        workspace.slice(b'{"name": "not a process"}', mode="workflow-step")
    with pytest.raises(Unreadable, match="not well-formed"):
        workspace.slice(BPMN.read_bytes()[:900])
    entity = BPMN.read_bytes().replace(b"<definitions", b'<!DOCTYPE d [<!ENTITY a "aaaa">]>\n<definitions')
    with pytest.raises(Unreadable, match="XML entity"):
        workspace.slice(entity)
    assert workspace.slice(encoded(export() | {"steps": []})).data["current_step"] is None


def test_a_default_flow_may_stand_before_its_gateway(workspace):
    flows = '<sequenceFlow sourceRef="a" targetRef="g"/><sequenceFlow id="f" sourceRef="g" targetRef="b"/>'
    nodes = '<userTask id="a"/><exclusiveGateway id="g" default="f"/><userTask id="b"/>'
    xml = (
        f'<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process>{flows}{nodes}</process>'
    )
    assert (
        workspace.slice(f"{xml}</definitions>".encode(), step="a").data["next_steps"][0]["when"]
        == "otherwise"
    )


def test_a_link_event_is_followed(workspace):
    link = '<intermediate{0}Event id="{0}"><linkEventDefinition name="L"/></intermediate{0}Event>'.format
    flows = '<sequenceFlow sourceRef="a" targetRef="Throw"/><sequenceFlow sourceRef="Catch" targetRef="b"/>'
    nodes = f'<userTask id="a"/>{link("Throw")}{link("Catch")}<userTask id="b"/>'
    xml = f'<definitions xmlns="x/BPMN/y"><process>{nodes}{flows}</process></definitions>'
    assert [one["id"] for one in workspace.slice(xml.encode(), step="a").data["next_steps"]] == ["b"]


def test_the_schemas_rarer_forms(workspace):
    def link(kind, key):
        return (
            f'<intermediate{kind}Event id="{key}"><linkEventDefinition name="A"/></intermediate{kind}Event>'
        )

    def flows(*pairs):
        return "".join(f'<sequenceFlow sourceRef="{a}" targetRef="{b}"/>' for a, b in pairs)

    xml = f"""<definitions xmlns="x/BPMN/y"><process id="one">
        <adHocSubProcess id="s"><completionCondition>done</completionCondition>
          <userTask id="a"><multiInstanceLoopCharacteristics isSequential="1"/></userTask></adHocSubProcess>
        <boundaryEvent id="e" name="delay" attachedToRef="tns:a"/><task id="b"/><task id="c"/>
        {link("Throw", "t")}{link("Catch", "k")}{flows("st", "kb", "ec")}</process>
        <process id="two">{link("Catch", "x")}<task id="y"/>{flows("xy")}</process></definitions>""".encode()
    cut = workspace.slice(xml, step="a")
    assert {one["id"]: one.get("when") for one in cut.data["next_steps"]} == {"b": None, "c": "on delay"}
    assert "countersigned in turn" in cut.text
    assert "(adHocSubProcess)" in workspace.slice(xml).text


def test_the_field_that_decides_the_route_comes_before_the_rest_of_the_form(workspace):
    definition = """<definitions><process id="p"><userTask id="s1"/><exclusiveGateway id="g"/>
    <userTask id="director"/><sequenceFlow sourceRef="s1" targetRef="g"/>
    <sequenceFlow sourceRef="g" targetRef="director">
    <conditionExpression>${amount > 50000}</conditionExpression></sequenceFlow></process></definitions>"""
    form = {f"item{number}": "规格与供应商报价单一致" * 3 for number in range(60)}
    form["amount"] = "86400 yuan, " + "with tax " * 12
    assert "amount: 86400" in workspace.slice(encoded(export(form=form, bpmn=definition))).text


def test_a_bare_step_is_read_and_masked(workspace):
    bare = {"current_step": step("s2", "rejected"), "previous_steps": [step("s1", comment=f"Call {PHONE}")]}
    data = workspace.slice(encoded(bare)).data
    assert data["current_step"]["state"] == "rejected"
    assert data["previous_steps"][0]["comment"].startswith("Call [phone:")
