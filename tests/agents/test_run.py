import re

import pytest

from tests.conftest import ROOT
from tests.lacks import need_programs

EXPORT = ROOT / "examples" / "workflow" / "expenses.json"


@pytest.fixture(autouse=True)
def posix_programs():
    need_programs("cat", "grep", "printf")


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


def run_cat(cli, project, content):
    (project / "output").write_bytes(content.encode())
    return cli("run", "--", "cat", "output").out


def test_overwritten_progress_is_dropped_with_a_mark_and_a_handle(cli, project):
    content = "start\n" + "".join(f"\rDownloading {n / 10}%" for n in range(1001)) + "\ndone\n"
    shown = run_cat(cli, project, content)
    assert "Downloading 50.0%" not in shown and "\ndone\n" in shown
    handle = re.search(r"overwritten progress: ctxmode cat (ctx:\w+)", shown)[1]
    assert cli("cat", handle).stdout == content.encode()


def test_records_that_end_in_a_carriage_return_keep_a_handle(cli, project):
    content = "".join(f"MSH|LAB|{n}\rPID|{n}|Doe\rOBX|K|4.{n}\rNTE|end\n" for n in range(99))
    shown = run_cat(cli, project, content)
    assert "overwritten" not in shown
    assert "OBX|K|4.17" in cli("slice", re.search(r"ctx:\w+", shown)[0], "-q", "4.17").out


def test_output_that_fits_only_without_its_colours_keeps_a_handle(cli, project):
    assert "ctx:" in run_cat(cli, project, "".join(f"\x1b[38;5;{n}m" for n in range(999)) + "built\n")
