"""Quotes old messages word for word under their dates, each with its corrections."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from ctxmode.chat.formats.frames import GAP, translated
from ctxmode.chat.formats.messages import FRAME_TOKENS, Message, Part, as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.corrections import Corrections, correction_text
from ctxmode.chat.recall.need import Mask, Need
from ctxmode.chat.recall.scoring import Found, best_of, day_of
from ctxmode.chat.recall.sessions import Place
from ctxmode.chat.slices import fitted, passages, source_of
from ctxmode.chat.window.explanation import Recalled
from ctxmode.ranking.packing import fill, fit

_DATE_TOKENS = 7
_NAME_TOKENS = 3
_LABEL_TOKENS = 4
_GAP_TOKENS = 1
_SHORTEST_QUOTE = 4  # tokens
_FEWEST_QUOTES = 3  # a message is cut to leave room for so many
_NEVER_CUT_TOKENS = 100
_SCORE_DIGITS = 3


class Quotes(NamedTuple):
    """The recalled layer of a window."""

    text: str = ""
    tokens: int = 0
    recalled: tuple[Recalled, ...] = ()
    indices: frozenset[int] = frozenset()
    """Of the messages that were chosen, among those that recall remembers."""


class Quoter:
    """Fits one set of quotes into a budget. A message goes in with all its corrections, or not at all.

    Args:
        history: The conversation that they are for.
        corrections: Of the messages to quote from: the other conversations', and then this one's.
        is_hidden: Which of those the window does not show already.
        others: Where the other conversations' messages were said.
    """

    def __init__(
        self,
        history: History,
        corrections: Corrections,
        is_hidden: Mask,
        *,
        others: Sequence[Place] = (),
    ) -> None:
        self._history = history
        self._messages = corrections.messages
        self._corrections = corrections
        self._is_hidden = is_hidden
        self._others = others
        self._found: Found | None = None
        self._longest = _NEVER_CUT_TOKENS
        self._texts: dict[int, str] = {}
        self._brings: dict[int, list[int]] = {}
        self._days: set[str] = set()
        self._said = {""}

    def best(self, found: Found, need: Need, tokens: int, *, owed: Sequence[int] = ()) -> Quotes:
        """The corrections that are `owed` to the rest of the window, then the messages that score best."""
        self._found = found
        scores = found.scores * (self._is_hidden if need.among is None else self._is_hidden & need.among)
        most = max(tokens // _SHORTEST_QUOTE, 1)
        order = best_of(scores, most, above=need.floor * scores.max())
        self._brings = {index: [index] for index in owed}
        text, used, chosen = self.quote(chain(owed, order), tokens, "earlier turns, oldest first")
        recalled = []
        for index in self._in_order(chosen):
            is_match = index in chosen and index not in owed
            reason = found.reason(index) if is_match else "may correct an earlier message"
            place = self._place(index)
            score = round(float(scores[index]), _SCORE_DIGITS)
            recalled.append(Recalled(place.position, score, reason, session=place.session))
        return Quotes(text, used, tuple(recalled), frozenset(chosen))

    def quote(self, order: Iterable[int], tokens: int, kind: str) -> tuple[str, int, list[int]]:
        """The framed text of those that fit, each said once; its tokens; and which they were."""
        self._longest = max(tokens // _FEWEST_QUOTES, _NEVER_CUT_TOKENS)
        unsaid = (index for index in order if self._is_new(index))
        chosen = fill(unsaid, tokens - FRAME_TOKENS, self._add)
        if not chosen:
            return "", 0, []

        def render(shown: set[int]) -> tuple[str, list[str]]:
            return as_material(kind, self._lines(shown), self._history.language), []

        count = self._history.slicer.count_quotes
        cut = fit(chosen, tokens, render, count=lambda text: count(text) if text else 0)
        return cut.text, cut.tokens, chosen

    def _is_new(self, index: int) -> bool:
        return index in self._brings or self._messages[index].text not in self._said

    def _add(self, index: int, room: int) -> int | None:
        """Take a message and its corrections if they fit, and return their cost."""
        message = self._messages[index]
        is_owed = index in self._brings
        if room < _line_tokens(message) <= self._longest - _DATE_TOKENS - 1 and not is_owed:
            return None  # as most are, once the room is nearly full
        text = correction_text(message) if is_owed else message.text
        cost = self._cost(index, text)
        if cost > self._longest and not is_owed and (self._texts or cost > room):
            text = self._excerpt(index, min(room - _DATE_TOKENS, self._longest) - _LABEL_TOKENS)
            cost = self._cost(index, text)
        if not text or cost > room:
            return None

        texts = {index: text}
        brings = [later for later in self._corrections.after(index) if self._is_hidden[later]]
        for later in brings:
            if later not in self._texts:
                texts[later] = correction_text(self._messages[later])
                cost += self._cost(later, texts[later])
        if cost > room:
            return None
        self._texts |= texts
        self._brings[index] = [index, *brings] if is_owed else brings
        self._days.update(day_of(self._messages[taken]) for taken in texts)
        self._said.add(message.text)
        return cost

    def _cost(self, index: int, text: str) -> int:
        """About what this text of a message adds to those that are taken."""
        message = self._messages[index]
        if self._texts.get(index) == text:
            return 0
        is_whole = text == message.text
        tokens = _line_tokens(message) if is_whole else self._history.count(text) + _LABEL_TOKENS
        neighbours = (index - 1 in self._texts) + (index + 1 in self._texts)
        tokens += _GAP_TOKENS * (1 - neighbours)
        return tokens if day_of(message) in self._days else tokens + _DATE_TOKENS

    def _excerpt(self, index: int, tokens: int) -> str:
        """The passages of a long message that match, or else its start."""
        message = self._messages[index]
        part = message.parts[0] if len(message.parts) == 1 else Part("text", message.text)
        words = ""
        if self._found and self._found.relevance[index]:
            words = self._found.inquiry.question.inflected
        cut = partial(passages, source_of(part), words, keep_ends=False, fill=not words)
        return fitted(cut, tokens, self._history.count).text

    def _place(self, index: int) -> Place:
        if index < len(self._others):
            return self._others[index]
        return Place("", index - len(self._others))

    def _in_order(self, chosen: Iterable[int]) -> list[int]:
        """These and what they bring, oldest first. Each conversation keeps its own order."""
        shown = set(chosen)
        shown.update(*(self._brings[index] for index in shown))
        if not self._others:
            return sorted(shown)
        latest: dict[str, float] = {}
        times = {}
        for index in sorted(shown):
            session = self._place(index).session
            time = self._messages[index].time
            times[index] = latest[session] = max(time, latest.get(session, time))
        return sorted(times, key=times.__getitem__)

    def _lines(self, chosen: set[int]) -> str:
        corrections = set(chain.from_iterable(self._brings[index] for index in chosen))
        language = self._history.language
        lines: list[str] = []
        day = ""
        following = None  # the place that would leave no gap
        for index in self._in_order(chosen):
            message = self._messages[index]
            place = self._place(index)
            if lines and place != following:
                lines.append(GAP)
            following = (place.session, place.position + 1)
            if day_of(message) != day:
                day = day_of(message)
                lines.append(day)
            text = self._texts[index]
            if index in corrections and text != message.text and correction_text(message) not in text:
                text = f"{text} {GAP} {correction_text(message)}"  # it was cut for the question
            lines.append(f"{message.name or translated(message.role, language)}: {text}")
        return "\n".join(lines)


def _line_tokens(message: Message) -> int:
    """A message's own overhead pays for its speaker's label, and a line end often joins a full stop."""
    tokens = message.tokens - 1
    return tokens - _NAME_TOKENS if message.name else tokens
