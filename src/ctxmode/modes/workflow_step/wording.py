"""A step as text. What is left out is listed by its lines in the masked copy."""

from collections.abc import Iterable
from itertools import count, groupby
from typing import Any

from ctxmode.modes.workflow_step.history import History
from ctxmode.modes.workflow_step.routes import Next
from ctxmode.modes.workflow_step.stored import Stored, spelt, summary
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.rows import Rows
from ctxmode.text.ranges import break_before
from ctxmode.types import Slice, Unit

# What was asked for may fill the budget. The rest is background, which stops at 60% of a roomy one.
_ASKED = 6
_BACKGROUND_TOKENS, _BACKGROUND_SHARE = 600, 0.6
_ROW = 160  # characters
_LONGEST_WORD = 5  # characters that one token of prose may stand for
_ROW_TOKENS = 50
_MOST_MATCHES = 30


def next_line(one: Next) -> str:
    notes = filter(None, (one.when, "in parallel" * one.parallel, "predicted" * (one.kind == "predicted")))
    title = one.name or one.id if one.kind != "endEvent" else f"end: {one.name}".removesuffix(": ")
    return f"→ {title} ({', '.join(notes)})".removesuffix(" ()")


class Wording:
    def __init__(
        self, stored: Stored, history: History, question: str | None, ranking: Bm25, budget: int
    ) -> None:
        self._stored, self._history, self._question, self._ranking = stored, history, question, ranking
        self._rows, self._said, self._budget = Rows(), set[int](), budget
        best = best_first(stored.index.rank(ranking, question).scores) if question else []
        self._matches = [stored.pieces[at] for at in best[:_MOST_MATCHES]]

    def pack(self, head: str) -> Slice:
        budget = self._budget
        background = min(budget, max(_BACKGROUND_TOKENS, int(budget * _BACKGROUND_SHARE)))
        if (
            background < budget
            and (asked := self._rows.pack(head, budget, _ranges, _ASKED)).tokens >= background
        ):
            return asked
        return self._rows.pack(head, background, _ranges)

    def steps(
        self, current: int, groups: dict[str, list[int]], returns: list[tuple[int, str]], upcoming: list[Next]
    ) -> None:
        history, rows = self._history, self._rows
        self._step(current, "current: ", 10)
        previous = rows.add("previous:", 0)
        for at in groups["previous_steps"]:
            self._step(at, "- ", 8 - (current - at) * 1e-6, previous)
        if signers := groups["countersigners"]:
            states = sorted(history.steps[at].state or "unknown" for at in (current, *signers))
            tally = ", ".join(f"{len(list(same))} {state}" for state, same in groupby(states))
            node = history.nodes.get(history.steps[current].activity)
            rule = f" ({node.signing})" if node and node.signing else ""
            title = rows.add(f"countersigning{rule}: {tally}", 7)
            for at in (at for at in signers if at not in self._said):
                self._step(at, "- ", 5.5, title)
        title = rows.add("in parallel:", 0)
        for at in groups["parallel_steps"]:
            self._step(at, "- ", 5.5, title)
        if returns:
            at, to = returns[-1]
            total = f" (the last of {len(returns)} returns)" if len(returns) > 1 else ""
            title = rows.add(f"returned by {history.steps[at].id}{f' to {to}' if to else ''}{total}", 5.5)
            if at not in self._said:
                self._step(at, "- ", 5.5 if history.rounds[current] > 1 else 2, title)
        title = rows.add("next:", 0)
        for one in upcoming:
            rows.add(next_line(one), 5.6, parent=title)
        title = rows.add("other steps that match:", 0)
        for rank, piece in enumerate(self._matches):
            at = piece.first - self._stored.step_line
            if at < len(history.steps) and at not in self._said:
                rows.add(f"- {_flat(piece.text)}", 7 - rank / 10, str(piece.first), title)

    def form(self, fields: dict[str, tuple[int, Any]]) -> None:
        texts = [f"{label}: {spelt(value)}" for label, (_, value) in fields.items()]
        scores = (
            self._ranking.score(list(map(Unit, texts)), self._question)
            if self._question
            else [0.0] * len(texts)
        )
        title = self._rows.add("form:", 0)
        for text, (line, _), score in zip(texts, fields.values(), scores, strict=True):
            self._long("- ", text, line, 7 + score / (1 + score) if score else 5, title)

    def attachments(self, step: str) -> None:
        attachments = self._stored.process.attachments
        title = self._rows.add(f"attachments ({len(attachments)}):", 5.9 if attachments else 0)
        nearest = sorted(range(len(attachments)), key=lambda at: attachments[at].step != step)
        quoted = {self._stored.attachment_line + at for at in nearest[: self._budget // _ROW_TOKENS]}
        for line, one in enumerate(attachments, self._stored.attachment_line):
            need = 0.5 * (one.step == step)
            pages = f"{one.page_count} page{'s' * (one.page_count != 1)}" if one.page_count else ""
            about = _flat(" · ".join(filter(None, (one.name, pages, one.note))))
            row = self._rows.add(f"- {about}", 4 + need, str(line), title)
            matches = [(rank, piece) for rank, piece in enumerate(self._matches) if piece.first == line]
            for rank, piece in matches:
                self._rows.add(f"  …{_flat(piece.text)}…", 7 - rank / 10, parent=row)
            if matches or (one.ocr_text and line not in quoted):
                self._rows.add("", 0, str(line))
            elif one.ocr_text:
                self._long("  ", one.ocr_text, line, 3 + need, row)

    def _step(self, at: int, lead: str, need: float, parent: int = -1) -> None:
        step, visit = self._history.steps[at], self._history.rounds[at]
        notes = (
            f"round {visit}" * (visit > 1),
            step.branch and f"branch {step.branch}",
            step.parent and f"added by {step.parent}",
        )
        text = " · ".join(filter(None, (summary(step), *notes, spelt(step.extra.get("form")))))
        lead += _flat(text)[: 2 * _ROW] + ": " * bool(step.comment)
        self._said.add(at)
        self._long(lead, spelt(step.comment), self._stored.step_line + at, need, parent)

    def _long(self, lead: str, text: str, line: int, need: float, parent: int) -> None:
        """A long text is given in growing parts, each needed less than the one before."""
        readable = _flat(text[: self._budget * _LONGEST_WORD])
        start, size = 0, _ROW
        for number in count():
            is_last = start + size >= len(readable)
            end = len(readable) if is_last else break_before(readable, start, start + size)
            if number:
                self._rows.extend(readable[start:end], (min(need, 5) - 0.1) * 0.96**number)
            else:
                self._rows.add(lead + readable[:end], need, str(line), parent)
            if is_last:
                break
            start, size = end, size + size // 2
        if len(text) > self._budget * _LONGEST_WORD:
            self._rows.extend("", 0)


def _flat(text: str) -> str:
    """On one line, so that a comment cannot pass for a row of ours."""
    return " ".join(text.split())


def _ranges(lines: Iterable[str]) -> list[str]:
    runs = groupby(enumerate(sorted(set(map(int, lines)))), lambda pair: pair[1] - pair[0])
    return [f"{run[0][1]}-{run[-1][1]}" for run in (list(run) for _, run in runs)]
