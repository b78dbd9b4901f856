"""Two modes for a folder of code. Every capture loads this file, so the rest is imported on use."""

from ctxmode.modes.code.schema import SymbolParams, is_folder
from ctxmode.modes.mode import Mode, NoParams, Request
from ctxmode.text.source import Source
from ctxmode.types import Slice


class Symbols(Mode[SymbolParams]):
    """A definition's exact text, with its callers and callees."""

    name = "symbol"
    params = SymbolParams

    def reads(self, source: Source) -> bool:
        from ctxmode.readers.symbols import language_of

        return is_folder(source) or bool(language_of(source.name))

    def cut(self, source: Source, request: Request[SymbolParams]) -> Slice:
        from ctxmode.modes.code.definitions import cut

        return cut(source, request)


class Map(Mode[NoParams]):
    """A folder's most central symbols by file, with every source folder accounted for."""

    name = "map"

    def recognises(self, source: Source) -> bool:
        return is_folder(source)

    def reads(self, source: Source) -> bool:
        return is_folder(source)

    def cut(self, source: Source, request: Request[NoParams]) -> Slice:
        from ctxmode.modes.code.map import cut

        return cut(source, request, self.ranking)
