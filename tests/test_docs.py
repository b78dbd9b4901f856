"""Every example in the docs runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from ctxmode.interfaces.cli.parsing import all_commands, build_parser
from tests import references
from tests.conftest import ROOT
from tests.lacks import need_programs

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@each_page
def test_examples_run(page, project, monkeypatch):
    shutil.copytree(ROOT / "examples", project / "examples")
    for settings in blocks(page, "toml"):
        tomllib.loads(settings)
    runs = [["bash", "-euo", "pipefail", "-c", script] for script in blocks(page, "sh")]
    if code := "\n".join(blocks(page, "python")):
        (project / "example.py").write_text(code, encoding="utf-8")
        runs.insert(0, [sys.executable, "example.py"])
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")  # as in a terminal, where the examples print Chinese
    for command in runs:
        need_programs(command[0])
        done = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="argparse lays its help out differently from 3.13")
def test_the_command_reference_is_current(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    commands = build_parser(all_commands())._subparsers._group_actions[0].choices
    text = "# Command reference\n\nEach section is that command's `--help`.\n" + "".join(
        f"\n## {name}\n\n```text\n{parser.format_help()}```\n" for name, parser in commands.items()
    )
    check_generated("cli.md", text)


def test_the_python_reference_is_current():
    check_generated("api.md", references.api_page())


def test_the_mode_reference_is_current():
    check_generated("modes.md", references.modes_page())


def test_the_script_tool_reference_is_current():
    check_generated("tools.md", references.tools_page())


def test_the_rest_reference_is_current():
    pytest.importorskip("ctxmode.server.operations")
    check_generated("rest.md", references.operations_page())


def check_generated(name, text):
    """Set UPDATE_DOCS=1 to write the page."""
    file = ROOT / "docs" / name
    if os.environ.get("UPDATE_DOCS"):
        file.write_text(text, encoding="utf-8")
    assert file.read_text(encoding="utf-8") == text
