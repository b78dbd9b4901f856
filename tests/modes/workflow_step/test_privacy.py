import base64
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import Workspace
from ctxmode.errors import CtxmodeError, Unreadable
from tests.modes.workflow_step.approvals import CARD, IDENTITY, PHONE, attached, encoded, export, step

NOTE = f"身份证 {IDENTITY}，卡号 {CARD}，月薪 32,000".encode()
PICTURE = base64.b64encode(bytes(range(256)) * 400).decode()
EXPORT = export(
    [
        step("s1", comment=f"请联系 {PHONE}，内部评级 grade-zeta", attachments=[attached("n.txt", NOTE)]),
        step("s2", operator=PHONE),
    ],
    form={
        "电话": int(PHONE),
        "people": [{"id": IDENTITY, CARD: "own"}],
        "pay": 32000,
        "grade": "grade-zeta",
        "sign": f"data:image/png;base64,{PICTURE}",
    },
    attachments=[{"name": f"{IDENTITY}.bin", "payload": PICTURE}],
    labels={"pay": "月薪"},
    hidden=["grade"],
    audit={"by": PHONE, "grade": "B"},
)
PRIVATE = (
    PHONE,
    IDENTITY,
    CARD,
    "32000",
    "32,000",
    "zeta",
    PICTURE[:40],
    base64.b64encode(NOTE).decode()[:40],
)
TEXT = encoded(EXPORT, indent=2).decode()
FORMS = {
    "minified": encoded(EXPORT, separators=(",", ":")),
    "attachments first": encoded(EXPORT, sort_keys=True),
    "escaped": encoded(EXPORT, ensure_ascii=True)
    .replace(b'"138', rb'"\u0031\u00338')
    .replace(b'"steps"', rb'"\u0073teps"'),
    "bom and crlf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "gbk": TEXT.encode("gbk"),
    "wrapped": encoded({"code": 0, "caller": PHONE, "data": {"list": [EXPORT]}}),
    "lines": encoded(EXPORT) + b"\n" + encoded(EXPORT),
    "before a status": encoded(EXPORT) + b"\nHTTP 200 in 0.1 s\n",
    "numbered": "".join(f"{n:6}\t{line}\n" for n, line in enumerate(TEXT.split("\n"), 1)).encode(),
    "fenced": b"```json\n" + encoded(EXPORT) + b"\n```\n",
    "after headers": b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n" + encoded(EXPORT),
}
DAMAGED = {
    "cut short": encoded(EXPORT)[:-30],
    "cut in the form": encoded(EXPORT)[:90],
    "cut in an attachment": encoded(EXPORT, sort_keys=True)[:5000],
    "trailing comma": encoded(EXPORT)[:-1] + b",}",
    "python": repr(EXPORT).encode(),
    "wrong type": encoded(EXPORT | {"steps": [step("s1"), PHONE]}),
    "nested": encoded(EXPORT)[:-1] + b', "deep": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
}


@pytest.fixture
def workspace(project, home):
    (home / "config.toml").write_text('[masking]\nfields = ["月薪"]', "utf-8")
    with Workspace() as opened:
        yield opened


def assert_nothing_private(workspace, source):
    handle, seen = workspace.open(source).handle, []
    attempts = [{"mode": mode} for mode in ("auto", *workspace.modes.names())] + [{"lines": "1-"}]
    attempts += [
        {"mode": "digest", "question": PHONE},
        {"mode": "file-diff", "before": workspace.open(b"{}").handle},
    ]
    for options in attempts:
        try:
            seen.append(workspace.slice(handle, budget=200_000, **options))
        except CtxmodeError as error:
            seen.append(error)
    seen += [workspace.search(words) for words in (*PRIVATE, "请联系 身份证 form")]
    shown = re.sub(r"(score|relevance)=[\d.]+", "", repr(seen))  # their digits vary with the masking key
    assert not [one for one in PRIVATE if one in shown]
    assert workspace.cat(handle) == source


