"""What tokens cost, from the price list that the genai-prices package ships. Loading it takes a second."""


def price(
    model: str, input_tokens: int, *, cached: int = 0, written: int = 0, output_tokens: int = 0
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
    try:
        # Gateways write `openai/gpt-5`.
        return float(calc_price(usage, model.rpartition("/")[2]).total_price)
    except LookupError:
        return None
