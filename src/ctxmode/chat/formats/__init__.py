"""The providers' message formats: one reader for all three, and a writer for each."""

from ctxmode.chat.formats import anthropic, openai, responses
from ctxmode.errors import BadInput

WRITERS = {"openai": openai.write, "responses": responses.write, "anthropic": anthropic.write}


def check_format(name: str) -> None:
    """Raise `BadInput` unless this names a format."""
    if not isinstance(name, str) or name not in WRITERS:
        raise BadInput(f"There is no format {name!r}. Use one of: {', '.join(WRITERS)}.")
