import re

import pytest

from tests.conftest import ROOT

EXPORT = ROOT / "examples" / "workflow" / "expenses.json"


@pytest.mark.parametrize("budget", [20_000, 1_000_000])
def test_run_masks_an_approval_export_that_fits(cli, workspace, budget):
    masked = workspace.slice(EXPORT, mode="full", budget=budget).text
    assert masked != EXPORT.read_text("utf-8")
    assert cli("run", "--budget", budget, "--", "cat", EXPORT).out.strip() == masked.strip()


def test_other_small_json_passes_byte_for_byte(cli):
    assert cli("run", "--", "printf", '{"steps": 3, "format":1}').stdout == b'{"steps": 3, "format":1}'


def test_run_masks_a_line_of_an_export(cli, project):
    (project / "export.json").write_bytes(EXPORT.read_bytes())
    phone = re.search(r"\b1[3-9]\d{9}\b", EXPORT.read_text("utf-8"))[0]
    shown = cli("run", "--", "grep", "-m1", phone, "export.json").out
    assert "[phone:" in shown and phone not in shown.partition("\n")[2]
