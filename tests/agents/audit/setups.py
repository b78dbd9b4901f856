"""Users' set-ups in a `Rig`, and `ctxmode audit` run on them where only loopback exists."""

import json
import os
import subprocess
import sys
from pathlib import Path

import tomlkit

from ctxmode.agents.audit import stand_in
from tests.agents.hosts.rig import PROGRAMS, URL

MOCK_PROVIDER = {"name": "mock", "base_url": f"{URL}/v1", "wire_api": "responses", "env_key": "MOCK_KEY"}
FOLDERS = {"claude-code": ".claude", "codex": ".codex"}


def isolated(rig, *command, **environment):
    """Run a command beside the tripwire, whose log is `rig.folder / "tripped"`."""
    alone = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    tripwire = [sys.executable, Path(__file__).with_name("tripwire.py"), rig.folder / "tripped"]
    path = os.pathsep.join([str(rig.folder / "bin"), str(PROGRAMS), rig.environment["PATH"]])
    return subprocess.run(
        [*alone, "env", f"PATH={path}", *tripwire, *command],
        cwd=rig.project,
        env=rig.environment | environment,
        capture_output=True,
        text=True,
        timeout=150,
    )


def audit(rig, *arguments, **environment):
    done = isolated(rig, "ctxmode", "audit", *arguments, "--json", **environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def server(rig, name, tools):
    file = rig.folder / f"{name}.json"
    rig.write(file, {"tools": tools, "instructions": ""})
    return {"command": sys.executable, "args": [stand_in.__file__, str(file)]}


def configure(rig, host, servers, skills, **settings):
    folder = rig.home / FOLDERS[host]
    for name, description in skills.items():
        rig.write(
            folder / f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\nDo it."
        )
    if host == "codex":
        provider = {"model_provider": "mock", "model_providers": {"mock": MOCK_PROVIDER}}
        rig.write(folder / "config.toml", tomlkit.dumps({**provider, "mcp_servers": servers, **settings}))
    else:
        rig.write(folder / "settings.json", settings)
        rig.write(rig.home / ".claude.json", {"mcpServers": servers})


def work(rig, host, steps=(), sessions=10):
    """Run one real session, and copy its transcript until there are so many. Returns its first request."""
    if host == "codex":
        requests = rig.run("codex", ["exec", "Hello"], steps)
    else:
        requests = rig.run("claude", ["-p", "Hello", "--permission-mode", "default"], steps)
    folder = rig.home / FOLDERS[host]
    transcripts = [*folder.glob("projects/*/*.jsonl"), *folder.glob("sessions/**/*.jsonl")]
    latest = max(transcripts, key=os.path.getmtime)
    for number in range(sessions - 1):
        copy = latest.with_stem(f"{latest.stem}-{number}")
        copy.write_text(latest.read_text().replace('"msg_', f'"msg_{number}_'))
    return requests[0]


def use(host, *, skill="", server="", tool=""):
    """The step in which the model uses a skill, or a server's tool."""
    if host == "claude-code":
        name = "Skill" if skill else f"mcp__{server}__{tool}"
        return {"name": name, "input": {"skill": skill} if skill else {}}
    if skill:
        return {"name": "exec_command", "input": {"cmd": f"cat ~/.codex/skills/{skill}/SKILL.md"}}
    return {"name": tool, "namespace": f"mcp__{server}", "input": {}}
