import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import BadInput, NotFound, TooLarge
from ctxmode.readers.pointer import locate
from tests.readers.reading import holding, read, sliced, source_of

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text('a,"\\]}[{ 中😀\n', max_size=6)
    | st.just("long " * 200),
    lambda inner: (
        st.lists(inner, max_size=9) | st.dictionaries(st.text("ab/~,中", max_size=2), inner, max_size=9)
    ),
    max_leaves=30,
)


def orders(count=400):
    rows = [
        {"id": n, "who": f"客户{n}", "state": ("paid", "sent")[n % 2], "total": 10 + n % 50}
        for n in range(count)
    ]
    rows[123]["state"], rows[251]["total"] = "rejected", 98765
    return rows


def as_csv(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [rows[0], *map(dict.values, rows)])


SPELLINGS = {
    "minified": lambda rows: json.dumps({"next": None, "items": rows}, separators=(",", ":")),
    "indented": lambda rows: json.dumps(rows, indent=2, ensure_ascii=False),
    "lines": lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    "jq": lambda rows: "".join(json.dumps(row, indent=2) + "\n" for row in rows),
    "after a warning": lambda rows: "npm warn old config\n" + json.dumps(rows),
    "yaml": lambda rows: yaml.dump({"items": rows}, allow_unicode=True),
    "yaml stream": lambda rows: yaml.dump_all({"spec": row} for row in rows),
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, "\t"),
    "semicolons under a title": lambda rows: "Orders;;;\n\n" + as_csv(rows, ";") + ";;;\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_shape_and_unusual_records_are_shown_whatever_the_name(workspace, spelling):
    content = SPELLINGS[spelling](orders())
    read(content)
    text = sliced(workspace, "build.log", content, budget=500)
    head, _, body = text.partition("\n")
    assert "400 r" in head and "rejected ×1" in head and "10 to 98765" in head
    assert "rejected" in body and "98765" in body and "251" in body


@pytest.mark.parametrize("name, spelling", [("a.json", "minified"), ("a.csv", "csv"), ("a.yaml", "yaml")])
def test_records_are_found_by_their_fields(workspace, project, name, spelling):
    (project / name).write_text(SPELLINGS[spelling](orders()), encoding="utf-8")
    workspace.add(project / name)
    (hit,) = workspace.search("state=rejected")
    assert hit.fields["who"] == "客户123"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_table_saved_on_windows_keeps_its_header(workspace, encoding):
    content = as_csv(orders()).replace("\n", "\r\n").replace("paid", "已经付款").encode(encoding)
    text = sliced(workspace, "orders.csv", content, "客户377")
    assert "id,who,state,total\n" in text and "377,客户377,sent,37" in text


def test_a_quoted_cell_may_span_lines():
    reading = read('id,note\n1,"a, b\nc"\n2,d\n', "a.csv")
    assert holding(reading, "a, b").fields == {"id": "1", "note": "a, b\nc"}
    assert "2 rows" in reading.summary


def test_a_table_without_a_header_counts_every_row():
    assert "3 rows of column 1" in read("1,a\n2,b\n3,c\n", "a.csv").summary


def test_a_broken_line_among_json_lines_is_kept():
    lines = [json.dumps(row) for row in orders()]
    lines[9] = '{"id": 9, "who": "cut sh'
    reading = read("\n".join(lines))
    assert reading.format == "jsonl" and holding(reading, "cut sh").lines == "10-10"


def test_the_parts_of_a_large_record_carry_its_name():
    pods = [
        {"metadata": {"name": f"web-{n}"}, "spec": ["x" * 50] * 40, "restarts": 700 + n} for n in range(3)
    ]
    assert "web-2" in holding(read(json.dumps({"items": pods})), "702").label


def pointers(value, pointer=""):
    yield pointer, value
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, inner in members:
        yield from pointers(inner, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}")


@given(VALUES, st.sampled_from([None, 0, 2]), st.booleans())
def test_json_is_tiled_and_every_pointer_gives_its_value(value, indent, escaped):
    text = json.dumps({"top": value}, indent=indent, ensure_ascii=escaped)
    assert read(text).format == "json"
    source = source_of(text)
    for pointer, expected in pointers({"top": value}):
        assert json.loads(locate(source, pointer).text) == expected


@given(VALUES, st.sampled_from([None, True, False]))
def test_yaml_is_tiled(value, flow):
    text = yaml.dump({"top": value, "end": 1}, default_flow_style=flow, allow_unicode=True)
    assert read(text, "a.yaml").format == "yaml"


