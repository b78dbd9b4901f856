"""What a new process must not load. benchmarks/overhead.py has the timings."""

import json
import subprocess
import sys

import pytest

from tests.agents.samples import failing_run

# Prints each module that was loaded, and each of ours that compiled a pattern as it loaded.
PROBE = """
import re, sys

def compile(*arguments, original=re.compile, **options):
    caller = sys._getframe(1)
    if caller.f_code.co_name == "<module>" and caller.f_globals["__name__"].startswith("ctxmode"):
        print("eager:" + caller.f_globals["__name__"], file=sys.stderr)
    return original(*arguments, **options)

re.compile = compile
from ctxmode.interfaces.cli import main
assert main(sys.argv[1:]) == 0
print(*sys.modules, file=sys.stderr)
"""
TOKENIZERS = {"rs_bpe", "bpe_openai._bindings"}
NEVER = {
    *("anyio", "asyncio", "bpe_openai", "chardet", "httpx2", "logging", "mcp"),
    *("opencc", "pydantic", "regex", "rich", "subprocess", "tomllib", "yaml", "ctxmode.search.searcher"),
}
FILES = {
    "test.log": failing_run(400, 200),
    "orders.json": json.dumps([{"id": n, "total": n * 3} for n in range(500)], indent=1),
    "fees.py": "".join(f"def fee_{n}(total):\n    return total * {n}\n\n\n" for n in range(200)),
    "fees.md": "".join(f"# Fee {n}\n\nThe total is {n} times the price.\n\n" for n in range(200)),
}


@pytest.fixture
def load(project):
    def run(*arguments, event=None):
        command = [sys.executable, "-c", PROBE, *arguments]
        done = subprocess.run(command, input=json.dumps(event), capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        loaded = set(done.stderr.split())
        assert not {name for name in loaded if name.startswith("eager:")}, "use lazy_regex"
        assert not loaded & NEVER
        return loaded

    return run


def after_command(output, **event):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": {"stdout": output}}
    return {"hook_event_name": "PostToolUse", **call, **event}


@pytest.mark.parametrize("name", FILES)
def test_a_slice_loads_only_what_cuts(load, project, name):
    (project / name).write_text(FILES[name])
    assert load("slice", name, "-q", "what is the total?") & TOKENIZERS


@pytest.mark.parametrize("name", ["fees.py", "fees.md"])
def test_code_and_prose_need_numpy_only_for_a_question(load, project, name):
    (project / name).write_text(FILES[name])
    assert "numpy" not in load("slice", name)


def test_what_fits_or_is_quoted_needs_no_numpy(load, project, workspace):
    (project / "short.txt").write_text("All is well.\n")
    assert "numpy" not in load("slice", "short.txt")
    handle = workspace.capture(FILES["test.log"]).handle
    assert "numpy" not in load("slice", handle, "--lines", "3-5")
    assert not load("cat", handle) & {"numpy", *TOKENIZERS}


@pytest.mark.parametrize(
    "event", [{}, {"hook_event_name": "PostToolUseFailure", "error": "Exit code 2\nNo."}]
)
def test_a_small_result_loads_no_store(load, event):
    loaded = load("hook", "claude-code", event=after_command("Done.", **event))
    assert "ctxmode.agents.journal" in loaded
    assert not loaded & {"apsw", "argparse", "msgspec", "numpy", "pathlib", "typing", *TOKENIZERS}


def test_a_large_result_loads_no_parser(load):
    loaded = load("hook", "claude-code", event=after_command(failing_run()))
    assert "ctxmode.modes.digest.findings" in loaded and "argparse" not in loaded


def test_a_quick_exit_loses_no_output_and_runs_exit_handlers(project):
    code = """
import atexit, ctxmode.interfaces.cli as cli
cli.main = lambda: atexit.register(print, "last", end="") and 3
raise SystemExit(cli.launch())
"""
    done = subprocess.run([sys.executable, "-E", "-c", code, "slice"], capture_output=True)
    assert (done.returncode, done.stdout) == (3, b"last")
