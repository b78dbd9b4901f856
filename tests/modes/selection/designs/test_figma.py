import gzip
import json
import math

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import BadInput, CtxmodeError, NotFound, TooLarge, Unreadable
from tests.modes.selection.drawing import figma, fill, node, rgb, save, state, walk

URL = "https://www.figma.com/design/AbC123/Shop?node-id=12-34&t=x"


@pytest.mark.parametrize(
    "name", ["12:34", "12-34", "Submit button", "checkout / submit BUTTON", "Shop > Submit button", URL]
)
def test_a_node_is_found_by_id_path_or_url(workspace, examples, name):
    cut = workspace.slice("shop.json", node=name)
    assert (cut.mode, cut.data["path"]) == ("selection", ["Shop", "Checkout", "Submit button"])
    assert "Place order" in cut.text and "Green tea" not in cut.text
    assert cut.data["element"]["box"] == {"x": 16, "y": 120, "width": 120, "height": 40}
    assert cut.data["element"]["canvas"] == {"x": 216, "y": 220, "width": 120, "height": 40}
    assert "color.primary → blue.500 → #007bff" in cut.text


def test_data_follows_the_published_schema(workspace, examples):
    schema = workspace.modes.get("selection").describe()["data"]
    for file, name in [
        ("shop.json", "12:1"),
        ("cart.py", "total"),
        ("tokens.json", "color"),
        ("checkout.html", "form"),
    ]:
        jsonschema.validate(
            json.loads(json.dumps(workspace.slice(file, node=name, browser=False).data)), schema
        )


def test_wrong_and_ambiguous_names_are_explained(workspace, examples):
    with pytest.raises(NotFound, match=r'No node 12:35 in shop.json. Nearest by id: .*12:34 "Submit button"'):
        workspace.slice("shop.json", node="12:35")
    with pytest.raises(NotFound, match='Nearest by name: 12:34 "Submit button"'):
        workspace.slice("shop.json", node="Submit buton")
    with pytest.raises(BadInput, match=r"2 nodes match.*12:10.*12:13"):
        workspace.slice("shop.json", node="Item")


def test_without_a_node_it_lists_frames_or_answers_the_question(workspace, examples):
    assert '"Checkout" #12:1' in workspace.slice("shop.json").text
    assert workspace.slice("shop.json", "龙井").data["element"]["id"] == "12:14"


def test_nodes_are_searchable(workspace, examples):
    workspace.add("shop.json")
    hit = workspace.search("place order", where={"type": "text"})[0]
    assert (hit.fields["node"], hit.title) == ("I12:34;2:3", "Shop > Checkout > Submit button > Label")
    assert "I12:34;2:3" in workspace.slice(hit.handle, lines=hit.lines).text


def test_states_are_differences_from_the_default(workspace, examples):
    element = workspace.slice("shop.json", node="12:34").data["element"]
    assert state(element, "hover") == {"variant": "2:4", "fill": "#0056b3"}
    assert state(element, "disabled") == {"variant": "2:6", "opacity": "0.5"}
    assert state(workspace.slice("shop.json", node="2:4").data["element"], "default")["fill"] == "#007bff"


@pytest.mark.parametrize(
    ("default", "other", "expected"),
    [
        ("Size=S, State=Rest", "State=Focused, Size=S", ["focus"]),
        ("Size=S, State=Rest", "Size=L, State=Hover", []),
        ("Disabled=False", "Disabled=True", ["disabled"]),
        ("Enabled=yes", "Enabled=no", ["disabled"]),
        ("状态=默认", "状态=按下", ["pressed"]),
        ("Property 1=Default", "Property 1=Hover", ["hover"]),
        ("Property 1=Default", "Property 1=Variant2", []),
    ],
)
def test_states_are_told_by_variant_names(workspace, project, default, other, expected):
    variants = [node("1:2", default, "COMPONENT"), node("1:3", other, "COMPONENT", opacity=0.5)]
    file = save(project / "a.json", figma(node("1:1", "Set", "COMPONENT_SET", children=variants)))
    assert list(workspace.slice(file, node="1:2").data["element"].get("states", {})) == expected


