import io
import json
import math
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import TooLarge, Unreadable
from tests.modes.selection.drawing import figma, layer, sketch, state, tint, walk


def text(id, name, words, **fields):
    font = {"MSAttributedStringFontAttribute": {"attributes": {"name": "Inter-Bold", "size": 14}}}
    runs = [{"location": 0, "length": len(words), "attributes": font}]
    return layer(
        id, name, "text", (10, 10, 50, 20), attributedString={"string": words, "attributes": runs}, **fields
    )


def button(id, name, colour):
    back = layer(f"{id}b", "Back", "rectangle", style={"fills": [{"color": colour}]})
    return layer(
        id,
        name,
        "symbolMaster",
        layers=[back, text(f"{id}t", "Label", "OK", resizingConstraint=63 - 1 - 2)],
        symbolID=f"S{id}",
    )


def instance(id, name, symbol, box=(0, 0, 100, 40), **overrides):
    values = [{"overrideName": key, "value": value} for key, value in overrides.items()]
    return layer(id, name, "symbolInstance", box, symbolID=symbol, overrideValues=values)


SHOP = sketch(
    button("a", "Button/Default", tint("#007bff", swatchID="W")),
    button("h", "Button/Hover", tint("#0056b3", swatchID="gone")),
    layer(
        "c",
        "Card",
        "symbolMaster",
        layers=[instance("i", "Action", "Sa", at_stringValue="Inner")],
        symbolID="Sc",
    ),
    instance("wide", "Wide", "Sa", (500, 500, 200, 40), at_stringValue="提交"),
    instance("outer", "Outer", "Sc", **{"i/at_stringValue": "Outer wins", "i/at_textSize": "20"}),
    instance("swapped", "Swapped", "Sc", i_symbolID="Sh"),
    sharedSwatches={"objects": [{"do_objectID": "W", "name": "color/primary", "value": tint("#007bff")}]},
)


def test_an_instance_is_drawn_with_its_overrides_at_its_own_size(workspace):
    cut = workspace.slice(SHOP, node="Wide")
    back, label = cut.data["element"]["children"]
    assert (cut.mode, label["text"], label["style"]["font-weight"]) == ("selection", "提交", "700")
    assert back["box"]["width"] == 200
    assert label["canvas"] == {"x": 610, "y": 510, "width": 50, "height": 20}
    assert "color/primary → #007bff" in cut.text and "gone (dangling)" in cut.text
    assert state(cut.data["element"], "hover") == {"variant": "h", "Back.fill": "#0056b3"}


def test_nested_overrides_and_swaps(workspace):
    for name in ("outer/i/at", "Outer/Action/Label"):
        cut = workspace.slice(SHOP, node=name)
        assert (cut.data["element"]["text"], cut.data["element"]["style"]["font-size"]) == (
            "Outer wins",
            "20",
        )
        assert cut.data["path"] == ["Page", "Outer", "Action", "Label"]
    assert (
        workspace.slice(SHOP, node="swapped/i").data["element"]["attributes"]["component"] == "Button/Hover"
    )


def test_a_swatch_leads_on_into_a_file_of_tokens(workspace, examples):
    assert (
        "color.primary → blue.500 → #0d6efd" in workspace.slice(SHOP, node="Wide", tokens="tokens.json").text
    )


PLACE = st.tuples(
    st.tuples(st.integers(-50, 50), st.integers(-50, 50), st.integers(1, 90), st.integers(1, 90)),
    st.sampled_from([0, 30, 45, 90, 180, -135]),
    st.booleans(),
    st.booleans(),
)


def moved(point, place):
    """Into the parent's coordinates: turned anticlockwise about the centre, then flipped."""
    (x, y, width, height), degrees, across, down = place
    turned = complex(point[0] - width / 2, point[1] - height / 2) * math.e ** complex(
        0, -math.radians(degrees)
    )
    return x + width / 2 + turned.real * (-1 if across else 1), y + height / 2 + turned.imag * (
        -1 if down else 1
    )


