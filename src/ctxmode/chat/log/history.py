"""A conversation's state, with running sums so that no build has to look at every message.

A position is an index into `messages`. A turn starts at a user's message, its opener. A step starts there,
or at a reply.
"""

import copy
from bisect import bisect_left, bisect_right

from msgspec.structs import replace

from ctxmode.chat.formats.costs import measured
from ctxmode.chat.formats.frames import CHINESE, ENGLISH, language_of
from ctxmode.chat.formats.media import TILES, ImagePricing
from ctxmode.chat.formats.messages import Message, Part
from ctxmode.chat.formats.pairing import is_server_result
from ctxmode.chat.formats.reading import read
from ctxmode.chat.log import events
from ctxmode.chat.slices import Slicer, ends_of

_SHRINKING_SERVER_BLOCKS = ("_tool_result", "mcp_call")
_RESULTS_A_BUDGET = 16  # an old tool result shrinks to so small a part of the budget,
_SMALLEST_RESULT = 80  # within these bounds
_LARGEST_RESULT = 250
_WORTH_SHRINKING = 1.25  # times its shrunk size
_CHINESE_SHARE = 1 / 3  # of the user's turns. In any language, many are only a code or "OK"
_OVERSIZED_PARTS_A_BUDGET = 4  # any other old part shrinks only if it is over the whole budget


