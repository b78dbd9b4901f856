"""What each remedy would have saved of one conversation, in US dollars. Only sizes and times are replayed."""

from collections import deque

from msgspec import Struct

from ctxmode.agents import commands
from ctxmode.agents.bill.blocks import Block, Part
from ctxmode.agents.bill.steps import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Step

AUDITED_SHARE = 0.2  # of the standing prompt. A transcript does not say what is in it

_TOKENS_AN_O200K = 1.2  # slicing's settings are in o200k tokens, and a provider counts more
_TOOL_TOKENS = 150  # the tool that reads back joins the standing prompt

# The `agent` window mode.
_LINE_NUMBER_TOKENS = 3.2  # saved for each line of a read
_RETIREMENT_AGE = 15  # requests
_COLD_RETIREMENT_AGE = 3  # when the cache has expired anyway
_REPAID_WITHIN = 7  # requests
_STUB_TOKENS = 70  # what stays of a retired block
_NET_OF_READING_BACK = 0.7  # of a retirement; fitted to the mode itself, which keeps what is still in use


def smaller_standing_prompt(steps: list[Step]) -> float:
    return AUDITED_SHARE * sum([step.cost(0, step.standing) for step in steps])


def long_cache(steps: list[Step]) -> float:
    """Every write is dearer, and a pause of up to an hour costs no rewrite."""
    saved = 0.0
    for step in steps:
        rates = step.rates
        if step.cache_seconds == LONG_CACHE_SECONDS or rates.hour_write <= rates.cache_write:
            continue
        saved -= step.usage.cache_write * (rates.hour_write - rates.cache_write)
        if SHORT_CACHE_SECONDS < step.pause <= LONG_CACHE_SECONDS:
            saved += min(step.missed, step.usage.cache_write) * (rates.hour_write - rates.cache_read)
    return saved


def short_cache(steps: list[Step]) -> float:
    """Every write is cheaper, and a pause of over five minutes costs a rewrite."""
    saved = 0.0
    for step in steps:
        rates = step.rates
        if step.cache_seconds == SHORT_CACHE_SECONDS:
            continue
        saved += step.usage.hour_write * (rates.hour_write - rates.cache_write)
        # A history's first request may have read what another session wrote, at an unknown time.
        if step.pause > SHORT_CACHE_SECONDS or not step.carried:
            saved -= step.usage.cache_read * (rates.cache_write - rates.cache_read)
    return saved


def slicing(steps: list[Step], *, threshold: int, budget: int) -> float:
    """Each large result of a command or an MCP tool enters as a slice. Nothing is read back."""
    saved = 0.0
    absent = 0.0
    for step in steps:
        absent *= step.kept
        saved += absent * step.history_rate
        for block in step.blocks:
            if block.tokens > max(threshold, budget) * _TOKENS_AN_O200K and _is_sliceable(block):
                cut = block.tokens - budget * _TOKENS_AN_O200K
                saved += cut * step.entry_rate
                absent += cut
    return saved - _tool_cost(steps)


def agent_mode(steps: list[Step]) -> float:
    """Reads are trimmed as they enter, and old results and edits retire when that pays."""
    saved = 0.0
    window = _Window()
    for step in steps:
        if not step.carried:
            window = _Window()
        saved += window.send(step)
    return saved - _tool_cost(steps)


def _is_sliceable(block: Block) -> bool:
    if not (block.is_result and block.command):
        return False
    return not (block.command_line and commands.is_verbatim_read(block.command_line))


def _tool_cost(steps: list[Step]) -> float:
    return _TOOL_TOKENS * sum([step.rate(0, step.standing) for step in steps])


class _Batch(Struct):
    """What could retire of one request's blocks."""

    number: int
    start: float
    """The tokens that had entered before it."""
    gain: float


class _Window:
    """A history under the `agent` mode, as running sums."""

    def __init__(self) -> None:
        self._requests = 0
        self._entered = 0.0
        self._absent = 0.0
        self._young: deque[_Batch] = deque()
        self._old: list[_Batch] = []
        self._old_gain = 0.0

    def send(self, step: Step) -> float:
        """What the mode saves of this request."""
        self._requests += 1
        self._absent *= step.kept
        saved = self._absent * step.history_rate
        if self._young or self._old:
            saved += self._retire(step)
        return saved + self._enter(step)

    def _retire(self, step: Step) -> float:
        age = _COLD_RETIREMENT_AGE if step.has_expired else _RETIREMENT_AGE
        while self._young and self._requests - self._young[0].number >= age:
            self._old.append(self._young.popleft())
            self._old_gain += self._old[-1].gain
        if not self._old:
            return 0
        read_rate = step.rates.cache_read
        rewritten = self._entered - self._old[0].start - self._old_gain
        repayment = self._old_gain * read_rate * _REPAID_WITHIN
        if not step.has_expired and rewritten * (step.fresh_rate - read_rate) > repayment:
            return 0
        rewrite_cost = rewritten * (step.fresh_rate - step.history_rate)  # none, if the cache missed anyway
        # The host may have dropped some of it already.
        remaining = max(step.carried - step.standing - self._absent, 0)
        gain = min(self._old_gain, remaining) * _NET_OF_READING_BACK
        self._absent += gain
        self._old = []
        self._old_gain = 0
        return gain * step.history_rate - rewrite_cost

    def _enter(self, step: Step) -> float:
        batch = _Batch(self._requests, start=self._entered, gain=0)
        trimmed = 0.0
        for block in step.blocks:
            trim = min(block.line_numbers * _LINE_NUMBER_TOKENS, block.tokens)
            trimmed += trim
            self._entered += block.tokens - trim
            if block.is_result or block.part is Part.EDITS:
                batch.gain += max(block.tokens - trim - _STUB_TOKENS, 0)
        if batch.gain:
            self._young.append(batch)
        self._absent += trimmed
        return trimmed * step.entry_rate
