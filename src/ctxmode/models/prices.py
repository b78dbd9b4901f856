"""What tokens cost, from the price list that the genai-prices package ships. It is slow to load."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, PriceCalculation, Usage

# Gateways write `openai/gpt-5`, and LangChain `openai:gpt-5`.
_PROVIDER_PREFIX = re.compile(r"^.*/|^[a-z_]+:")
_RESELLERS = ("openrouter", "aws")  # some models are listed only by these
_LISTED_TOKENS = 1_000_000  # a listed price is for so many
_PERIOD_SECONDS = 1800  # prices change by date, and some by the half hour
_CACHED_PERIODS = 4096


class Rates(NamedTuple):
    """US dollars for one token of each kind."""

    input: float = 0
    cache_write: float = 0
    hour_write: float = 0
    """A write to a cache that lives for an hour."""
    cache_read: float = 0
    output: float = 0


def price(
    model: str, input_tokens: float, *, cached: float = 0, written: float = 0, output_tokens: int = 0
) -> float | None:
    """One request's list price in US dollars, or None for a model that is not listed.

    Args:
        model: Its name, with or without its provider's.
        input_tokens: All input, `cached` and `written` included.
        cached: The input that was read from the provider's cache.
        written: The input that was stored in it.
        output_tokens: All output.
    """
    from genai_prices import Usage

    usage = Usage(
        input_tokens=input_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=output_tokens,
    )
    calculation = _calculate(model, usage)
    return float(calculation.total_price) if calculation else None


def rates(model: str, *, context: int = 0, at: float = 0) -> Rates | None:
    """A model's list prices, or None if it is not listed. Quick enough to ask for every request of a year.

    Args:
        model: Its name, with or without its provider's.
        context: The request's input tokens, as some models charge more for a long one.
        at: When it was sent, in seconds since the epoch. By default, now.
    """
    at = at or time.time()
    for start, tier in _tiers(model, at - at % _PERIOD_SECONDS):
        if context > start:
            return tier
    return None


@lru_cache(_CACHED_PERIODS)
def _tiers(model: str, at: float) -> list[tuple[int, Rates]]:
    """Each set of rates with the context above which it holds, the dearest first."""
    from genai_prices import Usage

    calculation = _calculate(model, Usage(), datetime.fromtimestamp(at, UTC))
    if calculation is None:
        return []
    listed = calculation.model_price
    starts = {-1}
    for value in vars(listed).values():
        starts.update(tier.start for tier in getattr(value, "tiers", ()))
    return [(start, _rates_at(listed, start + 1)) for start in sorted(starts, reverse=True)]


def _rates_at(listed: "ModelPrice", context: int) -> Rates:
    from genai_prices.types import calc_unit_price

    def rate(name: str, unlisted: float) -> float:
        value = getattr(listed, name, None)
        return unlisted if value is None else float(calc_unit_price(value, 1, context, _LISTED_TOKENS))

    plain = rate("input_mtok", 0)
    write = rate("cache_write_mtok", plain)
    return Rates(
        input=plain,
        cache_write=write,
        hour_write=rate("cache_write_1h_mtok", write),
        cache_read=rate("cache_read_mtok", plain),
        output=rate("output_mtok", 0),
    )


def _calculate(model: str, usage: "Usage", at: datetime | None = None) -> "PriceCalculation | None":
    from genai_prices import calc_price

    model = model.partition("[")[0]  # Claude Code adds a suffix such as [1m]
    listings: list[tuple[str, str | None]] = [(_PROVIDER_PREFIX.sub("", model), None)]
    listings += [(model, reseller) for reseller in _RESELLERS]
    for name, seller in listings:
        with suppress(LookupError):
            return calc_price(usage, name, provider_id=seller, genai_request_timestamp=at)
    return None
