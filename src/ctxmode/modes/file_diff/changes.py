"""What changed between two JSON values, as an RFC 6902 patch that knows old values and owners."""

import json
import marshal
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable
from operator import ne
from typing import Any, NamedTuple

from msgspec import Struct

from ctxmode.errors import TooLarge
from ctxmode.modes.file_diff.alignment import align, rising
from ctxmode.readers.tree import escape

_IDS = ("id", "do_objectID", "_id", "uuid", "guid", "ID", "Id")
_NAMES = ("name", "title", "label", "key", "名称")
_MOST_COMPARED = 2500  # pairs of unmatched items


class Change(Struct):
    op: str
    path: str
    value: Any = None
    old: Any = None
    source: str = ""
    """Where a move takes its value from."""
    owner: str = ""
    """The name, or else the id, of the nearest object around it that has one."""
    owner_id: str = ""
    keys: tuple[str | int, ...] = ()
    """Its path below the owner."""
    holders: tuple[Any, Any] = (None, None)
    """The object or list that holds it, before and after."""
    left: str = ""
    """The owner that it had, if it moved to another list."""

    def operation(self) -> dict[str, Any]:
        if self.op in ("move", "copy"):
            return {"op": self.op, "from": self.source, "path": self.path}
        return {"op": self.op, "path": self.path} | ({} if self.op == "remove" else {"value": self.value})


class _Label(NamedTuple):
    kind: str
    text: str


class _Place(NamedTuple):
    path: str = ""
    owner: str = ""
    owner_id: str = ""
    keys: tuple[str | int, ...] = ()
    holders: tuple[Any, Any] = (None, None)

    def at(self, key: str | int) -> "_Place":
        return self._replace(path=f"{self.path}/{escape(key)}", keys=(*self.keys, key))

    def change(self, op: str, value: Any = None, old: Any = None, source: str = "") -> Change:
        return Change(op, self.path, value, old, source, *self[1:])


def compare(before: Any, after: Any) -> list[Change]:
    """The changes, in the order that they apply, with each list taken by itself."""
    changes: list[Change] = []
    try:
        _compare(before, after, _Place(), changes)
    except (RecursionError, ValueError):
        raise TooLarge("The documents are nested too deeply to compare as data.") from None
    return changes


def name_of(value: Any) -> str:
    named = value.get("metadata") if type(value) is dict else None
    return _first(value, _NAMES) or _first(named, ("name",))


def id_of(value: Any) -> str:
    return _first(value, _IDS)


def _first(value: Any, keys: tuple[str, ...]) -> str:
    for key in keys if type(value) is dict else ():
        if type(value.get(key)) in (str, int):
            return str(value[key])
    return ""


def _same(old: Any, new: Any) -> bool:
    """Quick, and may miss: Python holds True equal to 1, so equal values are compared again as bytes."""
    if type(old) in (dict, list):
        return bool(old == new) and marshal.dumps(old, 2) == marshal.dumps(new, 2)
    return (old == new and (type(old) is bool) == (type(new) is bool)) or (old != old and new != new)


def _compare(old: Any, new: Any, place: _Place, changes: list[Change]) -> None:
    if type(old) is dict and type(new) is dict:
        if owner := name_of(new) or id_of(new):
            place = _Place(place.path, owner, id_of(new))
        _objects(old, new, place._replace(holders=(old, new)), changes)
    elif type(old) is list and type(new) is list:
        _lists(old, new, place._replace(holders=(old, new)), changes)
    elif not _same(old, new):
        changes.append(place.change("replace", new, old))


def _objects(old: dict[str, Any], new: dict[str, Any], place: _Place, changes: list[Change]) -> None:
    gone = {key: value for key, value in old.items() if key not in new}
    added = [key for key in new if key not in old]
    sources = {_content(value): key for key, value in gone.items()} if added else {}
    for key, value in new.items():
        if key in old:
            if not _same(old[key], value):
                _compare(old[key], value, place.at(key), changes)
        elif sources and (source := sources.pop(_content(value), None)) is not None:
            changes.append(place.at(key).change("move", value, gone.pop(source), place.at(source).path))
        else:
            changes.append(place.at(key).change("add", value))
    changes += [place.at(key).change("remove", old=value) for key, value in gone.items()]


