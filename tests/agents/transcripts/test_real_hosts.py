"""What the real hosts write today is read whole, so that a change of format is noticed."""

from ctxmode.agents import transcripts
from tests.agents.hosts.rig import URL

CODEX_SETTINGS = f"""
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"""


def check(folder, sent, call):
    [transcript] = transcripts.read(transcripts.find([folder]))
    first = transcript.requests[0]
    assert (len(transcript.requests), transcript.skipped) == (len(sent), 0)
    assert transcript.version and first.at and first.model
    assert (first.usage.context, first.prompts) == (call["tokens"], ["Look"])
    assert first.calls[0].name == call["name"] and "42" in first.calls[0].result


def test_claude_code(real):
    call = {"name": "Bash", "input": {"command": "expr 6 + 36"}, "tokens": 5000}
    sent = real.run("claude", ["-p", "Look", "--allowedTools", "Bash"], [call])
    check(real.home / ".claude" / "projects", sent, call)


def test_codex(real):
    real.write(real.home / ".codex" / "config.toml", CODEX_SETTINGS)
    call = {"name": "exec_command", "input": {"cmd": "expr 6 + 36"}, "tokens": 5000}
    sent = real.run("codex", ["exec", "-m", "mock", "Look"], [call])
    check(real.home / ".codex" / "sessions", sent, call)
