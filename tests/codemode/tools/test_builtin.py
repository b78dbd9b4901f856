import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode import Codemode
from ctxmode.connectors.access import Access
from tests.codemode.running import ROOT, error, serving, value


def write(project, texts):
    for name, text in texts.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_counting_headers(make, project):
    write(project, {f"src/w{n}.h": f"class W {{\n  {'// ' * (n % 3 > 0)}Q_OBJECT\n}};" for n in range(60)})
    result = make().run((ROOT / "examples/codemode/count-headers.js").read_text())
    assert (result.text, len(result.calls)) == ("20 of 60 headers declare Q_OBJECT", 61)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_files_are_read_as_people_save_them(make, project, encoding):
    text = "退货说明：七天内可以无理由退货。\n运费由卖家承担，请保留快递单据。\n"
    write(project, {"a.txt": text.replace("\n", "\r\n").encode(encoding)})
    codemode = make()
    assert value(codemode, "tools.read({path: 'a.txt'})") == text
    assert value(codemode, "tools.grep({pattern: '运费.*。$'})") == [
        {"path": "a.txt", "line": 2, "text": text.split()[1]}
    ]


def test_find_takes_globs_and_skips_what_git_ignores(make, project):
    write(project, {"a.h": "", "src/b.h": "", "src/deep/c.ts": "", "out/d.h": "", ".gitignore": "out\n"})
    codemode = make()
    assert value(codemode, "tools.find({pattern: '*.h'})") == ["a.h", "src/b.h"]
    assert value(codemode, "tools.find({pattern: '**/*.h'})") == ["a.h", "src/b.h"]
    assert value(codemode, "tools.find({pattern: 'src/**/*.{h,ts}'})") == ["src/b.h", "src/deep/c.ts"]
    assert value(codemode, "tools.find({pattern: 'deep/*', path: 'src'})") == ["src/deep/c.ts"]
    assert value(codemode, "tools.find({pattern: '!*.h', path: 'src'})") == ["src/deep/c.ts"]
    write(project, {"app/[id].tsx": ""})
    for pattern in ("app/[id].tsx", "app/"):
        assert value(codemode, f"tools.find({{pattern: '{pattern}'}})") == ["app/[id].tsx"]
    assert "No file" in error(codemode, "tools.read({path: 'nothing.txt'})")
    assert "is a folder" in error(codemode, "tools.read({path: 'src'})")


def test_grep_agrees_with_a_search_of_each_line(make, project):
    codemode = make()

    expressions = ["a", "^b", "a$", r"a\s*b", "^$", "[^a]b", "b*", r"a(?!\s)", r"(?<!\s)b", r"\Ab", r"a\Z"]

    @given(st.text("ab \n", max_size=30), st.sampled_from(expressions))
    def check(text, pattern):
        write(project, {"t.txt": text})
        expected = [n for n, line in enumerate(text.splitlines(), 1) if re.search(pattern, line)]
        found = value(codemode, f"tools.grep({{path: 't.txt', pattern: {json.dumps(pattern)}}})")
        assert [one["line"] for one in found] == expected

    check()


def test_a_catastrophic_pattern_is_stopped(make, project, monkeypatch):
    monkeypatch.setattr("ctxmode.text.expressions.MATCH_SECONDS", 0.2)
    write(project, {"a.txt": "a" * 60 + "!"})
    codemode = make()
    assert "grep's time limit" in error(codemode, "tools.grep({pattern: '^(a|aa)+$'})")
    assert "repeats" in error(codemode, "tools.grep({pattern: '(a{60000}){60000}'})")
    assert "not a regular expression" in error(codemode, "tools.grep({pattern: 'f('})")
    assert len(value(codemode, "tools.grep({pattern: 'A!', ignoreCase: true, literal: true})")) == 1


