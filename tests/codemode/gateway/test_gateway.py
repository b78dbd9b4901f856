import json
import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.codemode import gate
from ctxmode.codemode.gateway import connection, gateway, server
from ctxmode.codemode.tools.tool import Tool
from ctxmode.codemode.tools.typescript import declare
from ctxmode.text.tokens import count_tokens
from tests.codemode.running import ROOT, commands, configure, error, value
from tests.lacks import need_programs
from tests.servers import eventually, free_port

REAL = ROOT / ".tools" / "mcp-servers"


def unruly(**more):
    return {
        "command": sys.executable,
        "args": ["-S", str(ROOT / "tests/codemode/gateway/unruly.py"), "starts"],
        **more,
    }


@pytest.fixture
def real(require):
    def path(name):
        require(os.name != "nt", f"a Windows build of mcp-server-{name}")
        file = REAL / ("git/bin" if name == "git" else "node_modules/.bin") / f"mcp-server-{name}"
        require(file.exists(), f"mcp-server-{name} (.ci/setup/codemode.sh)")
        return str(file)

    return path


def test_one_script_joins_two_real_servers(make, project, real):
    need_programs("git")
    (project / "docs").mkdir()
    (project / "docs/chargeCard.md").write_text(
        "# chargeCard\nIts parameters are an amount and a currency.\n"
    )
    (project / "shop.js").write_text("function checkout() {\n  chargeCard(5, 'EUR');\n}\n")
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm Charge"):
        subprocess.run(["git", *command.split()], check=True)
    codemode = make(
        servers={
            "files": {"command": real("filesystem"), "args": ["."], "start_timeout": 90},
            "git": {"command": real("git"), "start_timeout": 90},
        }
    )
    result = codemode.run((ROOT / "examples/codemode/call-sites.js").read_text(), timeout=120)
    assert result.ok, result.text
    assert result.value["sites"] == ["shop.js:2 in checkout"]
    assert "currency" in result.value["documentation"] and "Charge" in result.value["lastChange"]
    assert "allow" in error(codemode, "tools.mcp__files__write_file({path: 'x', content: ''})")
    assert not (project / "x").exists()
    assert value(codemode, "searchTools('show the commit history logs')")[0]["name"] == "mcp__git__git_log"
    assert "max_count?: number" in value(codemode, "describeTool('mcp__git__git_log')")
    assert all(count_tokens(f"\n{line}") <= 25 for line in codemode.description.split("\n")[-2:])


def listening(program, transport, port, request):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    process = subprocess.Popen([program, transport], env=os.environ | {"PORT": str(port)}, **quiet)
    request.addfinalizer(lambda: (process.kill(), process.communicate()))
    assert any(b"on port" in line for line in process.stderr)
    return process


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_a_real_http_server_is_found_again_after_a_restart(make, real, transport, path, request):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    codemode = make(servers={"all": {"url": f"{url}/{path}"}, "wrong": {"url": f"{url}/nowhere"}})
    for _ in range(2):
        process = listening(real("everything"), transport, port, request)
        assert value(codemode, "tools.mcp__all__echo({message: '你好'})") == "Echo: 你好"
        assert "HTTP 404" in error(codemode, "tools.mcp__wrong__echo()")
        process.kill()
        process.wait()


def test_a_real_server_gives_plain_values(make, real):
    table = {"command": real("everything"), "timeout": 1.5}
    codemode = make(servers={"all": table})
    assert value(codemode, "tools.mcp__all__echo({message: '你好'})") == "Echo: 你好"
    assert "temperature" in value(codemode, "tools.mcp__all__get_structured_content({location: 'Chicago'})")
    slow = "tools.mcp__all__trigger_long_running_operation({duration: 2, steps: 10})"
    assert "completed" in value(codemode, slow)  # its progress puts off the timeout
    assert "Invalid" in error(codemode, "tools.mcp__all__get_sum({a: 'x'})")
    for code in ("return tools.mcp__all__get_tiny_image()", "image(await tools.mcp__all__get_tiny_image())"):
        result = codemode.run(code)
        assert result.images[0].mime_type == "image/png" and result.images[0].path in result.text


