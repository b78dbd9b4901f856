"""A stored source as JSON or as a design, and its earlier versions."""

from typing import Any

import msgspec

from ctxmode.modes.mode import Request
from ctxmode.readers.designs.design import Design, Json, well_formed
from ctxmode.store.sources import Version
from ctxmode.text.source import Source


def design_of(source: Source) -> Design:
    if source.is_binary:
        from ctxmode.readers.designs.sketch import Sketch
        from ctxmode.readers.designs.sketch_archive import unpack

        with well_formed(source.name, "a Sketch document"):
            return Sketch(unpack(source.content))
    from ctxmode.readers.designs.figma import Figma

    with well_formed(source.name, "Figma's JSON"):
        return Figma(json_of(source))


def json_of(source: Source) -> Json:
    try:
        return msgspec.json.decode(source.content, type=Json)
    except msgspec.DecodeError:
        from ctxmode.readers.json import parse_json

        # Slower, but it reads past a Markdown fence, comments and trailing commas.
        if (document := parse_json(source)) and isinstance(document.root.value, dict):
            return document.root.value
        raise


def earlier_versions(source: Source, request: Request[Any]) -> list[Version]:
    versions = request.versions(source.about.origin) if source.about.origin else []
    handles = [version.handle for version in versions]
    return versions[handles.index(source.handle) + 1 :] if source.handle in handles else []
