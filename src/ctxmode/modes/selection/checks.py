"""The limits on what is read, and the errors for input that is wrong."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice

from msgspec import MsgspecError

from ctxmode.errors import CtxmodeError, TooLarge, Unreadable

MAX_DEPTH = 150
MAX_ELEMENTS = 50_000
MAX_VALUES = 8_000_000
"""Of a design's JSON. Reading takes over 150 bytes for each."""
_LONGEST_NAME = 100
_MOST_COMPARED = 3000
_LEAST_SIMILARITY = 0.4


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooLarge(f"The design is nested more than {MAX_DEPTH} deep, which is the limit.")


def check_values(count: float) -> None:
    if count > MAX_VALUES:
        raise TooLarge(f"The design has more than {MAX_VALUES:,} values. Export fewer pages.")


def check_count(count: int) -> None:
    """Instances of instances can multiply without end, so whatever makes elements counts them."""
    if count >= MAX_ELEMENTS:
        raise TooLarge(f"The selection has more than {MAX_ELEMENTS:,} elements. Choose a smaller part.")


@contextmanager
def well_formed(name: str, expected: str) -> Iterator[None]:
    """Blame the input for what goes wrong inside.

    These formats have hundreds of optional fields, so they are checked as they are used.
    """
    name = name or "The source"
    try:
        yield
    except CtxmodeError:
        raise
    except RecursionError:
        raise TooLarge(f"{name} is nested too deeply to be read as {expected}.") from None
    except (MsgspecError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"{error!s:.200}"
        if isinstance(error, KeyError):
            cause = f"{cause} is missing"
        elif isinstance(error, TypeError | AttributeError):
            cause = f"a field has the wrong type, such as a number in quotes ({cause})"
        raise Unreadable(f"{name} is not valid as {expected}: {cause}. Export it again.") from error


def nearest(name: str, known: Iterable[str]) -> list[str]:
    """The few known names to offer in place of one that was not found."""
    candidates = list(islice(known, _MOST_COMPARED))
    return get_close_matches(name[:_LONGEST_NAME], candidates, cutoff=_LEAST_SIMILARITY)
