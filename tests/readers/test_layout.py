import random

import pytest

from ctxmode.readers.layout import pieces, without_bodies
from ctxmode.readers.symbols import language_of, symbols
from tests.readers.test_code import SAMPLES


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "a.scala"])
def test_a_body_is_emptied_and_its_function_stays_the_same(name):
    text, _ = SAMPLES[name]
    language = language_of(name)
    emptied = without_bodies(text, language, 3000)
    assert "42" not in emptied
    assert symbols(emptied, language) == symbols(text, language)
    assert without_bodies(text, language, 10) == text


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", 'def f():\n    a = """\ndef g():\n"""\n    return a\n'),
        ("python", "def f():\n    a = [\n1]\n    return a\n"),
        ("python", "def f(): pass\nif a:\n    b = 1\n"),
        ("go", "func f() {\n\ta := `\n}\n`\n}\n"),
        ("c", "int f() {\n  a();\n  }\n  int g() {\n  b();\n}\n"),
        ("c", "int f() {\n  /* a\n}\n*/\n}\n"),
        ("java", "public record Point(int x) {\n  static int ORIGIN = 0;\n}\n"),
        ("kotlin", "class Point(x: Int) {\n  fun a() = 1\n}\n"),
        ("javascript", "class A extends mixin(B) {\n  a = 1\n}\n"),
        ("javascript", "var a = function () {\n  const b = () => 1\n}()\n"),
        ("typescript", "function f(): Promise<{\n  a: string\n}> {\n  return g()\n}\n"),
        ("javascript", "describe('a', () => {\n  it('b', () => f())\n})\n"),
    ],
)
def test_what_may_not_be_a_whole_body_is_left(language, text):
    assert without_bodies(text, language, 3000) == text


def test_a_comment_after_a_function_is_not_part_of_it():
    text = "def f():\n    a()\n\n # On g.\ndef g(): pass\n"
    assert without_bodies(text, "python", 3000) == text.replace("a()", "0")


@pytest.mark.parametrize("seed", range(20))
def test_any_text_keeps_its_lines(seed):
    rng = random.Random(seed)
    lines = [line for text, _ in SAMPLES.values() for line in [*text.split("\n"), '"', "/* "]]
    text = "\n".join(line for _ in range(60) for line in lines[rng.randrange(len(lines)) :][:5])
    assert "".join(pieces(text, 50)) == text
    for name in SAMPLES:
        assert without_bodies(text, language_of(name), 3000).count("\n") == text.count("\n")


def test_code_is_not_cut_inside_a_definition_and_a_stray_quote_does_not_stop_the_cutting():
    function = 'int f() {\n  a();\n\n// b\n  c("\\"");\n\nend:\n}\n\n'
    assert set(pieces(function * 9, 5)) == {function}
    assert len(list(pieces('// 5" wide\n' + function * 2000, 5))) == 2000
