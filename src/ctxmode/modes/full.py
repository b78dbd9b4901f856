"""The mode that cuts nothing."""

from ctxmode.errors import TooLarge
from ctxmode.modes.mode import Mode, NoParams, Request
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Slice

MOST_BYTES_A_TOKEN = 128
_LARGEST_COUNTED = 8 << 20  # bytes: counting more would hold up a refusal for seconds


def whole(source: Source, budget: int) -> Slice | None:
    """The source unmarked, if it fits: as it is, or else without its colour codes and progress bars."""
    most_bytes = budget * MOST_BYTES_A_TOKEN
    if len(source.buffer) > 2 * most_bytes:  # CRLF at most doubles it
        return None
    forms = [form for form in (source.content, source.plain) if len(form) <= most_bytes]
    for form in dict.fromkeys(forms):
        text = form.decode("utf-8", "replace")
        tokens = count_within(text, budget)
        if tokens is not None:
            return Slice(text, tokens, data={"text": text, "exit_code": source.metadata.exit_code})
    return None


class Full(Mode[NoParams]):
    """Everything, or a refusal with its size."""

    name = "full"

    def cut(self, source: Source, request: Request[NoParams]) -> Slice:
        everything = whole(source, request.budget)
        if everything:
            return everything
        raise TooLarge(
            f"{source.name or 'The source'} ({source.handle}) is {_size(source)}, and the "
            f"budget is {request.budget}. Raise the budget, ask for lines, or use the digest mode."
        )


def _size(source: Source) -> str:
    if len(source.plain) > _LARGEST_COUNTED:
        return f"{len(source.plain) >> 20} MB"
    return f"{count_tokens(source.text)} tokens"
