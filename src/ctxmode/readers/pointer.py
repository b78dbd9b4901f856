"""Addresses a value of a JSON or YAML source by its JSON Pointer (RFC 6901)."""

import re
from difflib import get_close_matches

from ctxmode.errors import BadInput, NotFound, TooLarge, Unreadable
from ctxmode.readers.chunks import Tiles, counted, listed, shortened
from ctxmode.readers.json import decode_at
from ctxmode.readers.nested import parse_nested
from ctxmode.readers.tree import Node, edges_of, escape
from ctxmode.text.source import Source
from ctxmode.types import Unit

_SPACES = re.compile(r"\s*")


def locate(source: Source, pointer: str) -> Unit:
    """The text of one value, with its range. In YAML that includes its key or dash."""
    name = source.name or "The source"
    if pointer[:1] not in ("", "/"):
        raise BadInput(f"{shortened(pointer, 80)} is not a JSON Pointer. Write it like /items/0/name.")
    try:
        document = source.derive(parse_nested)
    except RecursionError:
        raise TooLarge(f"{name} is nested too deeply to address by pointer. Ask for lines.") from None
    if document is None:
        raise Unreadable(f"{name} is not valid JSON or YAML, so it has no {pointer}. Ask for lines.")
    node, walked, text = document.root, "", document.strict
    start = node.start
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        at = _position(node.value, key, f"{name} has no {shortened(f'{walked}/{step}', 200)}.")
        if not (edges := edges_of(node, document.starts)):
            raise Unreadable(
                f"{walked or 'The top'} of {name} repeats a key or is an alias. Ask for it whole."
            )
        is_object = type(node.value) is dict
        if document.format != "YAML":
            opens = at == 0 and (bool(walked) or not document.is_stream)
            start = _skip(text, _skip(text, start) + 1 if opens else edges[at])
            start = _skip(text, _skip(text, decode_at(text, start)[1]) + 1) if is_object else start
        node = Node(node.value[key if is_object else at], edges[at], edges[at + 1], node.depth + 1)
        walked += f"/{step}"
    if document.format == "YAML" or not pointer:
        start, end = node.start, node.end
    else:
        end = node.end if type(node.value) is str and text[start] != '"' else decode_at(text, start)[1]
    tiles = Tiles(source)
    tiles.take(start, 0, longest=start)
    return tiles.units[tiles.take(end, 1, pointer, label=pointer, longest=end)]


def _skip(text: str, at: int) -> int:
    spaces = _SPACES.match(text, at)
    return spaces.end() if spaces else at


def _position(value: object, key: str, missing: str) -> int:
    if isinstance(value, dict):
        if key in value:
            return list(value).index(key)
        keys = list(value)[:2000]
        near = dict.fromkeys(get_close_matches(key[:100], keys) + keys)
        raise NotFound(f"{missing} The keys there: {listed([escape(key) for key in near], 200) or 'none'}.")
    if not isinstance(value, list):
        raise NotFound(f"{missing} The value there has no members.")
    if re.fullmatch(r"0|[1-9][0-9]{0,11}", key) and int(key) < len(value):
        return int(key)
    raise NotFound(f"{missing} The array there has {counted(len(value), 'item')}, counted from 0.")
