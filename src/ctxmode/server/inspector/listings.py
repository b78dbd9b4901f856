"""What the page needs to start, and the filter and paging that all its lists share."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.chat import MODES
from ctxmode.server.inspector.viewer import Viewer

PAGE_ITEMS = 50
LONGEST_TITLE = 120  # characters
_LAST_PAGE = 1_000_000


class About(Struct):
    """The viewer's tenants, and what the forms offer."""

    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        modes = [mode for mode in workspace.modes if viewer.modes is None or mode.name in viewer.modes]
        return {
            "tenant": viewer.tenant,
            "tenants": workspace.store.tenants() if viewer.is_owner else [],
            "modes": {mode.name: mode.parameter_names for mode in modes},
            "windows": list(MODES),
            "budget": workspace.settings.budget,
        }


class Item(Struct, kw_only=True):
    """One entry of a list."""

    title: str
    details: list[str]
    at: float
    """Seconds since 1970."""
    state: dict[str, str]
    """What the address holds when it is open."""

    def has(self, words: list[str]) -> bool:
        text = " ".join([self.title, *self.details, *self.state.values()]).casefold()
        return all(word in text for word in words)


class Listing(Struct):
    """One page of the items that have every word of `filter`."""

    filter: str = ""
    page: Annotated[int, Meta(ge=0, le=_LAST_PAGE)] = 0

    def items(self, viewer: Viewer) -> Iterator[Item]:
        """All of them, the newest first."""
        raise NotImplementedError

    def answer(self, viewer: Viewer) -> object:
        words = self.filter.casefold().split()
        matching = (item for item in self.items(viewer) if item.has(words))
        skipped = self.page * PAGE_ITEMS
        items = list(islice(matching, skipped, skipped + PAGE_ITEMS + 1))
        return {"items": items[:PAGE_ITEMS], "first": skipped + 1, "has_more": len(items) > PAGE_ITEMS}


def title_of(text: str) -> str:
    """A text's start, on one line."""
    return " ".join(text.lstrip()[:LONGEST_TITLE].split())