def test_interactions_give_states_and_links(workspace, project):
    def on(trigger, target, navigation="CHANGE_TO"):
        return {
            "trigger": {"type": trigger},
            "actions": [{"type": "NODE", "destinationId": target, "navigation": navigation}],
        }

    links = [on("ON_HOVER", "1:2"), on("ON_PRESS", "9:9"), on("ON_CLICK", "5:5", "NAVIGATE")]
    document = figma(
        node("1:1", "A", fills=fill("#111111"), interactions=links), node("1:2", "B", fills=fill("#222222"))
    )
    element = workspace.slice(save(project / "a.json", document), node="1:1").data["element"]
    assert state(element, "hover") == {"variant": "1:2", "fill": "#222222"}
    assert state(element, "pressed") == {"variant": "9:9 (not in this file)"}
    assert element["attributes"] == {"on-click": "navigate 5:5"}


def test_an_instance_without_children_gets_its_components(workspace, project):
    label = node(
        "1:2",
        "Label",
        "TEXT",
        (10, 5, 50, 20),
        characters="Button",
        componentPropertyReferences={"characters": "Label#1"},
    )
    instance = node("2:1", "Buy", "INSTANCE", (300, 300, 100, 40), componentId="1:1")
    instance["componentProperties"] = {"Label#1": {"type": "TEXT", "value": "购买"}}
    del instance["children"]
    file = save(project / "a.json", figma(node("1:1", "Button", "COMPONENT", children=[label]), instance))
    child = workspace.slice(file, node="Buy").data["element"]["children"][0]
    assert (child["text"], child["canvas"]["x"], child["box"]["x"]) == ("购买", 310, 10)


def test_styles_are_spelt_as_css_spells_them(workspace, project):
    stops = [{"color": rgb("#000000"), "position": 0}, {"color": rgb("#ffffff"), "position": 1}]
    handles, shade = [{"x": 0, "y": 0}, {"x": 1, "y": 0}], rgb("#000000") | {"a": 0.5}
    text = node(
        "1:1", "T", "TEXT", characters="😀 big", characterStyleOverrides=[0, 0, 0, 1, 1, 1],
        styleOverrideTable={"1": {"fontSize": 20}}, style={"fontSize": 12}, rectangleCornerRadii=[1, 2, 1, 2],
        fills=[{"type": "GRADIENT_LINEAR", "gradientStops": stops, "gradientHandlePositions": handles}],
        effects=[{"type": "INNER_SHADOW", "offset": {"x": 0, "y": 2}, "radius": 4, "color": shade}],
        strokes=[{"type": "SOLID", "color": rgb("#ff0000"), "visible": False}], strokeWeight=1, opacity=0,
    )  # fmt: skip
    assert workspace.slice(save(project / "a.json", figma(text)), node="T").data["element"]["style"] == {
        "fill": "linear-gradient(0,0 to 1,0, #000000 0%, #ffffff 100%)",
        "radius": "1 2",
        "opacity": "0",
        "shadow": "inset 0 2 4 0 #00000080",
        "font-size": "12",
        "runs": "“big” font-size=20",
    }


def test_rotation_alone_gives_the_size_and_the_parents_coordinates(workspace):
    inner = node("1:2", "Inner", box=(120, 10, 10, 20))
    document = figma(node("1:1", "Turned", box=(100, 0, 40, 100), rotation=math.pi / 2, children=[inner]))
    outer = workspace.slice(json.dumps(document).encode(), node="1:1").data["element"]
    assert outer["layout"]["rotation"] == "90"
    assert outer["box"] == {"x": 70, "y": 30, "width": 100, "height": 40}
    assert outer["children"][0]["box"] == {"x": 10, "y": 10, "width": 20, "height": 10}


