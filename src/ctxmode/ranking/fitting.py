"""The packer's last step, for a mode that writes its own text around the units that `choose` took."""

from collections.abc import Callable, Container

from ctxmode.ranking.packing import too_small
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice


def fit(
    chosen: list[int],
    budget: int,
    render: Callable[[set[int]], tuple[str, list[str]]],
    titles: Container[int] = (),
) -> Slice:
    """Drop the last chosen until the text fits. `render` also says what is omitted. Bare `titles` go."""
    while True:
        text, omitted = render(set(chosen))
        if (tokens := count_tokens(text)) <= budget:
            return Slice(text, tokens, omitted=omitted)
        if not chosen:
            raise too_small(budget, text)
        chosen = chosen[: -1 - (tokens - budget) // 100]
        while chosen and chosen[-1] in titles:
            chosen.pop()
