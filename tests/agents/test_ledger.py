import json
import os
import re
import subprocess
import sys
from datetime import date

import pytest

from ctxmode.agents import ledger
from ctxmode.text.tokens import count_tokens


def test_read_backs_turn_a_saving_into_a_loss(cli):
    shown = cli("run", "--", sys.executable, "-c", "for n in range(1500): print(n, n * n)").out
    first = json.loads(cli("stats", "--json").out)
    assert first["saved"] == first["would_send"] - count_tokens(shown.rstrip("\n")) > 0
    cli("slice", re.search(r"ctx:\w+", shown)[0], "--lines", "1-1500", "--budget", "50000")
    later = json.loads(cli("stats", "--json", "--model", "gpt-4o").out)
    assert later["saved"] < 0 and later["usd"] == round(later["saved"] * 2.5e-6, 6)
    assert [(row["name"], row["saved"]) for row in later["by"]["tool"]] == [("run", later["saved"])]


def test_stats_by_day_tool_and_command(command, workspace):
    assert "Nothing has been sliced" in command("stats")
    ledger.record(workspace, ledger.Entry("shell", "pytest", "codex", "gpt-4o", 9000, 1000))
    ledger.standing(workspace, "brief", "one two three")
    ledger.read_back(workspace, "ctx:aaaaaaaaaaa", "a handle that saved nothing costs nothing")
    shown = command("stats")
    assert re.search(rf"{date.today()} +1 +9,000 +1,000 +0 +3 +7,997", shown)
    assert re.search(r"brief .* -3\n", shown) and "$0.0200 as input to gpt-4o" in shown
    assert "Nothing" in command("stats", "--since", "2999-01-01")
    assert "no model named" in command("stats", "--model", "unheard-of", status=1)


@pytest.mark.skipif(os.name == "nt", reason="a POSIX shell's redirections")
def test_output_that_no_model_sees_is_not_charged(cli, workspace):
    shown = cli("run", "--", sys.executable, "-c", "for n in range(1500): print(n, n * n)").out
    handle = re.search(r"ctx:\w+", shown)[0]

    def charged(redirection):
        subprocess.run(f"ctxmode cat {handle} {redirection}", shell=True, check=True, capture_output=True)
        return ledger.totals(ledger.entries(workspace))[0].read_back

    assert [charged(how) for how in ("> a.txt", "> a.txt 2>&1", "> /dev/null")] == [0, 0, 0]
    once = charged("")
    assert once > 0 and charged(">> as-claude-code-collects.txt 2>&1") == 2 * once
