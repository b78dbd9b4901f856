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
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_NUMBER = re.compile(
    r"""
    [-+]? (?: 0 | [1-9][0-9]{0,30} )
    (?P<fraction> \.[0-9]* (?:[eE][-+]?[0-9]+)? | [eE][-+][0-9]+ )?
    """,
    re.VERBOSE,
)
_TYPED_TAGS = (":bool", ":int", ":float", ":null")
_MERGE_KEY = "<<"
_NODE_EVENTS = {yaml.ScalarEvent, yaml.AliasEvent, yaml.MappingStartEvent, yaml.SequenceStartEvent}


def parse_yaml(source: Source, *, merge: bool = False) -> Document:
    """Parse YAML. Keys, dates and tagged scalars stay strings.

    Args:
        source: One document or a stream of them.
        merge: Replaces each `<<` key by the members that it names.

    Raises:
        Unreadable: It is not valid YAML.
        TooLarge: It is past the limit of size, depth or aliases.
    """
    name = source.name or "The input"
    text = source.text
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"{name} is larger than the {MAX_CHARACTERS >> 20} MB limit for YAML.")
    builder = _Builder(text, name=name, merge=merge)
    try:
        documents = builder.build()
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split()).replace('"<unicode string>", ', "")
        raise Unreadable(f"{name} is not valid YAML: {cause}.") from None
    is_stream = len(documents) > 1
    root = documents if is_stream else next(iter(documents), None)
    return Document("YAML", Node(root, 0, len(text)), builder.starts, is_stream)


class _Collection:
    """A mapping or sequence that is being filled."""

    def __init__(self, value: Any, anchor: str | None = None, values_before: int = 0) -> None:
        self.value = value
        self.anchor = anchor
        self.values_before = values_before
        self.key: str | None = None  # the key that waits for its value
        self.starts: list[int] = []


class _Builder:
    """Turns events into values, and notes where each member starts."""

    def __init__(self, text: str, *, name: str, merge: bool) -> None:
        self._text = text
        self._name = name
        self._merge = merge
        documents = _Collection([])
        self._open = [documents]
        self._starts_by_id = {id(documents.value): documents.starts}
        self._anchors: dict[str, tuple[Any, int]] = {}  # each one's value, and how many values that holds
        self._values = 0
        self._aliased = 0
        self._last_end = 1

    def build(self) -> list[Any]:
        """The stream's documents."""
        next_event: Callable[[], Any] = yaml.CBaseLoader(self._text).get_event
        for event in iter(next_event, None):
            kind = type(event)
            parent = self._open[-1]
            is_member = parent.key is None and kind in _NODE_EVENTS
            if is_member:
                # It starts on the line after the one before it ends, so that its comment goes with it.
                start = event.start_mark.index
                parent.starts.append(self._text.find("\n", self._last_end - 1, start) + 1 or start)
            if kind is yaml.ScalarEvent:
                is_key = is_member and type(parent.value) is dict
                self._last_end = event.end_mark.index or 1
                self._add(event.value if is_key else _scalar(event), event.anchor)
            elif kind is yaml.MappingStartEvent:
                self._begin({}, event.anchor)
            elif kind is yaml.SequenceStartEvent:
                self._begin([], event.anchor)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
        documents: list[Any] = self._open[0].value
        return documents

    def starts(self, node: Node) -> list[int]:
        """An alias has none, as its members stand elsewhere."""
        starts = self._starts_by_id.get(id(node.value), [])
        return [start for start in starts[1:] if node.start <= start <= node.end]

    def _begin(self, value: Any, anchor: str | None) -> None:
        if len(self._open) > MAX_DEPTH:
            raise TooLarge(f"{self._name} is nested deeper than {MAX_DEPTH} levels.")
        collection = _Collection(value, anchor, self._values)
        self._open.append(collection)
        self._starts_by_id[id(value)] = collection.starts

    def _end(self, event: Any) -> None:
        collection = self._open.pop()
        has_bracket = event.end_mark.index > event.start_mark.index
        if has_bracket:
            self._last_end = event.end_mark.index
        if self._merge and type(collection.value) is dict:
            _merge(collection.value)
        self._add(collection.value, collection.anchor, size=self._values - collection.values_before + 1)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise Unreadable(f"{self._name} is not valid YAML: no anchor {event.anchor!r}.")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        if self._aliased > _MOST_ALIASED:
            raise TooLarge(f"{self._name} has aliases that expand to more than {_MOST_ALIASED:,} values.")
        self._last_end = event.end_mark.index
        self._add(value, anchor=None)

    def _add(self, value: Any, anchor: str | None, size: int = 1) -> None:
        self._values += 1
        if anchor:
            self._anchors[anchor] = (value, size)
        parent = self._open[-1]
        if type(parent.value) is list:
            parent.value.append(value)
        elif parent.key is None:
            parent.key = str(value)
        else:
            parent.value[parent.key] = value
            parent.key = None


def _scalar(event: Any) -> Any:
    text = event.value
    tag = event.tag
    if tag and not tag.endswith(_TYPED_TAGS):
        is_custom = tag.startswith("!") and tag != "!"
        return f"{tag} {text}" if is_custom else text
    if event.style and not tag:  # in quotes, or a block
        return text
    number = _NUMBER.fullmatch(text)
    if number:
        return float(text) if number["fraction"] else int(text)
    return _CONSTANTS.get(text, text)


def _merge(mapping: dict[str, Any]) -> None:
    if type(mapping.get(_MERGE_KEY)) not in (dict, list):
        return
    named = mapping.pop(_MERGE_KEY)
    bases = named if type(named) is list else [named]
    for base in bases:
        if type(base) is dict:
            for key, value in base.items():
                mapping.setdefault(key, value)