def test_every_file_tool_honours_access(make, project):
    token = "ghp_" + "a1" * 18
    write(
        project,
        {
            ".env": "needle",
            "private/a.py": "def needle(): needle()",
            "ok.py": f"key = '{token}'",
            "../out.py": "needle()",
        },
    )
    (project / "link.py").symlink_to(project.parent / "out.py")
    codemode = make(access={"deny": ["private"]})
    for path in (".env", "private/a.py", "../out.py", "link.py"):
        for call in (
            "read({",
            "grep({pattern: 'n', ",
            "symbols({",
            "find({",
            "match({pattern: '$A', ",
            "references({name: 'needle', ",
        ):
            assert codemode.run(f"await tools.{call}path: '{path}'}})").calls[0].status == "denied"
    assert (
        value(codemode, "tools.grep({pattern: 'needle|ghp_'})")
        == value(codemode, "tools.references({name: 'needle'})")
        == []
    )
    assert value(codemode, "tools.find({pattern: '*.py'})") == ["ok.py"]
    assert value(codemode, "(await tools.read({path: 'ok.py'})).includes('ghp_')") is False


def test_the_lists_apply_to_built_in_tools(make):
    codemode = make(codemode={"deny": ["bash", "models.*"]})
    assert "rules deny bash" in error(codemode, "tools.bash({command: 'true'})")
    assert "bash" not in codemode.description and "bash" not in value(codemode, "Object.keys(tools)")
    assert "rules deny" in value(codemode, "models.classify(null, {})")["errorMessage"]
    assert value(make(codemode={"only": ["read"]}), "Object.keys(tools)") == ["read"]


def test_a_remote_caller_gets_no_files_shell_or_servers(workspace):
    with Codemode(workspace=workspace.acting_for(Access())) as codemode:
        assert not {"read", "grep", "bash", "models.classify"} & set(value(codemode, "Object.keys(tools)"))
        assert "outside" in error(codemode, "tools.slice({source: 'ctxmode.toml'})")


def test_fetch_reaches_only_allowed_hosts_through_redirects_too(make):
    reached = []
    with (
        serving(lambda request, _: reached.append(request.path) or (200, "other", {})) as other,
        serving(
            lambda request, _: (
                (302, "", {"Location": other}) if request.path == "/away" else (200, "page", {})
            )
        ) as url,
    ):
        assert "may not be fetched" in error(make(), f"tools.fetch({{url: '{url}'}})")
        codemode = make(access={"hosts": [url.removeprefix("http://")]})
        assert value(codemode, f"tools.fetch({{url: '{url}'}})") == "page"
        assert "may not be fetched" in error(codemode, f"tools.fetch({{url: '{url}/away'}})")
    assert not reached and "not an http" in error(codemode, "tools.fetch({url: 'ctxmode.toml'})")


def test_search_narrows_to_a_kind(make, project, workspace):
    write(
        project,
        {"a.py": "def refund(): pass\n", "a.md": "A refund takes a week.\n", "a.log": "refund failed\n"},
    )
    workspace.add(project)
    codemode = make()
    value(codemode, "tools.remember({text: 'We refund to the original card.'})")
    for kind in ("code", "docs", "outputs", "memory"):
        assert [
            hit["kind"] for hit in value(codemode, f"tools.search({{query: 'refund', kind: '{kind}'}})")
        ] == [kind]
    assert value(codemode, "tools.slice({source: 'a.md'})")["text"] == "A refund takes a week.\n"


# For each language: the start of a file, a qualified call of `pay`, and the file's end.
SOURCES = {
    "a.py": ("def pay(x): pass\ndef run():", "o.pay(2); s = 'pay(8)'; pay.other(3)", ""),
    "a.js": ("function pay(x) {}\nfunction run() {", "o.pay(2); pay.other(3)", "}"),
    "a.ts": ("function pay(x: number) {}\nfunction run() {", "o?.pay<T>(2); pay.other(3)", "}"),
    "A.java": ("class A { void pay(int x) {}\nvoid run() {", "o.pay(2); pay.other(3)", "} }"),
    "a.c": ("void pay(int x) {}\nvoid run() {", "o->pay(2)", "}"),
    "a.cpp": ("void pay(int x) {}\nvoid run() {", "n::pay<int>(2); pay.other(3)", "}"),
    "A.cs": ("class A { void pay(int x) {}\nvoid run() {", "o?.pay<T>(2); pay.other(3)", "} }"),
    "a.go": ("package a; func pay(x int) {}\nfunc run() {", "o.pay(2); pay.other(3)", "}"),
    "a.rs": ("fn pay(x: i32) {}\nfn run() {", "assert!(o.pay(2)); pay::other(3)", "}"),
}