@pytest.mark.parametrize("form", FORMS)
def test_no_way_in_gives_an_original(workspace, form):
    assert_nothing_private(workspace, FORMS[form])
    data = workspace.slice(FORMS[form]).data
    assert data == workspace.slice(encoded(EXPORT)).data or form == "attachments first"
    assert data["form"]["电话"] == data["current_step"]["operator"]
    assert data["form"]["电话"] in data["previous_steps"][0]["comment"]
    assert data["form"]["月薪"] in data["attachments"][1]["ocr_text"]
    assert "grade" not in data["form"]


@pytest.mark.parametrize("form", DAMAGED)
def test_a_damaged_export_is_withheld(workspace, form):
    assert_nothing_private(workspace, DAMAGED[form])
    with pytest.raises(Unreadable, match=r"approval export, but .* withheld"):
        workspace.slice(DAMAGED[form])


@given(st.integers(40, 900), st.sampled_from(["", ",", "}", '"', "\\"]))
def test_damage_anywhere_leaks_nothing(workspace, at, inserted):
    whole = encoded({**EXPORT, "form": {**EXPORT["form"], "sign": ""}, "attachments": []})
    source = whole[:at] + (inserted.encode() + whole[at:] if inserted else b"")
    with suppress(Unreadable):
        workspace.slice(source)
    shown = workspace.slice(source, mode="full", budget=9000).text
    assert not [one for one in (PHONE, IDENTITY, CARD) if one in shown]


def test_a_mask_is_the_same_in_every_process_and_differs_between_workspaces(workspace, cli, tmp_path):
    source = encoded(export(form={"mobile": PHONE}))
    mask = workspace.slice(source).data["form"]["mobile"]
    other = encoded(export([step("s1", comment="call ＋８６ １３８ ００１３ ８０００")], id="p2"))
    assert mask in cli("slice", "-", input=other).out
    assert {hit.fields["process"] for hit in workspace.search(re.sub(r".*:|\]", "", mask))} == {"p1", "p2"}
    with Workspace(tmp_path / "elsewhere") as elsewhere:
        assert elsewhere.slice(source).data["form"]["mobile"] != mask


@pytest.mark.parametrize(
    "other",
    [
        {"id": 1, "steps": [{"name": "build", "status": "completed", "conclusion": "success"}]},
        {"form": {"layout": "wide"}, "steps": [{"title": "Address"}]},
        {"id": "m1", "text": "hello", "attachments": [{"name": "a.png"}]},
    ],
)
def test_other_json_is_left_alone(workspace, other):
    cut = workspace.slice(encoded(other))
    assert cut.mode == "digest" and json.loads(cut.text) == other


def test_a_page_about_exports_is_left_alone(workspace):
    assert workspace.slice(b"# Format\n```json\n" + encoded(export()) + b"\n```\nMore.").mode == "digest"


@pytest.mark.parametrize("layout", ["{}\n", "[{}]"])
def test_exports_past_the_limit_are_withheld_and_other_json_is_not(workspace, monkeypatch, layout):
    monkeypatch.setattr("ctxmode.modes.workflow_step.readers.exports.MOST_VALUES", 100)
    monkeypatch.setattr("ctxmode.modes.workflow_step.readers.exports._TELLING_CHARACTERS", 1000)
    step = {"id": "s1", "state": "approved", "operator": "manager-3", "comment": "Call 13800138000"}
    separator = "," if "[" in layout else "\n"

    def many(record):
        return layout.format(separator.join([json.dumps(record)] * 50)).encode()

    source = workspace.capture(many({"id": "E1", "form": {"amount": 5}, "steps": [step]}))
    assert "over 100 values" in source.text and "13800138000" not in source.text
    assert workspace.capture(many({"word": "walrus", "form": "noun"})).text.count("walrus") == 50
