from ctxmode.models.prices import price


def test_cached_tokens_cost_less_and_written_ones_more():
    model = "claude-sonnet-4-5"
    assert price(model, 1000, cached=1000) < price(model, 1000) < price(model, 1000, written=1000)


def test_a_gateways_prefix_is_ignored_and_an_unknown_model_has_no_price():
    assert price("openai/gpt-4o", 1000) == price("gpt-4o", 1000) > 0
    assert price("my-own-model", 1000) is None


def test_other_spellings_and_resold_models_are_priced():
    assert price("openai:gpt-4o", 1000) == price("gpt-4o", 1000)
    assert price("qwen/qwen3-max", 1000) and price("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 1000)
