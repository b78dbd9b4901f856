"""What the code modes take."""

from typing import Annotated

from msgspec import Meta

from ctxmode.settings.files import Section
from ctxmode.text.source import Source


class SymbolParams(Section, frozen=True):
    """Which definitions to show."""

    name: Annotated[
        str | list[str], Meta(description="One or several, such as total, Cart.total or cart.py:total.")
    ] = ""
    to: Annotated[str, Meta(description="Another name, for the calls that lead from `name` to it.")] = ""


def is_folder(source: Source) -> bool:
    return source.metadata.origin.startswith("folder:")
