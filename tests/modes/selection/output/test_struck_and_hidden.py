"""Text that is struck or hidden never reads as live."""

import plistlib
from base64 import b64encode

import pytest

from tests.modes.selection.drawing import figma, layer, node, save, sketch

STRUCK = {"textDecoration": "STRIKETHROUGH"}


def text(id, characters, **fields):
    return node(id, "Terms", "TEXT", characters=characters, **{"style": {"fontSize": 12}} | fields)


@pytest.fixture
def design(project):
    partly_struck = {"characterStyleOverrides": [1, 1], "styleOverrideTable": {"1": STRUCK}}
    document = figma(
        text("1:1", "Refunds in 30 days", style=STRUCK),
        text("1:2", "3060 nights", **partly_struck),
        node("2:1", "Draft", children=[text("2:2", "Free shipping")], visible=False),
        text("3:1", "Gift wrapping"),
    )
    return save(project / "terms.json", document)


@pytest.mark.parametrize("properties", ["", "text"])
@pytest.mark.parametrize(
    ("id", "mark"),
    [("1:1", "strikethrough"), ("1:2", "“30” text-decoration=strikethrough"), ("2:2", "hidden")],
)
def test_in_a_design(workspace, design, id, mark, properties):
    assert mark in workspace.slice(design, node=id, properties=properties).text


def test_in_a_designs_overview_and_search(workspace, design):
    assert '"Draft" #2:1 hidden' in workspace.slice(design).text
    workspace.add(design)
    assert "struck" in workspace.search("refunds")[0].text
    assert "struck" in workspace.search("nights")[0].text
    assert "hidden" in workspace.search("shipping")[0].text
    assert workspace.search("wrapping")[0].text == 'text "Terms" #3:1\nGift wrapping'


def test_in_a_sketch_group(workspace):
    document = sketch(layer("A", "Draft", layers=[layer("B", "Terms")], isVisible=False), layer("C", "Live"))
    assert workspace.slice(document, node="B").data["element"]["hidden"]
    assert "hidden" not in workspace.slice(document, node="C").data["element"]


def test_in_text_saved_before_sketch_50(workspace):
    uid = plistlib.UID
    objects = [
        "$null",
        {"NSString": "Pay in 3060 days", "NSAttributes": uid(2), "NSAttributeInfo": uid(6)},
        {"NS.objects": [uid(3), uid(4)]},
        {"NS.keys": [], "NS.objects": []},
        {"NS.keys": [uid(5)], "NS.objects": [1]},
        "NSStrikethrough",
        {"NS.data": bytes([7, 0, 2, 1, 7, 0])},
    ]
    archive = b64encode(plistlib.dumps({"$objects": objects}, fmt=plistlib.FMT_BINARY)).decode()
    terms = layer("A", "Terms", "text", attributedString={"archivedAttributedString": {"_archive": archive}})
    assert "“30” text-decoration=strikethrough" in workspace.slice(sketch(terms), node="A").text


@pytest.mark.parametrize("properties", ["", "text"])
@pytest.mark.parametrize(
    ("html", "mark"),
    [
        ("<del><b>30</b></del>", "line-through"),
        ("<p style='text-decoration: line-through'><b>30</b></p>", "line-through"),
        ("<b style='text-decoration: line-through'>30</b>", "line-through"),
        ("<p hidden><b>30</b></p>", "hidden"),
        ("<p style='display: none'><b>30</b></p>", "hidden"),
        ("<p style='visibility: hidden'><b>30</b></p>", "hidden"),
        ("<dialog><b>30</b></dialog>", "hidden"),
    ],
)
def test_in_a_page(workspace, html, mark, properties):
    assert mark in workspace.slice(html.encode(), node="b", browser=False, properties=properties).text
