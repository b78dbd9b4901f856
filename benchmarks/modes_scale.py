"""Search in the four exact modes, beside a plain SQLite FTS5 table that holds the same units.

Each unit is about 1.8 KB, and goes in through its mode's own files. The baseline has a column for each field
and asks `MATCH … ORDER BY rank LIMIT 10`. It cannot search Chinese, so the words are English.
The full size is --units 102400.
"""

import json
import random
import re
import sqlite3
import tempfile
import textwrap
from pathlib import Path

from common import milliseconds, p95, parser, read_retrieval_set, report

import ctxmode

PER_SOURCE = 128
STATES = ("approved", "rejected", "returned", "pending")
REGISTERS = ("eax", "ebx", "ecx", "edx", "esi", "edi", "ebp", "esp", "eip")


class Maker:
    """For each mode: a source of PER_SOURCE units, and a query as words and filters."""

    def __init__(self, data):
        documents, labelled = read_retrieval_set(data / "squad-v2.0-dev")
        self.chance = random.Random(1)
        self.sentences = [
            s + ". " for d in documents for s in d["text"].replace("\n", " ").split(". ") if len(s) > 10
        ]
        self.questions = [re.findall("[A-Za-z]{4,}", question)[-3:] or ["city"] for question, _ in labelled]

    def text(self):
        text = ""
        while len(text) < 1700:
            text += self.chance.choice(self.sentences)
        return text

    def words(self):
        return self.chance.choice(self.questions)

    def selection(self, numbers):
        nodes = [
            {"id": f"1:{n}", "name": f"Label {n}", "type": "TEXT", "characters": self.text()} for n in numbers
        ]
        source = {"document": {"id": "0:0", "name": "Document", "type": "DOCUMENT", "children": nodes}}
        return json.dumps(source), lambda: (self.words()[-1:], {})

    def workflow_step(self, numbers):
        steps = [
            {
                "id": f"s{n}",
                "state": self.chance.choice(STATES),
                "operator": f"user{n % 500}",
                "comment": self.text(),
            }
            for n in numbers
        ]
        source = {"id": f"p{numbers[0]}", "form": {}, "steps": steps, "attachments": []}
        return json.dumps(source), lambda: (self.words(), {"state": self.chance.choice(STATES)})

    def file_diff(self, numbers):
        def path(number):
            return f"src/part{number // 50 % 20}/file{number % 50}.txt"

        def change(name):
            lines = textwrap.wrap(self.text(), 80)
            removed = self.chance.choice((0, len(lines) // 2))
            old = f"a/{name}" if removed else "/dev/null"
            head = f"--- {old}\n+++ b/{name}\n@@ -{int(removed > 0)},{removed} +1,{len(lines) - removed} @@\n"
            return head + "".join(f"{'+-'[at < removed]}{line}\n" for at, line in enumerate(lines))

        def query():
            return [], {
                "operation": self.chance.choice(("add", "replace")),
                "path": path(self.chance.randrange(1000)),
            }

        return "".join(change(path(n)) for n in numbers), query

    def debug_context(self, numbers):
        def value():
            return (
                f"0x{self.chance.choice((0, 1, self.chance.randrange(256), self.chance.getrandbits(32))):08X}"
            )

        def stop(text):
            listing = [
                {"address": at, "text": f"call sub_{at} ; {text[at * 130 : at * 130 + 130]}"}
                for at in range(11)
            ]
            return {
                "format": "ctxmode.snapshot/1",
                "registers": {name: value() for name in REGISTERS},
                "instructions": listing,
            }

        return "\n".join(json.dumps(stop(self.text())) for _ in numbers), lambda: ([], {"EAX": value()})


def measure(mode, maker, size, folder):
    make, plain, count, characters = (
        getattr(maker, mode.replace("-", "_")),
        sqlite3.connect(folder / "plain.db"),
        0,
        0,
    )
    columns = ("state", "operation", "path", "EAX")
    plain.execute(
        f"CREATE VIRTUAL TABLE t USING fts5(text, {', '.join(columns)}, tokenize='porter unicode61')"
    )
    with ctxmode.Workspace(folder / "workspace") as workspace:
        for start in range(0, size, PER_SOURCE):
            content, query = make(range(start, start + PER_SOURCE))
            source = workspace.capture(content, keep=True)
            assert source.metadata.mode == mode
            rows = [
                (unit.text, *(str((unit.fields or {}).get(name, "")) for name in columns))
                for unit in workspace.modes.get(mode).units(source)
            ]
            plain.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
            count, characters = count + len(rows), characters + sum(len(row[0]) for row in rows)
        plain.execute("INSERT INTO t (t) VALUES ('optimize')")
        plain.commit()
        workspace.search("warm")
        times, found = ([], []), [0, 0]

        def ours(words, filters):
            found[0] += bool(workspace.search(" ".join(words), 10, {"mode": mode, **filters}))

        def baseline(words, filters):
            parts = [f'{name}:"{value}"' for name, value in filters.items()]
            parts += ["(" + " OR ".join(f'"{word}"' for word in words) + ")"] if words else []
            sql = "SELECT * FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10"
            found[1] += bool(plain.execute(sql, [" AND ".join(parts)]).fetchall())

        for asked in [query() for _ in range(200)]:
            for own, search in zip(times, (ours, baseline), strict=True):
                own.append(milliseconds(search, *asked))
    plain.close()
    own, other = map(p95, times)
    figures = {
        "units": count,
        "unit_kb": characters / count / 1000,
        "p95_ms": own,
        "fts5_p95_ms": other,
        "speed_up": other / own,
    }
    figures["answered"] = f"{found[0]}/{found[1]}"
    return {f"{mode}_{name}": figure for name, figure in figures.items()}


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--units", type=int, default=25_600)
    arguments.add_argument(
        "--modes", nargs="+", default=["selection", "workflow-step", "file-diff", "debug-context"]
    )
    args, results = arguments.parse_args(), {}
    for name in args.modes:
        with tempfile.TemporaryDirectory() as scratch:
            results |= measure(name, Maker(args.data), args.units, Path(scratch))
    report(results)
