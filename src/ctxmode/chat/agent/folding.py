"""Folds old tool steps into a line for each call, once nothing long is left of them.

A provider's framing of a call and its result costs more than the handles in them. The lines go into the next
step's result. So a tool's text never becomes the user's, and the model is not shown calls made in words.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.chat.agent import tools
from ctxmode.chat.agent.archive import Archive
from ctxmode.chat.agent.stubs import names_in_stubs, showing
from ctxmode.chat.formats.messages import Counter, Message, Part, parts_of
from ctxmode.chat.slices import without_id

_LONGEST_SUBJECT = 80  # characters


class _Step(NamedTuple):
    """The positions of a reply's messages, and of the results that follow them."""

    reply: range
    results: range


class _Fold(NamedTuple):
    """What a step leaves when it is folded."""

    lines: list[str]
    """One for each call. None are given if one of them cannot be kept, and the step then stays."""
    words: list[Part]
    """They must join the next reply."""
    emptied: dict[int, Message]
    """Its messages without their calls, thinking and results, by position."""


def record_of(call: Part, result: Part) -> str:
    """All of a call and its result, as the handle of its line gives it back."""
    arguments = tools.read_call(replace(call, text=call.whole or call.text))
    return f"{call.name}\n{arguments.as_lines()}\nresult:\n{result.whole or result.text}"


class Folder:
    """Folds one conversation's steps."""

    def __init__(self, archive: Archive, count: Counter) -> None:
        self.archive = archive
        self._count = count
        self._folds: dict[int, _Fold] = {}  # by where each step starts. Every later batch may meet them again

    def folded(
        self, messages: list[Message], *, start: int, end: int, in_use: Container[int]
    ) -> list[Message]:
        """The messages from `start` on, with the steps before `end` folded. An emptied one keeps its place.

        Args:
            messages: The whole conversation, with nothing folded.
            start: Where a step starts.
            end: The first message that must stay as it is.
            in_use: The positions of the messages whose steps must stay.
        """
        shown = dict(enumerate(messages[start:], start))
        steps = [
            step
            for step in _steps(messages, start, end)
            if step.reply.start in self._folds or _is_plain(messages, step)
        ]
        lines: list[str] = []
        words: list[Part] = []
        for index, step in enumerate(steps):
            is_followed = index + 1 < len(steps) and steps[index + 1].reply.start == step.results.stop
            fold = self._fold_of(messages, step, in_use) if is_followed else None
            if fold and fold.lines:
                lines += fold.lines
                words += fold.words
                shown |= fold.emptied
            elif lines:
                self._carry(shown, step, lines, words)
                lines = []
                words = []
        return list(shown.values())

    def _fold_of(self, messages: list[Message], step: _Step, in_use: Container[int]) -> _Fold | None:
        """None while the step is in use. After that it does not change."""
        if step.reply.start in self._folds:
            return self._folds[step.reply.start]
        if any(position in in_use for position in (*step.reply, *step.results)):
            return None
        parts = parts_of(messages[step.reply.start : step.results.stop])
        results = {part.id: part for part in parts if part.kind == "result"}
        lines = [self._line(part, results[part.id]) for part in parts if part.kind == "call"]
        fold = _fold(messages, step, lines if all(lines) else [])
        self._folds[step.reply.start] = fold
        return fold

    def _line(self, part: Part, result: Part) -> str:
        call = tools.read_call(part)
        _, reminders = tools.split_reminders(result.text)
        if reminders or call.is_lasting or tools.quotes_user(result.text):
            return ""
        handle = self.archive.keep(record_of(part, result), call.subject)
        if not handle:
            return ""
        status = tools.exit_line(result.text) or ("failed" if result.is_error else "")
        subject = " ".join(call.gist.split())[:_LONGEST_SUBJECT]
        names = [*names_in_stubs(part), *names_in_stubs(result)]
        return " ".join(filter(None, [part.name, subject, status, handle, *names]))

    def _carry(self, shown: dict[int, Message], step: _Step, lines: list[str], words: list[Part]) -> None:
        """Give a step the lines and the words of those before it."""
        reply = shown[step.reply.start]
        if words or reply.format != "responses":  # even with no words, so that its signed thinking is stale
            shown[step.reply.start] = reply.with_parts([*words, *reply.parts])
        message = shown[step.results.start]
        result = message.parts[0]
        heading = f"[earlier calls, retired · {self.archive.recall}"
        text = "\n".join([heading, *lines, "this call's result:]", result.text])
        carrier = showing(result, text, self._count)
        shown[step.results.start] = message.with_parts([carrier, *message.parts[1:]])


def _steps(messages: list[Message], start: int, end: int) -> Iterator[_Step]:
    position = start
    while position < end:
        reply = _run(messages, position, "assistant")
        results = _run(messages, reply.stop, "tool")
        if reply and results and results.stop <= end:
            yield _Step(reply, results)
        position = max(results.stop, position + 1)


def _run(messages: list[Message], start: int, role: str) -> range:
    stop = start
    while stop < len(messages) and messages[stop].role == role:
        stop += 1
    return range(start, stop)


def _is_plain(messages: list[Message], step: _Step) -> bool:
    """Whether it holds only words, thinking, and ordinary calls that are each answered in text."""
    said = parts_of(messages[step.reply.start : step.reply.stop])
    answers = parts_of(messages[step.results.start : step.results.stop])
    calls = [part for part in said if part.kind not in ("text", "thinking")]
    if not all(
        part.kind == "call" and part.type in tools.PLAIN_CALLS and not part.is_fixed for part in calls
    ):
        return False
    if not all(part.kind == "result" and not part.media and not part.is_fixed for part in answers):
        return False
    return sorted({part.id for part in calls}) == sorted(part.id for part in answers)


def _fold(messages: list[Message], step: _Step, lines: list[str]) -> _Fold:
    words = []
    emptied = {}
    for position in (*step.reply, *step.results):
        message = messages[position]
        if message.format == "responses" and message.is_plain:  # there, words are an item of their own
            emptied[position] = without_id(message)
        else:
            words += [part for part in message.parts if part.kind == "text" and part.text]
            emptied[position] = replace(message.with_parts([]), tokens=0)
    return _Fold(lines, words, emptied)
