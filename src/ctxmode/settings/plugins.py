"""What installed packages publish for ctxmode, its own capabilities included."""

from functools import cache
from importlib.util import find_spec


def is_built_in(handler: str) -> bool:
    return handler.startswith("ctxmode.")


@cache
def published(group: str) -> dict[str, str]:
    """A group of entry points: each one's `module:name`, by name. One of ours that is deleted is no more."""
    from importlib.metadata import entry_points

    handlers = {}
    for point in entry_points(group=group):
        if not is_built_in(point.value) or find_spec(point.module):
            handlers[point.name] = point.value
    return handlers
