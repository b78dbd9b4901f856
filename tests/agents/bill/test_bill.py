import json
import random
import re

import pytest
from pytest import approx

from ctxmode.agents import ledger
from tests.agents.transcripts.writing import (
    claude_reply,
    claude_result,
    claude_user,
    codex_row,
    codex_session,
    pi_session,
    tool_use,
    write,
)

# Sonnet 4.5's list prices.
INPUT, WRITE, HOUR_WRITE, READ, OUTPUT = 3e-6, 3.75e-6, 6e-6, 0.3e-6, 15e-6
STANDING = 20_000
KEY = "AKIA" + "Q3EGUI5VJ7WNXK2P"


def session(calls, *, pause=10, hour=False, name="s"):
    """Each call is a tool, its arguments, and its result's tokens. The cache behaves as a provider's does."""
    rows = [claude_user("Go")]
    context, cached = STANDING, 0
    for number, (tool, arguments, tokens) in enumerate([*calls, ("", {}, 0)]):
        key, second = f"{name}{number}", number * pause
        block = tool_use(key, tool, **arguments) if tool else None
        usage = {"write": context - cached, "read": cached, "output": 50, "hour": hour}
        rows.append(claude_reply(key, block, second + 1, **usage))
        rows.append(claude_result(key, "word " * (tokens * 2 // 3), second + pause))
        cached = context if pause <= (3600 if hour else 300) else 0
        context += tokens + 100
    return rows


def read(path, tokens=3000):
    return "Read", {"file_path": path}, tokens


def run(line, tokens=3000):
    return "Bash", {"command": line}, tokens


@pytest.fixture
def bill(command, project):
    def of(rows, *options):
        return json.loads(command("bill", str(write(project / "t.jsonl", rows)), "--json", *options))

    return of


def table(report, name):
    return {line["name"]: line["usd"] for line in report["by"][name]}


def advice(report):
    return {item["name"]: item for item in report["advice"]}


def test_the_total_is_the_reported_usage_at_list_prices(bill):
    rows = [
        claude_reply("a", write=1000, output=10),
        claude_reply("a", write=1000, output=30),
        claude_reply("b", write=500, read=1000, output=20, hour=True),
    ]
    report = bill(rows)
    assert report["tokens"] == {"input": 6, "cache_write": 1500, "cache_read": 1000, "output": 50}
    assert report["usd"] == approx(6 * INPUT + 1000 * WRITE + 500 * HOUR_WRITE + 1000 * READ + 50 * OUTPUT)
    assert table(report, "project") == {"(unknown)": report["usd"]}


def test_a_block_pays_to_enter_and_then_for_each_request_that_sends_it(bill):
    report = bill(session([read("/shop/early.py"), *[run("true", 0)] * 8, read("/shop/late.py")]))
    files = table(report, "file")
    assert files["late.py"] == approx(3100 * WRITE, rel=0.01)
    assert files["early.py"] == approx(3100 * (WRITE + 9 * READ), rel=0.01)
    assert report["parts"]["standing_prompt"] == approx(STANDING * (WRITE + 10 * READ), rel=0.01)


@pytest.mark.parametrize(
    ("call", "part", "name"),
    [
        (run("cd web && pytest -q | tail"), "commands", "pytest"),
        (run("rg total src"), "search", "rg"),
        (run("nl -ba src/cart.py | sed -n '1,80p'"), "reads", "src/cart.py"),
        (run("cat > new.py <<'E'\nx = 1\nE"), "edits", "new.py"),
        (("shell", {"command": ["bash", "-lc", "git log -3"]}, 3000), "commands", "git log"),
        (
            ("exec", {"input": 'text(await tools.exec_command({cmd: "make test"}))'}, 3000),
            "commands",
            "make test",
        ),
        (("apply_patch", {"input": "*** Begin Patch\n*** Update File: a.py\n"}, 3000), "edits", "a.py"),
        (("mcp__shop__orders", {}, 3000), "other_tools", "mcp__shop__orders"),
    ],
)
def test_a_call_is_charged_to_its_part_and_its_name(bill, call, part, name):
    report = bill(session([call]))
    assert report["parts"][part] == approx(3100 * WRITE, rel=0.01)
    assert table(report, "file") | table(report, "command") == {name: report["parts"][part]}


def test_a_rewrite_after_a_pause_is_expiry_and_any_other_is_a_miss(bill):
    rows = [claude_reply("a", write=9997), claude_user("Go", 60), claude_reply("b", second=61, write=9997)]
    rows += [claude_user("Go", 600), claude_reply("c", second=601, write=9997)]
    parts = bill(rows)["parts"]
    assert parts["expired_cache"] == parts["missed_cache"] == approx(10_000 * (WRITE - READ), rel=0.01)


def test_the_parts_add_up_whatever_the_usage(bill):
    chance = random.Random(3)
    for _ in range(25):
        rows = session([chance.choice([read("a.py", 900), run("make", 90)]) for _ in range(25)])
        for row in chance.sample(rows[1::2], 8):
            usage = row["message"]["usage"]
            usage[chance.choice(list(usage)[:4])] = chance.choice([0, 50, 30_000, 300_000])
        rows.insert(chance.randrange(50), {"type": "system", "subtype": "compact_boundary"})
        report = bill(rows)
        assert min(report["parts"].values()) >= 0
        for sums in (report["parts"], table(report, "day"), table(report, "model")):
            assert sum(sums.values()) == approx(report["usd"], abs=1e-4)


def test_copies_and_earlier_days_are_not_charged(command, project, bill):
    rows = session([read("a.py")] * 3, pause=86_400)
    whole = bill(rows)
    write(project / "resumed.jsonl", rows[:4])
    assert json.loads(command("bill", str(project), "--json"))["parts"] == approx(whole["parts"], abs=1e-5)
    days = whole["by"]["day"]
    assert bill(rows, "--since", days[2]["name"])["by"]["day"] == days[2:]


def test_a_long_history_is_advised_to_retire_and_a_short_one_is_not(bill):
    report = bill(session([read("a.py", 2000)] * 80))
    best = report["advice"][0]
    assert best["command"] == "ctxmode install claude-code --history"
    assert 0.1 * report["usd"] < best["usd"] < report["parts"]["reads"]
    assert list(advice(bill(session([read("a.py")] * 3)))) == ["standing_prompt"]


def test_slicing_is_advised_for_commands_and_never_for_reads(bill):
    sliced = advice(bill(session([run("pytest", 9000)])))["slicing"]
    assert sliced["command"] == "ctxmode install claude-code"
    assert sliced["usd"] == approx((9000 - 1440) * WRITE, rel=0.05)
    assert "slicing" not in advice(bill(session([run("cat a.py", 9000), read("b.py", 9000)])))


@pytest.mark.parametrize(("pause", "hour", "name"), [(600, False, "long_cache"), (10, True, "short_cache")])
def test_the_caches_other_life_saves_what_living_it_would(bill, pause, hour, name):
    calls = [read("a.py")] * 6
    actual = bill(session(calls, pause=pause, hour=hour))
    other = bill(session(calls, pause=pause, hour=not hour))
    assert advice(actual)[name]["usd"] == approx(actual["usd"] - other["usd"], rel=0.01)
    assert not {"long_cache", "short_cache"} & set(advice(other))


def test_names_are_masked_and_stay_text(command, project):
    calls = [read(f"/home/ann/{KEY}/\x1b[2J\u202e\ud83d[bold]购物车\n.py"), run(KEY), run(f"curl -u {KEY} x")]
    file = str(write(project / "t.jsonl", session(calls)))
    for shown in (command("bill", file), command("bill", file, "--json")):
        assert "~/[masked]/�[2J��[bold]购物车�.py" in shown
        assert KEY.lower() not in shown.lower() and "/ann" not in shown


def test_every_hosts_transcripts_are_found_and_drawn(command, project, workspace, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(variable, str(project / variable))
    assert "No requests were found" in command("bill")
    started = {"type": "progress", "data": {"agentId": "gone"}}
    write(project / "CLAUDE_CONFIG_DIR/projects/p/a.jsonl", [claude_reply("a", model="own-model"), started])
    write(project / "CODEX_HOME/sessions/b.jsonl", [*codex_session(), codex_row("new-kind")])
    write(project / "PI_CODING_AGENT_DIR/sessions/c.jsonl", pi_session())
    ledger.record(workspace, ledger.Entry("shell", "pytest", "codex", "gpt-4o", 9000, 1000))
    shown = command("bill")
    assert "5 requests in 3 transcripts" in shown and re.search(r"% +█{24}  standing prompt", shown)
    assert "lacks them: own-model" in shown and "1 subagent with" in shown and "1 damaged or unknown" in shown
    assert command("stats").splitlines()[-1] in shown
    assert shown.endswith("$ ctxmode audit codex\n")
    assert json.loads(command("bill", "--json"))["saved"] == json.loads(command("stats", "--json"))
    assert "No file or folder" in command("bill", "nowhere", status=1)
