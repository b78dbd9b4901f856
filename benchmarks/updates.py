"""Whether a window of 1,000 tokens shows a value that the user changed, or only what it was before.

SET is a JSON list, plain or gzipped, of {turns, question, old, new, old_also, new_also}. The last two list
other spellings. new: the window has the new value. stale: it has the old one alone.
"""

from pathlib import Path
from statistics import mean

from common import parser, read_json, report

from ctxmode import ContextManager

BUDGET = 1000


def window_text(case):
    chat = ContextManager(max_context_len=BUDGET)
    chat.add_messages([*case["turns"], {"role": "user", "content": case["question"]}])
    return "\n".join(message["content"] for message in chat.build().messages)


def mentions(text, spellings):
    return any(spelling.lower() in text.lower() for spelling in spellings)


def score(cases):
    new = []
    stale = []
    for case in cases:
        text = window_text(case)
        has_new = mentions(text, [case["new"], *case["new_also"]])
        has_old = mentions(text, [case["old"], *case["old_also"]])
        new.append(has_new)
        stale.append(has_old and not has_new)
    return {"cases": len(cases), "new": mean(new), "stale": mean(stale)}


def main():
    options = parser(__doc__)
    options.add_argument("set", nargs="?", type=Path, metavar="SET", help="by default, DATA/sgd-updates'")
    options.add_argument("--start", type=int, default=0, help="the first case to score, from 0")
    options.add_argument("--every", type=int, default=1)
    args = options.parse_args()
    cases = read_json(args.set or args.data / "sgd-updates" / "cases.json.gz")
    report(score(cases[args.start :: args.every]))


if __name__ == "__main__":
    main()