def test_pointers_reach_into_json_lines_and_yaml():
    assert locate(source_of(SPELLINGS["lines"](orders())), "/123/state").text == '"rejected"'
    assert locate(source_of(SPELLINGS["lines"](orders())), "/0/id").text == "0"
    assert (
        locate(source_of("a:\n  # why\n  b: 1\n  c:\n  - 2\nd: 3\n", "a.yml"), "/a/c").text == "  c:\n  - 2"
    )


def test_a_wrong_pointer_names_what_is_there():
    source = source_of(SPELLINGS["minified"](orders()))
    with pytest.raises(NotFound, match="keys there: items, next"):
        locate(source, "/item")
    with pytest.raises(NotFound, match="400 items"):
        locate(source, "/items/400")
    with pytest.raises(BadInput, match="not valid JSON"):
        locate(source_of("words"), "/a")


@pytest.mark.parametrize("depth", [150, 600, 100_000])
@pytest.mark.parametrize("name", ["a.json", "a.yaml"])
def test_deep_nesting_is_sliced(workspace, name, depth):
    text = '{"a": ' * depth + '["needle", "' + "hay " * 900 + '"]' + "}" * depth
    assert "needle" in sliced(workspace, name, text, "needle", budget=1000)


def test_a_pointer_into_too_deep_nesting_is_refused():
    with pytest.raises(TooLarge, match="nested too deeply"):
        locate(source_of("[" * 100_000 + "]" * 100_000), "/0")


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.json", json.dumps(orders())[:-50] + " needle"),
        ("a.json", '{"a": "' + "x " * 2000 + '", "a": "needle"}'),
        ("a.yaml", "a: [1\n" + "b: c d\n" * 500 + "needle"),
        (
            "a.yaml",
            "l0: &l0 [x]\n"
            + "".join(f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(90))
            + "needle: 1",
        ),
        ("a.csv", 'a,b\n1,"' + "never closed\n" * 20_000 + "needle"),
    ],
    ids=["cut short", "repeated key", "invalid", "alias bomb", "open quote"],
)
def test_malformed_data_is_still_read(workspace, name, text):
    assert "needle" in sliced(workspace, name, text, "needle")


@pytest.mark.parametrize(
    "separator, low, high",
    [(",", '"1,200.5"', '"$21,000.5"'), (";", "1.200,5", "21 000,5"), ("\t", "１２００.５", "2.10005e4")],
)
def test_numbers_as_spreadsheets_spell_them(separator, low, high):
    text = f"id@sum@\n1@{low}@\n2@{high}@\n合计@9@\n".replace("@", separator)
    assert read(text, "a.csv").summary.endswith("2 rows of id (1 to 2), sum (1200.5 to 21000.5)")


def test_json_may_have_comments_and_trailing_commas():
    text = '// note, {\n{"a": "http://x", /* [ */ "b": [1, 2,],\n}\n'
    assert read(text, "tsconfig.json").format == "json"
    assert locate(source_of(text, "tsconfig.json"), "/b/1").text == "2"


def test_a_cell_with_an_exponent_is_a_number(workspace, project):
    rows = [f"{n},{n}.5" for n in range(300)] + ["300,5E-01"]
    (project / "sizes.csv").write_text("\n".join(["id,size", *rows]))
    assert "not a number" not in workspace.slice("sizes.csv", budget=200).text


def test_yaml_words_and_codes_stay_as_written():
    reading = read("- {country: NO, zip: 0123, ports: 22:22, paid: True, total: 1.5}\n" * 2, "a.yaml")
    fields = {"country": "NO", "zip": "0123", "ports": "22:22", "paid": "true", "total": "1.5"}
    assert reading.units[0].fields == fields


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("n5,", '"5 inch,'),
        lambda text: text.replace("n5,", '"n" 5,'),
        lambda text: text.replace("n5,", f'"{"a, " * 50_000}",'),
        lambda text: "sep=^\n" + text.replace(",", "^"),
        lambda text: "# made by a tool, a note\n" * 20 + text,
    ],
    ids=["open quote", "inner quote", "huge cell", "sep", "comments"],
)
def test_an_odd_cell_or_opening_loses_no_rows(saved):
    text = "id,name,size\n" + "".join(f"{n},n{n},{n * 2}\n" for n in range(30))
    assert read(saved(text), "a.csv").summary == read(text, "a.csv").summary


def test_a_row_of_groups_above_the_header_is_a_title():
    rows = "".join(f"{number},Ann,{number}.5\n" for number in range(8))
    reading = read("Details,,Values\nid,name,total\n" + rows, "a.csv")
    assert reading.summary == "CSV, 8 rows of id (0 to 7), name (Ann), total (0.5 to 7.5)"
    assert "8 rows of id (0 to 7), column 2" in read("id,,total\n" + rows, "a.csv").summary
