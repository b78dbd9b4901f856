"""What tokens cost, from the price list that the genai-prices package ships. Loading it takes a second."""

import re
from contextlib import suppress

# Gateways write `openai/gpt-5`, and LangChain `openai:gpt-5`.
_PROVIDER_PREFIX = re.compile(r"^.*/|^[a-z_]+:")
_RESELLERS = ("openrouter", "aws")  # some models are listed only by these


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
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=input_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=output_tokens,
    )
    listings: list[tuple[str, str | None]] = [(_PROVIDER_PREFIX.sub("", model), None)]
    listings += [(model, reseller) for reseller in _RESELLERS]
    for name, seller in listings:
        with suppress(LookupError):
            return float(calc_price(usage, name, provider_id=seller).total_price)
    return None
