"""Our slices beside `tail`, npm context-mode 1.0.169 and PyPI headroom-ai, on the same logs and questions.

Install the peers outside the project, and name them:
  peers.py --context-mode "node DIR/node_modules/context-mode/server.bundle.mjs" --headroom VENV/bin/python
context-mode needs Node.js 22.5 or later, and asks for its latest version on start. Neither peer takes a
budget, so each is given with the tokens that it spent. Where no question is asked, context-mode gets
the queries "error" and "failed", since its tool needs at least one.
"""

import asyncio
import json
import os
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import parser, report
from logs import read_cases, shows, tail
from mcp import ClientSession, StdioServerParameters, stdio_client
from questions import QUESTIONS, answers, output_of

import ctxmode
from ctxmode.text.tokens import count_tokens

HEADROOM = """
import json, sys
from headroom import compress
call = {"id": "1", "type": "function", "function": {"name": "run", "arguments": "{}"}}
results = []
for text, question, _ in json.load(sys.stdin):
    messages = [
        {"role": "user", "content": question or "Run the build."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": text},
    ]
    results.append(compress(messages, model="gpt-4o", protect_recent=0).messages[-1]["content"])
print(json.dumps(results))
"""


def ours(cases, folder):
    with ctxmode.Workspace(folder) as workspace:
        return [workspace.slice(text.encode(), asked, "digest", budget).text for text, asked, budget in cases]


def headroom(python, cases, folder):
    quiet = {"HOME": folder, "HEADROOM_OFFLINE": "1", "HEADROOM_TELEMETRY": "off"}
    done = subprocess.run(
        [python, "-c", HEADROOM],
        input=json.dumps(cases).encode(),
        stdout=subprocess.PIPE,
        env=os.environ | quiet,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


async def context_mode(command, cases, folder):
    """One call each, to the tool that runs a command and searches its output."""
    program, *arguments = shlex.split(command)
    server = StdioServerParameters(command=program, args=arguments, cwd=folder, env={"HOME": folder})
    results = []
    for number, (text, question, _) in enumerate(cases):
        Path(folder, f"{number}.txt").write_bytes(text.encode())
        # A server for each, as it returns less and less to a run of searches.
        async with stdio_client(server, subprocess.DEVNULL) as streams, ClientSession(*streams) as session:
            await session.initialize()
            call = {
                "commands": [{"label": f"output {number}", "command": f"cat {folder}/{number}.txt"}],
                "queries": [question] if question else ["error", "failed"],
            }
            result = await session.call_tool("ctx_batch_execute", call)
        results.append("\n".join(part.text for part in result.content))
    return results


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--context-mode", metavar="COMMAND", help="starts its MCP server")
    arguments.add_argument("--headroom", metavar="PYTHON", help="a Python that has headroom-ai")
    arguments.add_argument(
        "--every", type=int, default=13, help="take every Nth log and question (default: 13)"
    )
    args = arguments.parse_args()
    logs = [case for case in read_cases(args.data) if not case.pass_log][:: args.every]
    questions = QUESTIONS[:: args.every]
    cases = [(case.log, None, 1000) for case in logs]
    cases += [(output_of(args.data, case["output"])[1], case["question"], 500) for case in questions]
    tools = {"ctxmode": ours, "tail": lambda cases, _: [tail(text, budget) for text, _, budget in cases]}
    if args.context_mode:
        tools["context_mode"] = lambda *given: asyncio.run(context_mode(args.context_mode, *given))
    if args.headroom:
        tools["headroom"] = lambda *given: headroom(args.headroom, *given)
    figures = {"logs": len(logs), "questions": len(questions)}
    for name, tool in tools.items():
        with tempfile.TemporaryDirectory() as folder:
            texts = tool(cases, folder)
        on_logs, on_questions = texts[: len(logs)], texts[len(logs) :]
        figures |= {
            f"{name}_cause_shown": statistics.fmean(map(shows, (case.cause for case in logs), on_logs)),
            f"{name}_log_tokens": round(statistics.fmean(map(count_tokens, on_logs))),
            f"{name}_answered": statistics.fmean(map(answers, questions, on_questions)),
            f"{name}_answer_tokens": round(statistics.fmean(map(count_tokens, on_questions))),
        }
    report(figures)


if __name__ == "__main__":
    main()
