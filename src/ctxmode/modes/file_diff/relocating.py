"""The changes between two documents, where an item that went to another list is one move."""

from typing import Any

from msgspec.structs import replace

from ctxmode.modes.file_diff.changes import Change, compare, id_of, likeness, name_of
from ctxmode.readers.tree import escape

_MOST_MOVES = 1000


def diff(before: Any, after: Any) -> list[Change]:
    """The changes that turn one parsed document into the other, in the order that they apply."""
    changes = compare(before, after)
    if not _relocations(changes):
        return changes
    # The moves are made on a copy, and what then still differs is found as usual.
    parents: dict[int, Any] = {}
    working = _copied(before, parents)
    made = (_move(gone, come, parents) for gone, come in _relocations(compare(working, after)))
    moves = [move for move in made if move]
    return moves + compare(working, after)


def _relocations(changes: list[Change]) -> list[tuple[Change, Change]]:
    items = [change for change in changes if type(change.holders[0]) is list]
    gone = {id_of(change.old): change for change in items if change.op == "remove" and id_of(change.old)}
    come = {id_of(change.value): change for change in items if change.op == "add"}
    pairs = [(gone[own], change) for own, change in come.items() if own in gone]
    # Two tables both have a row 7: an item is the same only if it mostly is.
    return [(a, b) for a, b in pairs if _is_alike(a.old, b.value)][:_MOST_MOVES]


def _is_alike(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return name_of(old) == name_of(new) and 2 * likeness(old, new) > len(new)


def _copied(value: Any, parents: dict[int, Any]) -> Any:
    copy: Any
    if type(value) is dict:
        copy = {key: _copied(inner, parents) for key, inner in value.items()}
    elif type(value) is list:
        copy = [_copied(inner, parents) for inner in value]
    else:
        return value
    inside = copy.values() if type(copy) is dict else copy
    parents.update((id(inner), copy) for inner in inside if type(inner) in (dict, list))
    return copy


def _move(gone: Change, come: Change, parents: dict[int, Any]) -> Change | None:
    item, origin, target = gone.old, gone.holders[0], come.holders[0]
    source = _pointer(item, parents)
    position = int(source.rpartition("/")[2])
    del origin[position]
    earlier = {id_of(other) for other in come.holders[1][: int(come.keys[-1])]}
    at = max((at + 1 for at, other in enumerate(target) if id_of(other) in earlier), default=0)
    path = f"{_pointer(target, parents)}/{at}"
    if path.startswith(source + "/"):  # into its next sibling, which RFC 6902 takes for itself
        origin.insert(position, item)
        return None
    target.insert(at, item)
    parents[id(item)] = target
    return replace(come, op="move", path=path, source=source, left=gone.owner or source.rpartition("/")[0])


def _pointer(value: Any, parents: dict[int, Any]) -> str:
    steps = []
    while (parent := parents.get(id(value))) is not None:
        members = parent.items() if type(parent) is dict else enumerate(parent)
        steps.append(escape(next(key for key, inner in members if inner is value)))
        value = parent
    return "".join(f"/{step}" for step in reversed(steps))
