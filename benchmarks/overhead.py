"""CPU that ctxmode adds to one tool call, all hooks together, and that a command takes in a new process.

`ctxmode run` is set beside a bare Python, and `ctxmode slice` beside one that imports NumPy.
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
from typing import NamedTuple

from common import parser, report

SMALL = "README.md\nsrc\ntests\n"
LARGE = "".join(f"tests/test_orders.py::test_case_{n} PASSED\n" for n in range(3000)) + "E   AssertionError\n"
ROOT = Path(__file__).resolve().parents[1]
ORDERS = [{"id": n, "status": "refunded" if n == 77 else "paid", "total": n * 3.5} for n in range(300)]
SLICED = {
    "log": ("build.log", (ROOT / "examples/build.log").read_bytes(), "why did the build fail?"),
    "json": ("orders.json", json.dumps(ORDERS, indent=1).encode(), "which order was refunded?"),
    "code": ("overhead.py", Path(__file__).read_bytes(), "how is the environment cleared?"),
    "markdown": ("architecture.md", (ROOT / "docs/architecture.md").read_bytes(), "how do I add a host?"),
}
PATIENCE_SECONDS = 20


class Step(NamedTuple):
    """A command, and the event that it gets on standard input. An `error` goes on with the last output."""

    command: list
    event: dict | None = None


class Case(NamedTuple):
    """The steps of one tool call, and those that it takes without ctxmode."""

    steps: list[Step]
    baseline: tuple[Step, ...] = ()

    def added_ms(self):
        return cpu_ms(self.steps) - cpu_ms(self.baseline)


def cpu_ms(steps):
    """Run each step once. Output goes to a file, as in Claude Code."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    last_output = ""
    for step in steps:
        event = dict(step.event or {})
        if "error" in event:
            event["error"] += last_output
        given = json.dumps(event).encode()
        with tempfile.NamedTemporaryFile("ab") as output:
            subprocess.run(step.command, input=given, stdout=output, stderr=output, timeout=PATIENCE_SECONDS)
            last_output = Path(output.name).read_text(encoding="utf-8")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def tool_event(name, *, tool="Bash", command="ls", **fields):
    return {
        "hook_event_name": name,
        "session_id": "s",
        "tool_use_id": "t",
        "tool_name": tool,
        "tool_input": {"command": command},
        "cwd": os.getcwd(),
        **fields,
    }


def claude_code_case(home, output, code):
    launcher = f"{home}/.claude/ctxmode.sh"
    file = Path(home, f"{len(output)}-{code}.sh")
    file.write_text(f"cat <<EOF\n{output}EOF\nexit {code}\n")
    command = f"sh {file}"
    script = f"eval '{command}' < /dev/null && pwd -P >| /dev/null"
    if code:
        ending = tool_event("PostToolUseFailure", command=command, error=f"Exit code {code}\n")
    else:
        ending = tool_event("PostToolUse", command=command, tool_response={"stdout": output})
    steps = [
        Step(["sh", "-c", f"{launcher} '{launcher} before'"], tool_event("PreToolUse", command=command)),
        Step(["bash", "-c", f'{launcher} "$0"', script]),
        Step(["sh", "-c", f"{launcher} '{launcher} hook'"], ending),
    ]
    return Case(steps, baseline=(Step(["bash", "-c", script]),))


def codex_case(home):
    event = tool_event("PostToolUse", tool_response=SMALL)
    launcher = f"{home}/.codex/ctxmode.sh"
    return Case([Step(["sh", "-c", f"{launcher} {action}"], event) for action in ("before", "hook")])


def gemini_cli_case(home):
    response = {"llmContent": f"Output: {SMALL}\nProcess Group PGID: 1"}
    event = tool_event("AfterTool", tool="run_shell_command", tool_response=response)
    return Case([Step(["sh", "-c", f"{home}/.gemini/ctxmode.sh hook"], event)])


def peer_case(folder):
    before = tool_event("PreToolUse")
    after = tool_event("PostToolUse", tool_response={"stdout": SMALL})
    hooks = folder / "hooks"
    return Case(
        [Step(["node", hooks / "pretooluse.mjs"], before), Step(["node", hooks / "posttooluse.mjs"], after)]
    )


def slice_cases(ctxmode):
    """Each kind of file, with no question and with one."""
    cases = {}
    for kind, (name, content, question) in SLICED.items():
        Path(name).write_bytes(content)
        subprocess.run([ctxmode, "slice", name], check=True, capture_output=True)
        cases[f"slice_{kind}_ms"] = Case([Step([ctxmode, "slice", name])])
        cases[f"slice_{kind}_asked_ms"] = Case([Step([ctxmode, "slice", name, "-q", question])])
    return cases


def all_cases(home, peer):
    ctxmode = Path(sys.executable).with_name("ctxmode")
    cases = {
        "claude_code_ms": claude_code_case(home, SMALL, code=0),
        "claude_code_failing_ms": claude_code_case(home, SMALL, code=1),
        "claude_code_large_failing_ms": claude_code_case(home, LARGE, code=1),
        "codex_ms": codex_case(home),
        "gemini_cli_ms": gemini_cli_case(home),
        "bare_python_ms": Case([Step([sys.executable, "-c", "pass"])]),
        "run_ms": Case([Step([ctxmode, "run", "--", "echo", "hi"])]),
        "import_numpy_ms": Case([Step([sys.executable, "-c", "import numpy"])]),
        **slice_cases(ctxmode),
    }
    if peer:
        cases["context_mode_ms"] = peer_case(peer)
    return cases


def set_up(home):
    """Move into a bare environment and an empty project, with ctxmode installed in three hosts."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=home, PATH=path, SHELL="/bin/bash", CLAUDE_CODE_SESSION_ID="s", CLAUDE_PID="1")
    project = Path(home, "project")
    project.mkdir()
    os.chdir(project)
    for host in ("claude-code", "codex", "gemini-cli"):
        subprocess.run([sys.executable, "-m", "ctxmode", "install", host], check=True, capture_output=True)


def main():
    options = parser(__doc__)
    options.add_argument("--peer", type=Path)
    options.add_argument("--times", type=int, default=21)
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as home:
        set_up(home)
        cases = all_cases(home, args.peer)
        timings = {name: [] for name in cases}
        for _ in range(args.times):
            for name, case in cases.items():
                timings[name].append(case.added_ms())
        for failure in Path(home).rglob("last-hook-failure"):
            sys.exit(f"A hook failed: {failure.read_text()}")
    figures = {name: statistics.median(values) for name, values in timings.items()}
    slices_ms = [value for name, value in figures.items() if name.startswith("slice_")]
    figures["run_times_bare_python"] = figures["run_ms"] / figures["bare_python_ms"]
    figures["slice_log_times_numpy"] = figures["slice_log_ms"] / figures["import_numpy_ms"]
    figures["slice_mean_times_numpy"] = statistics.mean(slices_ms) / figures["import_numpy_ms"]
    report(figures)


if __name__ == "__main__":
    main()
