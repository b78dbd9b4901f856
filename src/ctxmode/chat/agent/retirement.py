"""Decides when bodies are retired.

It takes messages one by one, and looks at nothing but them and their times. So the same history gives the
same window, whenever and wherever it is built.
"""

from datetime import UTC, datetime
from typing import NamedTuple

from ctxmode.chat.agent import stubs
from ctxmode.chat.agent.activity import Activity, Body
from ctxmode.chat.agent.archive import Archive
from ctxmode.chat.agent.cache import CacheTerms
from ctxmode.chat.agent.entry import Entry
from ctxmode.chat.agent.folding import Folder
from ctxmode.chat.agent.need import chance_of_need
from ctxmode.chat.formats.messages import Counter, Message
from ctxmode.chat.log.history import History
from ctxmode.chat.window.explanation import CACHED_COST

_YOUNGEST = 4  # requests. What is newer always stays
_STILL_EDITING = 3  # requests. So long after an edit, what is known of that file stays
_FOLDED_AFTER = 4  # requests
# A body stays while its tokens are fewer than these, times the chance that it is needed.
_MISS_TOKENS = 9000
_MISS_TOKENS_AFTER_PAUSE = 2000  # what stays then is written again at once, and the work often moves on
_REPAID_WITHIN = 8  # requests
_LEAST_BATCH = 1000  # tokens
_LEFT_BEFORE_EDGE = 8000  # tokens


class Batch(NamedTuple):
    """Bodies to retire together."""

    bodies: list[Body]
    start: int
    """The position from which the cache is written again."""
    gain: float
    """What that saves, less the rewriting of the cache, in uncached tokens."""


class Retirement:
    """A conversation as the `agent` mode shows it.

    Args:
        shown: An empty history, which it fills.
        terms: The cache's.
        archive: Where bodies go. Without one, results are only trimmed.
        count: Counts tokens.
    """

    def __init__(self, shown: History, terms: CacheTerms, archive: Archive | None, count: Counter) -> None:
        self.shown = shown
        self.activity = Activity()
        self.bodies: list[Body] = []
        """Those still in view, oldest first."""
        self.retired_tokens = 0
        self.is_trimmed = False
        self._terms = terms
        self._count = count
        self._entry = Entry(self.activity, archive, count)
        self._folder = Folder(archive, count) if archive else None
        self._unfolded: list[Message] = []
        self._request_ends: list[int] = []  # how many messages each answered request had
        self._edge = 0  # the request whose end has a breakpoint, from which the cache is cheaply rewritten
        self._cached = 0  # how many messages the cache holds
        self._expires = 0.0

    @property
    def requests_since_edge(self) -> int:
        """How many requests ago the one was that ended at the edge of what is retired."""
        return sum(map(self._is_shown, self._request_ends[self._edge :]))

    def add(self, message: Message) -> None:
        """Take in the next message. Any but a reply may end a request, so what is due is retired then."""
        messages = self.shown.messages
        if message.role == "assistant" and messages and messages[-1].role != "assistant":
            self._note_request(messages[-1])
        elif message.role == "user":
            self.activity.begin_turn()
        entered, bodies = self._entry.admit(message, len(messages))
        self.shown.replace_from(len(messages), [entered])
        self._unfolded.append(entered)
        self.bodies += bodies
        self.is_trimmed |= entered is not message
        if message.role == "assistant" or not self._folder:
            return
        if _seconds(message.at) > self._expires:
            self._cached = 0
        batch = self._best_batch()
        if batch and batch.gain > 0:
            self._retire(batch, self._folder)

    def _note_request(self, latest: Message) -> None:
        self._cached = len(self.shown.messages)
        self._request_ends.append(self._cached)
        self._expires = _seconds(latest.at) + self._terms.life
        self.activity.request += 1

    def _best_batch(self) -> Batch | None:
        """Of all that is due, or else of what is due after the edge."""
        due = self._due()
        if not due:
            return None
        edge = self._request_ends[self._edge] if self._request_ends else 0
        batches = [self._batch(due, start) for start in (edge, 0)]
        return max(batches, key=lambda batch: batch.gain)

    def _due(self) -> list[Body]:
        """The bodies that cost more to keep than they are likely to be worth."""
        due = []
        bases = set()
        for body in reversed(self.bodies):
            if not (body in bases or self._is_in_use(body) or self._is_worth_keeping(body)):
                due.append(body)
            elif body.base:
                bases.add(body.base)
        return due[::-1]

    def _is_in_use(self, body: Body) -> bool:
        now = self.activity.request
        if now - max(body.entered, body.used) < _YOUNGEST:
            return True
        edits = [self.activity.files[name].edited for name in body.files]
        is_current = body.kind in ("read", "written") and 2 * len(body.lines) > body.line_count
        return is_current and any(now - edited < _STILL_EDITING for edited in edits)

    def _is_worth_keeping(self, body: Body) -> bool:
        tokens = body.tokens - stubs.STUB_TOKENS
        if body.base:  # which cannot go before it
            tokens += body.base.tokens
        miss_tokens = _MISS_TOKENS if self._cached else _MISS_TOKENS_AFTER_PAUSE
        return tokens <= miss_tokens * chance_of_need(body, self.activity)

    def _batch(self, due: list[Body], start: int) -> Batch:
        """The due bodies from `start` on. All that the cache holds from there must be written again."""
        bodies = [body for body in due if body.position >= start]
        saved = sum(body.tokens - stubs.STUB_TOKENS for body in bodies)
        if saved < _LEAST_BATCH:
            return Batch([], start, 0)
        totals = self.shown.totals
        lost = max(totals[self._cached] - totals[start], 0)
        write_cost = self._terms.write_cost
        rewriting = lost * (write_cost - CACHED_COST) - saved * write_cost
        return Batch(bodies, start, saved * CACHED_COST * _REPAID_WITHIN - rewriting)

    def _retire(self, batch: Batch, folder: Folder) -> None:
        archive = folder.archive
        for body in batch.bodies:
            names = self.activity.remove(body)
            handle = archive.keep(body.text, body.call.subject)
            if handle:
                message = self._unfolded[body.position]
                parts = list(message.parts)
                recall = archive.recall.replace("HANDLE", handle)
                parts[body.index] = stubs.without(
                    body, parts[body.index], recall=recall, names=names, count=self._count
                )
                self._unfolded[body.position] = message.with_parts(parts)
            body.is_retired = True
        self.bodies = [body for body in self.bodies if not body.is_retired]

        tokens_before = self.shown.totals[-1]
        recent = self._request_ends[-_FOLDED_AFTER:][0]
        in_use = {body.position for body in self.bodies}
        folded = folder.folded(self._unfolded, start=batch.start, end=recent, in_use=in_use)
        self.shown.replace_from(batch.start, folded)
        self.retired_tokens += tokens_before - self.shown.totals[-1]
        self._cached = min(self._cached, batch.start)
        self._move_edge()

    def _move_edge(self) -> None:
        """Put it where so little is left before it that the next batch can do without that."""
        left = 0
        edge = len(self._request_ends) - 1
        for body in self.bodies:
            left += body.tokens
            if left > _LEFT_BEFORE_EDGE:
                edge = body.entered - 1
                break
        while edge > 0 and not self._is_shown(self._request_ends[edge]):
            edge -= 1
        self._edge = max(edge, 0)

    def _is_shown(self, request_end: int) -> bool:
        """Whether a request's last message is still in the window, and not folded into a later one."""
        return bool(self.shown.messages[request_end - 1].parts)


def _seconds(at: str) -> float:
    time = datetime.fromisoformat(at)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
