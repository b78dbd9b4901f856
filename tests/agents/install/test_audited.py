"""What `audit --apply` adds goes again, whatever else happened in between."""

import json
import random
import tomllib

import pytest

from ctxmode.agents import hosts
from ctxmode.agents.install.installer import Installation, receipts
from ctxmode.agents.install.plan import Entry
from ctxmode.errors import BadInput

TOML_PIECES = [
    'model = "m"  # mine',
    "[mcp_servers.'my shop'] # 商店\ncommand = 'x'\nargs = [\n['a'],\n]",
    "[agents.reviewer]\ndescription = '''\n[features]\n'''",
    "[[skills.config]]\nname = 'old'\nenabled = false",
    "[features]",
]


def change(host, method, *arguments):
    installation = Installation(hosts.load(host).plan(None))
    getattr(installation, method)(*arguments)
    installation.save()


def files_in(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def denials(user):
    file = str(user / ".claude/settings.json")
    return [
        Entry(file, ("permissions", "deny"), "Workflow", is_item=True),
        Entry(file, ("deniedMcpServers",), {"serverName": "shop"}, is_item=True),
        Entry(file, ("skillOverrides", "报告"), "user-invocable-only"),
    ]


@pytest.mark.parametrize("seed", range(25))
def test_toml_comes_back_byte_for_byte(user, seed):
    chance = random.Random(seed)
    text = "\n".join(piece for piece in TOML_PIECES if chance.random() < 0.6) + chance.choice(["", "\n"])
    file = user / ".codex/config.toml"
    file.parent.mkdir()
    file.write_bytes(text.replace("\n", chance.choice(["\n", "\r\n"])).encode())
    before = files_in(user)
    paths = [("agents", "enabled"), ("features", "goals"), ("mcp_servers", "my shop", "enabled")]
    entries = [Entry(str(file), path, False) for path in paths]
    entries.append(Entry(str(file), ("skills", "config"), {"name": "new", "enabled": False}, is_item=True))
    chance.shuffle(entries)
    change("codex", "add_audited", entries)
    values = tomllib.loads(file.read_text())
    assert values["features"] == {"goals": False} and values["mcp_servers"]["my shop"]["enabled"] is False
    change("codex", chance.choice(["undo_audit", "uninstall"]))
    assert files_in(user) == before


@pytest.mark.parametrize(
    "steps",
    [
        "add_audited undo_audit",
        "add_audited uninstall",
        "install add_audited uninstall",
        "add_audited install uninstall",
        "add_audited install undo_audit uninstall",
    ],
)
def test_any_order_leaves_nothing(user, steps):
    for step in steps.split():
        change("claude-code", step, *([denials(user)] if step == "add_audited" else []))
    assert not files_in(user)


def test_undoing_leaves_the_install(user):
    change("claude-code", "install")
    installed = files_in(user)
    change("claude-code", "add_audited", denials(user))
    change("claude-code", "undo_audit")
    assert files_in(user) == installed and receipts()


def test_what_the_user_changed_since_stays(user):
    change("claude-code", "add_audited", denials(user))
    assert not receipts()  # to `doctor`, an audit is no install
    file = user / ".claude/settings.json"
    values = json.loads(file.read_bytes())
    values["permissions"]["deny"].append("Bash(rm *)")
    values["deniedMcpServers"].append({"serverName": "other"})
    values["skillOverrides"]["报告"] = "on"
    file.write_text(json.dumps(values))
    with pytest.raises(BadInput, match="turned it back on"):
        change("claude-code", "add_audited", denials(user))
    change("claude-code", "undo_audit")
    assert json.loads(file.read_bytes()) == {
        "permissions": {"deny": ["Bash(rm *)"]},
        "deniedMcpServers": [{"serverName": "other"}],
        "skillOverrides": {"报告": "on"},
    }
