import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.errors import BadInput, NotFound, TooLarge


def used(cut):
    return [one["name"] for one in cut.data["uses"]]


@pytest.mark.parametrize("node", [23, "23", "23:9", "total", "Cart.total"])
def test_a_cursor_gives_the_function_and_what_it_uses(workspace, examples, node):
    cut = workspace.slice("cart.py", node=node)
    assert (cut.mode, cut.data["path"], cut.data["enclosing"]["lines"]) == (
        "selection",
        ["Cart", "total"],
        "22-23",
    )
    assert used(cut) == ["to_cents", "Cart.subtotal", "TAX_RATE"]
    assert "amount.quantize" in cut.text and "shipping" not in cut.text.lower()


def test_strings_comments_parameters_and_other_members_are_not_uses(workspace, project):
    code = "import os\nimport re\nA = 1\nB = 2\nC = 3\nD = 4\n"
    code += "def f(B):\n    # A\n    return os.C, B, 'A', f'{D}'\n"
    (project / "a.py").write_text(code)
    assert used(workspace.slice("a.py", node="f")) == ["os", "D"]


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        (
            "a.ts",
            "interface Item { n: number }\nlet RATE = 2;\nlet u = 1;\nconst f = (i: Item) => i.n * RATE;",
            ["Item", "RATE"],
        ),
        (
            "a.go",
            "package a\ntype Item struct{}\nfunc g() {}\nfunc h() {}\nfunc f(i Item) {\n g()\n}",
            ["Item", "g"],
        ),
        (
            "A.java",
            "class A {\n int n = 1;\n void g() {}\n void h() {}\n int f() { g(); return this.n; }\n}",
            ["A.g", "A.n"],
        ),
        ("a.rs", "struct Item;\nfn g() {}\nfn h() {}\nfn f(i: Item) { g() }", ["Item", "g"]),
        (
            "a.c",
            "#define N 2\nint g(void) { return 1; }\nint h;\nint f(void) { return g() * N; }",
            ["g", "N"],
        ),
    ],
)
def test_other_languages(workspace, project, name, code, expected):
    (project / name).write_text(code)
    assert used(workspace.slice(name, node="f")) == expected


def test_definitions_are_followed_into_the_projects_other_files(workspace, examples):
    (examples / "b.py").write_text(
        "from cart import to_cents as cents, shipping\n\ndef f():\n    return cents(1)\n"
    )
    (examples / "util.ts").write_text("export function double(n: number) {\n  return 2 * n;\n}\n")
    (examples / "b.ts").write_text(
        "import { double } from './util.js';\nfunction f() { return double(1); }\n"
    )
    text = workspace.slice("b.py", node="f").text
    assert "[cart.py 7-8]\ndef to_cents(amount):" in text and "FREE_SHIPPING" not in text
    assert "return 2 * n" in workspace.slice("b.ts", node=2).text


@given(budget=st.integers(1, 600), line=st.integers(2, 300))
def test_a_long_function_is_cut_around_the_cursor(workspace, project, budget, line):
    (project / "long.py").write_text("def f():\n" + "".join(f"    x{n} = {n}\n" for n in range(2, 301)))
    try:
        cut = workspace.slice("long.py", node=line, budget=budget)
    except TooLarge:
        assert budget < 60
    else:
        assert budget < 100 or ("def f():" in cut.text and f"x{line} = {line}" in cut.text and cut.omitted)


def test_wrong_cursors(workspace, examples):
    with pytest.raises(NotFound, match=r"Nearest by name: Cart\.total"):
        workspace.slice("cart.py", node="totl")
    with pytest.raises(NotFound, match="has 23 lines"):
        workspace.slice("cart.py", node=99)
    with pytest.raises(BadInput, match="node=LINE"):
        workspace.slice("cart.py", mode="selection")
    assert workspace.slice("cart.py").mode == "digest"


def test_modules_and_guarded_imports_are_followed(workspace, project):
    (project / "shop").mkdir()
    (project / "shop" / "tax.py").write_text("def rate():\n    return 2\nclass Cart: ...\nOTHER = 1\n")
    (project / "fees.py").write_text("FEE = 3\n")
    code = "import fees as f\nfrom shop import tax\nif TYPE_CHECKING:\n    from shop.tax import Cart\n"
    (project / "a.py").write_text(code + "def total(cart: Cart):\n    return tax.rate() + f.FEE\n")
    assert used(workspace.slice("a.py", node="total"))[3:] == ["FEE", "rate", "Cart"]
    (project / "tax.ts").write_text("export function rate() { return 2 }\n")
    (project / "a.ts").write_text("import * as tax from './tax';\nfunction total() { return tax.rate() }\n")
    assert used(workspace.slice("a.ts", node="total")) == ["tax", "rate"]