@given(places=st.lists(PLACE, min_size=1, max_size=4))
def test_both_tools_give_one_geometry(workspace, places):
    layers, nodes = [], []
    for n, place in enumerate(places):
        box, degrees, across, down = place
        layers = [
            layer(
                f"1:{n}",
                "n",
                box=box,
                layers=layers,
                rotation=degrees,
                isFlippedHorizontal=across,
                isFlippedVertical=down,
            )
        ]
        origin, right, below = (moved(point, place) for point in ((0, 0), (1, 0), (0, 1)))
        matrix = [[right[at] - origin[at], below[at] - origin[at], origin[at]] for at in (0, 1)]
        size = {"x": box[2], "y": box[3]}
        nodes = [
            {
                "id": f"1:{n}",
                "name": "n",
                "type": "GROUP",
                "relativeTransform": matrix,
                "size": size,
                "children": nodes,
            }
        ]
    box = places[0][0]
    corners = [(x, y) for x in (0, box[2]) for y in (0, box[3])]
    for place in places:
        corners = [moved(corner, place) for corner in corners]
    xs, ys = zip(*corners, strict=True)
    found = [
        workspace.slice(file, node="1:0").data["element"]
        for file in (sketch(*layers), json.dumps(figma(*nodes)).encode())
    ]
    for element in found:
        assert tuple(element["box"].values()) == pytest.approx(box, abs=0.011)
        expected = min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)
        assert tuple(element["canvas"].values()) == pytest.approx(expected, abs=0.011)
    assert found[0].get("layout") == found[1].get("layout")


def test_symbols_that_hold_themselves_or_multiply_are_stopped(workspace):
    loop = layer("m", "Loop", "symbolMaster", layers=[instance("i", "Again", "S")], symbolID="S")
    assert "holds itself" in workspace.slice(sketch(loop), node="Loop").text
    masters = [
        layer(
            f"m{n}",
            f"M{n}",
            "symbolMaster",
            layers=[instance(f"i{n}-{k}", "i", f"S{n + 1}") for k in range(9)],
            symbolID=f"S{n}",
        )
        for n in range(9)
    ]
    with pytest.raises(TooLarge, match="more than 50,000 elements"):
        workspace.slice(sketch(*masters), node="M0")


def test_bombs_and_damage_are_named(workspace):
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("document.json", b" " * (20 << 20))
        archive.writestr("pages/P.json", "{}")
    with pytest.raises(TooLarge, match="zip bomb"):
        workspace.slice(bomb.getvalue(), node="x")
    with pytest.raises(Unreadable, match="cut short"):
        workspace.slice(SHOP[:-60], node="x")


def test_secrets_in_its_text_are_masked(workspace):
    secret = "ghp_" + "a1" * 18
    cut = workspace.slice(sketch(text("t", "Note", f"token {secret}")), node="Note")
    assert cut.data["element"]["text"] == "token [masked]"
    assert secret not in str(workspace.search("token"))


def test_real_files(workspace, shared_data):
    for file in (shared_data / "sketch").glob("*.sketch"):
        for page in workspace.slice(file).data["element"]["children"]:
            assert workspace.slice(file, node=page["id"]).tokens <= 1000
    archived = workspace.slice(shared_data / "sketch" / "md-date-picker.sketch", node="ok + cancel")
    assert {one.get("text") for one in walk(archived.data["element"])} == {None, "OK", "CANCEL"}
    assert "fill:#009688; font-family:Roboto-Medium; font-size:14" in archived.text


def test_a_layer_whose_class_is_not_text_does_not_stop_search(workspace):
    with pytest.raises(Unreadable):
        workspace.slice(sketch(layer("A", "Card", kind=0)), node="A")
    assert workspace.search("nothing") == []


def test_boxes_that_only_sketch_could_lay_out_are_marked(workspace):
    master = button("M", "Button", tint("#000000")) | {"groupLayout": {"axis": 0, "layoutAnchor": 0}}
    instance = layer("I", "Wide", "symbolInstance", (0, 0, 300, 40), symbolID="SM")
    assert "inner-boxes:approximate" in workspace.slice(sketch(master, instance), node="I").text


def test_a_stack_as_sketch_reads_it(workspace):
    padding = {"topPadding": 4, "leftPadding": 8, "rightPadding": 99, "paddingSelection": 1}
    stack = {"groupLayout": {"flexDirection": 1, "alignItems": 5}, "booleanOperation": 0}
    style = {"corners": {"radii": [3.4e38]}, "blur": {"isEnabled": True}}
    element = workspace.slice(sketch(layer("A", "Stack", style=style, **stack, **padding)), node="A").data[
        "element"
    ]
    assert (element["layout"], element["style"]) == (
        {"direction": "column", "padding": "4 8"},
        {"radius": "max"},
    )


def test_display_p3_colours_do_not_pass_for_srgb(workspace):
    red = layer("A", "Red", "rectangle", style={"fills": [{"color": tint("#ff0000")}]})
    assert "color-space:display-p3" in workspace.slice(sketch(red, colorSpace=2), node="A").text
    assert "color-space" not in workspace.slice(sketch(red, colorSpace=1), node="A").text
