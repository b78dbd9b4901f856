"""A paused program. Every capture asks `recognises`, so the rest loads on demand."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from ctxmode.connectors.context import Context
from ctxmode.modes.debug_context.schema import StopData
from ctxmode.modes.mode import Mode, Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Section, Settings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit

_JSON_START = re.compile(rb"(?:\s*(?:```|//).*\n)?\s*[{\[]")


class StopParams(Section, frozen=True):
    address: Annotated[
        str | int | None, Meta(description="Where the 256 bytes start: 0x… or a register.")
    ] = None
    stop: Annotated[int | None, Meta(description="Which snapshot, in a file of several.")] = None
    thread: Annotated[int | None, Meta(description="Which thread of a minidump.")] = None
    previous: Annotated[str, Meta(description="The snapshot to compare with: a path or handle.")] = ""
    strategy: Annotated[
        Literal["push", "pull", "hybrid"] | None, Meta(description="How to read a live debugger.")
    ] = None


def is_minidump(source: Source) -> bool:
    return source.content.startswith(b"MDMP")


class DebugContext(Mode[StopParams]):
    """Where a program stopped: its instructions, registers, memory and stack, and what changed."""

    name = "debug-context"
    params = StopParams
    data = StopData
    commands: ClassVar = {"bridge": "ctxmode.modes.debug_context.command"}
    ranking = Bm25(b=0.3, field_weights={"title": 3.0, "exception": 3.0})

    def recognises(self, source: Source) -> bool:
        content = source.content
        if not _JSON_START.match(content, 0, 400):
            return is_minidump(source)
        edges = content[:4000] + content[-4000:]
        return bool(re.search(rb'"format"\s*:\s*"ctxmode\.snapshot\\?/', edges))

    def reads(self, source: Source) -> bool:
        return is_minidump(source) or self.recognises(source) or b'"registers"' in source.content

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
        from ctxmode.modes.debug_context.masking import without_secrets

        return without_secrets(source, settings)

    def cut(self, source: Source, request: Request[StopParams]) -> Slice:
        from ctxmode.modes.debug_context.describing import describe
        from ctxmode.modes.debug_context.stops import chosen_stops
        from ctxmode.modes.debug_context.wording import cut_stop

        data = describe(*chosen_stops(source, request), request.params.address)
        return cut_stop(data, source, request, self.ranking)

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.debug_context.stops import stop_units

        return stop_units(source)
