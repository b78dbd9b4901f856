"""A tree of tokens and groups as a flat table, with what each group `$extends`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ctxmode.modes.selection.checks import check_count
from ctxmode.modes.selection.sources import Json
from ctxmode.modes.selection.tokens.aliases import name_at


def flatten(tree: Json) -> dict[str, Json]:
    """Each token by its dotted name."""
    leaves: dict[str, Json] = {}
    bases: dict[str, str] = {}

    def read(group: Json, prefix: str) -> None:
        for key, node in group.items():
            is_metadata = key.startswith("$") and key != "$root"
            if is_metadata or not isinstance(node, dict):
                continue
            name = prefix.removesuffix(".") if key == "$root" else prefix + key
            is_legacy = _is_legacy_token(node)
            if "$value" in node or "$ref" in node or is_legacy:
                leaves[name] = node
            base = node.get("$extends") or node.get("$ref")
            if isinstance(base, str) and "$value" not in base:
                bases[name] = name_at(base).strip("{.}")
            if not is_legacy:
                read(node, name + ".")

    read(tree, "")
    # One token that points to another is an alias, and extends nothing.
    group_bases = {name: base for name, base in bases.items() if name not in leaves or base not in leaves}
    if group_bases:
        _extend(leaves, group_bases)
    return leaves


def _is_legacy_token(node: Json) -> bool:
    """Before DTCG a token had a plain `value`, which may also be the name of a group."""
    return "value" in node and (isinstance(node.get("type"), str) or not _holds_token(node["value"]))


def _holds_token(node: Any) -> bool:
    if not isinstance(node, dict):
        return False
    return any(key == "value" or key.startswith("$") or _holds_token(node[key]) for key in node)


def _groups_around(name: str) -> Iterator[str]:
    """`a` and `a.b` for `a.b.c`."""
    end = name.find(".")
    while end >= 0:
        yield name[:end]
        end = name.find(".", end + 1)


def _extend(leaves: dict[str, Json], bases: dict[str, str]) -> None:
    """Give each group the tokens of its base, unless it sets them."""
    tokens_inside: dict[str, list[str]] = defaultdict(list)
    extenders_inside: dict[str, list[str]] = defaultdict(list)
    all_bases = set(bases.values())

    def index(name: str, table: dict[str, list[str]]) -> None:
        for group in _groups_around(name):
            if group in all_bases:
                table[group].append(name)

    def add(name: str, node: Json) -> None:
        if name not in leaves:
            leaves[name] = node
            index(name, tokens_inside)

    def extend(name: str, through: tuple[str, ...]) -> None:
        if name in through:
            raise ValueError(f"groups extend each other in a cycle: {' → '.join((*through, name))}")
        base = bases.get(name)
        if not base:
            return
        # The base must be whole first, and so must the groups around it and inside it.
        for other in (*_groups_around(base), base, *extenders_inside[base]):
            extend(other, (*through, name))
        extenders_inside[base].clear()
        del bases[name]
        inherited = {
            name + token.removeprefix(base): leaves[token] for token in tokens_inside[base] if token in leaves
        }
        if inherited and "$ref" in leaves.get(name, ()):
            del leaves[name]
        elif not inherited and base not in leaves:
            add(name, {"$value": f"{{{base}}}"})  # reported as dangling
        for token, node in inherited.items():
            add(token, node)
        check_count(len(leaves))

    for name in leaves:
        index(name, tokens_inside)
    for name in bases:
        index(name, extenders_inside)
    for name in list(bases):
        extend(name, ())
