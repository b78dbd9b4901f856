"""Nested data, JSON or YAML, as units: whole records, and runs of small members."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ctxmode.readers.chunks import Chunker, counted, listed, shortened
from ctxmode.readers.records import WHOLE_RECORD, columns_of, fields_of, profile
from ctxmode.types import FieldValue

MAX_DEPTH = 200
_LONGEST_RUN = 400  # characters of small members in one unit
_HALF_WEIGHT_AFTER = 20  # units of one object or array
_LEVEL_WEIGHT = 0.9  # of a member, against what holds it

_MOST_RECORDS = 300_000
_FEWEST_IN_ARRAY = 2
_FEWEST_IN_OBJECT = 8
_SAMPLED_RECORDS = 50
_LEAST_OBJECT_SHARE = 0.7
_LEAST_KEY_SHARE = 0.25  # of all the records' keys, in the average record
_NAME_KEYS = ("name", "title", "full_name", "login", "key", "id", "Name", "Id", "名称")

_DESCRIBED_COLLECTIONS = 2
_LEAST_DESCRIBED_SHARE = 0.2  # of the document
_LISTED_KEYS = 40
# In characters:
_KEY_LIST_SIZE = 160
_KEY_SIZE = 40
_NAME_SIZE = 60
_SUMMARY_POINTER_SIZE = 80
_TITLE_POINTER_SIZE = 200
_LABEL_POINTER_SIZE = 300


class Node(NamedTuple):
    """A value with the text that holds it, from after the member before it to the member after."""

    value: Any
    start: int
    end: int
    depth: int = 0


Starts = Callable[[Node], list[int]]
"""Where each member of an object or array starts, the first aside."""


class Document(NamedTuple):
    """Parsed JSON or YAML, with the means to find each value in its text."""

    format: str
    root: Node
    starts: Starts
    is_stream: bool = False
    """Whether the root is a list of the file's top-level values."""
    strict: str = ""
    """For JSON, its text with spaces in place of comments and trailing commas."""


class _Place(NamedTuple):
    """What a value's units take from the values around it."""

    pointer: str
    weight: float
    name: str = ""
    """What the record around it is called."""
    fields: dict[str, FieldValue] | None = None
    reason: str = ""
    """Why that record is unusual."""


class _Collection(NamedTuple):
    """An array or object of records, for the summary."""

    size: int
    description: str


def escape(key: object) -> str:
    """A key as a step of a JSON Pointer."""
    return str(key).replace("~", "~0").replace("/", "~1")


def edges_of(node: Node, starts: Starts) -> list[int]:
    """Where each member starts, then where the last ends. Empty for a scalar, or when keys repeat."""
    if type(node.value) not in (dict, list) or not node.value:
        return []
    edges = [node.start, *starts(node), node.end]
    return edges if len(edges) == len(node.value) + 1 else []


def member_of(node: Node, value: Any, edges: list[int], index: int) -> Node:
    """The node of one member, given the node's edges."""
    return Node(value, edges[index], edges[index + 1], node.depth + 1)


