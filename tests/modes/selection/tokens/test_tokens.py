import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.connectors.access import Access
from ctxmode.errors import Denied, NotFound, Unreadable
from tests.modes.selection.drawing import alias, figma, fill, node, save


def follow(workspace, document, name, **params):
    return workspace.slice(json.dumps(document).encode(), mode="selection", node=name, **params).text.split(
        "\n"
    )[1]


def values(**named):
    return {name: {"$value": value} for name, value in named.items()}


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (values(a="{b}", b="{c}", c="#fff"), "a → b → c → #fff"),
        (values(a="{b}", b="{a}"), "a → b → a (cycle)"),
        (values(a="{b}", b="{B2}", b2="#fff"), "a → b → B2 (dangling)"),
        (values(a={"$ref": "#/b/$value"}, b={"value": 0.25, "unit": "rem"}), "a → b → 0.25rem"),
        (values(a={"colorSpace": "srgb", "components": [1, 0, 0], "alpha": 0.5}), "a → #ff000080"),
        (
            values(a={"fontSize": "{b}", "fontFamily": ["Inter", "serif"]}, b=16),
            "a → (fontSize 16, fontFamily Inter, serif)",
        ),
        (values(a={"fontSize": "{gone}"}), "a → gone (dangling)"),
        (values(a="roundTo({b} * 1.25^2)", b="16px"), "a → roundTo({b} * 1.25^2) → 25px"),
        (values(a="rgba({b}, 0.5)", b="#000"), "a → rgba({b}, 0.5) → #00000080"),
        (values(a="{b} / 2", b="1.5rem"), "a → {b} / 2 → 0.75rem"),
        (values(a="48 / 16 * 1rem + 1rem"), "a → 4rem"),
        (values(a="4px + 2"), "a → 6px"),
        (values(a="2em + 20"), "a → 2em + 20"),
        (values(a="1000 / 20em"), "a → 1000 / 20em"),
        (values(a="1234567 * 1"), "a → 1234567"),
        ({"a": {"value": "{b}"}, "b": {"value": {"r": 255, "g": 100, "b": 1}}}, "a → b → #ff6401"),
        ({"a": {"value": "{b.value}"}, "b": {"value": {"value": 1}}}, "a → b.value → 1"),
        (values(a="9^9^9^9"), "a → 9^9^9^9"),
        (values(a="{b}") | {"b": {"$root": {"$value": 1}, "c": {"$value": 2}}}, "a → b → 1"),
        ({"a": {"value": "{b.value}", "type": "color"}, "b": {"value": "red"}}, "a → b → red"),
        (values(a="{big.pad}") | {"big": {"$extends": "{base}"}, "base": values(pad=1)}, "a → big.pad → 1"),
        (
            values(a="{c.x}")
            | {"c": {"$ref": "#/b"}, "b": {"$extends": "{g}", **values(x=2)}, "g": values(x=1)},
            "a → c.x → 2",
        ),
        ({"a": {"$extends": "{gone}"}} | values(b=1), "a → gone (dangling)"),
        ({"a": {"$ref": "#/b~1c"}, "b/c": {"$value": 1}}, "a → b/c → 1"),
        (values(a={"$ref": "#/b/$value/value"}, b={"value": 4, "unit": "px"}), "a → b.$value.value → 4"),
        (
            values(a={"colorSpace": "srgb", "components": [{"$ref": "#/b/$value/0"}, 0, 0]}, b=[1]),
            "a → #ff0000",
        ),
        (values(a={"$ref": "#/a/$value/x"}), "a → a.$value.x (dangling)"),
    ],
)
def test_tokens_are_followed_and_never_guessed(workspace, tokens, expected):
    assert follow(workspace, tokens, "a") == expected


@given(links=st.lists(st.integers(0, 8), min_size=1, max_size=7))
def test_any_aliases_end_in_the_value_a_cycle_or_a_dangling_name(workspace, links):
    tokens = values(**{f"t{n}": f"{{t{to}}}" if to < 8 else "base" for n, to in enumerate(links)})
    at, seen = 0, []
    while at < len(links) and at not in seen:
        seen.append(at)
        at = links[at]
    ending = "base" if at == 8 else f"t{at} ({'cycle' if at in seen else 'dangling'})"
    assert follow(workspace, tokens, "t0") == " → ".join([*(f"t{n}" for n in seen), ending])


