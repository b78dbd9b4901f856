from ctxmode.modes.full import whole
from ctxmode.modes.mode import Mode, NoParams, Request
from ctxmode.ranking.packing import best_first, header, pack
from ctxmode.text.source import Source
from ctxmode.types import Slice


class Digest(Mode[NoParams]):
    """What answers the question, or what an engineer would look for first."""

    name = "digest"

    def reads(self, source: Source) -> bool:
        return True

    def cut(self, source: Source, request: Request[NoParams]) -> Slice:
        if source.is_binary:
            return pack(
                source,
                [],
                [],
                request.budget,
                header(source, "HANDLE", f"binary, {len(source.content)} bytes"),
            )
        if everything := whole(source, request.budget):
            return everything
        from ctxmode.readers import read

        reading = source.derive(read)
        units = reading.units
        scores = self.ranking.score(units, request.question)
        if not scores.any():
            scores += [unit.weight + number * 1e-9 for number, unit in enumerate(units)]
        head = header(source, request.recall, f"{len(source.lines)} lines", reading.summary)
        return pack(source, units, best_first(scores), request.budget, head)