class TreeWalker:
    """Walks a document in order, and gives a chunker each unit's end."""

    def __init__(self, document: Document, chunker: Chunker, with_fields: bool) -> None:
        self._document = document
        self._chunker = chunker
        self._with_fields = with_fields
        self._collections: list[_Collection] = []

    def walk(self) -> str:
        """Cut the whole document, and return its summary."""
        self._visit(self._document.root, _Place(pointer="", weight=1.0))
        return self._summary()

    def _summary(self) -> str:
        root = self._document.root
        largest = sorted(self._collections, key=lambda collection: -collection.size)[:_DESCRIBED_COLLECTIONS]
        least_size = _LEAST_DESCRIBED_SHARE * (root.end - root.start)
        parts = [collection.description for collection in largest if collection.size >= least_size]
        is_root_described = bool(parts) and parts[0][0].isdigit()  # the others start with their pointer
        if type(root.value) is dict and not is_root_described:
            keys = [_key_with_size(key, value) for key, value in list(root.value.items())[:_LISTED_KEYS]]
            parts.insert(0, f"{counted(len(root.value), 'key')}: {listed(keys, _KEY_LIST_SIZE)}")
        elif type(root.value) is list and not parts:
            parts = [counted(len(root.value), "item")]
        return f"{self._document.format}, {'; '.join(parts)}".rstrip(", ")

    def _visit(self, node: Node, place: _Place) -> None:
        is_root = not place.pointer
        is_large = node.end - node.start > WHOLE_RECORD
        edges = []
        if is_root or (is_large and node.depth < MAX_DEPTH):
            edges = edges_of(node, self._document.starts)
        if not edges:
            self._take(node.end, place, around=place.pointer)
            return
        is_object = type(node.value) is dict
        values = list(node.value.values()) if is_object else node.value
        if _are_records(values, is_object):
            self._visit_records(node, place, values, edges)
        else:
            self._visit_members(node, place, values, edges)

    def _visit_members(self, node: Node, place: _Place, values: list[Any], edges: list[int]) -> None:
        """Small members that follow each other make one unit."""
        is_object = type(node.value) is dict
        steps = _steps(node.value)
        first = 0
        taken = 0
        while first < len(values):
            fitting = bisect_right(edges, edges[first] + _LONGEST_RUN, first) - 1
            after = max(fitting, first + 1)
            inner = place._replace(
                pointer=f"{place.pointer}/{steps[first]}",
                weight=place.weight / (1 + taken / _HALF_WEIGHT_AFTER),
                reason=place.reason if first == 0 else "",
            )
            if after > first + 1:
                pointer = place.pointer if is_object else f"{inner.pointer}…{after - 1}"
                self._take(edges[after], inner._replace(pointer=pointer), around=place.pointer)
            else:
                name = "" if is_object else _name_of(values[first])
                inner = inner._replace(weight=inner.weight * _LEVEL_WEIGHT, name=name or place.name)
                self._visit(member_of(node, values[first], edges, first), inner)
            first = after
            taken += 1

    def _visit_records(self, node: Node, place: _Place, values: list[Any], edges: list[int]) -> None:
        schema, weights, reasons = profile(columns_of(values), len(values))
        description = f"{counted(len(values), 'record')} of {schema}"
        if place.pointer:
            description = f"{shortened(place.pointer, _SUMMARY_POINTER_SIZE)}: {description}"
        self._collections.append(_Collection(node.end - node.start, description))

        steps = _steps(node.value)
        title = _title(place.pointer, place.name)
        suffix = f" · {place.name}" if place.name else ""
        # In a stream the line already is the record's address.
        shows_pointer = bool(place.pointer) or not self._document.is_stream
        for index, value in enumerate(values):
            pointer = f"{place.pointer}/{steps[index]}"
            weight = place.weight * weights[index]
            end = edges[index + 1]
            fields = place.fields
            if self._with_fields and type(value) is dict:
                fields = fields_of(value.items())
            if end - edges[index] > WHOLE_RECORD:
                name = _name_of(value) or place.name
                inner = _Place(pointer, weight, name=name, fields=fields, reason=reasons.get(index, ""))
                self._visit(member_of(node, value, edges, index), inner)
                continue
            label = pointer + suffix if shows_pointer else ""
            if index in reasons:
                label = _label(label, reasons[index])
            self._chunker.take(end, weight, title=title, label=label, fields=fields, longest=WHOLE_RECORD)

    def _take(self, end: int, place: _Place, around: str) -> None:
        self._chunker.take(
            end,
            place.weight,
            title=_title(around, place.name),
            label=_label(place.pointer[-_LABEL_POINTER_SIZE:], place.name, place.reason),
            fields=place.fields,
            longest=WHOLE_RECORD,
        )


def _steps(collection: Any) -> Sequence[str | int]:
    """Each member's step in a pointer."""
    if type(collection) is dict:
        return [escape(key) for key in collection]
    return range(len(collection))


def _are_records(values: list[Any], is_object: bool) -> bool:
    """Whether most values are objects, which in an object must also have much the same keys."""
    fewest = _FEWEST_IN_OBJECT if is_object else _FEWEST_IN_ARRAY
    if not fewest <= len(values) <= _MOST_RECORDS:
        return False
    sample = values[:: len(values) // _SAMPLED_RECORDS + 1]
    objects = [value for value in sample if type(value) is dict]
    if len(objects) < _LEAST_OBJECT_SHARE * len(sample):
        return False
    if not is_object:
        return True
    all_keys = set().union(*objects)
    return sum(map(len, objects)) >= _LEAST_KEY_SHARE * len(objects) * len(all_keys)


def _name_of(record: Any) -> str:
    if type(record) is not dict:
        return ""
    if type(record.get("metadata")) is dict:  # where Kubernetes keeps it
        record = record["metadata"] | record
    for key in _NAME_KEYS:
        if type(record.get(key)) in (str, int):
            return shortened(str(record[key]), _NAME_SIZE)
    return ""


def _label(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def _title(pointer: str, name: str) -> str:
    """Indices are left out, or a number in a question would match them."""
    keys = [step for step in pointer[-_TITLE_POINTER_SIZE:].split("/") if not step.isdigit()]
    return f"{name} {'/'.join(keys)}".strip()


def _key_with_size(key: str, value: Any) -> str:
    key = shortened(key, _KEY_SIZE)
    if type(value) is list:
        return f"{key} [{len(value):,}]"
    if type(value) is dict:
        return f"{key} {{{len(value):,}}}"
    return key
