import copy
import json

import jsonpatch
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxmode import Workspace
from ctxmode.errors import BadInput, TooLarge
from ctxmode.modes.file_diff.changes import diff
from ctxmode.modes.file_diff.render import Renderer
from ctxmode.settings.files import Settings
from tests.modes.file_diff.repository import commit, write

KEYS = st.sampled_from(["id", "name", "a", "b/~", "", "0", "r", "color"])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 2, 0.5, "1", "x", "中"]),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=25,
)
ITEMS = st.lists(st.fixed_dictionaries({"id": st.integers(0, 8), "a": VALUES}), max_size=8)


def operations(old, new):
    return [change.operation() for change in diff(old, new)]


def design(name="Submit button", radius=4, **more):
    button = {"id": "1:2", "name": name, "cornerRadius": radius} | more
    return {"document": {"id": "0:0", "children": [{"id": "1:1", "name": "Title"}, button]}}


def between(workspace, old, new, question=None, **params):
    write(workspace.settings.project, {"old.json": json.dumps(old), "new.json": json.dumps(new, indent=1)})
    return workspace.slice("new.json", question, before="old.json", **params)


@st.composite
def layers(draw):
    """The same six layers, in any order and nesting."""
    nodes = [{"id": "top", "children": []}]
    for number in draw(st.permutations(range(6))):
        nodes.append(
            {"id": number, "name": f"n{number}", "kind": "box", "x": draw(st.booleans()), "children": []}
        )
        draw(st.sampled_from(nodes[:-1]))["children"].append(nodes[-1])
    return nodes[0]


def test_a_layer_that_goes_to_another_frame_is_one_move():
    icon = {"id": 3, "name": "Icon", "kind": "box", "path": "M" * 200, "x": 1}
    old = [
        {"id": 1, "name": "Header", "children": [icon]},
        {"id": 2, "name": "Footer", "children": [{"id": 4}]},
    ]
    new = [old[0] | {"children": []}, old[1] | {"children": [{"id": 4}, icon | {"x": 2}]}]
    assert operations(old, new)[0] == {"op": "move", "from": "/0/children/0", "path": "/1/children/1"}
    sentences = ['Footer: moved "Icon" (3) from Header to children', "Icon: x from 1 to 2"]
    assert in_words(diff(old, new)) == sentences and old[0]["children"] == [icon]


@settings(max_examples=250)
@given(
    st.tuples(layers(), layers())
    | st.tuples(VALUES, VALUES)
    | st.tuples(ITEMS, ITEMS)
    | st.tuples(*[st.lists(st.integers(0, 5))] * 2)
)
def test_applying_the_operations_gives_the_new_document(pair):
    old, new = pair
    # jsonpatch cannot replace a whole document, so both are wrapped.
    changes = diff({"top": old}, {"top": new})
    result = jsonpatch.apply_patch({"top": old}, copy.deepcopy([change.operation() for change in changes]))
    assert json.dumps(result["top"], sort_keys=True) == json.dumps(new, sort_keys=True)
    assert len(in_words(changes)) == len(changes)


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ({"a": 1, "b": 2.0}, {"b": 2, "a": 1}, []),
        ([[1]], [[True]], ["replace /0/0"]),
        ([{"id": n} for n in range(9)], [{"id": n} for n in [*range(1, 9), 0]], ["move /8"]),
        ([{"id": 1, "a": 1}], [{"id": 0}, {"id": 1, "a": 2}], ["add /0", "replace /1/a"]),
        (["a", "b", "c"], ["b", "c"], ["remove /0"]),
        ([4, 4, 8, 8], [8, 4, 8, 4], ["replace /0", "replace /3"]),
        ([{"a": 1, "b": 1}], [{"a": 2, "b": 2}, {"a": 1, "b": 3}], ["add /0", "replace /1/b"]),
        ({"a": {"big": 1}}, {"b": {"big": 1}}, ["move /b"]),
        ([{"name": "a", "x": 1}], [{"name": "b", "x": 1}], ["replace /0/name"]),
        (1, [1], ["replace "]),
    ],
)
def test_no_more_operations_than_needed(old, new, expected):
    assert [f"{one['op']} {one['path']}" for one in operations(old, new)] == expected


def test_a_change_is_said_in_english_or_chinese(workspace):
    made = between(workspace, design(), design(radius=6))
    assert "Submit button: corner radius from 4px to 6px" in made.text
    assert made.data["operations"] == [
        {"op": "replace", "path": "/document/children/1/cornerRadius", "value": 6}
    ]
    for asked in ({"language": "zh"}, {"question": "改了什么"}):
        assert (
            "将按钮的圆角半径从4px调整为6px"
            in between(workspace, design("按钮"), design("按钮", 6), **asked).text
        )
    with pytest.raises(BadInput, match="languages are: en, zh"):
        between(workspace, 1, 2, language="fr")


def fill(*channels):
    return design(fills=[{"color": dict(zip("rgba", channels, strict=True))}])


