"""What tokens cost, from the price list that the genai-prices package ships. Loading it takes a second."""

import re
from contextlib import suppress


def price(
    model: str, input_tokens: float, *, cached: float = 0, written: float = 0, output_tokens: int = 0
) -> float | None:
    """One request's list price in US dollars, or None for a model that is not listed.

    `input_tokens` counts all input: `cached` of them were read from the cache, and `written` stored in it.
    """
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=input_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=output_tokens,
    )
    # Gateways write `openai/gpt-5`, and LangChain `openai:gpt-5`. Some models are listed only by a reseller.
    for name, seller in ((re.sub(r"^.*/|^[a-z_]+:", "", model), None), (model, "openrouter"), (model, "aws")):
        with suppress(LookupError):
            return float(calc_price(usage, name, provider_id=seller).total_price)
    return None
