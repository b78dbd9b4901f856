import pytest

from ctxmode.readers.symbols import enclosing, language_of, symbols
from tests.readers.reading import holding, read, sliced

SAMPLES = {
    "a.py": ("class Cart:\n    @cached\n    def total(self):\n        return 42\n", "Cart.total"),
    "a.js": ("describe('cart', () => {\n  it('adds', () => {\n    f(42)\n  })\n})\n", "cart.adds"),
    "a.ts": ("export const total = (a: number) => {\n  const b = 42\n}\n", "total"),
    "a.tsx": ("class Cart {\n  total() {\n    return <b>42</b>\n  }\n}\n", "Cart.total"),
    "A.java": ("class Cart {\n  @Override\n  int total() {\n    return 42;\n  }\n}\n", "Cart.total"),
    "a.c": ("static int *total(void)\n{\n  return 42;\n}\n", "total"),
    "a.cpp": ("template <class T>\nT& Cart::total() {\n  return 42;\n}\n", "Cart::total"),
    "a.cs": ("namespace N {\nclass Cart {\n  int Total() {\n    return 42;\n  }\n}\n}\n", "Cart.Total"),
    "a.go": ("package a\nfunc (c *Cart) Total() int {\n\treturn 42\n}\n", "Cart.Total"),
    "a.rs": ("impl Sum for Cart {\n    fn total(&self) {\n        42\n    }\n}\n", "Cart.total"),
    "a.rb": ("class Cart\n  def total\n    42\n  end\nend\n", "Cart.total"),
    "a.php": ("<?php\nclass Cart {\n  function total() {\n    return 42;\n  }\n}\n", "Cart.total"),
    "a.kt": ("class Cart {\n  fun total(): Int {\n    return 42\n  }\n}\n", "Cart.total"),
    "a.swift": ("class Cart {\n  func total() -> Int {\n    return 42\n  }\n}\n", "Cart.total"),
    "a.scala": ("object Cart {\n  def total = {\n    42\n  }\n}\n", "Cart.total"),
    "a.lua": ("function cart.total()\n  return 42\nend\n", "cart.total"),
    "a.sh": ("total() {\n  echo 42\n}\n", "total"),
}
MODULE = "import math\n\n\n" + "".join(
    f"def step_{n}(value):\n"
    + "".join(f"    value += {k}\n" for k in range(20))
    + f"    return result_{n}\n\n\n"
    for n in range(8)
)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_line_is_placed_in_its_symbol(name):
    text, path = SAMPLES[name]
    line = text[: text.index("42")].count("\n") + 1
    assert enclosing(symbols(text, language_of(name)))[line].path == path
    assert holding(read(text, name), "42").title == path


def test_a_symbol_has_its_signature_and_decorators():
    _, method = symbols(
        "class A:\n    @p\n    def f(self,\n          x):\n        '中文'\n        y = 1\n", "python"
    )
    assert (method.kind, method.signature) == ("method", "def f(self, x)")
    assert (method.first, method.line, method.head_last, method.last, method.parent) == (2, 3, 4, 6, 0)


def test_code_gives_its_outline_or_the_matching_function_whole(workspace):
    outline = sliced(workspace, "steps.py", MODULE, budget=250)
    assert all(f"def step_{n}(value):" in outline for n in range(8))
    function = MODULE[MODULE.index("def step_5") : MODULE.index("def step_6")].strip()
    assert function in sliced(workspace, "steps.py", MODULE, "result_5", 300)


def test_code_is_recognised_without_a_name_and_under_line_numbers():
    numbered = "".join(f"{n:6}\t{line}\n" for n, line in enumerate(MODULE.splitlines(), 1))
    for text in (MODULE, numbered, f"The result of cat -n on /src/steps.py:\n{numbered}"):
        assert holding(read(text), "result_5").title == "step_5"


def test_broken_code_is_still_tiled():
    assert holding(read("def f(:\n  ]]\nclass\ndef g():\n    return 42\n", "a.py"), "42")


@pytest.mark.parametrize(
    ("name", "text", "titles"),
    [
        (
            "a.h",
            "int *add(int a) __nonnull ((1));\nint (*hook)(int);\nclass A {\n  void run();\n};\n",
            ["add", "A", "A.run"],
        ),
        ("a.ts", "interface Cart {\n  total(): number;\n}\n", ["Cart", "Cart.total"]),
    ],
)
def test_the_outline_of_a_header_has_its_declared_functions(name, text, titles):
    assert [unit.title for unit in read(text, name).units if unit.weight > 2] == titles


def test_a_minified_line_among_short_ones_has_no_symbols():
    names = [f"a{n}=1" for n in range(2000)]
    assert len(symbols("var " + ",\n".join(names), "javascript")) == 2000
    assert not symbols("var " + ",".join(names) + "\n" * 2000, "javascript")
    assert symbols(f"var image = '{'A' * 9000}';\nfunction f() {{}}" + "\n" * 99, "javascript")[1].name == "f"


def long_module(count):
    return "".join(
        f"class Step{n}:\n    def run_{n}(self):\n        '''Goes on.\n\nAt the margin.\n'''\n"
        f"        return result_{n}\n\n\n"
        for n in range(count)
    )


def test_long_code_has_the_same_definitions_in_pieces_as_whole():
    text = long_module(2500)
    signatures = [(unit.title, unit.first) for unit in read(text, "a.py").units if unit.weight > 2]
    assert signatures == [(symbol.path, symbol.line) for symbol in symbols(text, "python")]


def test_the_outline_of_long_code_says_that_there_are_more_definitions(workspace):
    outline = sliced(workspace, "steps.py", long_module(2500), budget=300)
    assert "at least" in outline and "of the first" in outline and "Step0:1 Step1:10" in outline


def test_a_question_finds_its_function_anywhere_in_long_code(workspace, project):
    (project / "steps.py").write_text(long_module(2500))
    cut = workspace.slice("steps.py", "result_2345", budget=300)
    assert "class Step2345:\n    def run_2345(self):" in cut.text
    assert "Step2345.run_2345" in [unit["title"] for unit in cut.data["units"]]


def test_an_outline_names_every_overload(workspace, project):
    method = (
        "    public void write(Type{0} value, int offset, int count) {{\n        send(value);\n    }}\n\n"
    )
    (project / "Sink.java").write_text("class Sink {\n" + "".join(map(method.format, range(40))) + "}\n")
    text = workspace.slice("Sink.java", budget=400).text
    assert "all 41 definitions" in text and text.count(" write:") == 40
