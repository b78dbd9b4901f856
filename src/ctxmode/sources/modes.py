"""What storing and searching need of the modes, which stand above them. The registry provides it."""

from collections.abc import Callable, Iterable
from typing import Protocol

from ctxmode.connectors.context import Context
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Settings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.types import Capture, Unit


class Modes(Protocol):
    """All of a workspace's modes, asked as one."""

    def fetch(self, ref: str, context: Context, mode: str = "") -> Capture | str:
        """Fetch a reference with a mode's connector, or else with a built-in one."""

    def take_pushed(self, folder: str, store: Callable[[Iterable[Capture]], object]) -> None:
        """Pass to `store` what live systems have left in the workspace's folder."""

    def claim(self, source: Source, settings: Settings, store: Store) -> Source:
        """The source with the name of the mode that recognises it, and after every mode's redaction."""

    def units(self, source: Source) -> list[Unit]:
        """What search holds of a source."""

    def ranking(self, name: str) -> Bm25 | None:
        """The ranking of the mode with this name, if there is one."""
