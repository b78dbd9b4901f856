"""YAML, built from the parser's events: no tag runs code, and no depth can overflow the stack."""

from collections.abc import Callable
from typing import Any

import yaml

from ctxmode.errors import TooLarge, Unreadable
from ctxmode.readers.tree import MAX_DEPTH, Document, Node
from ctxmode.text.source import Source

MAX_CHARACTERS = 16 << 20
_MOST_ALIASED = 1_000_000  # values
_TYPED = ("bool", "int", "float", "null")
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
    loader = yaml.CSafeLoader(text)
    stack = [_Open([])]
    starts = {id(stack[0].value): stack[0].starts}
    anchors: dict[str, tuple[Any, int]] = {}
    values = aliased = reached = 0
    next_event: Callable[[], Any] = loader.get_event
    while event := next_event():
        top = stack[-1]
        at, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.NodeEvent) and top.key is _NO_KEY:
            # A member starts on the line after the one before it ends, so that its comment goes with it.
            top.starts.append(text.find("\n", max(reached - 1, 0), at) + 1 or at)
        if isinstance(event, yaml.CollectionStartEvent):
            if len(stack) > MAX_DEPTH:
                raise OverflowError(f"is nested deeper than {MAX_DEPTH} levels")
            stack.append(_Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, values))
            starts[id(stack[-1].value)] = stack[-1].starts
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            done, top = stack.pop(), stack[-1]
            value, anchor, size = done.value, done.anchor, values - done.values_before + 1
            if merge and type(value) is dict and type(value.get("<<")) in (dict, list):
                _merge(value)
        elif isinstance(event, yaml.ScalarEvent):
            is_key = top.key is _NO_KEY and type(top.value) is dict
            value, anchor, size = event.value if is_key else _scalar(loader, event), event.anchor, 1
        elif isinstance(event, yaml.AliasEvent):
            (value, size), anchor = anchors[str(event.anchor)], None
            values += size
            if (aliased := aliased + size) > _MOST_ALIASED:
                raise OverflowError(f"has aliases that expand to more than {_MOST_ALIASED:,} values")
        else:
            continue
        values += 1
        if end > at or isinstance(event, yaml.ScalarEvent):
            reached = end
        if anchor:
            anchors[anchor] = value, size
        if type(top.value) is list:
            top.value.append(value)
        elif top.key is _NO_KEY:
            top.key = str(value)
        else:
            top.value[top.key], top.key = value, _NO_KEY
    return stack[0].value, starts


def _scalar(loader: Any, event: Any) -> Any:
    tag = event.tag or loader.resolve(yaml.ScalarNode, event.value, event.implicit)
    if (kind := tag.rpartition(":")[2]) not in _TYPED or ":" in event.value:  # 22:22 is ports, not base 60
        return f"{tag} {event.value}" if tag[0] == "!" and len(tag) > 1 else event.value
    try:
        return getattr(loader, f"construct_yaml_{kind}")(yaml.ScalarNode(tag, event.value))
    except (ValueError, LookupError):
        return event.value


def _merge(mapping: dict[str, Any]) -> None:
    named = mapping.pop("<<")
    for base in named if type(named) is list else [named]:
        for key, value in base.items() if type(base) is dict else ():
            mapping.setdefault(key, value)