class History:
    """What a conversation's events add up to."""

    def __init__(self, slicer: Slicer, budget: int) -> None:
        self.slicer = slicer
        self.count = slicer.count
        self._budget = budget
        self._result_tokens = min(max(budget // _RESULTS_A_BUDGET, _SMALLEST_RESULT), _LARGEST_RESULT)
        self.image_pricing = TILES

        self.messages: list[Message] = []
        self.totals = [0]
        """The tokens of all the messages before each position."""
        self.turns: list[int] = []
        """Where each user turn starts."""
        self.steps: list[int] = []
        """Where a window may start: never between a call and its result, or inside a running program."""
        self.standing: list[int] = []
        """System messages and compactions, which outlast the turns around them."""
        self.compactions: list[int] = []
        self.lead = 0
        """How many system messages it starts with."""
        self.has_tools = False
        self.signed_formats: set[str] = set()
        """The formats of the messages that have held signed thinking."""
        self.server_calls: set[str] = set()
        """The ids of the calls that the provider ran itself."""
        self._programs: dict[str, str] = {}  # of the calls that running code made, by the call's id
        self._chinese_turns: list[int] = []
        self._shrunk_totals = [0]
        self._shrinkable: list[int] = []
        self._shrunk: dict[int, Message] = {}

        self.last_mark = ""
        """Of the window that the next message answers; "" if none was built."""
        self.pins: list[str] = []
        self.undone: list[Message] = []
        self.resets: list[events.Reset] = []
        self.moves: list[events.Moved] = []
        self.refusals: list[events.ThinkingRefused] = []
        self.claims: list[events.Claimed] = []
        self.summaries: list[events.Summarised] = []
        self.calibrations: dict[str, events.Calibrated] = {}
        self.usage = events.Usage()

    # Changing it

    def apply(self, event: events.Event) -> None:
        """Take in the next event."""
        match event:
            case events.Said():
                self._add(event)
            case events.Shown():
                self.last_mark = event.mark
            case events.Rewound():
                self.undone += self.messages[event.length :]
                self._go_back(event.length)
            case events.Pinned():
                self.pins = [pin for pin in self.pins if pin != event.text]
                if not event.is_removed:
                    self.pins.append(event.text)
            case events.Reset():
                self.resets.append(event)
            case events.Moved():
                self.moves.append(event)
            case events.ThinkingRefused():
                self.refusals.append(event)
            case events.Claimed():
                self.claims.append(event)
            case events.Summarised():
                # The last claim loses its deadline, and stays to say how far summaries have been tried.
                self.claims = [events.Claimed(claim.length) for claim in self.claims[-1:]]
                if event.text:
                    self.summaries.append(event)
            case events.Calibrated():
                self.calibrations[event.model] = event
            case events.Usage():
                self.usage += event

    def price_images(self, pricing: ImagePricing) -> None:
        """Measure its images again, if the model that it is now built for charges otherwise."""
        if pricing == self.image_pricing:
            return
        self.image_pricing = pricing
        first = next((at for at, message in enumerate(self.messages) if _has_image(message)), None)
        if first is None:
            return
        later = self.messages[first:]
        self._drop_messages(first)
        for message in later:
            if _has_image(message):  # branches share messages, so it is copied
                message = replace(message, parts=[copy.copy(part) for part in message.parts])
                measured(message, self.count, pricing)
            self._append(message)

    def branch(self, length: int) -> "History":
        """A copy of the first messages, with nothing that was learnt from later ones."""
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict | set):
                setattr(other, name, value.copy())
        other.undone = []
        other.claims = []
        other.usage = events.Usage()
        other._go_back(length)
        if not length:
            other.calibrations = {}
            other.last_mark = ""
        return other

    def emptied(self) -> "History":
        """A history that measures as this one does, and has no messages."""
        return History(self.slicer, self._budget)

    def replace_from(self, position: int, messages: list[Message]) -> None:
        """Put messages that have been measured in the place of those from this position on."""
        if position < len(self.messages):
            self._drop_messages(position)
        for message in messages:
            self._append(message)

    def showing(self, edited: "History") -> "History":
        """This history with another's edits of its messages, to build a window from. Change neither."""
        view = copy.copy(self)
        view.messages = edited.messages
        view.totals = edited.totals
        view._shrunk_totals = edited._shrunk_totals
        view._shrinkable = edited._shrinkable
        view._shrunk = edited._shrunk
        return view

    def as_events(self) -> list[events.Event]:
        """Events that add up to this history, to start a stored branch with."""
        said = [events.Said(m.raw, m.format, at=m.at, seen=m.seen) for m in self.messages]
        shown = [events.Shown(self.last_mark)] if self.last_mark else []
        return [
            *said,
            *shown,
            *map(events.Pinned, self.pins),
            *self.resets,
            *self.moves[-1:],
            *self.refusals[-1:],
            *self.summaries,
            *self.calibrations.values(),
        ]

    @property
    def language(self) -> str:
        """The language that the user writes in, as far as our frames tell them apart."""
        return CHINESE if len(self._chinese_turns) > _CHINESE_SHARE * len(self.turns) else ENGLISH

    # Finding places in it

    @property
    def floor(self) -> int:
        """Where the present topic starts."""
        if not self.resets:
            return self.lead
        return max(self.lead, self.resets[-1].length)

    @property
    def recall_floor(self) -> int:
        """The first message that may be recalled."""
        return max([self.lead, *(reset.length for reset in self.resets if not reset.is_detected)])

    @property
    def summary(self) -> events.Summarised | None:
        """A model's latest summary of the present topic."""
        if self.summaries and self.summaries[-1].first == self.floor:
            return self.summaries[-1]
        return None

    @property
    def last_step(self) -> int:
        """The latest place where a window may start."""
        return max([self.floor, *self.steps[-1:]])

    @property
    def previous_turn(self) -> int:
        """Where the turn before the present one starts."""
        return max([self.floor, *self.turns[-2:-1]])

    def opener(self, position: int) -> int | None:
        """The user's message that began the turn at this position, in the present topic."""
        turns_begun = bisect_right(self.turns, position)
        if turns_begun and self.turns[turns_begun - 1] >= self.floor:
            return self.turns[turns_begun - 1]
        return None

    def question(self, position: int) -> str:
        """What the user asked in the turn at this position."""
        opener = self.opener(position)
        return "" if opener is None else ends_of(self.messages[opener].text)

    def last_exchange(self, opener: int) -> str:
        """The question and the last answer of the turn before this one."""
        previous = self.opener(opener - 1)
        if previous is None:
            return ""
        positions = sorted({previous, opener - 1})
        return " ".join(ends_of(self.messages[at].text) for at in positions)

    def attachments(self) -> list[int]:
        """The messages with the present question's images and files: all the user's since the last reply."""
        opener = self.opener(len(self.messages))
        if opener is None:
            return []
        positions = []
        for at in range(opener, self.floor - 1, -1):
            message = self.messages[at]
            if message.role not in ("user", "system"):
                break
            if message.role == "user" and any(part.is_media for part in message.parts):
                positions.append(at)
        return positions

    # Costs

    def cost(self, start: int, shrunk: int) -> int:
        """The tokens of a window from `start`, in which what is before `shrunk` has shrunk.

        One that starts inside a turn keeps that turn's opener.
        """
        first_whole = max(start, shrunk)
        tokens = self._shrunk_totals[first_whole] - self._shrunk_totals[start]
        tokens += self.totals[-1] - self.totals[first_whole]
        opener = self.opener(start)
        if opener is not None and opener < start:
            totals = self._shrunk_totals if opener < shrunk else self.totals
            tokens += totals[opener + 1] - totals[opener]
        return tokens

    def shrinking(self, start: int, end: int) -> list[int]:
        """The messages in this range that are shown as slices once they are old."""
        return self._shrinkable[bisect_left(self._shrinkable, start) : bisect_left(self._shrinkable, end)]

    def shrunk(self, position: int) -> Message:
        """A long message as it is shown once it is old."""
        if position not in self._shrunk:
            question = self.question(position)
            message = self.messages[position]
            self._shrunk[position] = self.slicer.cut_message(message, self._shrunk_tokens, question)
        return self._shrunk[position]

    def _shrunk_tokens(self, part: Part) -> int:
        """The most that a part costs once it is old."""
        if part.is_fixed or part.kind == "thinking":
            return part.tokens
        is_result = part.kind == "result" or (
            part.kind == "other" and part.type.endswith(_SHRINKING_SERVER_BLOCKS)
        )
        if is_result and part.tokens > self._result_tokens * _WORTH_SHRINKING:
            return self._result_tokens
        if part.tokens > self._budget:
            return self._budget // _OVERSIZED_PARTS_A_BUDGET
        return part.tokens

    # Keeping the sums

    def _add(self, event: events.Said) -> None:
        message = read(event.message, event.format)
        message.at = event.at
        message.seen = event.seen or self.last_mark
        if not message.is_plain:
            self._link_calls(message)
            if any(part.is_signed for part in message.parts):
                self.signed_formats.add(message.format)
        self._append(measured(message, self.count, self.image_pricing))
        self.last_mark = ""

    def _link_calls(self, message: Message) -> None:
        """Only a call says that running code made it, so its result learns that from here."""
        for part in message.parts:
            if part.kind == "call" and part.program:
                self._programs[part.id] = part.program
            elif part.kind == "call":
                self._programs.pop(part.id, None)
            elif part.kind == "result":
                part.program = part.program or self._programs.get(part.id, "")
            elif part.kind == "other" and part.id and not is_server_result(part):
                self.server_calls.add(part.id)

    def _append(self, message: Message) -> None:
        position = len(self.messages)
        role = message.role
        if role == "tool":
            self.has_tools = True
        if role == "user":
            self.turns.append(position)
            if language_of(message.text) == CHINESE:
                self._chinese_turns.append(position)
        if role == "user" or self._starts_reply(message):
            self.steps.append(position)

        if role == "system" and position == self.lead:
            self.lead += 1
        elif role == "system" and message.raw.get("clear_at") != "next_user_message":
            self.standing.append(position)
        elif message.has_compaction:
            self.standing.append(position)
            self.compactions.append(position)

        saved = 0
        if not message.is_plain or message.tokens > self._budget:
            saved = sum(part.tokens - self._shrunk_tokens(part) for part in message.parts)
        if saved:
            self._shrinkable.append(position)
        self.messages.append(message)
        self.totals.append(self.totals[-1] + message.tokens)
        self._shrunk_totals.append(self._shrunk_totals[-1] + message.tokens - saved)

    def _starts_reply(self, message: Message) -> bool:
        if message.role != "assistant" or (self.messages and self.messages[-1].role == "assistant"):
            return False
        if message.is_plain:
            return True
        # A call from code that an earlier message started is part of that message's step.
        started_here = {part.id for part in message.parts if not is_server_result(part)}
        return all(part.program in started_here for part in message.parts if part.is_for_program)

    def _go_back(self, length: int) -> None:
        if length < len(self.messages):
            self.last_mark = self.messages[length].seen
        self._drop_messages(length)
        for placed in (self.resets, self.moves, self.claims, self.summaries, self.refusals):
            while placed and placed[-1].length > length:
                placed.pop()
        self.resets = [reset for reset in self.resets if reset.length < length or not reset.is_detected]

    def _drop_messages(self, length: int) -> None:
        del self.messages[length:]
        del self.totals[length + 1 :]
        del self._shrunk_totals[length + 1 :]
        kinds = (self.turns, self.steps, self.standing, self.compactions)
        for positions in (*kinds, self._chinese_turns, self._shrinkable):
            del positions[bisect_left(positions, length) :]
        self._shrunk = {at: message for at, message in self._shrunk.items() if at < length}
        self.lead = min(self.lead, length)


def _has_image(message: Message) -> bool:
    return not message.is_plain and any(part.kind == "image" or part.media for part in message.parts)
