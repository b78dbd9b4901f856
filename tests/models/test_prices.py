from datetime import UTC, datetime

from pytest import approx

from ctxmode.models.prices import price, rates


def test_cached_tokens_cost_less_and_written_ones_more():
    model = "claude-sonnet-4-5"
    assert price(model, 1000, cached=1000) < price(model, 1000) < price(model, 1000, written=1000)


def test_a_gateways_prefix_is_ignored_and_an_unknown_model_has_no_price():
    assert price("openai/gpt-4o", 1000) == price("gpt-4o", 1000) > 0
    assert price("my-own-model", 1000) is None


def test_other_spellings_and_resold_models_are_priced():
    assert price("openai:gpt-4o", 1000) == price("gpt-4o", 1000)
    assert price("qwen/qwen3-max", 1000) and price("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 1000)


def test_rates_agree_with_a_requests_price_in_each_tier():
    for context in (1000, 200_000, 200_001):
        listed = rates("claude-sonnet-4-5[1m]", context=context)
        cost = (context - 900) * listed.input + 600 * listed.cache_read + 300 * listed.cache_write
        assert cost == approx(price("claude-sonnet-4-5", context, cached=600, written=300))
        assert listed.hour_write == approx(2 * listed.input)
    assert rates("my-own-model") is None


def test_rates_are_those_of_the_requests_day():
    def on(month):
        return rates("claude-opus-4-6", context=300_000, at=datetime(2026, month, 1, tzinfo=UTC).timestamp())

    assert (on(2).input, on(4).input) == approx((10e-6, 5e-6))
