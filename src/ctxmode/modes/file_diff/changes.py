"""What changed between two JSON values, as an RFC 6902 patch that knows old values and owners."""

import marshal
from bisect import bisect_left
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ctxmode.errors import TooLarge
from ctxmode.modes.file_diff.items import content_of, id_of, likeness, match_items, name_of, unmoved
from ctxmode.readers.tree import escape

UNKNOWN: Any = object()
"""The old value in a patch that comes without its document."""
LIST_END = -1
"""The key for a pointer's `-`."""

_MOST_TRANSFERS = 1000
_LONGEST_INDEX = 9  # digits
_MARSHAL_VERSION = 2  # the last that writes equal values as equal bytes
_UNPLACED = -1
_Parents = dict[int, Any]
"""The object or list that holds each object and list, by its `id()`."""


class Change(Struct):
    """One operation, with what a sentence about it needs."""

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
    old_owner: str = ""
    """The owner that it had, if it moved to another list."""

    def operation(self) -> dict[str, Any]:
        """As RFC 6902 writes it."""
        if self.op in ("move", "copy"):
            return {"op": self.op, "from": self.source, "path": self.path}
        if self.op == "remove":
            return {"op": self.op, "path": self.path}
        return {"op": self.op, "path": self.path, "value": self.value}


class _Place(NamedTuple):
    """Where the comparison stands. `Change` explains the fields."""

    path: str = ""
    owner: str = ""
    owner_id: str = ""
    keys: tuple[str | int, ...] = ()
    holders: tuple[Any, Any] = (None, None)

    def child(self, key: str | int) -> "_Place":
        return self._replace(path=f"{self.path}/{escape(key)}", keys=(*self.keys, key))

    def change(self, op: str, *, value: Any = None, old: Any = None, source: str = "") -> Change:
        return Change(op=op, value=value, old=old, source=source, **self._asdict())


def diff(before: Any, after: Any) -> list[Change]:
    """The changes that turn one parsed document into the other, in the order that they apply.

    An item that went to another list is one move.

    Raises:
        TooLarge: They are nested too deeply.
    """
    changes = _compare_documents(before, after)
    if not _transfers(changes):
        return changes
    # The moves are made on a copy, and what then still differs is found as usual.
    parents: _Parents = {}
    working = _copy(before, parents)
    moves = []
    for removal, addition in _transfers(_compare_documents(working, after)):
        move = _transfer(removal, addition, parents)
        if move:
            moves.append(move)
    return moves + _compare_documents(working, after)


def changes_of(operations: list[dict[str, Any]]) -> list[Change]:
    """The changes that an RFC 6902 patch makes, as far as it tells them without its document."""
    changes = []
    for entry in operations:
        if entry["op"] == "test":
            continue
        change = Change(entry["op"], entry["path"], value=entry.get("value"), old=UNKNOWN)
        change.keys = tuple(_key(step) for step in entry["path"].split("/")[1:])
        if change.op in ("move", "copy"):
            change.source = entry["from"]
        changes.append(change)
    return changes


def unescape(step: str) -> str:
    """The key that one step of a JSON Pointer names."""
    return step.replace("~1", "/").replace("~0", "~")


def _key(step: str) -> str | int:
    if step.isdecimal() and len(step) <= _LONGEST_INDEX:
        return int(step)
    return LIST_END if step == "-" else unescape(step)


# Comparing, with each list taken by itself


def _compare_documents(before: Any, after: Any) -> list[Change]:
    changes: list[Change] = []
    try:
        _compare(before, after, _Place(), changes)
    except (RecursionError, ValueError):
        raise TooLarge("The documents are nested too deeply to compare as data.") from None
    return changes


def _is_same(old: Any, new: Any) -> bool:
    """Quick, and may miss: Python holds True equal to 1, so equal values are compared again as bytes."""
    if old != new:
        return bool(old != old and new != new)  # both are NaN
    if type(old) in (dict, list):
        return marshal.dumps(old, _MARSHAL_VERSION) == marshal.dumps(new, _MARSHAL_VERSION)
    return (type(old) is bool) == (type(new) is bool)


def _compare(old: Any, new: Any, place: _Place, changes: list[Change]) -> None:
    if type(old) is dict and type(new) is dict:
        owner = name_of(new) or id_of(new)
        if owner:
            place = _Place(place.path, owner=owner, owner_id=id_of(new))
        _compare_objects(old, new, place._replace(holders=(old, new)), changes)
    elif type(old) is list and type(new) is list:
        _compare_lists(old, new, place._replace(holders=(old, new)), changes)
    elif not _is_same(old, new):
        changes.append(place.change("replace", value=new, old=old))