@pytest.mark.parametrize(
    "old, new, sentence",
    [
        (fill(0, 0, 1, 1), fill(1, 0, 0, 1), "Submit button: fill from #0000FF to #FF0000"),
        (design(), design(style={"fontSize": 12}), 'Submit button: style set to {"fontSize": 12}'),
        (
            design(style={"fontSize": 1}),
            design(style={"fontSize": 2}),
            "Submit button: font size from 1px to 2px",
        ),
        (design(opacity=0.5), design(), "Submit button: opacity removed (was 0.5)"),
        ({"server": {"port": 80}}, {"server": {"port": "80"}}, 'server: port from 80 to "80"'),
        ({"tags": ["a"]}, {"tags": ["a", "b c"]}, 'document: added "b c" to tags'),
        ({"x": list("abcd")}, {"x": list("bcda")}, "document: moved a in x from position 1 to 4"),
    ],
)
def test_sentences(old, new, sentence):
    assert in_words(diff(old, new)) == [sentence]


def test_users_extend_the_templates(project):
    own = {
        "templates": {"de": {"replace": "{owner}: {property} von {old} auf {new} {0.__class__}"}},
        "properties": {"de": {"price": "Preis"}},
        "units": {"price": " €"},
        "language": "de",
    }
    with Workspace(settings=Settings({"diff": own}, project)) as workspace:
        made = between(workspace, {"name": "{new}", "price": 3}, {"name": "{new}", "price": 4})
    assert made.data["changes"] == ["{new}: Preis von 3 € auf 4 € {0.__class__}"]


def test_what_the_budget_leaves_out_is_counted_and_reachable(workspace):
    old = {side: [{"id": f"{side}{n}", "size": n} for n in range(200)] for side in ("left", "right")}
    new = {side: [item | {"size": -1} for item in items] for side, items in old.items()}
    made = between(workspace, old, new, "right177", budget=200)
    assert "right177: size from 177 to -1" in made.text and "path=/right" in made.text
    assert len(made.data["operations"]) == 400 == len(made.omitted) + made.text.count("size from")
    assert "1 change under /left/9" in between(workspace, old, new, path="/left/9").text


def test_yaml_is_compared_as_data(workspace, project):
    old = "base: &base {retries: 1}\non: push\njob:\n  <<: *base\n  day: 2027-01-04\n"
    write(
        project, {"ci.yaml.bak": old, "ci.yaml": "# note\n" + old.replace("1}", "2}").replace("push", "tag")}
    )
    assert workspace.slice("ci.yaml", before="ci.yaml.bak").data["changes"] == [
        "base: retries from 1 to 2",
        "document: on from push to tag",
        "job: retries from 1 to 2",
    ]


def test_data_files_in_a_git_range_are_said_in_words(workspace, project):
    for radius in (4, 6):
        padded = design(radius=radius, notes=list(range(20)))
        commit(project, {"a.json": json.dumps(padded, indent=1), "b.yml": yaml.dump(padded)})
    made = workspace.slice("HEAD~1..HEAD")
    assert made.text.count("corner radius from 4px to 6px") == 2 and "@@" not in made.text
    assert all(file["operations"][0]["value"] == 6 for file in made.data["files"])


def test_a_json_patch_is_read_and_searched(workspace):
    entries = [
        {"op": "replace", "path": "/button/cornerRadius", "value": 6},
        {"op": "remove", "path": "/a/0"},
    ]
    made = workspace.slice(json.dumps([{"op": "test", "path": "/a", "value": 1}, *entries]).encode())
    assert made.data["operations"] == entries and "button: corner radius set to 6px" in made.text
    assert [hit.fields["path"] for hit in workspace.search("operation=remove")] == ["/a/0"]


def test_broken_json_is_compared_as_text_and_deep_json_is_refused(workspace, project):
    write(
        project, {"a.json": '{"a": 1}\n', "b.json": '{"a": 2,}\n', "deep.json": "[" * 50_000 + "]" * 50_000}
    )
    text = workspace.slice("b.json", before="a.json").text
    assert "b.json is not valid JSON" in text and '+{"a": 2,}' in text
    with pytest.raises(TooLarge, match="nested too deeply"):
        workspace.slice("deep.json", before="a.json")


def test_the_json_patch_suites_documents(shared_data):
    cases = [case for path in shared_data.glob("json-patch/*.json") for case in json.loads(path.read_bytes())]
    for case in (case for case in cases if "expected" in case and not case.get("disabled")):
        made = operations({"top": case["doc"]}, {"top": case["expected"]})
        assert jsonpatch.apply_patch({"top": case["doc"]}, made) == {"top": case["expected"]}


@pytest.mark.parametrize("key", ["cornerRadius", "corner_radius", "border-radius"])
def test_a_property_is_known_however_it_is_spelt(workspace, key):
    old, new = (json.dumps({"name": "Submit button", key: radius}).encode() for radius in (4, 6))
    cut = workspace.slice(new, before=workspace.open(old).handle)
    assert cut.data["changes"] == ["Submit button: corner radius from 4px to 6px"]


def in_words(changes):
    return [sentence.text for sentence in Renderer(Settings()).sentences(changes)]


@pytest.mark.parametrize("key", ["id", "name"])
def test_items_that_share_a_label_are_matched_by_content(key):
    items = [{key: "row", "v": n, "w": n} for n in range(4)]
    changes = diff(items, [items[1], items[2] | {"w": 9}, items[3]])
    assert [(change.op, change.path) for change in changes] == [("remove", "/0"), ("replace", "/1/w")]
