"""The real Pi, judged by what its model is sent."""

import json

from tests.agents.hosts.rig import URL, results
from tests.agents.hosts.test_real_others import QUESTION, RANGE, check, check_brief
from tests.agents.samples import SHOP

READ_BACK = {"name": "mcp__ctxmode__slice", "input": RANGE}


def install_pi(rig, *options, **settings):
    folder = rig.home / ".pi/agent"
    model = {"defaultProvider": "anthropic", "defaultModel": "claude-sonnet-4-5"}
    rig.write(folder / "settings.json", model | settings)
    rig.write(folder / "models.json", {"providers": {"anthropic": {"baseUrl": URL}}})
    rig.ctxmode("install", "pi", *options)


def bash(command, **more):
    return {"name": "bash", "input": {"command": command}, **more}


def test_results_are_sliced_and_a_resumed_session_is_briefed(real):
    install_pi(real, defaultTools=["+codemode"])
    real.write(real.home / ".pi/agent/mcp.json", {"mcpServers": {"shop": SHOP | {"exposure": "direct"}}})
    real.write(real.project / "cart.py", "total = 1\n")
    script = "return (await tools.bash({command: 'seq 5000'})).output.split('\\n')[2499]"
    steps = [
        bash("sh check.sh"),
        READ_BACK,
        {"name": "mcp__shop__orders", "input": {"count": 5000}},
        bash("echo small; exit 5"),
        {"name": "edit", "input": {"path": "cart.py", "edits": [{"oldText": "= 1", "newText": "= 1250"}]}},
        {"name": "codemode", "input": {"code": script}},
    ]
    requests = real.run("pi", ["-p", QUESTION], steps)
    *sliced, small, _, computed = results(requests)
    check(*sliced)
    assert small.startswith("small\n") and small.endswith("code 5") and "2500" in computed
    assert (real.project / "runs").read_text() == "ran\n"
    offered = {tool["name"] for tool in requests[0]["tools"]}
    assert {f"mcp__ctxmode__{name}" for name in ("slice", "search", "codemode")} <= offered

    [resumed] = real.run("pi", ["--continue", "-p", "Go on"])
    check_brief(resumed)
    assert "- cart.py" in json.dumps(resumed)


def test_the_brief_follows_a_compaction(real):
    install_pi(real, compaction={"keepRecentTokens": 1})
    steps = [bash("sh check.sh"), bash("echo fine", tokens=990_000), bash("echo again")]
    requests = real.run("pi", ["-p", QUESTION], steps)
    assert "[ctxmode:" not in json.dumps(requests[1])
    check_brief(requests[-1])
