"""Which item of an old list each item of a new one was: by its id, its name, or its content."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable
from operator import ne
from typing import Any, NamedTuple

from ctxmode.modes.file_diff.alignment import Gap, align, gaps_between, longest_rising

Origins = dict[int, int]
"""For each new item that has one, the position of the old item that it was."""

_ID_KEYS = ("id", "do_objectID", "_id", "uuid", "guid", "ID", "Id")
_NAME_KEYS = ("name", "title", "label", "key", "名称")
_MOST_COMPARED = 2500  # pairs of unmatched items


class _Label(NamedTuple):
    """An item's id or name."""

    kind: str
    text: str


def id_of(value: Any) -> str:
    """An object's id, or ""."""
    return _first_of(value, _ID_KEYS)


def name_of(value: Any) -> str:
    """An object's name, which Kubernetes keeps under `metadata`, or ""."""
    if type(value) is not dict:
        return ""
    return _first_of(value, _NAME_KEYS) or _first_of(value.get("metadata"), ("name",))


def content_of(value: Any) -> Hashable:
    """A key that equal JSON values share. To Python, True equals 1."""
    if type(value) in (dict, list):
        return (json.dumps(value, sort_keys=True),)
    return ("bool", value) if type(value) is bool else value


def likeness(old: Any, new: Any) -> int:
    """How many members are equal."""
    if type(old) is dict and type(new) is dict:
        return sum(key in old and old[key] == value for key, value in new.items())
    if type(old) is list and type(new) is list:
        return sum(before == after for before, after in zip(old, new, strict=False))
    return 0


def match_items(old: list[Any], new: list[Any]) -> Origins:
    """Match the items that kept their order, then those that moved, then those that were edited."""
    old_keys, new_keys = _identities(old, new)
    anchors = align(old_keys, new_keys)
    origins = {index: origin for origin, index in anchors}

    unmatched: defaultdict[Hashable, list[int]] = defaultdict(list)
    for origin in sorted(set(range(len(old))) - set(origins.values()), reverse=True):
        unmatched[old_keys[origin]].append(origin)
    for index, key in enumerate(new_keys):
        if index not in origins and unmatched.get(key):
            origins[index] = unmatched[key].pop()

    # Items without an id that stand in the same gap were edited.
    taken = set(origins.values())
    for gap in gaps_between(anchors, Gap(range(len(old)), range(len(new)))):
        removed = [index for index in gap.old if index not in taken and not _is_id(old_keys[index])]
        added = [index for index in gap.new if index not in origins and not _is_id(new_keys[index])]
        origins |= _match_edited(old, new, removed=removed, added=added)

    # In a tuple of numbers, one that equals its neighbour's old value has not moved.
    is_tuple = len(old) == len(new) and not any(type(item) in (dict, list) for item in old + new)
    if is_tuple and sum(map(ne, old_keys, new_keys)) <= _operations_needed(old_keys, new_keys, origins):
        return {index: index for index in range(len(new))}
    return origins


def unmoved(origins: Origins) -> set[int]:
    """The new positions of the most items that need not move."""
    pairs = ((origins[index], index) for index in sorted(origins))
    return {index for _, index in longest_rising(pairs)}


def _first_of(value: Any, keys: tuple[str, ...]) -> str:
    if type(value) is dict:
        for key in keys:
            if type(value.get(key)) in (str, int):
                return str(value[key])
    return ""


def _identities(old: list[Any], new: list[Any]) -> tuple[list[Hashable], list[Hashable]]:
    old_keys = [_identity(item) for item in old]
    new_keys = [_identity(item) for item in new]
    # An id or a name that several items share tells nothing.
    shared = _repeated_labels(old_keys) | _repeated_labels(new_keys)
    if shared:
        for keys, items in ((old_keys, old), (new_keys, new)):
            for index, key in enumerate(keys):
                if type(key) is _Label and key in shared:
                    keys[index] = content_of(items[index])
    return old_keys, new_keys


def _repeated_labels(keys: list[Hashable]) -> set[Hashable]:
    return {key for key, count in Counter(keys).items() if count > 1 and type(key) is _Label}


def _identity(item: Any) -> Hashable:
    item_id = id_of(item)
    if item_id:
        return _Label("id", item_id)
    name = name_of(item)
    return _Label("name", name) if name else content_of(item)


def _is_id(identity: Hashable) -> bool:
    return type(identity) is _Label and identity.kind == "id"


def _match_edited(old: list[Any], new: list[Any], *, removed: list[int], added: list[int]) -> Origins:
    if len(removed) == len(added) or len(removed) * len(added) > _MOST_COMPARED:
        return dict(zip(added, removed, strict=False))
    pairs = [(origin, index) for origin in removed for index in added]
    pairs.sort(key=lambda pair: -likeness(old[pair[0]], new[pair[1]]))
    origins: Origins = {}
    for origin, index in pairs:
        if index not in origins and origin not in origins.values():
            origins[index] = origin
    return origins


def _operations_needed(old_keys: list[Hashable], new_keys: list[Hashable], origins: Origins) -> int:
    removals = len(old_keys) - len(origins)
    additions_and_moves = len(new_keys) - len(unmoved(origins))
    replacements = sum(old_keys[origin] != new_keys[index] for index, origin in origins.items())
    return removals + additions_and_moves + replacements