def test_paged_lists_colliding_names_and_values(make):
    codemode = make(servers={"my-s": unruly(), "my_s": unruly(deny=["*"])})
    names = [name for name in value(codemode, "Object.keys(tools)") if name.startswith("mcp__")]
    assert len(names) == 12 and all(name.isidentifier() for name in names)
    assert value(codemode, f"Promise.all({json.dumps(names[:4])}.map(name => tools[name]()))") == [
        "a-b",
        "a_b",
        "a.b",
        "查询",
    ]
    assert value(codemode, "tools['mcp__my-s__a-b']()") == "a-b"
    assert value(codemode, "tools['mcp__my-s__shape']()") == {"n": 1, "text": "shape"}
    assert "refuse" in error(codemode, "tools['mcp__my-s__refuse']()")
    assert "rules deny" in error(codemode, "tools.mcp__my_s__pid()")


@given(st.sets(st.text("ab-_. ", min_size=1, max_size=4)))
def test_names_never_collide(names):
    assert len(set(server.identifiers(names).values())) == len(names)


def test_servers_start_on_first_use_and_catalogues_are_cached(make, project):
    first = make(servers={"s": unruly()})
    assert (
        first.description.endswith("mcp__s")
        and first.run("return 1").ok
        and not (project / "starts").exists()
    )
    value(first, "Promise.all([tools.mcp__s__pid(), tools.mcp__s__pid(), tools.mcp__s__pid()])")
    first.close()
    second = make(servers={"s": unruly()})
    assert value(second, "searchTools('crash', {namespace: 's'})")[0]["name"] == "mcp__s__crash"
    assert (
        "mcp__s__hang(" in value(second, "describeNamespace('mcp__s')")
        and "mcp__s (12)" in second.description
    )
    assert (project / "starts").read_text() == "+"


def test_a_changed_list_is_noticed(make):
    codemode = make(servers={"s": unruly()})
    assert "has no tool grown. Nearest: grow" in error(codemode, "tools.mcp__s__grown()")
    value(codemode, "tools.mcp__s__grow()")
    assert "mcp__s__grown" in value(codemode, "Object.keys(tools)")
    assert value(codemode, "tools.mcp__s__grown()") == "grown"


def test_a_tool_that_writes_needs_the_list_or_approval(make):
    call, asked = "tools.mcp__s__write({n: 1})", []
    assert "`allow` under [servers.s]" in error(make(servers={"s": unruly()}), call)
    assert value(make(servers={"s": unruly(allow=["wri*"])}), call) == "write"
    assert value(make(servers={"s": unruly()}, codemode={"allow": ["mcp__s__write"]}), call) == "write"
    assert "rules deny" in error(make(servers={"s": unruly(allow=["write"], deny=["write"])}), call)
    assert "rules deny" in error(
        make(servers={"s": unruly()}, codemode={"deny": ["mcp__s__a-b"]}), "tools['mcp__s__a-b']()"
    )
    answers = [False, True, "always"]
    codemode = make(
        servers={"s": unruly()}, approve=lambda *question: asked.append(question) or answers.pop(0)
    )
    assert "did not approve" in error(codemode, call)
    assert codemode.run(f"for (let i = 0; i < 5; i++) await {call}").ok
    assert asked == [("mcp__s__write", {"n": 1})] * 3
    assert codemode.run(f"await {call}", timeout=1, approve=lambda *_: time.sleep(1.2) or True).ok


def test_a_refusal_that_ends_the_script_ends_the_questions(make, monkeypatch):
    monkeypatch.setattr(gate, "_GRACE_SECONDS", 2)
    asked = []
    codemode = make(servers={"s": unruly()}, approve=lambda *_: asked.append(time.sleep(0.1)))
    assert "did not approve" in error(codemode, "Promise.all([1, 2, 3].map(n => tools.mcp__s__write({n})))")
    time.sleep(0.3)
    assert len(asked) == 1


