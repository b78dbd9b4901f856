"""Shares a conversation's cost among what it sent. The shares add up to the whole."""

from collections import defaultdict

from ctxmode.agents.bill.blocks import Block, Part
from ctxmode.agents.bill.steps import Step


def block_costs(steps: list[Step]) -> list[tuple[Block, float]]:
    """Each block with its cost: entering once, then a cache read in every later request that sends it."""
    costs = []
    later_reads = 0.0  # of one token, from the next request on
    for step in reversed(steps):
        rate = step.entry_rate + later_reads
        costs += [(block, block.tokens * rate) for block in step.blocks]
        later_reads = (step.rates.cache_read + later_reads) * step.kept
    return costs


def overheads(steps: list[Step]) -> dict[Part, float]:
    """The cost that belongs to no block. A cache miss is charged what it cost above a hit."""
    costs: dict[Part, float] = defaultdict(float)
    for step in steps:
        if step.carried:
            costs[Part.STANDING] += step.standing * step.rates.cache_read
        else:
            costs[Part.STANDING] += step.cost(0, step.standing)
        miss = Part.EXPIRED_CACHE if step.has_expired else Part.MISSED_CACHE
        costs[miss] += step.missed * (step.fresh_rate - step.rates.cache_read)
        costs[Part.OUTPUT] += step.usage.output * step.rates.output
    return costs
