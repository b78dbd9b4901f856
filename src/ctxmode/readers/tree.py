"""Nested data, JSON or YAML, as units: whole records, and runs of small members."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any, NamedTuple

from ctxmode.readers.chunks import Tiles, counted, listed, shortened
from ctxmode.readers.records import WHOLE_RECORD, columns_of, fields_of, profile
from ctxmode.types import FieldValue

MAX_DEPTH = 200
_RUN = 400  # characters
_MOST_RECORDS = 300_000
_NAMES = ("name", "title", "full_name", "login", "key", "id", "Name", "Id", "名称")


class Node(NamedTuple):
    """A value with the text that holds it, from after the member before it to the member after."""

    value: Any
    start: int
    end: int
    depth: int = 0


Starts = Callable[[Node], list[int]]
"""Where each member of an object or array starts, the first aside."""


class Document(NamedTuple):
    format: str
    root: Node
    starts: Starts
    is_stream: bool = False
    """Whether the root is a list of the file's top-level values."""
    strict: str = ""
    """For JSON, its text with spaces in place of comments and trailing commas."""


class _Place(NamedTuple):
    pointer: str
    weight: float
    name: str = ""
    """What the record around it is called."""
    fields: dict[str, FieldValue] | None = None
    reason: str = ""


def escape(key: object) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")


def edges_of(node: Node, starts: Starts) -> list[int]:
    """Where each member starts, then where the last ends. Empty for a scalar, or when keys repeat."""
    if type(node.value) not in (dict, list) or not node.value:
        return []
    edges = [node.start, *starts(node), node.end]
    return edges if len(edges) == len(node.value) + 1 else []


class Cutter:
    def __init__(self, document: Document, tiles: Tiles, with_fields: bool) -> None:
        self._document, self._tiles, self._with_fields = document, tiles, with_fields
        self._collections: list[tuple[float, str]] = []

    def cut(self) -> str:
        """Cut the whole document, and return its shape."""
        root = self._document.root
        self._visit(root, _Place("", 1.0))
        largest = sorted(self._collections, key=lambda found: -found[0])[:2]
        parts = [shape for size, shape in largest if size * 5 >= root.end - root.start]
        if type(root.value) is dict and not (parts and parts[0][0].isdigit()):
            keys = [_sized(key, value) for key, value in list(root.value.items())[:40]]
            parts.insert(0, f"{counted(len(root.value), 'key')}: {listed(keys, 160)}")
        elif not parts and type(root.value) is list:
            parts = [counted(len(root.value), "item")]
        return f"{self._document.format}, {'; '.join(parts)}".rstrip(", ")

    def _visit(self, node: Node, place: _Place) -> None:
        is_large = node.end - node.start > WHOLE_RECORD
        is_split = (is_large and node.depth < MAX_DEPTH) or not place.pointer
        edges = edges_of(node, self._document.starts) if is_split else []
        if not edges:
            return self._take(node.end, place, place.pointer)
        is_object = type(node.value) is dict
        keys = list(node.value) if is_object else range(len(node.value))
        values = list(node.value.values()) if is_object else node.value
        if _are_records(values, is_object):
            return self._records(node, place, keys, values, edges)
        at = step = 0
        while at < len(values):
            after = max(bisect_right(edges, edges[at] + _RUN, at) - 1, at + 1)
            pointer, weight = f"{place.pointer}/{escape(keys[at])}", place.weight / (1 + step / 20)
            inner = place._replace(pointer=pointer, weight=weight, reason="" if at else place.reason)
            if after > at + 1:
                own = inner._replace(pointer=place.pointer if is_object else f"{pointer}…{after - 1}")
                self._take(edges[after], own, place.pointer)
            else:
                name = _name_of(values[at]) if not is_object else ""
                inner = inner._replace(weight=weight * 0.9, name=name or place.name)
                self._visit(Node(values[at], edges[at], edges[after], node.depth + 1), inner)
            at, step = after, step + 1

    def _records(self, node: Node, place: _Place, keys: Any, values: list[Any], edges: list[int]) -> None:
        shape, weights, reasons = profile(columns_of(values), len(values))
        where = f"{shortened(place.pointer, 80)}: " if place.pointer else ""
        described = f"{where}{counted(len(values), 'record')} of {shape}"
        self._collections.append((node.end - node.start, described))
        keys = keys if type(keys) is range else [escape(key) for key in keys]
        title = _title(place.pointer, place.name)
        suffix = f" · {place.name}" if place.name else ""
        for at, value in enumerate(values):
            pointer, weight = f"{place.pointer}/{keys[at]}", place.weight * weights[at]
            fields = fields_of(value.items()) if self._with_fields and type(value) is dict else place.fields
            if edges[at + 1] - edges[at] > WHOLE_RECORD:
                inner = _Place(pointer, weight, _name_of(value) or place.name, fields, reasons.get(at, ""))
                self._visit(Node(value, edges[at], edges[at + 1], node.depth + 1), inner)
                continue
            # In a stream the line already is the record's address.
            label = "" if self._document.is_stream and not place.pointer else pointer + suffix
            if at in reasons:
                label = f"{label} · {reasons[at]}".removeprefix(" · ")
            self._tiles.take(edges[at + 1], weight, title, -1, label, fields, WHOLE_RECORD)

    def _take(self, end: int, place: _Place, around: str) -> None:
        label = " · ".join(filter(None, (place.pointer[-300:], place.name, place.reason)))
        title = _title(around, place.name)
        self._tiles.take(end, place.weight, title, -1, label, place.fields, WHOLE_RECORD)


def _are_records(values: list[Any], is_object: bool) -> bool:
    """Whether most values are objects, which in an object must also have much the same keys."""
    sample = values[:: len(values) // 50 + 1]
    objects = [value for value in sample if type(value) is dict]
    if not (8 if is_object else 2) <= len(values) <= _MOST_RECORDS or len(objects) < 0.7 * len(sample):
        return False
    return not is_object or 4 * sum(map(len, objects)) >= len(objects) * len(set().union(*objects))


def _name_of(value: Any) -> str:
    if type(value) is not dict:
        return ""
    named = value["metadata"] | value if type(value.get("metadata")) is dict else value
    names = (named[key] for key in _NAMES if type(named.get(key)) in (str, int))
    return shortened(str(next(names, "")), 60)


def _title(pointer: str, name: str) -> str:
    """Indices are left out, or a number in a question would match them."""
    words = "/".join(part for part in pointer[-200:].split("/") if not part.isdigit())
    return f"{name} {words}".strip()


def _sized(key: str, value: Any) -> str:
    brackets = "[]" if type(value) is list else "{}" if type(value) is dict else ""
    return shortened(key, 40) + (f" {brackets[0]}{len(value):,}{brackets[1]}" if brackets else "")
