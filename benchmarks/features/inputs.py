"""Seeded inputs in Chinese and English. A size of 1,000 makes about 100 KB of text."""

import json
import random
from itertools import accumulate
from pathlib import Path

from tests.modes.selection.drawing import figma, fill, node
from tests.modes.workflow_step.approvals import pdf

QUESTION = "which refund timed out, and at what warehouse? 退款为什么超时"
_COMMON = "the of order refund warehouse customer 订单 退款 仓库 paid timed out parcel 运费 超时 retry"


class Inputs:
    """Each public method writes one input to the folder, and returns its path."""

    def __init__(self, folder, seed, size):
        self.folder, self.size, self.chance = folder, size, random.Random(seed)
        made_up = ("".join(self.chance.choices("aeioubdgklmnprst", k=4 + n % 5)) for n in range(5000))
        self._words = [*_COMMON.split(), *made_up]
        self._zipf = list(accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def said(self, words=8):
        return " ".join(self.chance.choices(self._words, cum_weights=self._zipf, k=words))

    def saved(self, name, lines):
        (path := self.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    def records(self):
        states = self.chance.choices(("paid", "shipped", "failed"), (60, 39, 1), k=self.size)
        return [
            {"id": n, "state": state, "total": self.chance.randrange(10**5) / 100, "note": self.said()}
            for n, state in enumerate(states)
        ]

    def messages(self):
        roles = ("user", "assistant")
        return [{"role": roles[n % 2], "content": self.said(16)} for n in range(self.size | 1)]

    def log(self):
        line = "2026-03-01 10:{:02}:{:02} {} worker-{id} took {total} ms: {note}".format
        levels = {"paid": "INFO", "shipped": "DEBUG", "failed": "ERROR"}
        lines = (line(r["id"] // 60 % 60, r["id"] % 60, levels[r["state"]], **r) for r in self.records())
        return self.saved("app.log", lines)

    def one_line(self):
        return self.saved("line.txt", [self.said(16 * self.size)])

    def json(self):
        return self.saved("orders.json", [json.dumps({"orders": self.records()}, ensure_ascii=False)])

    def jsonl(self):
        return self.saved("orders.jsonl", (json.dumps(r, ensure_ascii=False) for r in self.records()))

    def yaml(self):
        entry = "- id: {id}\n  state: {state}\n  total: {total}\n  note: {note}".format_map
        return self.saved("orders.yaml", ["orders:", *map(entry, self.records())])

    def csv(self):
        row = "{id},{state},{total},{note}".format_map
        return self.saved("orders.csv", ["id,state,total,note", *map(row, self.records())])

    def html(self):
        part = '<div class="part"><h2>{}</h2><p>{} <a href="/a">{}</a> {}.</p><ul><li>{}</li></ul></div>'
        parts = (part.format(*map(self.said, (3, 20, 2, 20, 8))) for _ in range(self.size // 4))
        return self.saved("page.html", ["<!doctype html><html><body><main>", *parts, "</main></body></html>"])

    def markdown(self, name="guide.md", sections=0):
        parts = (f"## {self.said(3)}\n\n{self.said(60)}.\n" for _ in range(sections or self.size // 4))
        return self.saved(name, parts)

    def code(self):
        body = 'def step_{id}(order):\n    """{note}"""\n    return order.total * {total}\n\n'.format_map
        return self.saved("steps.py", map(body, self.records()))

    def grep(self):
        lines = (f"src/part{n // 200}/file{n // 9}.py:{n + 1}:{self.said(10)}" for n in range(self.size))
        return self.saved("grep.txt", lines)

    def listing(self):
        names = (f"src/part{n // 200}/{self.chance.choice(self._words)}{n}.py" for n in range(3 * self.size))
        return self.saved("files.txt", names)

    def git_log(self):
        entry = "commit {:040x}\nAuthor: A <a@example.com>\nDate:   Sun Mar 1 10:00:00 2026 +0000\n\n    {}\n"
        commits = (entry.format(self.chance.getrandbits(160), self.said()) for _ in range(self.size // 2))
        return self.saved("commits.txt", commits)

    def pdf(self):
        pages = (self.said(300).encode("ascii", "ignore").decode() for _ in range(self.size // 50 + 1))
        (path := self.folder / "guide.pdf").write_bytes(pdf(*pages))
        return path

    def docx(self):
        import docx

        document = docx.Document()
        for _ in range(self.size // 4):
            document.add_paragraph(self.said(60))
        document.save(path := self.folder / "guide.docx")
        return path

    def xlsx(self):
        import openpyxl

        book, records = openpyxl.Workbook(), self.records()
        for row in (records[0], *(record.values() for record in records)):
            book.active.append(list(row))
        book.save(path := self.folder / "orders.xlsx")
        return path

    def design(self):
        def card(n):
            label = node(f"2:{n}", "Label", "TEXT", characters=self.said())
            return node(
                f"1:{n}", f"Card {n}", box=(0, 50 * n, 100, 40), children=[label], fills=fill("#1677ff")
            )

        page = node("9:9", "Page", children=list(map(card, range(self.size // 4))))
        return self.saved("design.json", [json.dumps(figma(page))])

    def approval(self):
        steps = [
            {"id": f"s{n}", "state": "approved", "operator": f"user{n % 23}", "comment": self.said()}
            for n in range(self.size)
        ]
        return self.saved("approval.json", [json.dumps({"id": "PO-1", "form": {"a": 1}, "steps": steps})])

    def patch(self):
        change = "--- a/f{0}.py\n+++ b/f{0}.py\n@@ -1,3 +1,3 @@\n {1}\n-{2}\n+{3}\n {4}".format
        changes = (change(n, *map(self.said, (12,) * 4)) for n in range(self.size // 4))
        return self.saved("change.patch", changes)

    def revised(self, make):
        """Two versions of a file, which differ throughout."""
        before = (path := make(self)).read_text(encoding="utf-8")
        path.write_text(before.replace("failed", "paid").replace("customer", "buyer"), encoding="utf-8")
        return path, self.saved(f"old-{path.name}", [before.rstrip()])

    def stops(self):
        stop = json.loads((Path(__file__).parents[2] / "examples/debug/stop.json").read_bytes())
        stops = (
            stop | {"stop": n, "registers": stop["registers"] | {"eax": hex(self.chance.getrandbits(32))}}
            for n in range(self.size // 30 + 1)
        )
        return self.saved("stops.jsonl", map(json.dumps, stops))

    def documents(self):
        (self.folder / "docs").mkdir()
        for n in range(self.size // 20):
            self.markdown(f"docs/{n}.md", 5)
        return self.folder / "docs"
