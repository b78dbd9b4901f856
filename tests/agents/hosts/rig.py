"""Runs a real coding agent against the scripted model: a scratch home, a bare environment, loopback only."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.agents.hosts.mock_model import PORT

TOOLS = Path(__file__).resolve().parents[3] / ".tools"
PROGRAMS = TOOLS / "hosts" / "node_modules" / ".bin"
NODE_22 = TOOLS / "node22" / "bin" / "node"
PI = TOOLS / "pi" / "node_modules" / ".bin" / "pi"
URL = f"http://127.0.0.1:{PORT}"
ENVIRONMENT = {
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "MOCK_KEY": "dummy",
    "GEMINI_API_KEY": "dummy",
    "GOOGLE_GEMINI_BASE_URL": URL,
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "PI_OFFLINE": "1",
    "npm_config_offline": "true",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
}


class Rig:
    def __init__(self, folder):
        self.folder, self.home, self.project = folder, folder / "home", folder / "project"
        for made in (self.home, self.project, folder / "tmp"):
            made.mkdir(parents=True, exist_ok=True)
        subprocess.run(["git", "init", "-q", self.project], check=True)
        path = [Path(sys.executable).parent, Path(shutil.which("node") or "/").parent, "/usr/bin", "/bin"]
        self.environment = {**ENVIRONMENT, "HOME": str(self.home), "PATH": os.pathsep.join(map(str, path))}
        self.environment["TMPDIR"] = str(folder / "tmp")

    def write(self, file, content):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def ctxmode(self, *arguments):
        done = subprocess.run(
            ["ctxmode", *arguments], cwd=self.project, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, program, arguments, steps=(), *, may_send_nothing=False, **environment):
        """Return the body of each request that the model was sent."""
        script, log = self.folder / "script.json", self.folder / "log.jsonl"
        script.write_text(json.dumps(list(steps)))
        log.write_text("")
        alone = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        model = [sys.executable, Path(__file__).with_name("mock_model.py"), script, log]
        command = [NODE_22, PI] if program == "pi" else [PROGRAMS / program]
        self.done = subprocess.run(
            [*alone, *model, *command, *arguments],
            cwd=self.project,
            env=self.environment | environment,
            capture_output=True,
            text=True,
            timeout=150,
        )
        requests = [json.loads(line) for line in log.read_text().splitlines()]
        assert requests or may_send_nothing, self.done.stdout + self.done.stderr
        return requests


def results(requests):
    """The text of each tool result in the last request, in any of the three protocols."""
    found = []

    def text(value):
        if isinstance(value, list):
            return "\n".join(part.get("text", "") for part in value)
        return value if isinstance(value, str) else "\n".join(map(str, value.values()))

    def walk(value):
        if isinstance(value, list):
            for item in value:
                walk(item)
        elif isinstance(value, dict):
            if value.get("type") == "tool_result":
                found.append(text(value["content"]))
            elif str(value.get("type")).endswith("call_output"):
                found.append(text(value["output"]))
            elif "functionResponse" in value:
                found.append(text(value["functionResponse"]["response"]))
            else:
                walk(list(value.values()))

    walk(requests[-1])
    return found