def test_properties_narrow_the_text_and_the_data(workspace, examples):
    cut = workspace.slice("shop.json", node="12:34", properties="cornerRadius,text")
    assert cut.data["element"]["style"] == {"radius": "4"}
    assert "Place order" in cut.text and "#007bff" not in cut.text and "Inter" not in cut.text
    assert ":hover fill:#0056b3" in workspace.slice("shop.json", node="12:34", properties=["fills"]).text
    assert (
        "Nothing here sets `raduis`" in workspace.slice("shop.json", node="12:34", properties="raduis").text
    )


def rows(count):
    def row(n):
        label = node(
            f"3:{n}",
            "Label",
            "TEXT",
            (8, 40 * n, 80, 20),
            characters=f"Row {n}",
            style={"fontFamily": "Inter"},
        )
        return node(f"2:{n}", "Row", box=(0, 40 * n, 100, 40), fills=fill("#abcdef"), children=[label])

    return json.dumps(figma(node("1:1", "List", children=map(row, range(count))))).encode()


def test_repeats_are_said_once_with_what_differs(workspace):
    text = workspace.slice(rows(12), node="List").text
    assert text.count("#abcdef") == text.count("Inter") == 1
    assert all(f'"Row {n}"' in text for n in range(12))


@given(budget=st.integers(1, 1500), count=st.integers(0, 60))
def test_every_child_is_shown_or_listed_inside_the_budget(workspace, budget, count):
    try:
        cut = workspace.slice(rows(count), node="List", budget=budget)
    except TooLarge:
        assert budget < 80
        return
    assert cut.tokens <= budget and len(cut.data["element"].get("children", [])) == count
    assert all(f'"Row {n}"' in cut.text or f"2:{n}" in cut.omitted for n in range(count))
    assert budget < 700 or all(f"#{id}" in cut.text for id in cut.omitted)


def test_a_question_brings_its_match_forward(workspace):
    assert '"Row 250"' in workspace.slice(rows(300), "250", node="List", budget=300).text


def test_a_long_text_is_cut_and_marked_only_when_it_must_be(workspace):
    document = json.dumps(figma(node("1:1", "T", "TEXT", characters="word\n" * 2000))).encode()
    assert "more characters]" in workspace.slice(document, node="T").text
    assert workspace.slice(document, node="T", budget=8000).text.count("word") == 2000


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_other_encodings_read_alike(workspace, examples, encoding):
    text = (examples / "shop.json").read_text(encoding="utf-8").replace("¥", "人民币").replace("\n", "\r\n")
    assert workspace.slice(text.encode(encoding), node="12:14").data["element"]["text"] == "龙井"


def test_broken_files_name_the_cause(workspace, examples):
    with pytest.raises(Unreadable, match="truncated"):
        workspace.slice((examples / "shop.json").read_bytes()[:3000], node="12:1")
    with pytest.raises(Unreadable, match="knows none of 9:9"):
        workspace.slice(b'{"name": "x", "lastModified": "", "nodes": {"9:9": null}}', node="9:9")
    deep = node("1:0", "n")
    for depth in range(1, 200):
        deep = node(f"1:{depth}", "n", children=[deep])
    with pytest.raises(TooLarge, match="nested"):
        workspace.slice(json.dumps(figma(deep)).encode(), node="1:0")


JUNK = st.sampled_from([None, "", "x", 0, -1.5, 1e308, True, [], [None], [[1]], {}, {"x": None}])


@given(data=st.data())
def test_any_damaged_field_gives_a_slice_or_our_error(workspace, examples, data):
    document = json.loads((examples / "shop.json").read_text(encoding="utf-8"))
    holder = data.draw(
        st.sampled_from([document, *walk(document["document"]), *document["meta"]["variables"].values()])
    )
    holder[data.draw(st.sampled_from([*holder, "interactions", "rotation", "size", "lastModified"]))] = (
        data.draw(JUNK)
    )
    for params in ({}, {"node": "0:1"}, {"node": "Submit button", "theme": "dark"}):
        try:
            assert workspace.slice(json.dumps(document).encode(), mode="selection", **params).tokens
        except CtxmodeError as error:
            assert str(error)
    assert isinstance(workspace.search("button"), list)