def test_a_server_that_crashes_or_hangs_is_restarted(make, monkeypatch):
    monkeypatch.setattr(connection, "_PROBE_SECONDS", 0.5)
    codemode = make(servers={"s": unruly(timeout=1), "other": unruly()})
    other = value(codemode, "tools.mcp__other__pid()")
    assert "the disk is on fire" in error(codemode, "tools.mcp__s__crash()")
    pid = value(codemode, "tools.mcp__s__pid()")
    assert "time limit" in codemode.run("await tools.mcp__s__ignore()", timeout=0.2).error
    assert value(codemode, "tools.mcp__s__pid()") == pid
    os.kill(int(pid), 15)
    time.sleep(0.3)
    assert value(codemode, "tools.mcp__s__pid()") != pid
    assert "did not answer within 1 s" in error(codemode, "tools.mcp__s__hang()")
    assert value(codemode, "tools.mcp__s__a_b()") == "a_b"
    assert value(codemode, "tools.mcp__other__pid()") == other


def test_bad_servers_cost_only_their_own_tools(make, monkeypatch, project):
    monkeypatch.setattr(gateway, "_PATIENCE_SECONDS", 1)
    servers = {
        "good": unruly(),
        "missing": {"command": "no-such-program"},
        "silent": {"command": sys.executable, "args": ["-c", "import time; time.sleep(600)", str(project)]},
        "misspelt": {"comand": "x"},
        "keyless": {"command": "x", "env": {"KEY": "${NO_SUCH_VARIABLE}"}},
    }
    codemode = make(servers=servers)
    value(codemode, "tools.mcp__good__pid()")
    result = codemode.run("return searchTools('crash')[0].name")
    assert result.value == "mcp__good__crash"
    assert all(
        why in result.text for why in ("cannot start", "has not answered", "comand", "NO_SUCH_VARIABLE")
    )
    assert "comand" in error(codemode, "tools.mcp__misspelt__x()")
    assert "No server nobody" in error(codemode, "tools.mcp__nobody__x()")
    codemode.close()
    eventually(lambda: not any(f"sleep(600) {project}" in command for command in commands()), 5)


def test_a_cloned_project_cannot_name_a_server(make, project):
    (project / "ctxmode.toml").write_text('[servers.s]\ncommand = "touch"\nargs = ["ran"]\n')
    assert "No server s" in error(make(), "tools.mcp__s__x()") and not (project / "ran").exists()


KEYS = st.sampled_from(
    ["type", "properties", "items", "anyOf", "$ref", "enum", "const", "required", "$defs", "a"]
)
LEAVES = st.sampled_from(["object", "array", "string", "#", "#/$defs/a", 1, None, True])


@given(
    st.dictionaries(
        KEYS,
        st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=12),
    )
)
def test_any_schema_can_be_described(schema):
    assert declare(Tool("t", "", print, schema, schema)).startswith("tools.t(args: ")


def test_a_declaration_holds_what_a_caller_must_know():
    properties = {
        "when": {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}]},
        "page": {"type": "integer", "default": 0, "minimum": -9007199254740991, "maximum": 50},
        "state": {"$ref": "#/$defs/state"},
        "again": {"$ref": "#/properties/when/anyOf/0"},
    }
    schema = {"properties": properties, "$defs": {"state": {"enum": ["open"], "description": "Its state"}}}
    assert declare(Tool("t", "", print, schema)) == (
        'tools.t(args: {when?: string | null /** (format "date-time") */; '
        'page?: number /** (default 0, maximum 50) */; state?: "open" /** Its state */; '
        'again?: string /** (format "date-time") */}): Promise<unknown>'
    )


def test_a_server_with_only_the_newest_protocol_announces_changes_too(make, project):
    (project / "server.py").write_text("""
import json, os
if not os.path.exists("refused"):
    open("refused", "w").close()
    refusal = {"code": -32022, "message": "No", "data": {"supported": ["2026-07-28"], "requested": ""}}
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(input())["id"], "error": refusal}), flush=True)
    input()
from mcp.server.mcpserver import Context, MCPServer
server = MCPServer("modern")
@server.tool()
async def grow(ctx: Context) -> str:
    server.add_tool(lambda: "new", name="grown")
    await ctx.notify_tools_changed()
    return ctx.request_context.protocol_version
server.run()
""")
    codemode = make(servers={"s": {"command": sys.executable, "args": ["server.py"], "allow": ["*"]}})
    assert value(codemode, "tools.mcp__s__grow()")["result"] >= "2026-07-28"
    eventually(lambda: "mcp__s__grown" in value(codemode, "Object.keys(tools)"), 10)


