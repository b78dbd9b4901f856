"""Test suites with planted failures, for each test framework.

In a template, $a and $b are two values that differ, $message is an error's text, and $key is a name.
"""

from typing import NamedTuple

FAULTS = ("number", "text", "record", "raised", "crash")


class Suite(NamedTuple):
    """How one framework's tests are written."""

    file: str
    start: str
    test: str
    end: str
    naming: str
    """`snake`, `camel` or `words`."""
    passing: str
    log: str
    faults: tuple[str, str, str, str, str]
    """A test's body for each of FAULTS."""
    crash: str
    """What the language says of the last fault."""


_PYTHON_RAISE = "def reserve(): raise TimeoutError('$message')\n    reserve()"
PYTEST = Suite(
    file="tests/test_$module.py",
    start="",
    test="def test_$name():\n    $log\n    $body\n\n",
    end="",
    naming="snake",
    passing="assert 1 + 1 == 2",
    log="print('$line')",
    faults=(
        "total = int('$a')\n    assert total == $b",
        "label = '$a'\n    assert label == '$b'",
        "row = dict(id=7, kind='box', open=True, tags=[1, 2], zone='$a')\n"
        "    assert row == {**row, 'zone': '$b'}",
        _PYTHON_RAISE,
        "{}['$key']",
    ),
    crash="KeyError",
)
UNITTEST = PYTEST._replace(
    start="import unittest\nclass ${Module}Test(unittest.TestCase):\n",
    test="  def test_$name(self):\n    $log\n    $body\n\n",
    faults=(
        "self.assertEqual($a, $b)",
        "self.assertEqual('$a', '$b')",
        "row = dict(id=7, kind='box', open=True, tags=[1, 2], note='n' * 60, zone='$a')\n"
        "    self.assertEqual(row, {**row, 'zone': '$b'})",
        _PYTHON_RAISE,
        "{}['$key']",
    ),
)


def _javascript(start: str, equal: str, test: str = "it('$name', () => {", end: str = "});\n") -> Suite:
    row = "{id: 7, kind: 'box', open: true, tags: [1, 2], zone: '%s'}"
    return Suite(
        file="test/$module.test.js",
        start=start,
        test=test + "\n  $log\n  $body\n});\n",
        end=end,
        naming="words",
        passing=equal % ("1 + 1", "2"),
        log="console.log('$line');",
        faults=(
            equal % ("$a", "$b"),
            equal % ("'$a'", "'$b'"),
            equal % (row % "$a", row % "$b"),
            "throw new RangeError('$message');",
            "const row = {}; row.$key.current;",
        ),
        crash="Cannot read properties of undefined",
    )


