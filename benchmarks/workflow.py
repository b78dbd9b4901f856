"""One step of a 137-step approval with 8 MB of attachments, and one stop of a debugger."""

import base64
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import median_ms, milliseconds, p95, parser, report

import ctxmode

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.modes.workflow_step.approvals import CARD, PHONE, pdf  # noqa: E402

COMMENTS = (
    "同意，请财务复核金额后付款。",
    f"发票抬头有误，请联系 {PHONE} 更正后重新提交。",
    "Within budget; approved for this quarter.",
)


def approval(chance):
    def contract(number):
        pages = (
            f"Contract {number}, clause {page}: pay card {CARD} within thirty days. " * 8
            for page in range(12)
        )
        return base64.b64encode(pdf(*pages, padding=chance.randbytes(490_000))).decode()

    steps = [
        {
            "id": f"step-{n}",
            "state": chance.choice(("approved", "approved", "returned")),
            "operator": f"user-{n % 23}",
            "timestamp": 1775955720000 + n * 3_600_000,
            "comment": chance.choice(COMMENTS) * chance.randint(1, 4),
        }
        for n in range(137)
    ]
    form = {f"字段{n}": f"采购项目 {chance.randrange(10**5)}" for n in range(15)} | {"电话": PHONE}
    files = [{"name": f"contract-{n}.pdf", "content": contract(n)} for n in range(12)]
    return json.dumps({"id": "PO-1", "form": form, "steps": steps, "attachments": files}, ensure_ascii=False)


def workflow_figures(workspace):
    file = Path("approval.json")
    file.write_text(approval(random.Random(1)), "utf-8")
    figures = {"export_mb": file.stat().st_size / 1e6, "first_read_ms": milliseconds(workspace.slice, file)}
    handle, steps = workspace.open(file).handle, [f"step-{n}" for n in range(137)]
    figures["most_tokens"] = max(workspace.slice(handle, step=step).tokens for step in steps)
    for name, source in (("handle", handle), ("path", file)):
        figures[f"by_{name}_p95_ms"] = p95(
            [milliseconds(workspace.slice, source, step=step) for step in steps]
        )

    def reopened():
        with ctxmode.Workspace() as other:
            other.slice(handle)

    command = [sys.executable, "-m", "ctxmode", "slice", handle]
    figures["new_workspace_ms"] = median_ms(reopened)
    figures["cli_ms"] = median_ms(lambda: subprocess.run(command, check=True, capture_output=True))
    return figures


def gdb_figures(workspace):
    subprocess.run(["gcc", "-g", ROOT / "examples/debug/crash.c", "-o", "crash"], check=True)
    script = subprocess.check_output([sys.executable, "-m", "ctxmode", "bridge", "gdb"], text=True).strip()
    command = ["gdb", "-q", "-nx", "-x", script, "-ex", "break charge", "-ex", "run", "crash"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as gdb:

        def say(line):
            print(line, r"echo \nDONE\n", sep="\n", file=gdb.stdin, flush=True)
            list(iter(lambda: gdb.stdout.readline() or "DONE\n", "DONE\n"))

        figures = {"gdb_step_ms": median_ms(lambda: say("stepi"), 5)}
        for name in ("push", "hybrid", "pull"):
            figures[f"gdb_{name}_ms"] = median_ms(
                lambda name=name: workspace.slice("debugger:gdb", strategy=name)
            )
        gdb.communicate("kill\nquit\n")
    return figures


if __name__ == "__main__":
    parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CTXMODE_HOME"] = str(Path(folder, "home"))
        os.chdir(folder)
        with ctxmode.Workspace() as opened:
            report(workflow_figures(opened) | (gdb_figures(opened) if shutil.which("gdb") else {}))
        os.chdir(ROOT)