def _lists(old: list[Any], new: list[Any], place: _Place, changes: list[Change]) -> None:
    origins = _match(old, new)
    staying, kept = _staying(origins), set(origins.values())
    changes += [
        place.at(at).change("remove", old=old[at]) for at in reversed(range(len(old))) if at not in kept
    ]
    # The list as it stands, in sort keys: an item that is placed sorts right after the last one that stays.
    standing, anchor = [(at, -1) for at in sorted(kept)], -1
    for at, item in enumerate(new):
        if at in staying:
            anchor = origins[at]
            continue
        op, source = "add", ""
        if at in origins:
            del standing[taken := bisect_left(standing, (origins[at], -1))]
            op, source = "move", place.at(taken).path
        standing.insert(target := bisect_left(standing, (anchor, at)), (anchor, at))
        changes.append(place.at(target).change(op, item, source=source))
    for at in sorted(origins):
        if not _same(old[origins[at]], new[at]):
            _compare(old[origins[at]], new[at], place.at(at), changes)


def _match(old: list[Any], new: list[Any]) -> dict[int, int]:
    """For each new item that has one, the position of the old item that it was."""
    before, after = list(map(_identity, old)), list(map(_identity, new))
    # An id or a name that several items share tells nothing.
    shared = {own for side in (before, after) for own, count in Counter(side).items() if count > 1}
    for side, items in ((before, old), (after, new)) if shared else ():
        side[:] = [
            _content(item) if own in shared and type(own) is _Label else own
            for own, item in zip(side, items, strict=True)
        ]
    anchors = align(before, after)
    origins = {at: origin for origin, at in anchors}
    spare: defaultdict[Hashable, list[int]] = defaultdict(list)
    for origin in sorted(set(range(len(old))) - set(origins.values()), reverse=True):
        spare[before[origin]].append(origin)
    for at in range(len(new)):
        if at not in origins and spare.get(after[at]):
            origins[at] = spare[after[at]].pop()
    taken, i, j = set(origins.values()), 0, 0
    for origin, at in [*anchors, (len(old), len(new))]:
        if i < origin and j < at:  # items without an id that stand in the same gap were edited
            gone = [one for one in range(i, origin) if one not in taken and not _is_id(before[one])]
            come = [one for one in range(j, at) if one not in origins and not _is_id(after[one])]
            origins |= _edited(old, new, gone, come)
        i, j = origin + 1, at + 1
    is_flat = len(old) == len(new) and not any(type(item) in (dict, list) for item in old + new)
    # In a tuple of numbers, one that equals its neighbour's old value has not moved.
    if is_flat and sum(map(ne, before, after)) <= _cost(before, after, origins):
        return {at: at for at in range(len(new))}
    return origins


def _cost(before: list[Hashable], after: list[Hashable], origins: dict[int, int]) -> int:
    """The operations that a matching takes: removals, additions, moves and replacements."""
    replaced = sum(before[origin] != after[at] for at, origin in origins.items())
    return len(before) + len(after) - len(origins) - len(_staying(origins)) + replaced


def _staying(origins: dict[int, int]) -> set[int]:
    """The most items that need not move."""
    return {at for _, at in rising((origins[at], at) for at in sorted(origins))}


def _edited(old: list[Any], new: list[Any], gone: list[int], come: list[int]) -> dict[int, int]:
    if len(gone) == len(come) or len(gone) * len(come) > _MOST_COMPARED:
        return dict(zip(come, gone, strict=False))
    pairs = sorted((-likeness(old[a], new[b]), a, b) for a in gone for b in come)
    origins: dict[int, int] = {}
    for _, origin, at in pairs:
        if at not in origins and origin not in origins.values():
            origins[at] = origin
    return origins


def likeness(old: Any, new: Any) -> int:
    """How many members are equal."""
    if type(old) is dict and type(new) is dict:
        return sum(key in old and old[key] == value for key, value in new.items())
    return sum(a == b for a, b in zip(old, new, strict=False)) if type(old) is type(new) is list else 0


def _identity(item: Any) -> Hashable:
    if found := id_of(item):
        return _Label("id", found)
    return _Label("name", name) if (name := name_of(item)) else _content(item)


def _is_id(identity: Hashable) -> bool:
    return type(identity) is _Label and identity.kind == "id"


def _content(value: Any) -> Hashable:
    if type(value) in (dict, list):
        return (json.dumps(value, sort_keys=True),)
    return ("bool", value) if type(value) is bool else value
