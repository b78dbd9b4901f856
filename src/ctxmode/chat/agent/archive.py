"""Where retired text goes, and how a model is told to read it back."""

from collections.abc import Callable
from typing import NamedTuple

from ctxmode.chat.slices import handle_of


class Archive(NamedTuple):
    """A place from which the model can read."""

    recall: str
    """The call that reads from it, with HANDLE for the handle."""
    keep: Callable[[str, str], str]
    """Takes a text and its name, and returns its handle; or "" if it cannot be kept."""


def _already_kept(text: str, name: str) -> str:
    return handle_of(text)


CONVERSATION = Archive("read_back HANDLE", _already_kept)
"""The conversation itself, which its `read_back` tool reads."""
