"""Replay real OpenHands runs through the hooks' slicer: does a slice still show what the agent used next?

For each result that would be sliced, takes the paths and identifiers in it that the next action used.
The runs hold no user's request and no descriptions, so the agent's first paragraph stands in for the request,
and the last line that it wrote before a call for that call's description. --blind gives no question at all.
Savings are against the results as recorded, and as Claude Code would have cut them.
"""

import json
import os
import re
import tempfile
from collections import Counter
from pathlib import Path

from common import parser, read_jsonl, report

from ctxmode.agents import hosts
from ctxmode.agents.results import ToolResult, as_claude_code_sends
from ctxmode.text.decoding import visible
from ctxmode.text.tokens import count_tokens

WORD = re.compile(r"[\w./-]*\w")
NAME = re.compile(
    r"""
      [A-Za-z].*/ | /.*[A-Za-z]  # a path
    | [A-Za-z]_ | _[A-Za-z]      # snake_case
    | [a-z][A-Z]                 # camelCase
    | [A-Za-z]{2}\.[A-Za-z]      # a file's name, or a dotted one
    """,
    re.VERBOSE,
)
EXIT_CODE = re.compile(r"exit code:? (\d+)\]?\s*$")
QUOTED_COMMAND_CHARACTERS = 90


def arguments(call):
    return json.loads(call["tool_calls"][0]["function"]["arguments"])


def names_in(call):
    """The paths and identifiers in a call's arguments. Plain words are not counted."""
    values = arguments(call)
    if "path" in values:
        del values["command"]  # the editor's own verb, such as str_replace
    words = set()
    for value in values.values():
        words |= {word.removeprefix("./") for word in WORD.findall(str(value))}
    # A full path is often put together from a folder's heading and a name under it.
    words |= {word.rpartition("/")[2] for word in words}
    return sorted(filter(NAME.search, words))


def shows(text, name):
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def shell_result(call, text, *, blind):
    command = arguments(call)["command"]
    status = EXIT_CODE.search(text)
    code = int(status[1]) if status else 0
    output = text.removeprefix(command).lstrip("\r\n")  # the terminal's echo
    last_words = (call["content"] or "").strip().rpartition("\n")[2]
    description = "" if blind else last_words
    as_sent = as_claude_code_sends(output, code)
    return ToolResult(command, output, code=code, description=description, as_sent=as_sent)


class Replay:
    """Counts over all the runs, and the names that a slice lost."""

    def __init__(self, *, blind):
        self.blind = blind
        self.counts = Counter()
        self.lost = []

    def add_run(self, run, project):
        calls = run["messages"][::2]
        replies = run["messages"][1::2]
        session = hosts.load("claude-code").session({"session_id": run["id"], "project": project})
        if not self.blind:
            session.record_request((calls[0]["content"] or "").partition("\n")[0])
        context = ""
        for call, reply, next_call in zip(calls, replies, [*calls[1:], None], strict=True):
            context += json.dumps(call)
            text = reply["content"]
            sliced = None
            if call["tool_calls"][0]["function"]["name"] == "execute_bash":
                result = shell_result(call, text, blind=self.blind)
                text = result.output.decode()
                sliced = session.take_result(result)
            self.counts.update(results=1, run_tokens=count_tokens(text) + count_tokens(json.dumps(call)))
            if sliced:
                self.add_slice(
                    result, sliced, names=names_in(next_call) if next_call else [], context=context
                )
            context += sliced or text

    def add_slice(self, result, sliced, *, names, context):
        text = result.output.decode()
        tokens = count_tokens(text)
        self.counts.update(
            sliced=1, before=tokens, host=count_tokens(result.as_sent), after=count_tokens(sliced)
        )
        whole = visible(text)
        body = sliced.partition("\n")[2]
        for name in names:
            if not shows(whole, name):
                continue
            is_shown = shows(sliced, name)
            is_new = not shows(context, name)
            self.counts.update(
                used=1,
                shown=is_shown,
                new=is_new,
                new_shown=is_new and shows(body, name),
                host_shown=shows(visible(result.as_sent), name),
            )
            if not is_shown:
                command = result.name[-QUOTED_COMMAND_CHARACTERS:]
                self.lost.append({"command": command, "tokens": tokens, "name": name, "new": is_new})

    def figures(self):
        counts = self.counts
        run_tokens_after_cut = counts["run_tokens"] - counts["before"] + counts["host"]
        return {
            **{key: counts[key] for key in ("results", "sliced", "used", "new")},
            "still_shown": counts["shown"] / counts["used"],
            "new_still_shown": counts["new_shown"] / max(counts["new"], 1),
            "shown_after_hosts_own_cut": counts["host_shown"] / counts["used"],
            "fewer_tokens": 1 - counts["after"] / counts["before"],
            "fewer_than_hosts_own_cut": 1 - counts["after"] / counts["host"],
            "whole_run_saving": (counts["before"] - counts["after"]) / counts["run_tokens"],
            "whole_run_saving_after_hosts_own_cut": (counts["host"] - counts["after"]) / run_tokens_after_cut,
        }


def main():
    options = parser(__doc__)
    options.add_argument("--threshold", type=int)
    options.add_argument("--budget", type=int)
    options.add_argument("--blind", action="store_true")
    options.add_argument("--lost", type=Path, help="write what was not shown to this file")
    args = options.parse_args()
    replay = Replay(blind=args.blind)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CTXMODE_HOME"] = home
        settings = {"threshold": args.threshold, "budget": args.budget}
        lines = [f"{key} = {value}" for key, value in settings.items() if value]
        Path(home, "config.toml").write_text("\n".join(["[agents]", *lines]))
        for number, run in enumerate(read_jsonl(args.data / "traj-openhands" / "runs.jsonl.gz")):
            replay.add_run(run, os.path.join(home, f"run{number}"))
    if args.lost:
        args.lost.write_text("".join(json.dumps(loss) + "\n" for loss in replay.lost))
    report(replay.figures())


if __name__ == "__main__":
    main()
