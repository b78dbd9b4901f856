from ctxmode.errors import TooLarge
from ctxmode.modes.mode import Mode, NoParams, Request
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice


def whole(source: Source, budget: int) -> Slice | None:
    """The source unmarked, if it fits: as it is, or else without its colour codes and progress bars."""
    exact = source.content.decode("utf-8", "replace") if len(source.content) <= budget * 128 else source.text
    for text in dict.fromkeys((exact, source.text)):
        if (tokens := count_within(text, budget)) is not None:
            return Slice(text, tokens, data={"text": text, "exit_code": source.metadata.exit_code})
    return None


class Full(Mode[NoParams]):
    """Everything, or a refusal with its size."""

    name = "full"

    def cut(self, source: Source, request: Request[NoParams]) -> Slice:
        if everything := whole(source, request.budget):
            return everything
        raise TooLarge(
            f"{source.name or 'The source'} ({source.handle}) is {count_tokens(source.text)} tokens, and the "
            f"budget is {request.budget}. Raise the budget, ask for lines, or use the digest mode."
        )
