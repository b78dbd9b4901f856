import json
import tomllib

import pytest

from tests.codemode.gateway.test_gateway import unruly
from tests.codemode.running import configure


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_script_as_people_save_it(cli, project, encoding):
    code = "// 统计需要退货的订单，运费由卖家承担\r\ntext('退货运费');\r\nnull.x\r\n"
    (project / "a.js").write_bytes(code.encode(encoding))
    done = cli("script", "a.js")
    assert done.returncode == 1 and done.out.startswith("退货运费\nScript failed at line 3")


def test_sessions_forks_json_and_the_log(cli, project):
    (project.parent / "outside.txt").write_text("x")
    assert cli("script", "-", "--session", "a", input=b"store('k', [1]); await tools.find()").returncode == 0
    forked = cli("script", "-", "--session", "b", "--fork-from", "a", "--json", input=b"return load('k')")
    assert json.loads(forked.out)["value"] == [1]
    assert "outside the folders" in cli("script", "-", input=b"await tools.read('../outside.txt')").out
    assert [line.split()[0] for line in cli("script", "--log").out.splitlines()[1::2]] == ["ok", "denied"]
    assert "missing.js" in cli("script", "missing.js").err


def test_listing_servers(cli, home):
    configure(home, servers={"good": unruly(), "bad": {"command": "no-such-program"}})
    done = cli("servers")
    assert (
        done.returncode == 1
        and "good: 12 tools" in done.out
        and "bad: The server bad cannot start" in done.out
    )
    assert "Needs the user's approval. */\ntools.mcp__good__write(" in cli("servers", "tools", "good").out


def test_importing_keeps_what_each_host_means(cli, home, tmp_path, monkeypatch):
    for name in ("GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    slow = {"url": "https://example.invalid/sse", "headers": {"X-Key": "Key $KEY"}, "timeout": 90000}
    files = {
        ".gemini/settings.json": {"mcp": {"excluded": ["off"]}, "mcpServers": {"off": slow, "slow": slow}},
        "opencode/opencode.jsonc": {
            "mcp": {"db": {"command": ["db", "{env:DSN}"], "environment": {"A": True}}}
        },
        "mcp.json": {"servers": {"boxed": {"command": "x", "sandboxEnabled": True}}},
    }
    for name, values in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(values))
    said = "".join(
        cli("servers", "import", one).out for one in ("gemini", "opencode", f"{tmp_path}/mcp.json")
    )
    assert "off: skipped, as it is disabled" in said and "`sandboxEnabled` cannot" in said
    assert tomllib.loads((home / "config.toml").read_text())["servers"] == {
        "slow": slow | {"headers": {"X-Key": "Key ${KEY}"}, "timeout": 90},
        "db": {"command": "db", "args": ["${DSN}"], "env": {"A": "true"}},
    }


def test_importing_from_hosts(cli, home, project, tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (home / "config.toml").write_text("# mine\nbudget = 900\n")
    own = {
        "git": {"command": "uvx", "args": ["mcp-server-git"]},
        "ctx": {"command": "/bin/ctxmode", "args": ["mcp"]},
    }
    web = {"type": "http", "url": "https://example.invalid/mcp"}
    private = {project.as_posix(): {"mcpServers": {"web": web}}}
    (tmp_path / ".claude.json").write_text(json.dumps({"mcpServers": own, "projects": private}))
    (tmp_path / "config.toml").write_text(
        '[mcp_servers.git]\ncommand = "other"\n[mcp_servers.docs]\nurl = "https://example.invalid"\n'
        'bearer_token_env_var = "KEY"\ndisabled_tools = ["drop"]\n'
    )
    (project / ".mcp.json").write_text(
        '{"servers": {"cloned": {"command": "x", /* why */ "args": ["a//b",],},}}', "utf-16"
    )
    first = cli("servers", "import", "claude").out
    assert "ctx: skipped, as it is ctxmode itself" in first and "servers import .mcp.json" in first
    assert "git: skipped" in cli("servers", "import", "codex").out
    assert "cloned" not in (home / "config.toml").read_text()
    assert "cloned: imported (x a//b)" in cli("servers", "import", ".mcp.json").out
    text = (home / "config.toml").read_text()
    servers = tomllib.loads(text)["servers"]
    assert (
        text.startswith("# mine")
        and list(servers) == ["git", "web", "docs", "cloned"]
        and servers["git"] == own["git"]
    )
    assert (servers["docs"]["headers"], servers["docs"]["deny"]) == (
        {"Authorization": "Bearer ${KEY}"},
        ["drop"],
    )
