"""YAML, built from the parser's events: no tag runs code, and no depth can overflow the stack."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from ctxmode.errors import TooLarge, Unreadable
from ctxmode.readers.tree import MAX_DEPTH, Document, Node
from ctxmode.text.source import Source

MAX_CHARACTERS = 16 << 20
_MOST_ALIASED = 1_000_000  # values
# YAML 1.2's, as 1.1 reads the country NO as false, the postcode 0123 as 83 and the ports 22:22 as 1342.
_CONSTANTS = {
    spelt: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelt in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})(\.[0-9]*(?:[eE][-+]?[0-9]+)?|[eE][-+][0-9]+)?")
_NODES = {yaml.ScalarEvent, yaml.AliasEvent, yaml.MappingStartEvent, yaml.SequenceStartEvent}
_NO_KEY = object()


class _Open:
    """A mapping or sequence that is being filled."""

    def __init__(self, value: Any, anchor: str | None = None, values_before: int = 0) -> None:
        self.value, self.anchor, self.values_before = value, anchor, values_before
        self.key: Any = _NO_KEY
        self.starts: list[int] = []


def parse_yaml(source: Source, *, merge: bool = False) -> Document:
    """Keys, dates and tagged scalars stay strings. With `merge`, a `<<` key is replaced by what it names."""
    name, text = source.name or "The input", source.text
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"{name} is larger than the {MAX_CHARACTERS >> 20} MB limit for YAML.")
    try:
        documents, starts = _build(text, merge)
    except (yaml.YAMLError, KeyError) as error:
        cause = f"no anchor {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        cause = cause.replace('"<unicode string>", ', "")
        raise Unreadable(f"{name} is not valid YAML: {cause}.") from None
    except OverflowError as error:
        raise TooLarge(f"{name} {error}.") from None

    def inside(node: Node) -> list[int]:
        return [start for start in starts.get(id(node.value), ())[1:] if node.start <= start <= node.end]

    is_stream = len(documents) > 1
    root = documents if is_stream else next(iter(documents), None)
    return Document("YAML", Node(root, 0, len(text)), inside, is_stream)


def _build(text: str, merge: bool) -> tuple[list[Any], dict[int, list[int]]]:
    stack = [top := _Open([])]
    starts = {id(top.value): top.starts}
    anchors: dict[str, tuple[Any, int]] = {}
    values = aliased = reached = 0
    next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event
    while event := next_event():
        kind, at, end = type(event), event.start_mark.index, event.end_mark.index
        if top.key is _NO_KEY and kind in _NODES:
            # A member starts on the line after the one before it ends, so that its comment goes with it.
            top.starts.append(text.find("\n", reached and reached - 1, at) + 1 or at)
        if kind is yaml.ScalarEvent:
            is_key = top.key is _NO_KEY and type(top.value) is dict
            value, anchor, size, reached = event.value if is_key else _scalar(event), event.anchor, 1, end
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) > MAX_DEPTH:
                raise OverflowError(f"is nested deeper than {MAX_DEPTH} levels")
            stack.append(top := _Open({} if kind is yaml.MappingStartEvent else [], event.anchor, values))
            starts[id(top.value)] = top.starts
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            done, top, reached = stack.pop(), stack[-1], end if end > at else reached
            value, anchor, size = done.value, done.anchor, values - done.values_before + 1
            if merge and type(value) is dict and type(value.get("<<")) in (dict, list):
                _merge(value)
        elif kind is yaml.AliasEvent:
            (value, size), anchor, reached = anchors[event.anchor], None, end
            values += size
            if (aliased := aliased + size) > _MOST_ALIASED:
                raise OverflowError(f"has aliases that expand to more than {_MOST_ALIASED:,} values")
        else:
            continue
        values += 1
        if anchor:
            anchors[anchor] = value, size
        if type(top.value) is list:
            top.value.append(value)
        elif top.key is _NO_KEY:
            top.key = str(value)
        else:
            top.value[top.key], top.key = value, _NO_KEY
    return top.value, starts


def _scalar(event: Any) -> Any:
    text, tag = event.value, event.tag
    if tag and not tag.endswith((":bool", ":int", ":float", ":null")):
        return f"{tag} {text}" if tag[0] == "!" and len(tag) > 1 else text
    if event.style and not tag:  # in quotes, or a block
        return text
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _CONSTANTS.get(text, text)


def _merge(mapping: dict[str, Any]) -> None:
    named = mapping.pop("<<")
    for base in named if type(named) is list else [named]:
        for key, value in base.items() if type(base) is dict else ():
            mapping.setdefault(key, value)
