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
from ctxmode.agents.hooks.failed_command import as_sent
from ctxmode.agents.hooks.session import Result, Session
from ctxmode.text.decoding import visible
from ctxmode.text.tokens import count_tokens

WORD = re.compile(r"[\w./-]*\w")
# A path, a file's name, or a name in snake_case, camelCase or dotted form; plain words are not counted.
NAME = re.compile(r"[A-Za-z].*/|/.*[A-Za-z]|[A-Za-z]_|_[A-Za-z]|[a-z][A-Z]|[A-Za-z]{2}\.[A-Za-z]")
EXIT_CODE = re.compile(r"exit code:? (\d+)\]?\s*$")


def arguments(message):
    return json.loads(message["tool_calls"][0]["function"]["arguments"])


def names_in(message):
    given = arguments(message)
    if "path" in given:
        del given["command"]  # the editor's own verb, such as str_replace
    words = {word.removeprefix("./") for value in given.values() for word in WORD.findall(str(value))}
    # A full path is often put together from a folder's heading and a name under it.
    words |= {word.rpartition("/")[2] for word in words}
    return {word for word in words if NAME.search(word)}


def shows(text, name):
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def replay(run, project, blind, counts, lost):
    messages = run["messages"]
    session = Session(hosts.load("claude-code"), {"session_id": run["id"], "project": project})
    if not blind:
        session.request((messages[0]["content"] or "").partition("\n")[0])
    known = ""
    for call, reply, following in zip(messages[::2], messages[1::2], [*messages[2::2], None], strict=True):
        text, cut = reply["content"], None
        known += json.dumps(call)
        if call["tool_calls"][0]["function"]["name"] == "execute_bash":
            command = arguments(call)["command"]
            code = int(found[1]) if (found := EXIT_CODE.search(text)) else 0
            text = text.removeprefix(command).lstrip("\r\n")  # the terminal's echo
            result = Result(command, text, is_shell=True, code=code)
            result.description = "" if blind else (call["content"] or "").strip().rpartition("\n")[2]
            result.as_sent = as_sent(text, code)
            cut = session.took(result)
        tokens = count_tokens(text)
        counts.update(results=1, run_tokens=tokens + count_tokens(json.dumps(call)))
        if cut:
            counts.update(sliced=1, before=tokens, host=count_tokens(result.as_sent), after=count_tokens(cut))
            whole, body = visible(text), cut.partition("\n")[2]
            for name in sorted(n for n in (names_in(following) if following else ()) if shows(whole, n)):
                is_shown, is_new = shows(cut, name), not shows(known, name)
                counts.update(used=1, shown=is_shown, new=is_new, new_shown=is_new and shows(body, name))
                counts.update(host_shown=shows(visible(result.as_sent), name))
                if not is_shown:
                    lost.append({"command": command[-90:], "tokens": tokens, "name": name, "new": is_new})
        known += cut or text


def main():
    options = parser(__doc__)
    options.add_argument("--threshold", type=int)
    options.add_argument("--budget", type=int)
    options.add_argument("--blind", action="store_true")
    options.add_argument("--lost", type=Path, help="write what was not shown to this file")
    args = options.parse_args()
    counts, lost = Counter(), []
    with tempfile.TemporaryDirectory() as home:
        os.environ["CTXMODE_HOME"] = home
        given = (f"{key} = {value}\n" for key in ("threshold", "budget") if (value := vars(args)[key]))
        Path(home, "config.toml").write_text("[agents]\n" + "".join(given))
        for number, run in enumerate(read_jsonl(args.data / "traj-openhands" / "runs.jsonl.gz")):
            replay(run, os.path.join(home, f"run{number}"), args.blind, counts, lost)
    if args.lost:
        args.lost.write_text("".join(json.dumps(one) + "\n" for one in lost))
    report(
        {
            **{key: counts[key] for key in ("results", "sliced", "used", "new")},
            "still_shown": counts["shown"] / counts["used"],
            "new_still_shown": counts["new_shown"] / max(counts["new"], 1),
            "shown_after_hosts_own_cut": counts["host_shown"] / counts["used"],
            "fewer_tokens": 1 - counts["after"] / counts["before"],
            "fewer_than_hosts_own_cut": 1 - counts["after"] / counts["host"],
            "whole_run_saving": (counts["before"] - counts["after"]) / counts["run_tokens"],
            "whole_run_saving_after_hosts_own_cut": (counts["host"] - counts["after"])
            / (counts["run_tokens"] - counts["before"] + counts["host"]),
        }
    )


if __name__ == "__main__":
    main()
