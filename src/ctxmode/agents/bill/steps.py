"""A transcript as priced steps: what each request carried over, what it added, and what it paid for both."""

from msgspec import Struct

from ctxmode.agents.bill.blocks import Block, Part, call_blocks, text_block
from ctxmode.agents.transcripts import Request, Transcript, Usage
from ctxmode.models import prices

SHORT_CACHE_SECONDS = 300
LONG_CACHE_SECONDS = 3600

_RESTART_SHARE = 0.5  # a context that falls below this share of the last was compacted, marked or not
_LEAST_SCALE = 0.5  # growth below this share of the estimate means that the host dropped something older
_MOST_SCALE = 1.5  # growth above it is something that the transcript does not show, such as an image
_FREE = prices.Rates()


class Step(Struct):
    """One request. Its context is the standing prompt, then earlier blocks, then its own `blocks`."""

    request: Request
    rates: prices.Rates
    """All zero unless it is charged and its model is listed."""
    is_charged: bool
    """One that is not, such as a copy, still shapes the history."""
    is_listed: bool
    cache_seconds: int
    pause: float = 0
    """Seconds since the last request."""
    standing: float = 0
    carried: float = 0
    """Tokens that the last request sent too. 0 where a history starts."""
    kept: float = 0
    """The share of the earlier blocks that the host still sends."""
    blocks: list[Block] = []

    @property
    def usage(self) -> Usage:
        return self.request.usage

    @property
    def fresh_rate(self) -> float:
        """The price of a token that is not read from the cache."""
        usage = self.usage
        rates = self.rates
        if not usage.input + usage.cache_write:
            return rates.hour_write if self.cache_seconds == LONG_CACHE_SECONDS else rates.cache_write
        short_write = usage.cache_write - usage.hour_write
        cost = (
            usage.input * rates.input + short_write * rates.cache_write + usage.hour_write * rates.hour_write
        )
        return cost / (usage.input + usage.cache_write)

    @property
    def missed(self) -> float:
        """Carried tokens that the cache did not serve."""
        return max(self.carried - self.usage.cache_read, 0)

    @property
    def has_expired(self) -> bool:
        return self.pause > self.cache_seconds

    @property
    def usd(self) -> float:
        return self.cost(0, self.usage.context) + self.usage.output * self.rates.output

    def cost(self, start: float, end: float) -> float:
        """Of the tokens between two places in the context. The cache serves a prefix."""
        read = max(min(end, self.usage.cache_read) - start, 0)
        return read * self.rates.cache_read + (end - start - read) * self.fresh_rate

    def rate(self, start: float, end: float) -> float:
        """The mean price of the tokens between two places."""
        return self.cost(start, end) / (end - start) if end > start else 0

    @property
    def history_rate(self) -> float:
        """What a token of an earlier block cost in this request."""
        return self.rate(self.standing, self.carried)

    @property
    def entry_rate(self) -> float:
        """What a token of its own blocks cost."""
        return self.rate(max(self.carried, self.standing), self.usage.context)


def steps_of(transcript: Transcript, since: float = 0) -> list[Step]:
    """A step for each request that has a usage. Those before the time `since` are not charged."""
    steps: list[Step] = []
    entering: list[Block] = []
    for request in transcript.requests:
        if request.follows_compaction:
            entering = []
        entering.append(text_block(request.prompts))
        if request.usage.context or request.usage.output:
            last = steps[-1] if steps else None
            is_charged = request.at >= since and not request.is_repeat
            steps.append(_step(request, entering, last, is_charged=is_charged))
            entering = []
        entering.append(text_block(request.reply))
        for call in request.calls:
            entering += call_blocks(call)
    return steps


def _step(request: Request, entering: list[Block], last: Step | None, *, is_charged: bool) -> Step:
    usage = request.usage
    rates = prices.rates(request.model, context=usage.context, at=request.at)
    step = Step(
        request=request,
        rates=rates if rates and is_charged else _FREE,
        is_charged=is_charged,
        is_listed=rates is not None,
        cache_seconds=_cache_seconds(usage, last),
    )
    context = usage.context
    estimate = sum([block.tokens for block in entering])
    if last is None:
        step.standing = max(context - estimate, 0)
    else:
        step.standing = min(last.standing, context)
        if last.request.at:
            step.pause = request.at - last.request.at
        if not request.follows_compaction and context >= last.usage.context * _RESTART_SHARE:
            _carry_over(step, last, estimate)
    step.blocks = _scaled(entering, estimate, context - max(step.carried, step.standing))
    return step


def _cache_seconds(usage: Usage, last: Step | None) -> int:
    """The life of the latest write."""
    if last and not usage.cache_write:
        return last.cache_seconds
    return LONG_CACHE_SECONDS if usage.hour_write else SHORT_CACHE_SECONDS


def _carry_over(step: Step, last: Step, estimate: float) -> None:
    context = step.usage.context
    before = last.usage.context
    if context - before >= estimate * _LEAST_SCALE:
        step.carried = before
    else:
        step.carried = max(context - estimate * _LEAST_SCALE, step.standing)
    history = before - last.standing
    step.kept = (step.carried - step.standing) / history if history else 0


def _scaled(blocks: list[Block], estimate: float, growth: float) -> list[Block]:
    """The blocks, with sizes that add up to what the context is known to have grown by."""
    scale = min(growth / estimate, _MOST_SCALE) if estimate else 0
    for block in blocks:
        block.tokens *= scale
    return [*blocks, Block(Part.CONVERSATION, max(growth - estimate * scale, 0))]
