"""Source files with planted errors among many warnings, for each compiler and linter.

In a template, $key is a name.
"""

from typing import NamedTuple


class Language(NamedTuple):
    """How one language's files are written."""

    file: str
    start: str
    warnings: tuple[str, ...]
    errors: dict[str, tuple[str, ...]]
    """Each faulty snippet, with what the tools say of it."""
    end: str = ""


PYTHON = Language(
    file="app/$module.py",
    start="",
    warnings=("def $key(rows):\n    total: int = 1\n    return [rows, total]\n\n\n",),
    errors={
        "def f_$key() -> int:\n    return $key\n": ("ndefined name", "ndefined variable", "is not defined"),
        "def f_$key() -> int:\n    return 'x'\n": ("Incompatible return", "not assignable to return"),
        "def f_$key() -> int:\n    return (1).$key\n": ("has no attribute", "member", "Cannot access attr"),
        "def f_$key() -> str:\n    return '%s %s' % (1,)\n": ("placeholder", "Not enough arguments"),
        "def f_$key() -> None:\n    assert (1, 'x')\n": ("always", "populated tuple"),
    },
)
JAVASCRIPT = Language(
    file="src/$module.js",
    start="",
    warnings=("console.log('$key');\n", "export function $key(a, b) { return a == 1; }\n", "var $key = 1;\n"),
    errors={
        "export const f_$key = {a: 1, a: 2};\n": ("Duplicate key", "later overwritten"),
        "export const f_$key = (a) => a === NaN;\n": ("isNaN",),
        "export const f_$key = (a) => typeof a === 'strnig';\n": ("Invalid typeof", "Invalid `typeof`"),
        "export function f_$key() { return 1; f_$key(); }\n": ("nreachable",),
        "export function f_$key() { debugger; }\n": ("'debugger'", "`debugger`", "debugger statement"),
    },
)
TYPESCRIPT = Language(
    file="src/$module.ts",
    start="export {};\n",
    warnings=("export const $key = 1;\n",),
    errors={
        "export const f_$key: number = 'x';\n": ("not assignable to type",),
        "export const f_$key = no_$key + 1;\n": ("Cannot find name",),
        "export const f_$key = ({a: 1}).$key;\n": ("does not exist on type",),
        "export const f_$key = Math.pow(1);\n": ("Expected 2 arguments",),
        "export const f_$key = (a?: string) => a.length;\n": ("possibly 'undefined'",),
    },
)
C = Language(
    file="src/$module.c",
    start="int two(int a, int b);\nstruct box { int a; };\n",
    warnings=("int $key(int a) { int b; return a; }\n", "int $key(int a, unsigned b) { return a < b; }\n"),
    errors={
        "int f_$key(void) { return no_$key; }\n": ("undeclared", "was not declared"),
        "int f_$key(void) { return two(1); }\n": ("too few arguments",),
        "int f_$key(struct box b) { return b.z; }\n": ("no member named",),
        "int f_$key(void) { int a[2]; a[7] = 1; return a[7]; }\n": ("out of bounds",),
        "int f_$key(void) { int *p = 0; return *p }\n": ("expected ‘;’", "expected ';'"),
    },
)
JAVA = Language(
    file="src/$Module.java",
    start="import java.util.*;\nclass $Module {\n",
    warnings=("int $key(List a) { return 1; }\n", "Object $key() { return new Integer(1); }\n"),
    errors={
        "int f_$key() { return no_$key(); }\n": ("cannot find symbol",),
        'int f_$key() { return "x"; }\n': ("cannot be converted",),
        'boolean f_$key() { return "x" > 1; }\n': ("bad operand types",),
        "int v_$key; static int f_$key() { return v_$key; }\n": ("non-static variable",),
    },
    end="}\n",
)
RUST = Language(
    file="src/$module.rs",
    start="",
    warnings=("pub fn $key(a: u8) -> u8 { 1 }\n", "pub fn $key() -> u8 { let mut a = 1; a }\n"),
    errors={
        "pub fn f_$key() -> u8 { no_$key }\n": ("cannot find value",),
        'pub fn f_$key() -> u8 { "x" }\n': ("mismatched types",),
        "pub fn f_$key() -> u8 { 1u8.$key() }\n": ("no method named",),
        "pub fn f_$key(a: String) { drop(a); drop(a); }\n": ("use of moved value",),
    },
)
GO = Language(
    file="$module/$module.go",
    start="package $module\n",
    warnings=("func $key() int { return 1 }\n",),
    errors={
        "func F$key() int { return no_$key }\n": ("undefined:",),
        'func F$key() int { return "x" }\n': ("cannot use",),
        "func F$key() { a := 1 }\n": ("not used",),
        "func F$key() int { }\n": ("missing return",),
    },
)
SHELL = Language(
    file="src/$module.sh",
    start="#!/bin/bash\n",
    warnings=("echo $$1 $key\n", "$key=1\n", "cd $key\n"),
    errors={
        "echo $$@ $key\n": ("Double quote array",),
        "local f_$key\n": ("only valid in functions",),
        "[ a=b ] && echo $key\n": ("need spaces around",),
        "exit $key\n": ("Can only exit with",),
    },
)
CSS = Language(
    file="src/$module.css",
    start="",
    warnings=(".$key { color: #fff !important; }\n", "#$key { top: 0px; }\n"),
    errors={
        ".f$key { color: #ggg; }\n": ("invalid hex",),
        ".f$key { colr: red; }\n": ("unknown property",),
        ".f$key { top: 1pz; }\n": ("unknown unit",),
        ".f$key {}\n": ("empty block",),
    },
)
