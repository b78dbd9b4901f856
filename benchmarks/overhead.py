"""CPU that ctxmode adds to one tool call, all hooks together, and `ctxmode run` beside a bare Python.

Each host's installed commands are run as that host runs them, in a scratch home. Figures are medians of user
plus system time, in ms. --peer takes the folder of the npm package context-mode, to time its hooks too.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import parser, report

SMALL = "README.md\nsrc\ntests\n"
LARGE = "".join(f"tests/test_orders.py::test_case_{n} PASSED\n" for n in range(3000)) + "E   AssertionError\n"


def cpu_ms(*steps):
    """Run each (command, event) once. Output goes to a file, as in Claude Code."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for command, event in steps:
        with tempfile.NamedTemporaryFile("ab") as output:
            subprocess.run(
                command, input=json.dumps(event).encode(), stdout=output, stderr=output, timeout=20
            )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def bash_call(home, text, code):
    """Claude Code's steps for one command with ctxmode, and without."""
    launcher, file = f"{home}/.claude/ctxmode.sh", Path(home, f"{len(text)}-{code}.sh")
    file.write_text(f"cat <<EOF\n{text}EOF\nexit {code}\n")
    script = f"eval 'sh {file}' < /dev/null && pwd -P >| /dev/null"
    call = {
        "session_id": "s",
        "tool_use_id": "t",
        "tool_name": "Bash",
        "tool_input": {"command": f"sh {file}"},
    }
    call["cwd"] = os.getcwd()
    after = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": text}}
    if code:
        after = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {code}\n{text[:2000]}"}
    steps = [
        (["sh", "-c", f"{launcher} '{launcher} before'"], call | {"hook_event_name": "PreToolUse"}),
        (["bash", "-c", f'{launcher} "$0"', script], None),
        (["sh", "-c", f"{launcher} '{launcher} hook'"], call | after),
    ]
    return steps, [(["bash", "-c", script], None)]


def cases(home, peer):
    call = {"session_id": "s", "tool_use_id": "t", "tool_input": {"command": "ls"}, "cwd": os.getcwd()}
    codex = call | {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": SMALL}
    gemini = call | {"hook_event_name": "AfterTool", "tool_name": "run_shell_command"}
    gemini["tool_response"] = {"llmContent": f"Output: {SMALL}\nProcess Group PGID: 1"}
    found = {
        "claude_code_ms": bash_call(home, SMALL, 0),
        "claude_code_failing_ms": bash_call(home, SMALL, 1),
        "claude_code_large_failing_ms": bash_call(home, LARGE, 1),
        "codex_ms": (
            [(["sh", "-c", f"{home}/.codex/ctxmode.sh {w}"], codex) for w in ("before", "hook")],
            [],
        ),
        "gemini_cli_ms": ([(["sh", "-c", f"{home}/.gemini/ctxmode.sh hook"], gemini)], []),
        "bare_python_ms": ([([sys.executable, "-c", "pass"], None)], []),
        "run_ms": ([([Path(sys.executable).with_name("ctxmode"), "run", "--", "echo", "hi"], None)], []),
    }
    if peer:
        before, _, after = (event for _, event in found["claude_code_ms"][0])
        hooks = {"pretooluse": before, "posttooluse": after}
        found["context_mode_ms"] = (
            [(["node", peer / "hooks" / f"{n}.mjs"], e) for n, e in hooks.items()],
            [],
        )
    return found


def main():
    options = parser(__doc__)
    options.add_argument("--peer", type=Path)
    options.add_argument("--times", type=int, default=21)
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as home:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=home, PATH=path, SHELL="/bin/bash", CLAUDE_CODE_SESSION_ID="s", CLAUDE_PID="1")
        Path(home, "project").mkdir()
        os.chdir(Path(home, "project"))
        for host in ("claude-code", "codex", "gemini-cli"):
            subprocess.run(
                [sys.executable, "-m", "ctxmode", "install", host], check=True, capture_output=True
            )
        timed = cases(home, args.peer)
        rounds = [
            {name: cpu_ms(*a) - cpu_ms(*b) for name, (a, b) in timed.items()} for _ in range(args.times)
        ]
        if failure := next(Path(home).rglob("last-hook-failure"), None):
            sys.exit(f"A hook failed: {failure.read_text()}")
    figures = {name: statistics.median(one[name] for one in rounds) for name in timed}
    report(figures | {"run_times_bare_python": figures["run_ms"] / figures["bare_python_ms"]})


if __name__ == "__main__":
    main()