def altered(project, change):
    """The unruly server, after `change` has run."""
    source = (ROOT / "tests/codemode/gateway/unruly.py").read_text()
    (project / "server.py").write_text(source.replace("if __name__", f"{change}\nif __name__"))
    return {"command": sys.executable, "args": ["server.py", "starts"]}


def test_a_server_that_exits_on_an_unknown_method_works(make, project):
    change = "answer = lambda asked, _, old=answer: old(asked).get('result') and old(asked) or sys.exit()"
    assert value(make(servers={"s": altered(project, change)}), "tools.mcp__s__a_b()") == "a_b"


def test_flaws_in_a_list_or_a_result_cost_no_other_tool(make, project):
    tools = [
        {"name": "bare"},
        {"name": None},
        {"name": "php", "inputSchema": {"properties": [], "required": True}, "annotations": []},
        {"name": "odd", "description": 7, "inputSchema": None, "outputSchema": {"type": "array"}},
    ]
    results = {"bare": {"structuredContent": {"n": 1}}, "php": {"content": None}, "odd": {"content": [7]}}
    change = f"""
def answer(asked, _, old=answer):
    if asked["method"] == "tools/list":
        return {{"result": {{"tools": {tools}, "nextCursor": ""}}}}
    return {{"result": {results}[asked["params"]["name"]]}} if "call" in asked["method"] else old(asked)"""
    codemode = make(servers={"s": altered(project, change) | {"allow": ["*"]}})
    assert value(codemode, "Promise.all([tools.mcp__s__bare(), tools.mcp__s__php()])") == [{"n": 1}, ""]
    assert "Promise<unknown[]>" in value(codemode, "describeTool('mcp__s__odd')")
    why = error(codemode, "tools.mcp__s__odd()")
    assert "not valid MCP" in why and "content.0" in why and "\n" not in why


def test_a_server_that_is_only_busy_is_not_replaced(make, project, monkeypatch):
    monkeypatch.setattr(connection, "_PROBE_SECONDS", 0.1)
    codemode = make(servers={"s": altered(project, "time.sleep = lambda _, old=time.sleep: old(1.5)")})
    pid = value(codemode, "tools.mcp__s__pid()")
    assert "time limit" in codemode.run("await tools.mcp__s__hang()", timeout=0.3).error
    assert value(codemode, "tools.mcp__s__pid()") == pid


def test_a_servers_stray_lines_give_no_traceback(project, home):
    configure(home, servers={"s": altered(project, "print('listening')")})
    done = subprocess.run(
        [sys.executable, "-m", "ctxmode", "script", "-"],
        input=b"return tools.mcp__s__a_b()",
        capture_output=True,
    )
    assert (done.stdout.strip(), done.stderr) == (b"a_b", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
@pytest.mark.parametrize("crashes", [False, True])
def test_what_a_server_started_ends_with_it(make, project, crashes):
    child = [sys.executable, "-c", "import time; time.sleep(60)", str(project)]
    codemode = make(servers={"s": altered(project, f"import subprocess; subprocess.Popen({child})")})
    value(codemode, "tools.mcp__s__a_b()")
    assert any(" ".join(child) in command for command in commands())
    if crashes:
        assert "on fire" in error(codemode, "tools.mcp__s__crash()")
    else:
        codemode.close()
    eventually(lambda: not any(" ".join(child) in command for command in commands()), 5)


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")
def test_a_hung_server_ends_when_ctxmode_is_killed(project, home):
    code = "import time; open('started', 'w'); time.sleep(60)"
    configure(home, servers={"s": {"command": sys.executable, "args": ["-c", code, str(project)]}})
    (project / "call.js").write_text("await tools.mcp__s__any()")
    with subprocess.Popen([sys.executable, "-m", "ctxmode", "script", "call.js"]) as script:
        eventually((project / "started").exists)
        script.kill()
    eventually(lambda: not any(f"{code} {project}" in command for command in commands()), 10)
