"""Times the answers of a real `ctxmode ui`, on a large log and a long conversation."""

import json
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import httpx2
from common import median_ms, milliseconds, parser, report

from ctxmode import ContextManager, Workspace

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def fill(megabytes, messages):
    log = (EXAMPLES / "build.log").read_bytes()
    said = [json.loads(line) for line in (EXAMPLES / "chat" / "support.jsonl").read_bytes().splitlines()[1:]]
    with Workspace() as workspace:
        chat = ContextManager(workspace=workspace, session="long")
        for number, message in enumerate(islice(cycle(said), messages)):
            chat.add_message(message["role"], f"{message['content']} #{number}")
            if message["role"] == "user":
                chat.build()
        return workspace.capture(log * (megabytes * 10**6 // len(log))).handle


def measure(browser, link, handle):
    page = browser.get(link, follow_redirects=True).url

    def ask(name, **question):
        browser.post(f"{page}api/{name}", json=question).raise_for_status()

    stretch = {"start": [20_000, 1], "end": [10**9, 1]}
    return {
        "first_requests_ms": milliseconds(ask, "turns", session="long"),
        "page_of_requests_ms": median_ms(lambda: ask("turns", session="long", turn=400), 3),
        "window_what_if_ms": milliseconds(ask, "window", session="long", budget=2000),
        "first_slice_ms": milliseconds(ask, "slice", source=handle),
        "first_question_ms": milliseconds(ask, "slice", source=handle, question="refund"),
        "next_question_ms": milliseconds(ask, "slice", source=handle, question="teapot price"),
        "page_of_lines_ms": median_ms(lambda: ask("lines", source=handle, stretch=stretch)),
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--megabytes", type=int, default=100)
    options.add_argument("--messages", type=int, default=10_000)
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as home, httpx2.Client(timeout=300, trust_env=False) as browser:
        os.environ["CTXMODE_HOME"] = home
        handle = fill(args.megabytes, args.messages)
        command = [sys.executable, "-m", "ctxmode", "ui", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
            try:
                figures = measure(browser, ui.stdout.readline().split()[-1], handle)
            finally:
                ui.terminate()
    report({"megabytes": args.megabytes, "messages": args.messages, **figures})