def test_values_that_double_at_each_step_are_stopped(workspace):
    tokens = values(t60="x", **{f"t{n}": f"{{t{n + 1}}} {{t{n + 1}}}" for n in range(60)})
    assert "too long" in follow(workspace, tokens, "t0")


def test_tokens_studio_sets_and_themes(workspace):
    def theme(name):
        return {"name": name, "selectedTokenSets": {"core": "source", name.lower(): "enabled"}}

    fade = {
        "$value": "{ink}",
        "$extensions": {"studio.tokens": {"modify": {"type": "alpha", "value": "0.5"}}},
    }
    tokens = {
        "core": values(white="#ffffff", black="#000000") | {"faint": fade},
        "light": values(ink="{black}"),
        "dark": values(ink="{white}"),
        "$themes": [theme("Light"), theme("Dark")],
    }
    assert follow(workspace, tokens, "ink") == "ink → black → #000000 (Light; Dark: #ffffff)"
    assert follow(workspace, tokens, "faint", theme="dark").startswith("faint → ink → white → #ffffff80")
    with pytest.raises(NotFound, match=r"no mode sepia.*Light, Dark"):
        follow(workspace, tokens, "ink", theme="sepia")


def test_a_theme_s_source_does_not_undo_another_group_s_choice(workspace):
    themes = [
        {"name": "Light", "group": "mode", "selectedTokenSets": {"light": "enabled"}},
        {"name": "Dark", "group": "mode", "selectedTokenSets": {"dark": "enabled"}},
        {"name": "Acme", "group": "brand", "selectedTokenSets": {"light": "source", "acme": "enabled"}},
    ]
    sets = {"light": values(ink="#000"), "dark": values(ink="#fff"), "acme": values(a="{ink}")}
    assert follow(workspace, sets | {"$themes": themes}, "a", theme="acme,dark").startswith("a → ink → #fff")


def test_a_resolver_loads_its_files_through_the_access_check(workspace, project):
    contexts = {"light": [values(ink="{black}")], "dark": [{"$ref": "dark.json"}]}
    order = [{"$ref": "#/sets/base"}, {"$ref": "#/modifiers/theme"}]
    resolver = {
        "resolutionOrder": order,
        "sets": {"base": {"sources": [values(black="#000")]}},
        "modifiers": {"theme": {"contexts": contexts}},
    }
    save(project / "dark.json", values(ink="#fff"))
    save(project / "r.json", resolver)
    assert "ink → black → #000 (light; dark: #fff)" in workspace.slice("r.json", node="ink").text
    contexts["dark"] = [{"$ref": "../outside.json"}]
    save(project.parent / "outside.json", values(ink="#fff"))
    save(project / "r.json", resolver)
    with pytest.raises(Denied):
        workspace.acting_for(Access.for_model(workspace.settings)).slice("r.json", node="ink")


def test_figma_modes_are_set_by_a_frame_or_by_the_request(workspace, examples):
    assert (
        "color.primary → blue.300 → #66b2ff (Dark;"
        in workspace.slice("shop.json", node="12:34", theme="dark").text
    )
    document = json.loads((examples / "shop.json").read_text(encoding="utf-8"))
    document["document"]["children"][0]["children"][0]["explicitVariableModes"] = {"C:2": "2:1"}
    assert (
        "color.primary → blue.300"
        in workspace.slice(save(examples / "dark.json", document), node="12:34").text
    )


def test_a_variable_is_matched_by_id_and_otherwise_reported(workspace, project):
    bound = {"fills": [alias("VariableID:1")], "itemSpacing": alias("VariableID:2")}
    file = save(project / "a.json", figma(node("1:1", "A", fills=fill("#007bff"), boundVariables=bound)))
    assert "unresolved" in workspace.slice(file, node="A").text
    save(
        project / "t.json",
        {"brand": {"$value": "#007bff", "$extensions": {"com.figma.variableId": "VariableID:1"}}},
    )
    text = workspace.slice(file, node="A", tokens="t.json").text
    assert "brand → #007bff" in text and "VariableID:2 (dangling)" in text


