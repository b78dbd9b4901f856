"""The mode for ordinary text of any format."""

from typing import Annotated

from msgspec import Meta

from ctxmode.modes.full import whole
from ctxmode.modes.mode import Mode, Request
from ctxmode.ranking.packing import header, pack
from ctxmode.settings.files import Section
from ctxmode.text.source import Source
from ctxmode.types import Slice


class DigestParams(Section, frozen=True):
    pointer: Annotated[str, Meta(description="Only this part of JSON or YAML, such as `/orders/12`.")] = ""
    findings: Annotated[
        int, Meta(ge=0, description="Only list the output's findings, from this number on. The first is 1.")
    ] = 0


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
        params = request.params
        everything = None if params.pointer or params.findings else whole(source, request.budget)
        if everything:
            return everything
        from ctxmode.modes.digest import findings, outline  # the readers load only past this point

        if params.findings:
            return findings.page(source, request, params.findings)
        is_asked = params.pointer or request.terms or (request.question and not request.is_hint)
        if source.metadata.kind == "code" and not is_asked:
            names = outline.names_only(source, request)
            if names:
                return names
        return findings.digest(source, request, self.ranking)