def test_the_command_line(cli, examples):
    assert ":hover" in cli("slice", "shop.json", "-p", "node=12:34").out
    wrong = cli("slice", "shop.json", "-p", "node=99:9")
    assert wrong.returncode and "No node 99:9" in wrong.err


def test_a_real_screen_keeps_every_visible_text_and_value(workspace, shared_data):
    file = shared_data / "figma" / "sds-desktop-shop.nodes.json.gz"
    cut = workspace.slice(file, node="175:7790", budget=9160)
    assert not cut.omitted and "variant:34:12139 fill:#1e1e1e" in cut.text
    waiting = [json.loads(gzip.decompress(file.read_bytes()))["nodes"]["175:7790"]["document"]]
    elements = {one["id"]: one for one in walk(cut.data["element"])}
    while waiting:
        if (raw := waiting.pop()).get("visible", True):
            waiting += raw.get("children", [])
            element = elements[raw["id"]]
            assert json.dumps(raw.get("characters", ""), ensure_ascii=False)[1:-1] in cut.text
            for name, value in (element.get("layout", {}) | element.get("style", {})).items():
                assert f"{name}:{value}" in cut.text


def test_equal_siblings_without_children_are_said_once(workspace, project):
    rows = [node(f"2:{n}", "Row", "TEXT", (0, 20 * n, 100, 20), characters="Free returns") for n in range(30)]
    rows[29]["characters"] = "Last"
    file = save(project / "list.json", figma(node("1:1", "List", children=rows)))
    cut = workspace.slice(file, node="1:1")
    assert cut.text.count("Free returns") == 1 and 'text:"Last"' in cut.text
    assert "same ×28: #2:1 0,20, #2:2 0,40" in cut.text and not cut.omitted


def test_a_document_needs_no_id_or_type_of_its_own(workspace, project):
    file = save(project / "bare.json", {"document": {"children": [node("1:1", "Card", cornerRadius=4)]}})
    assert workspace.slice(file, node="1:1").data["element"]["style"] == {"radius": "4"}


@pytest.mark.parametrize("form", ["```json\n{}\n```\n", "// exported\n{}", "/* exported */ {}"])
def test_a_fence_or_comments_around_the_json(workspace, examples, form):
    text = (examples / "shop.json").read_text(encoding="utf-8")
    (examples / "saved.json").write_text(form.format(text), encoding="utf-8")
    assert workspace.slice("saved.json", node="12:34").data == workspace.slice("shop.json", node="12:34").data


def test_a_saved_error_reply_is_named(workspace):
    with pytest.raises(Unreadable, match="Figma's error, not a design: 403 Token expired"):
        workspace.slice(b'{"status":403,"err":"Token expired"}', node="1:2")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (
            {"arcData": {"startingAngle": 0, "endingAngle": math.pi, "innerRadius": 0.8}},
            "arc:0 to 180; inner-radius:80%",
        ),
        ({"fillOverrideTable": {"1": None, "2": {"fills": fill("#ff0000")}}}, "region-fill:#ff0000"),
        ({"style": {"textAutoResize": "HEIGHT"}}, "{height:hug}"),
        ({"style": {"textAutoResize": "TRUNCATE"}}, "{text-truncation:ending}"),
        ({"gridRowSpan": 1, "gridColumnSpan": 2}, "{grid-column-span:2}"),
        (
            {"effects": [{"type": "NOISE", "noiseSize": 2, "color": rgb("#000000")}]},
            "noise:noise-size=2 #000000",
        ),
        (
            {"effects": [{"type": "LAYER_BLUR", "blurType": "PROGRESSIVE", "startRadius": 0, "radius": 9}]},
            "blur:0 to 9",
        ),
        ({"fills": [{"type": "IMAGE", "imageRef": "f", "filters": {"tint": 0.5}}]}, "image(f tint=0.5)"),
        ({"type": "CONNECTOR", "connectorEnd": {"endpointNodeId": "1:2"}}, "end:1:2"),
    ],
)
def test_rarer_fields_of_the_specification(workspace, fields, said):
    assert said in workspace.slice(json.dumps(figma(node("1:1", "One", **fields))).encode(), node="1:1").text
