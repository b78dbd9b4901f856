import json

import pytest

from ctxmode.errors import Unreadable
from tests.modes.selection.drawing import figma, layer, node, save, sketch


def version(workspace, project, radius, other=0, **fields):
    label = node("1:2", "Label", "TEXT", characters=fields.pop("label", "Buy"))
    nodes = (
        node("1:1", "Button", cornerRadius=radius, children=[label]),
        node("9:9", "Other", cornerRadius=other),
    )
    return workspace.slice(save(project / "a.json", figma(*nodes, **fields)), node="Button")


def changes(cut):
    return [
        [(one["property"], one.get("before"), one.get("after")) for one in change["differences"]]
        for change in cut.data["history"]
    ]


def test_the_last_three_changes_of_this_element(workspace, project):
    assert version(workspace, project, 1).data["history"] == []
    for radius, other in [(2, 0), (4, 0), (4, 7), (6, 7)]:
        older = version(workspace, project, radius, other)
    (project / "a.json").write_text(json.dumps(figma(node("1:1", "Half")))[:-30])
    workspace.open("a.json")
    cut = version(workspace, project, 6, 8, label="购买", lastModified="2026-03-27T15:54:42Z")
    assert changes(cut) == [[("text", "Buy", "购买")], [("radius", "4", "6")], [("radius", "2", "4")]]
    assert 'changed 2026-03-27T15:54:42Z: "Label" text from "Buy" to "购买"' in cut.text
    assert changes(workspace.slice(older.handle, node="Button"))[0] == [("radius", "4", "6")]


def test_a_new_element_is_said_to_be_added(workspace, project):
    for layers in ([], [layer("a", "New")]):
        (project / "a.sketch").write_bytes(sketch(*layers))
        workspace.open("a.sketch")
    assert "added: group" in workspace.slice("a.sketch", node="New").text


def test_recorded_edits_join_the_stored_versions(workspace, project):
    version(workspace, project, 4)
    version(workspace, project, 6)
    edits = [
        {
            "node": "1:1",
            "at": "2026-01-01T08:00:00+08:00",
            "by": "design",
            "property": "radius",
            "from": 4,
            "to": "6px",
        },
        {"node": "1:2", "at": 1767312000, "description": "Shorter label"},
        {"node": "9:9", "at": 1767312000, "description": "Elsewhere"},
    ]
    (project / "edits.jsonl").write_text("\n".join(map(json.dumps, edits)))
    assert workspace.slice("a.json", node="Button", edits="edits.jsonl").text.split("\n")[-2:] == [
        'changed 2026-01-02T00:00:00Z "Shorter label"',
        "changed 2026-01-01T00:00:00Z design: radius from 4 to 6px",
    ]
    with pytest.raises(Unreadable, match="missing required field `at`"):
        workspace.slice("a.json", node="Button", edits=save(project / "e.json", [{"node": "1:1"}]))


def test_a_page_changes_with_its_stylesheet(workspace, examples):
    def edit(name, old, new):
        (examples / name).write_text((examples / name).read_text("utf-8").replace(old, new), "utf-8")
        return workspace.slice("checkout.html", node=".primary", browser=False)

    edit("checkout.css", "", "")
    edit("checkout.css", "radius: 4px", "radius: 6px")
    cut = edit("checkout.html", "Place order", "Pay")
    assert changes(cut) == [[("text", "Place order", "Pay")], [("border-radius", "4px", "6px")]]