def _compare_objects(old: dict[str, Any], new: dict[str, Any], place: _Place, changes: list[Change]) -> None:
    removed = {key: value for key, value in old.items() if key not in new}
    removed_by_content = {}
    if removed and new.keys() - old.keys():
        removed_by_content = {content_of(value): key for key, value in removed.items()}
    for key, value in new.items():
        if key in old:
            if not _is_same(old[key], value):
                _compare(old[key], value, place.child(key), changes)
            continue
        old_key = removed_by_content.pop(content_of(value), None) if removed_by_content else None
        if old_key is None:
            changes.append(place.child(key).change("add", value=value))
        else:
            source = place.child(old_key).path
            changes.append(
                place.child(key).change("move", value=value, old=removed.pop(old_key), source=source)
            )
    for key, value in removed.items():
        changes.append(place.child(key).change("remove", old=value))


def _compare_lists(old: list[Any], new: list[Any], place: _Place, changes: list[Change]) -> None:
    origins = match_items(old, new)
    kept = set(origins.values())
    for index in reversed(range(len(old))):
        if index not in kept:
            changes.append(place.child(index).change("remove", old=old[index]))

    # The list as it stands, in sort keys: an item that is placed sorts right after the last one that stays.
    current = [(origin, _UNPLACED) for origin in sorted(kept)]
    staying = unmoved(origins)
    anchor = -1
    for index, item in enumerate(new):
        if index in staying:
            anchor = origins[index]
            continue
        source = ""
        if index in origins:
            position = bisect_left(current, (origins[index], _UNPLACED))
            del current[position]
            source = place.child(position).path
        target = bisect_left(current, (anchor, index))
        current.insert(target, (anchor, index))
        changes.append(place.child(target).change("move" if source else "add", value=item, source=source))

    for index, origin in sorted(origins.items()):
        if not _is_same(old[origin], new[index]):
            _compare(old[origin], new[index], place.child(index), changes)


# Items that went to another list


def _transfers(changes: list[Change]) -> list[tuple[Change, Change]]:
    """The removals and additions that are of the same item."""
    in_lists = [change for change in changes if type(change.holders[0]) is list]
    removals = {id_of(change.old): change for change in in_lists if change.op == "remove"}
    additions = {id_of(change.value): change for change in in_lists if change.op == "add"}
    pairs = []
    for item_id, addition in additions.items():
        removal = removals.get(item_id)
        if item_id and removal and _is_same_item(removal.old, addition.value):
            pairs.append((removal, addition))
    return pairs[:_MOST_TRANSFERS]


def _is_same_item(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Two tables both have a row 7: an item is the same only if it mostly is."""
    return name_of(old) == name_of(new) and likeness(old, new) > len(new) / 2


def _copy(value: Any, parents: _Parents) -> Any:
    copy: Any
    if type(value) is dict:
        copy = {key: _copy(member, parents) for key, member in value.items()}
        members = copy.values()
    elif type(value) is list:
        copy = [_copy(member, parents) for member in value]
        members = copy
    else:
        return value
    for member in members:
        if type(member) in (dict, list):
            parents[id(member)] = copy
    return copy


def _transfer(removal: Change, addition: Change, parents: _Parents) -> Change | None:
    """Move the item in the working copy, and return the move; None if RFC 6902 forbids it."""
    item = removal.old
    old_list = removal.holders[0]
    target_list, final_list = addition.holders
    source = _pointer(item, parents)
    list_pointer, _, position = source.rpartition("/")
    del old_list[int(position)]
    earlier_ids = {id_of(other) for other in final_list[: int(addition.keys[-1])]}
    earlier = [index for index, other in enumerate(target_list) if id_of(other) in earlier_ids]
    target = earlier[-1] + 1 if earlier else 0
    path = f"{_pointer(target_list, parents)}/{target}"
    if path.startswith(source + "/"):  # into its next sibling, which RFC 6902 takes for itself
        old_list.insert(int(position), item)
        return None
    target_list.insert(target, item)
    parents[id(item)] = target_list
    return replace(addition, op="move", path=path, source=source, old_owner=removal.owner or list_pointer)


def _pointer(value: Any, parents: _Parents) -> str:
    steps = []
    while id(value) in parents:
        parent = parents[id(value)]
        members = parent.items() if type(parent) is dict else enumerate(parent)
        steps.append(escape(next(key for key, member in members if member is value)))
        value = parent
    return "".join(f"/{step}" for step in reversed(steps))
