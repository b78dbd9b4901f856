"""What a script costs: standing tokens, and wall milliseconds through Python, MCP and the command line.

With --pi, Pi's sandbox runs the same scripts beside ours. Give a folder in which
`npm install @earendil-works/pi-coding-agent` was run; it needs Node.js 22.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import common

from ctxmode import Codemode
from ctxmode.codemode import tool
from ctxmode.text.tokens import count_tokens

ROUNDS = 5
SCRIPTS = {
    "empty": ("return 1", 1),
    "calls_1000": ("let n = 0; for (let i = 0; i < 1000; i++) n += await tools.echo({i}); return n", 499500),
    "rows_10mb": ("return (await tools.rows()).filter(row => row.id % 1000 === 0).length", 50),
    "text_10mb": (
        "return (await tools.log()).split('\\n').filter(line => line.includes('ERROR')).length",
        100,
    ),
}
PI = """
import {CodemodeSandbox} from "@earendil-works/pi-codemode";
import {readFileSync} from "node:fs";
const {scripts, rows, log} = JSON.parse(readFileSync(0, "utf8"));
const tools = Object.entries({echo: ({i}) => i, rows: () => rows, log: () => log});
const sandbox = new CodemodeSandbox({tools: tools.map(([name, execute]) => ({name, execute}))});
const times = {};
for (const [name, [code, expected]] of Object.entries(scripts)) {
  times[name] = [];
  for (let i = 0; i < 4; i++) {
    const start = performance.now(), result = await sandbox.execute(code);
    if (result.value !== expected) throw new Error(JSON.stringify(result));
    if (i) times[name].push(performance.now() - start);
  }
}
await sandbox.close();
console.log(JSON.stringify(times));
"""
# Serves a recorded catalogue, and answers every call at once.
REPLAY = """
import json, sys
recorded = json.load(open(sys.argv[1], encoding="utf-8"))
results = {"initialize": recorded["initialize"], "tools/list": {"tools": recorded["tools"]},
           "tools/call": {"content": [{"type": "text", "text": "ok"}]}}
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        known = results.get(request["method"])
        reply = {"result": known} if known else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


class BareClient:
    """An MCP client that adds next to nothing to what it times."""

    def __init__(self, *command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1)
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "bare", "version": "1"},
        }
        self.ask("initialize", hello)
        self.process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def ask(self, method, params):
        self.process.stdin.write(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        )
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())["result"]

    def script(self, code):
        result = self.ask("tools/call", {"name": "codemode", "arguments": {"code": code}})
        assert not result.get("isError"), result

    def standing_tokens(self):
        return count_tokens(
            json.dumps(self.ask("tools/list", {})["tools"], separators=(",", ":"), ensure_ascii=False)
        )

    def close(self):
        self.process.communicate()


def sandboxes(pi_folder, node):
    """The time of each script through Python, and in Pi's sandbox if there is one."""
    rows = [{"id": n, "name": f"item {n}", "state": "open", "note": f"{n:07} " * 18} for n in range(50_000)]
    log = "".join(
        f"{n:07} {'INFO ' if n % 1000 else 'ERROR'} {'request served ' * 5}in {n:07}\n"
        for n in range(100_000)
    )
    functions = {"echo": lambda i: i, "rows": lambda: rows, "log": lambda: log}
    ours = {name: [] for name in SCRIPTS}
    theirs = {name: [] for name in SCRIPTS}
    given = json.dumps({"scripts": SCRIPTS, "rows": rows, "log": log}).encode()
    tools = [tool(function, name=name, read_only=True) for name, function in functions.items()]
    with Codemode(tools) as codemode:
        for _ in range(ROUNDS):  # in turns, so that both meet the same load
            for name, (code, expected) in SCRIPTS.items():
                assert codemode.run(code).value == expected
                ours[name] += [common.milliseconds(codemode.run, code) for _ in range(3)]
            if pi_folder:
                done = subprocess.run(
                    [node, "-e", PI], input=given, cwd=pi_folder, stdout=subprocess.PIPE, check=True
                )
                for name, times in json.loads(done.stdout).items():
                    theirs[name] += times
    figures = {}
    for name in SCRIPTS:
        figures[f"{name}_ms"] = statistics.median(ours[name])
        if pi_folder:
            figures[f"{name}_pi_ms"] = statistics.median(theirs[name])
            figures[f"{name}_times_faster"] = figures[f"{name}_pi_ms"] / figures[f"{name}_ms"]
    return figures


def interfaces(catalogues, home):
    """Tokens and times through MCP and the command line, then with a server for each catalogue."""
    ctxmode = [sys.executable, "-m", "ctxmode"]
    Path("empty.js").write_text("return 1")
    for n in range(100):
        Path(f"widget{n}.h").write_text(
            f"class Widget{n} {{\n{'  Q_OBJECT' * (n % 2)}\n" + "  void draw(int x);\n" * 200 + "};\n"
        )
    headers = "await Promise.all((await tools.find({pattern: '*.h'})).map(path => tools.read({path})))"
    client = BareClient(*ctxmode, "mcp")
    figures = {
        "standing_tokens": client.standing_tokens(),
        "mcp_empty_ms": common.median_ms(lambda: client.script("return 1"), 101),
        "mcp_read_100_files_ms": common.median_ms(lambda: client.script(headers)),
        "mcp_grep_100_files_ms": common.median_ms(
            lambda: client.script("await tools.grep({pattern: 'Q_OBJECT'})")
        ),
        "cli_empty_ms": common.median_ms(
            lambda: subprocess.run([*ctxmode, "script", "empty.js"], capture_output=True, check=True)
        ),
    }
    client.close()
    files = sorted(catalogues.glob("*.json"))
    tables = [
        f"[servers.{file.stem}]\ncommand = {json.dumps(sys.executable)}\n"
        f"args = {json.dumps(['-c', REPLAY, str(file)])}\n"
        for file in files
    ]
    (home / "config.toml").write_text("".join(tables))
    subprocess.run([*ctxmode, "servers"], capture_output=True, check=True)
    client = BareClient(*ctxmode, "mcp")
    direct = BareClient(sys.executable, "-c", REPLAY, catalogues / "git.json")
    calls = "for (let i = 0; i < 200; i++) await tools.mcp__git__git_status({repo_path: '.'})"
    status_call = {"name": "git_status", "arguments": {"repo_path": "."}}
    figures["tokens_per_server"] = (client.standing_tokens() - figures["standing_tokens"]) / len(files)
    figures["search_tools_ms"] = common.median_ms(lambda: client.script("searchTools('open a pull request')"))
    through = common.median_ms(lambda: client.script(calls)) / 200
    directly = common.median_ms(lambda: direct.ask("tools/call", status_call), 201)
    figures["added_to_upstream_call_ms"] = through - directly
    client.close()
    direct.close()
    return figures


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--pi", type=Path, metavar="FOLDER")
    parser.add_argument("--node", default="node")
    args = parser.parse_args()
    pi_folder = args.pi and args.pi.resolve()
    catalogues = args.data.resolve() / "mcp-catalogs"
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as project,
        contextlib.chdir(project),
    ):
        os.environ["CTXMODE_HOME"] = home
        common.report(sandboxes(pi_folder, args.node) | interfaces(catalogues, Path(home)))


if __name__ == "__main__":
    main()
