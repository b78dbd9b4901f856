"""A paused program. Every capture asks `recognises`, so the rest loads on demand."""

import os
from collections.abc import Callable, Iterable
from typing import ClassVar

from ctxmode.connectors.context import Context
from ctxmode.modes.debug_context.detection import is_minidump, is_snapshot
from ctxmode.modes.debug_context.schema import StopData, StopParams
from ctxmode.modes.mode import Mode, Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Settings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit


class DebugContext(Mode[StopParams]):
    """Where a program stopped: its instructions, registers, memory and stack, and what changed."""

    name = "debug-context"
    params = StopParams
    data = StopData
    commands: ClassVar = {"bridge": "ctxmode.modes.debug_context.command"}
    ranking = Bm25(b=0.3, field_weights={"title": 3.0, "exception": 3.0})

    def recognises(self, source: Source) -> bool:
        return is_minidump(source) or is_snapshot(source)

    def reads(self, source: Source) -> bool:
        return self.recognises(source) or b'"registers"' in source.content

    def fetch(self, ref: str, context: Context) -> Capture | None:
        if not ref.startswith("debugger:"):
            return None
        from ctxmode.modes.debug_context import connector

        return connector.fetch(ref, context)

    def take_pushed(self, folder: str, store: Callable[[Iterable[Capture]], object]) -> None:
        pushed = os.path.join(folder, "debuggers")
        if os.path.isdir(pushed):
            from ctxmode.modes.debug_context import connector

            connector.take_pushed(pushed, store)

    def mask(self, source: Source, settings: Settings, store: Store) -> bytes:
        from ctxmode.modes.debug_context.redaction import without_secrets

        return without_secrets(source, settings)

    def cut(self, source: Source, request: Request[StopParams]) -> Slice:
        from ctxmode.modes.debug_context.data import stop_data
        from ctxmode.modes.debug_context.render import cut_stop
        from ctxmode.modes.debug_context.stops import chosen_stops

        machine, previous = chosen_stops(source, request)
        data = stop_data(machine, previous, request.params.address)
        return cut_stop(data, source, request, self.ranking)

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.debug_context.stops import stop_units

        return stop_units(source)