@pytest.mark.parametrize("name", SOURCES)
def test_code_tools(make, project, name):
    (start, calls, end), comment = SOURCES[name], "#" if name == "a.py" else "//"
    code = f'{start}\n  pay("运费"); {comment} pay(9)\n  {calls}; g(pay);\n{end}\n'
    write(project, {name: code, "notes.txt": "pay(1)"})
    codemode = make()
    assert {"pay", "run"} <= {
        one["name"].split(".")[-1] for one in value(codemode, f"tools.symbols({{path: '{name}'}})")
    }
    (definition,) = value(codemode, "tools.symbols({name: 'run'})")
    assert definition["line"] == 2 and "g(pay)" in definition["text"]
    sites = value(codemode, "tools.references({name: 'pay'})")
    assert [(one["line"], one["caller"].split(".")[-1]) for one in sites] == [(3, "run"), (4, "run")]
    assert {
        one["line"]
        for one in value(codemode, "tools.references({name: 'pay', mentions: true})")
        if not one["call"]
    } == {4}
    (found,) = value(codemode, "tools.match({pattern: 'pay($X)'})")
    assert (found["line"], found["captures"]) == (3, {"X": '"运费"'})
    assert value(codemode, "tools.match({pattern: 'g($$$ALL)'})")[0]["captures"] == {"ALL": "pay"}


def test_code_tools_say_what_they_cannot_read(make, project):
    write(project, {"a.py": "x = 1\n", "notes.txt": "x"})
    codemode = make()
    assert "no grammar" in error(codemode, "tools.symbols({path: 'notes.txt'})")
    assert "not one piece of code" in error(codemode, "tools.match({pattern: 'a = 1\\nb = 2'})")
    assert "no go code" in error(codemode, "tools.match({pattern: 'f()', language: 'go'})")


def test_an_approval_export_is_read_with_its_personal_data_masked(make, project):
    original = (ROOT / "examples/workflow/expenses.json").read_text(encoding="utf-8")
    write(project, {"expenses.json": original})
    numbers = re.findall(r"\b(?:1[3-9]\d{9}|\d{17}[\dX])\b", original)
    codemode = make()
    seen = value(codemode, "Promise.all([tools.read('expenses.json'), tools.grep('.')])")
    assert numbers and seen[1] and not any(number in json.dumps(seen) for number in numbers)
    assert value(codemode, f"tools.grep('{numbers[0]}')") == []


def test_offsets_and_limits(make, project):
    write(project, {"a.txt": "1\n2\n3\n4\n"})
    codemode = make()
    assert value(codemode, "tools.read({path: 'a.txt', offset: 2, limit: 2})") == "2\n3"
    assert value(codemode, "tools.read({path: 'a.txt', limit: 1})") == "1"
    assert ">= 0" in error(codemode, "tools.find({limit: -1})")
    assert "A command is at most" in error(codemode, "tools.bash({command: ': ' + 'a'.repeat(200000)})")


def test_grep_and_slice_take_a_handle(make, workspace):
    handle = workspace.capture("fine\n" * 3000 + "FATAL disk full\n").handle
    codemode = make()
    assert [
        match["line"] for match in value(codemode, f"tools.grep({{pattern: 'FATAL', path: '{handle}'}})")
    ] == [3001]
    cut = value(codemode, f"tools.slice({{source: '{handle}', question: 'any room?', terms: ['disk']}})")
    assert "disk full" in cut["text"]
