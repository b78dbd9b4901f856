"""Finds the later messages that may correct an earlier one, so that no window holds it without them.

No rule can tell for sure what "scratch that" takes back. A correction that is brought along needlessly
costs a line, and one that is missed misleads the model, so the links err on the side of too many.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from ctxmode.chat.formats.messages import Message, shared_length
from ctxmode.chat.recall import cues
from ctxmode.chat.recall.questions import SENTENCE, query_of
from ctxmode.chat.slices import ends_of
from ctxmode.text.terms import telling_terms

# How many of the user's messages later one may still correct, with no word in common.
_CHANGE_REACH = 16
_OBJECTION_REACH = 2
_CLOSE = 2
_CHANGE_SECONDS = 7 * 24 * 3600  # further apart, a change has to say what it is about
_SHARED_WORDS = 1 / 3  # of the shorter one's, for two messages to be about one thing
_MOST_LINKS = 2  # of each kind, from one message
_MOST_CORRECTIONS = 24  # of corrections of corrections, that are followed
_MOST_SEARCHED = 200  # of the latest changes, for words in common
_LONGEST_QUOTE = 300  # characters

_ATTRIBUTE = cues.Cue(
    english=(
        r" (?:my (?:new )?(\w+(?: \w+)?) (?:is|are)"
        r"|i (?:now )?(live|work) (?:in|at|for|on)"
        r"|(call) me)\b"
    ),
    chinese=(
        r"(地址|电话|手机|邮箱|预算|尺码|生日)\w{0,2}[是为:]"
        r"|我的新?(\w{1,6}?)是"
        r"|我(?:现在)?(住|叫|姓)"
    ),
)
_VALUE = cues.Cue(
    english=r"\d| (?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tomorrow)\b",
    chinese="[一二两三四五六七八九十][元块天月号点位人个件]|[明后]天|(?:周|星期)[一二三四五六日天]",
)


class _Update(NamedTuple):
    """A user's message that may correct one from any time before it."""

    position: int
    time: float
    reading: "_Reading"


class _Reading:
    """What one message's words show, each thing worked out when it is first needed."""

    def __init__(self, message: Message) -> None:
        self.message = message
        self._text = ends_of(message.text)
        self._lowered = cues.lowered(self._text)
        self.is_change = message.role == "user" and bool(cues.CHANGE.search(self._lowered))
        self.attribute = _attribute_in(self._lowered)
        """What it gives a value to, as "address" in "my address is…"."""

    @cached_property
    def is_objection(self) -> bool:
        return bool(cues.OBJECTION.search(self._lowered))

    @cached_property
    def has_value(self) -> bool:
        return bool(_VALUE.search(self._lowered))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(cues.NAME.findall(self._text))

    @cached_property
    def is_lasting(self) -> bool:
        kinds = (cues.RULE, cues.LIMIT, cues.IDENTITY)
        return self.message.role == "user" and any(cue.search(self._lowered) for cue in kinds)

    @cached_property
    def terms(self) -> frozenset[int]:
        if self.is_change:
            return frozenset(query_of(correction_text(self.message)).terms)
        return frozenset(telling_terms(self._text).terms)  # its small talk meets none, and may stay

    @cached_property
    def enough_shared(self) -> float:
        """How many of its terms another message must have, to be about the same thing."""
        return _SHARED_WORDS * len(self.terms)


class _Updates:
    """The messages that may correct one from any time before them. Few turns add one, so links are kept."""

    def __init__(self, updates: list[_Update]) -> None:
        self.all = updates
        self.changes = [update for update in updates if update.reading.is_change]
        self.changed_at = [change.position for change in self.changes]
        self._links: dict[_Reading, list[int]] = {}
        self.followed: dict[tuple[_Reading, ...], list[int]] = {}
        """A message's corrections, by it and the turns that may object to it. Nothing else changes them."""

    def about(self, reading: _Reading, position: int) -> list[int]:
        """The latest that are about the same thing as this message."""
        if reading not in self._links:
            restated = []
            if reading.attribute:
                restated = [update for update in self.all if update.reading.attribute == reading.attribute]
            links = _later(restated, reading, position)[-1:]
            self._links[reading] = (
                links + _later(self._sharing_words(reading), reading, position)[-_MOST_LINKS:]
            )
        return self._links[reading]

    @cached_property
    def _by_term(self) -> dict[int, list[int]]:
        by_term: dict[int, list[int]] = {}
        for number in range(max(len(self.changes) - _MOST_SEARCHED, 0), len(self.changes)):
            for term in self.changes[number].reading.terms:
                by_term.setdefault(term, []).append(number)
        return by_term

    def _sharing_words(self, reading: _Reading) -> list[_Update]:
        if not self.changes:
            return []
        terms = reading.terms & self._by_term.keys()
        shared = Counter(chain.from_iterable(map(self._by_term.__getitem__, terms)))
        enough = reading.enough_shared
        return [
            self.changes[number]
            for number, count in shared.items()
            if count >= enough or count >= self.changes[number].reading.enough_shared
        ]