def test_an_equal_value_is_not_taken_for_a_binding(workspace, examples):
    file = save(examples / "a.json", figma(node("1:1", "A", fills=fill("#0d6efd"))))
    cut = workspace.slice(file, node="A", tokens="tokens.json")
    assert "tokens" not in cut.data["element"]
    assert "#0d6efd is not bound to a token. Equal to it: color.primary → blue.500 → #0d6efd" in cut.text


def test_a_version_of_the_design_system(workspace, examples):
    def primary(**params):
        return workspace.slice("shop.json", node="12:34", **params).data["element"]["tokens"]["fill"][0][
            "value"
        ]

    assert primary(tokens="tokens.json") == "#0d6efd"
    save(examples / "tokens.json", {"$version": "3.0", "color": values(primary="#333333")})
    save(examples / "v4.json", {"color": values(primary="#444444")})
    assert (
        primary(tokens="tokens.json")
        == primary(tokens="tokens.json", design_system_version="v3.0")
        == "#333333"
    )
    assert primary(tokens="tokens.json", design_system_version="2.0") == "#0d6efd"
    assert primary(tokens="v{version}.json", design_system_version=4) == "#444444"
    assert primary(design_system_version="1") == "#007bff"
    with pytest.raises(NotFound, match=r"No version 9 .* Stored: 3.0, 2.0"):
        primary(tokens="tokens.json", design_system_version="9")


def test_the_file_of_tokens_is_checked(workspace, examples):
    with pytest.raises(Unreadable, match="design tokens"):
        workspace.slice("shop.json", node="12:34", tokens="cart.py")
    outside = save(examples.parent / "outside.json", values(a=1))
    with pytest.raises(Denied):
        workspace.acting_for(Access.for_model(workspace.settings)).slice(
            "shop.json", node="12:34", tokens=outside
        )


def test_real_tokens(workspace, shared_data):
    export = shared_data / "tokens" / "dtcg" / "sds-figma-export.json"
    cut = workspace.slice(
        shared_data / "figma" / "sds-desktop-shop.nodes.json.gz",
        node="I175:7425;18:9402;18:9048",
        tokens=export,
    )
    assert "background.brand.default → @color_primitives.brand.800 → #2c2c2c" in cut.text
    assert "(sds_light; sds_dark: #f5f5f5" in cut.text


def test_an_extended_collection_overrides_its_parent(workspace, project):
    def collection(id, name, **fields):
        modes = [{"modeId": f"{id}/1", "name": "Light", "parentModeId": f"{fields.get('parent')}/1"}]
        extension = {"isExtension": True, "parentVariableCollectionId": fields.pop("parent", None)}
        return {"id": id, "name": name, "modes": modes, **fields} | (extension if id != "A" else {})

    variable = {"id": "V", "name": "gap", "variableCollectionId": "A", "valuesByMode": {"A/1": 4}}
    brand = collection(
        "B", "Brand", parent="A", rootVariableCollectionId="A", variableOverrides={"V": {"B/1": 8}}
    )
    collections = {"A": collection("A", "Base"), "B": brand}
    collections["C"] = collection("C", "Sub", parent="B", rootVariableCollectionId="A")
    frame = node("1:1", "Row", boundVariables={"itemSpacing": alias("V")}, explicitVariableModes={"C": "C/1"})
    meta = {"variables": {"V": variable}, "variableCollections": collections}
    text = workspace.slice(save(project / "a.json", figma(frame, meta=meta)), node="1:1").text
    assert "gap → 8 (Sub/Light; Light: 4)" in text


def test_groups_that_extend_each_other_are_refused(workspace):
    with pytest.raises(Unreadable, match="cycle: a → b → a"):
        follow(workspace, {"a": {"$extends": "{b}", **values(x=1)}, "b": {"$extends": "{a}"}}, "a")


def test_variables_of_one_name_in_two_collections_are_both_given(workspace):
    variables = {
        f"V{n}": {"name": "gap", "variableCollectionId": n, "valuesByMode": {"m": n}} for n in (4, 8)
    }
    reply = json.dumps({"meta": {"variables": variables, "variableCollections": {}}}).encode()
    assert workspace.slice(reply, node="gap").text.endswith("gap → 4\ngap → 8")
