"""The mode for ordinary text of any format."""

from ctxmode.modes.full import whole
from ctxmode.modes.mode import Mode, Request
from ctxmode.ranking.packing import header, pack
from ctxmode.settings.files import Section
from ctxmode.text.source import Source
from ctxmode.types import Slice


class DigestParams(Section, frozen=True):
    pointer: str = ""
    """A JSON Pointer, such as `/orders/12`: only that part of a JSON source."""


class Digest(Mode[DigestParams]):
    """What answers the question, or what an engineer would look for first."""

    name = "digest"
    params = DigestParams

    def reads(self, source: Source) -> bool:
        return True

    def cut(self, source: Source, request: Request[DigestParams]) -> Slice:
        if source.is_binary:
            head = header(source, "HANDLE", f"binary, {len(source.content)} bytes")
            return pack(source, [], [], request.budget, head)
        if not request.params.pointer and (everything := whole(source, request.budget)):
            return everything
        from ctxmode.modes.digest.cutting import cut  # NumPy and the readers load only past this point

        return cut(source, request, self.ranking)