class Corrections:
    """The links among some messages. Branches and threads may share it."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._readings: dict[int, _Reading] = {}  # shared with branches, which may have other messages
        self._turns: list[int] = []
        self._updates = _Updates([])

    def of(self, messages: list[Message], *, known: int = 0) -> "Corrections":
        """Those of these messages, reusing as much of this as still holds: the first `known`, if given."""
        known = known or shared_length(self.messages, messages)
        other = Corrections()
        other.messages = messages
        if known and known == len(self.messages):
            other._readings = self._readings
        else:
            other._readings = {at: reading for at, reading in self._readings.copy().items() if at < known}
        new_turns = [at for at in range(known, len(messages)) if messages[at].role == "user"]
        other._turns = self._turns[: bisect_left(self._turns, known)]
        other._turns += new_turns
        updates = self._updates.all[: bisect_left(self._updates.all, (known,))]
        for position in new_turns:
            reading = other._reading(position)
            if reading.is_change or reading.attribute:
                updates.append(_Update(position, messages[position].time, reading))
        is_same = updates and updates == self._updates.all
        other._updates = self._updates if is_same else _Updates(updates)
        return other

    def changes(self, first: int, end: int) -> list[int]:
        """The messages in this range that say outright that something no longer holds."""
        return [change.position for change in self._updates.changes if first <= change.position < end]

    def after(self, position: int) -> list[int]:
        """The messages that must be shown with this one: its corrections, and theirs in turn."""
        key = tuple(map(self._reading, [position, *self._next_turns(position, _OBJECTION_REACH)]))
        if key not in self._updates.followed:
            self._updates.followed[key] = self._follow(position)
        return self._updates.followed[key]

    def _follow(self, position: int) -> list[int]:
        unread = self._likely(position) + self._possible(position)
        found: set[int] = set()
        while unread and len(found) < _MOST_CORRECTIONS:
            correction = unread.pop()
            if correction not in found and correction != position:
                found.add(correction)
                unread += self._likely(correction)
        return sorted(found.union(unread) - {position})

    def _reading(self, position: int) -> _Reading:
        reading = self._readings.get(position)
        if reading is None or reading.message is not self.messages[position]:
            reading = self._readings[position] = _Reading(self.messages[position])
        return reading

    def _likely(self, position: int) -> list[int]:
        """A change that follows at once, and what is about the same thing however much later."""
        return self._next_changes(position, _CLOSE) + self._updates.about(self._reading(position), position)

    def _possible(self, position: int) -> list[int]:
        """What may correct it with no word in common."""
        reading = self._reading(position)
        links = []
        if reading.has_value or self._names_something(position):
            following = self._next_turns(position, _OBJECTION_REACH)
            links = [turn for turn in following if _may_replace(self._reading(turn), reading)][-_MOST_LINKS:]
        if reading.message.role == "user" and self._updates.changes:
            for change in self._next_changes(position, _CHANGE_REACH):
                if abs(self.messages[change].time - reading.message.time) <= _CHANGE_SECONDS:
                    links.append(change)
            if reading.is_lasting:
                changes = _later(self._updates.changes, reading, position)
                links += changes[:1] + changes[-_MOST_LINKS:]
        return links

    def _names_something(self, position: int) -> bool:
        """Whether it has a name in it that is not just a speaker's, as in "thanks Ann"."""
        speakers = {message.name for message in self.messages[max(position - 1, 0) : position + 2]}
        return not self._reading(position).names <= speakers

    def _next_turns(self, position: int, count: int) -> list[int]:
        first = bisect_right(self._turns, position)
        return self._turns[first : first + count]

    def _next_changes(self, position: int, turns: int) -> list[int]:
        """The first changes within so many of the user's messages."""
        changes = self._updates.changed_at
        first = bisect_right(changes, position)
        reach = bisect_right(self._turns, position) + turns
        end = self._turns[reach] if reach < len(self._turns) else len(self.messages)
        return [change for change in changes[first : first + _MOST_LINKS] if change < end]


def _later(updates: list[_Update], reading: _Reading, position: int) -> list[int]:
    """Those said after a message, oldest first. Conversations may overlap, so time counts too."""
    if not updates:
        return []
    time = reading.message.time
    later = [update for update in updates if update.position > position or update.time > time]
    return [update.position for update in sorted(later, key=attrgetter("time", "position"))]


def correction_text(message: Message) -> str:
    """What to quote of a correction: all of a short one, and of a long one the part that corrects."""
    text = message.text
    if len(text) <= _LONGEST_QUOTE:
        return text
    sentences = SENTENCE.findall(ends_of(text))
    first = next((at for at, sentence in enumerate(sentences) if _corrects(sentence)), 0)
    return "".join(sentences[first : first + 2]).strip()[:_LONGEST_QUOTE]


def _corrects(sentence: str) -> bool:
    lowered = cues.lowered(sentence.strip())
    return bool(cues.CHANGE.search(lowered) or _attribute_in(lowered))


def _attribute_in(lowered: str) -> str:
    found = _ATTRIBUTE.search(lowered)
    return "".join(found.groups("")) if found else ""


def _may_replace(later: _Reading, earlier: _Reading) -> bool:
    return later.is_objection or (later.has_value and earlier.has_value)
