"""A conversation's state, with running sums so that no build has to look at every message."""

import copy
from bisect import bisect_left, bisect_right

from ctxmode.chat.formats.costs import measured
from ctxmode.chat.formats.messages import Counter, Message, Part
from ctxmode.chat.formats.reading import read
from ctxmode.chat.log import events
from ctxmode.chat.slices import ends_of, with_cut_parts

_SERVER_RESULTS = "_tool_result", "mcp_call"


class History:
    def __init__(self, count: Counter, budget: int) -> None:
        self.count, self._budget = count, budget
        self._result_tokens = min(max(budget // 16, 80), 250)  # what an old tool result shrinks to
        self.messages: list[Message] = []
        self.totals, self._shrunk_totals = [0], [0]
        self.turns: list[int] = []
        """Where each user turn starts."""
        self.steps: list[int] = []
        """Where a window may start: never between a call and its result."""
        self.standing: list[int] = []
        """System messages and compactions, which outlast the turns around them."""
        self._long: list[int] = []
        self._slices: dict[int, Message] = {}
        self.lead = 0
        """How many system messages it starts with."""
        self.has_tools = False
        self.pins: list[str] = []
        self.undone: list[Message] = []
        self.resets: list[events.Reset] = []
        self.moves: list[events.Moved] = []
        self.claims: list[events.Claimed] = []
        self.summaries: list[events.Summarised] = []
        self.calibrations: dict[str, events.Calibrated] = {}
        self.usage = events.Usage()

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Said():
                message = measured(read(event.message, event.format), self.count)
                message.at, message.seen = event.at, event.seen
                self._append(message)
            case events.Rewound():
                self.undone += self.messages[event.length :]
                self._truncate(event.length)
            case events.Pinned():
                self.pins = [pin for pin in self.pins if pin != event.text]
                self.pins += [] if event.is_removed else [event.text]
            case events.Reset():
                self.resets.append(event)
            case events.Moved():
                self.moves.append(event)
            case events.Claimed():
                self.claims.append(event)
            case events.Summarised():
                self.claims = [events.Claimed(claim.length) for claim in self.claims[-1:]]
                self.summaries += [event] if event.text else []
            case events.Calibrated():
                self.calibrations[event.model] = event
            case events.Usage():
                self.usage += event

    def branch(self, length: int) -> "History":
        """A copy of the first messages, with nothing that was learnt from later ones."""
        other = copy.copy(self)
        vars(other).update({k: v.copy() for k, v in vars(self).items() if isinstance(v, list | dict)})
        other.undone, other.claims, other.usage = [], [], events.Usage()
        other.calibrations = other.calibrations if length else {}
        other._truncate(length)
        return other

    def as_events(self) -> list[events.Event]:
        said = (events.Said(m.raw, m.format, m.at, m.seen) for m in self.messages)
        pins = map(events.Pinned, self.pins)
        return [*said, *pins, *self.resets, *self.moves[-1:], *self.summaries, *self.calibrations.values()]

    @property
    def floor(self) -> int:
        """Where the present topic starts."""
        return max(self.lead, self.resets[-1].length if self.resets else 0)

    @property
    def recall_floor(self) -> int:
        return max([self.lead, *(reset.length for reset in self.resets if not reset.is_detected)])

    @property
    def summary(self) -> events.Summarised | None:
        return self.summaries[-1] if self.summaries and self.summaries[-1].first == self.floor else None

    @property
    def last_step(self) -> int:
        return max([self.floor, *self.steps[-1:]])

    @property
    def previous_turn(self) -> int:
        """Where the turn before the present one starts."""
        return max([self.floor, *self.turns[-2:-1]])

    def opener(self, position: int) -> int | None:
        """The user's message that began the turn at this position, in the present topic."""
        at = bisect_right(self.turns, position)
        return self.turns[at - 1] if at and self.turns[at - 1] >= self.floor else None

    def question(self, position: int) -> str:
        """What the user asked in the turn at this position."""
        opener = self.opener(position)
        return "" if opener is None else ends_of(self.messages[opener].text)

    def last_exchange(self, opener: int) -> str:
        """The question and the last answer of the turn before this one."""
        before = self.opener(opener - 1)
        places = {before, opener - 1} if before is not None else ()
        return " ".join(ends_of(self.messages[at].text) for at in sorted(places))

    def cost(self, start: int, shrunk: int) -> int:
        """The tokens of a window from `start`. One that starts inside a turn keeps that turn's opener."""
        middle, small, whole = max(start, shrunk), self._shrunk_totals, self.totals
        tokens = small[middle] - small[start] + whole[-1] - whole[middle]
        if (opener := self.opener(start)) is not None and opener < start:
            sums = small if opener < shrunk else whole
            tokens += sums[opener + 1] - sums[opener]
        return tokens

    def shrunk(self, at: int) -> Message:
        """A long message as it is shown once it is old."""
        if at not in self._slices:
            self._slices[at] = with_cut_parts(
                self.messages[at], self._shrunk_tokens, self.question(at), self.count
            )
        return self._slices[at]

    def _shrunk_tokens(self, part: Part) -> int:
        """The most that a part costs once it is old."""
        is_result = part.kind == "result" or (part.kind == "other" and part.type.endswith(_SERVER_RESULTS))
        if is_result and part.tokens > self._result_tokens * 1.25:
            return self._result_tokens
        return self._budget // 4 if part.tokens > self._budget and part.kind != "thinking" else part.tokens

    def shrinking(self, start: int, end: int) -> list[int]:
        """The messages in this range that are shown as slices once they are old."""
        return self._long[bisect_left(self._long, start) : bisect_left(self._long, end)]

    def _append(self, message: Message) -> None:
        at, role = len(self.messages), message.role
        self.has_tools |= role == "tool"
        if role == "user":
            self.turns.append(at)
        if role == "user" or (role == "assistant" and (not at or self.messages[-1].role != "assistant")):
            self.steps.append(at)
        if role == "system" and at == self.lead:
            self.lead += 1
        elif role == "system" or (
            not message.is_plain and any(p.type == "compaction" for p in message.parts)
        ):
            self.standing += [] if message.raw.get("clear_at") == "next_user_message" else [at]
        is_short = message.is_plain and message.tokens <= self._budget
        saved = 0 if is_short else sum(part.tokens - self._shrunk_tokens(part) for part in message.parts)
        if saved:
            self._long.append(at)
        self.messages.append(message)
        self.totals.append(self.totals[-1] + message.tokens)
        self._shrunk_totals.append(self._shrunk_totals[-1] + message.tokens - saved)

    def _truncate(self, length: int) -> None:
        del self.messages[length:], self.totals[length + 1 :], self._shrunk_totals[length + 1 :]
        for positions in (self.turns, self.steps, self.standing, self._long):
            del positions[bisect_left(positions, length) :]
        for placed in (self.resets, self.moves, self.claims, self.summaries):
            while placed and placed[-1].length > length:
                placed.pop()
        self.resets = [reset for reset in self.resets if reset.length < length or not reset.is_detected]
        self._slices = {at: small for at, small in self._slices.items() if at < length}
        self.lead = min(self.lead, length)
