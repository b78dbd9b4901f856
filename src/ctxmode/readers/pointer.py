"""Addresses a value of a JSON or YAML source by its JSON Pointer (RFC 6901)."""

from ctxmode.errors import BadInput, NotFound, TooLarge, Unreadable
from ctxmode.readers.chunks import Chunker, counted, listed, shortened
from ctxmode.readers.json import decode_at
from ctxmode.readers.limits import passed_limit
from ctxmode.readers.nested import parse_nested
from ctxmode.readers.tree import Document, Node, edges_of, escape, member_of
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Unit

_SPACES = lazy_regex(r"\s*")
_INDEX = lazy_regex(r"0|[1-9][0-9]{0,11}")
_COMPARED_KEYS = 2000
_COMPARED_SIZE = 100  # characters of a key
_QUOTED_SIZE = 200  # characters of a pointer, or of a list of keys, in an error


def locate(source: Source, pointer: str) -> Unit:
    """The text of one value, with its range. In YAML that includes its key or dash.

    Raises:
        BadInput: The pointer is malformed.
        NotFound: There is no such value.
        Unreadable: The source is not JSON or YAML, or the way leads through an alias or a repeated key.
        TooLarge: The source is too large, or nested too deeply.
    """
    if pointer and not pointer.startswith("/"):
        quoted = shortened(pointer, _QUOTED_SIZE)
        raise BadInput(f"{quoted} is not a JSON Pointer. Write it like /items/0/name.")
    name = source.name or "The source"
    limit = passed_limit(source)
    if limit:
        raise TooLarge(
            f"{name} is over {limit}, too large to address by pointer. Use grep, or ask for lines."
        )
    try:
        document = source.derive(parse_nested)
    except RecursionError:
        raise TooLarge(f"{name} is nested too deeply to address by pointer. Ask for lines.") from None
    if document is None:
        raise Unreadable(f"{name} is not valid JSON or YAML, so it has no {pointer}. Ask for lines.")

    start, end = _span(document, pointer, name)
    chunker = Chunker(source)
    chunker.take(start, weight=0, longest=start)
    index = chunker.take(end, weight=1, title=pointer, label=pointer, longest=end)
    return chunker.units[index]


def _span(document: Document, pointer: str, name: str) -> tuple[int, int]:
    """The offsets of the value's start and end."""
    is_json = document.format != "YAML"
    text = document.strict
    node = document.root
    start = node.start
    walked = ""
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        missing = f"{name} has no {shortened(f'{walked}/{step}', _QUOTED_SIZE)}."
        index = _index_of(key, node.value, missing)
        edges = edges_of(node, document.starts)
        if not edges:
            place = walked or "The top"
            raise Unreadable(f"{place} of {name} repeats a key or is an alias. Ask for it whole.")
        if is_json:
            has_bracket = bool(walked) or not document.is_stream
            member_start = _after_mark(text, start) if index == 0 and has_bracket else edges[index]
            start = _value_start(text, member_start, parent=node)
        value = node.value[key] if type(node.value) is dict else node.value[index]
        node = member_of(node, value, edges, index)
        walked += f"/{step}"

    if not is_json or not pointer:
        return node.start, node.end
    is_stray_line = type(node.value) is str and text[start] != '"'
    if is_stray_line:
        return start, node.end
    _, end = decode_at(text, start)
    return start, end


def _value_start(text: str, member_start: int, parent: Node) -> int:
    start = _after_spaces(text, member_start)
    if type(parent.value) is not dict:
        return start
    _, key_end = decode_at(text, start)
    return _after_spaces(text, _after_mark(text, key_end))


def _after_mark(text: str, offset: int) -> int:
    """Past the next bracket or colon."""
    return _after_spaces(text, offset) + 1


def _after_spaces(text: str, offset: int) -> int:
    spaces = _SPACES.match(text, offset)
    return spaces.end() if spaces else offset


def _index_of(key: str, collection: object, missing: str) -> int:
    if isinstance(collection, dict):
        if key in collection:
            return list(collection).index(key)
        keys = list(collection)[:_COMPARED_KEYS]
        from difflib import get_close_matches

        nearest_first = dict.fromkeys(get_close_matches(key[:_COMPARED_SIZE], keys) + keys)
        steps = [escape(other) for other in nearest_first]
        raise NotFound(f"{missing} The keys there: {listed(steps, _QUOTED_SIZE) or 'none'}.")
    if not isinstance(collection, list):
        raise NotFound(f"{missing} The value there has no members.")
    if _INDEX.fullmatch(key) and int(key) < len(collection):
        return int(key)
    raise NotFound(f"{missing} The array there has {counted(len(collection), 'item')}, counted from 0.")