_DESCRIBE = "describe('$Module', () => {\n"
_ASSERT = "const assert = require('node:assert');\n"
JEST = _javascript(_DESCRIBE, "expect(%s).toEqual(%s);")
MOCHA = _javascript(_ASSERT + _DESCRIBE, "assert.deepStrictEqual(%s, %s);")
NODE = MOCHA._replace(start="const {describe, it} = require('node:test');\n" + MOCHA.start)
AVA = _javascript("const test = require('ava');\n", "t.deepEqual(%s, %s);", "test('$name', t => {", "")
GO = Suite(
    file="$module/${module}_test.go",
    start='package $module\nimport ("testing"; "log")\nvar _ = log.Println\n',
    test="func Test$name(t *testing.T) {\n\t$log\n\t$body\n}\n",
    end="",
    naming="camel",
    passing="",
    log='log.Println("$line")',
    faults=(
        't.Errorf("Total() = %d, want %d", $a, $b)',
        't.Errorf("got %q, want %q", "$a", "$b")',
        't.Errorf("mismatch:\\n got: {ID:7 Zone:%s}\\nwant: {ID:7 Zone:%s}", "$a", "$b")',
        't.Fatal("Reserve: $message")',
        't.Run("inner", func(t *testing.T) { t.Fatal("no row for $key") })',
    ),
    crash="no row for",
)
RUST = Suite(
    file="tests/all/$module.rs",
    start="",
    test="#[test]\nfn $name() {\n    $log\n    $body\n}\n",
    end="",
    naming="snake",
    passing="assert_eq!(1 + 1, 2);",
    log='println!("$line");',
    faults=(
        "assert_eq!($a, $b);",
        'assert_eq!("$a", "$b");',
        'assert_eq!((7, "box", "$a"), (7, "box", "$b"));',
        'Err::<u8, _>("$message").unwrap();',
        "let rows = vec![1, 2]; let _ = rows[7];",
    ),
    crash="index out of bounds",
)
JUNIT = Suite(
    file="${Module}Test.java",
    start="import org.junit.*;\nimport static org.junit.Assert.*;\npublic class ${Module}Test {\n",
    test="@Test public void test$name() {\n  $log\n  $body\n}\n",
    end="}\n",
    naming="camel",
    passing="assertEquals(2, 1 + 1);",
    log='System.out.println("$line");',
    faults=(
        "assertEquals($a, $b);",
        'assertEquals((Object) new StringBuilder("$a"), "$b");',
        'assertEquals(java.util.Map.of("zone", "$a"), java.util.Map.of("zone", "$b"));',
        'throw new IllegalStateException("$message");',
        "String $key = null; $key.length();",
    ),
    crash="NullPointerException",
)
MINITEST = Suite(
    file="test/${module}_test.rb",
    start="require 'minitest/autorun'\nclass ${Module}Test < Minitest::Test\n",
    test="def test_$name\n  $log\n  $body\nend\n",
    end="end\n",
    naming="snake",
    passing="assert_equal 2, 1 + 1",
    log="puts '$line'",
    faults=(
        "assert_equal $a, $b",
        "assert_equal '$a', '$b'",
        "assert_equal({id: 7, kind: 'box', zone: '$a'}, {id: 7, kind: 'box', zone: '$b'})",
        "raise IOError, '$message'",
        "nil.$key",
    ),
    crash="undefined method",
)
RSPEC = MINITEST._replace(
    file="spec/${module}_spec.rb",
    start="RSpec.describe '$Module' do\n",
    test="it '$name' do\n  $log\n  $body\nend\n",
    naming="words",
    passing="expect(1 + 1).to eq 2",
    faults=(
        "expect($a).to eq $b",
        "expect('$a').to eq '$b'",
        "expect({id: 7, kind: 'box', zone: '$a'}).to eq({id: 7, kind: 'box', zone: '$b'})",
        *MINITEST.faults[3:],
    ),
)
PHPUNIT = Suite(
    file="tests/${Module}Test.php",
    start="<?php\nclass ${Module}Test extends PHPUnit\\Framework\\TestCase {\n",
    test="function test$name() {\n  $log\n  $body\n}\n",
    end="}\n",
    naming="camel",
    passing="self::assertSame(2, 1 + 1);",
    log='echo "$line\\n";',
    faults=(
        "self::assertSame($a, $b);",
        "self::assertSame('$a', '$b');",
        "self::assertEquals(['id' => 7, 'zone' => '$a'], ['id' => 7, 'zone' => '$b']);",
        "throw new RuntimeException('$message');",
        "$key();",
    ),
    crash="Call to undefined function",
)
PERL = Suite(
    file="t/$module.t",
    start="use Test::More;\n",
    test="{ my $$name = '$name';\n  $log\n  $body\n}\n",
    end="done_testing;\n",
    naming="words",
    passing="is(1 + 1, 2, $$name);",
    log="note '$line';",
    faults=(
        "is($a, $b, $$name);",
        "is('$a', '$b', $$name);",
        "is_deeply({id => 7, zone => '$a'}, {id => 7, zone => '$b'}, $$name);",
        "fail($$name); diag('$message');",
        "like('$key', qr/^x/, $$name);",
    ),
    crash="doesn't match",
)
GTEST = Suite(
    file="$module.inc",
    start="",
    test="TEST($Module, $name) {\n  $log\n  $body\n}\n",
    end="",
    naming="camel",
    passing="",
    log='puts("$line");',
    faults=(
        "int total = $a; EXPECT_EQ(total, $b);",
        'const char *label = "$a"; EXPECT_STREQ(label, "$b");',
        'FAIL() << "zone is $a, not $b";',
        'throw std::runtime_error("$message");',
        "std::vector<int>().at(7);",
    ),
    crash="_M_range_check",
)
