"""Reads JSON and YAML."""

import re
from contextlib import suppress

from ctxmode.errors import BadInput
from ctxmode.readers.chunks import Tiles
from ctxmode.readers.json import parse_json
from ctxmode.readers.reading import Reading
from ctxmode.readers.signs import extension, is_log_like, sample
from ctxmode.readers.tree import Cutter, Document
from ctxmode.text.source import Source

_YAML_KEY = re.compile(r"""(?:- )*["']?[\w./@$-]+["']?:(?: |$)""")


def parse_nested(source: Source) -> Document | None:
    if (document := parse_json(source)) or not is_yaml(source):
        return document
    from ctxmode.readers.yaml import parse_yaml

    with suppress(BadInput):
        document = parse_yaml(source)
    return document if document and type(document.root.value) in (dict, list) else None


def is_yaml(source: Source) -> bool:
    """Without the name to say so, it takes nested keys on most lines: `Error: x` alone is valid YAML too."""
    if extension(source) in ("yaml", "yml"):
        return True
    lines = [line for line in sample(source) if not line.lstrip().startswith("#")]
    first = next((line for line in lines if not line.startswith(("---", "%YAML"))), "")
    keys = [line for line in lines if _YAML_KEY.match(line.lstrip())]
    return (
        bool(_YAML_KEY.match(first))
        and 2 * len(keys) > len(lines)
        and 4 * sum(line[0] == " " for line in keys) > len(keys)
        and not source.metadata.exit_code
        and not is_log_like([line for line in lines if not line.startswith((" ", "- "))])
    )


def read_nested(source: Source, with_fields: bool) -> Reading | None:
    if (document := parse_nested(source)) is None:
        return None
    tiles = Tiles(source)
    tiles.take(document.root.start, 0.95)
    summary = Cutter(document, tiles, with_fields).cut()
    tiles.take(len(source.text), 1.0 if source.text[tiles.position :].strip() else 0.01)
    return Reading(document.format.lower().replace(" lines", "l"), tiles.units, summary)
