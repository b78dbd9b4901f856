"""Deleting a mode's folder removes that mode, and nothing else."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

SCRIPT = """
import ctxmode
from ctxmode.interfaces.cli import main
with ctxmode.Workspace() as ws:
    ws.add_texts([{"id": "a", "text": "walrus"}])
    assert ws.search("walrus") and ws.slice(b'{"form": 1}').text == '{"form": 1}'
    print(*(mode.name for mode in ws.modes))
main(["--help"])
"""
EXACT_MODES = {"selection", "workflow-step", "file-diff", "debug-context"}


@pytest.mark.parametrize("name", sorted(EXACT_MODES))
def test_the_rest_works_without_a_mode(project, tmp_path, name):
    package = shutil.copytree(ROOT / "src" / "ctxmode", tmp_path / "src" / "ctxmode")
    shutil.rmtree(package / "modes" / name.replace("-", "_"))
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    modes, _, usage = done.stdout.partition("\n")
    assert set(modes.split()) & EXACT_MODES == EXACT_MODES - {name}
    assert ("bridge" in usage) == (name != "debug-context")
