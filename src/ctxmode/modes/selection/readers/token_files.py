"""Reads DTCG tokens and resolvers, Tokens Studio files, and Figma's variables."""

from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

from ctxmode.modes.selection.readers.design import Json, check_count
from ctxmode.modes.selection.readers.tokens import REFERENCE, Token, Tokens, name_at, steps_of

_MOST_SOURCES = 1000


def read_tokens(document: Json, load: Callable[[str], Json]) -> Tokens:
    """`load` gives a file that a resolver names."""
    tokens = Tokens()
    if variables := variables_in(document):
        read_variables(variables, tokens)
    elif "resolutionOrder" in document:
        _read_resolver(document, load, tokens)
    elif _has_sets(document):
        _read_sets(document, tokens)
    else:
        _layer(document, tokens)
    tokens.version = _declared_version(document)
    return tokens


def _declared_version(document: Json) -> str:
    extensions = document.get("$extensions", {})
    places = [document.get("$metadata"), document.get("meta"), extensions, *extensions.values()]
    # A resolver's own `version` is that of the format.
    for place in places if "resolutionOrder" in document else (document, *places):
        for key in ("design_system_version", "$version", "version"):
            if isinstance(place, dict) and isinstance(place.get(key), str | int | float):
                return str(place[key])
    return ""


def variables_in(document: Json) -> Json | None:
    meta = document.get("meta")
    return next((d for d in (document, meta) if isinstance(d, dict) and "variableCollections" in d), None)


def read_variables(meta: Json, tokens: Tokens) -> None:
    collections = meta["variableCollections"]
    extensions = [own for own in collections.values() if own.get("isExtension")]
    for id, variable in meta.get("variables", {}).items():
        if not (values := variable.get("valuesByMode")):
            continue
        collection = collections.get(group := variable.get("variableCollectionId"), {})
        names = {mode["modeId"]: str(mode["name"]) for mode in collection.get("modes", ())}
        default = next(mode for mode in (collection.get("defaultModeId"), *values) if mode in values)
        token = Token(variable["name"].replace("/", "."), values[default])
        for own in (own for own in extensions if own.get("rootVariableCollectionId") == group):
            for mode in own["modes"]:
                names[mode["modeId"]] = f"{own['name']}/{mode['name']}"
                token.mode_ids[f"{own['id']}={mode['modeId']}"] = names[mode["modeId"]]
                values = values | {mode["modeId"]: _overridden(variable, own, mode["modeId"], collections)}
        if len(values) > 1:
            token.default_mode = names.get(default, default)
            token.modes = {names.get(mode, mode): value for mode, value in values.items()}
            token.mode_ids |= {f"{group}={mode}": name for mode, name in names.items()}
        tokens.by_id[id] = tokens.by_id[variable.get("key") or id] = tokens.add(token)


def _overridden(variable: Json, collection: Json, mode: str, collections: Json) -> Any:
    """A variable's value in a mode of an extended collection: its override, or else its parent's value."""
    if not collection.get("isExtension"):
        return variable["valuesByMode"].get(mode)
    if (own := collection.get("variableOverrides", {}).get(variable["id"], {}).get(mode)) is not None:
        return own
    parent = next((one.get("parentModeId", "") for one in collection["modes"] if one["modeId"] == mode), "")
    extended = collections.get(collection["parentVariableCollectionId"], {})
    return _overridden(variable, extended, parent, collections)


def _leaves(tree: Json) -> dict[str, Json]:
    """Each token by its name."""
    leaves: dict[str, Json] = {}
    bases: dict[str, str] = {}

    def read(group: Json, prefix: str) -> None:
        for key, node in group.items():
            if not isinstance(node, dict) or (key.startswith("$") and key != "$root"):
                continue
            name = prefix[:-1] if key == "$root" else prefix + key
            # Before DTCG a token had a plain `value`, which may also be the name of a group.
            is_older = "value" in node and (isinstance(node.get("type"), str) or not _is_tree(node["value"]))
            if "$value" in node or "$ref" in node or is_older:
                leaves[name] = node
            if isinstance(base := node.get("$extends") or node.get("$ref"), str) and "$value" not in base:
                bases[name] = name_at(base).strip("{.}")
            if not is_older:
                read(node, name + ".")

    read(tree, "")
    _extend(leaves, {name: base for name, base in bases.items() if not (name in leaves and base in leaves)})
    return leaves


def _is_tree(node: Any) -> bool:
    """Whether it is a token, or holds one."""
    return isinstance(node, dict) and any(k == "value" or k[:1] == "$" or _is_tree(node[k]) for k in node)


def _extend(leaves: dict[str, Json], bases: dict[str, str]) -> None:
    """Give each group the tokens of its base, unless it sets them."""

    def extend(name: str, through: tuple[str, ...]) -> None:
        if name in through:
            raise ValueError(f"groups extend each other in a cycle: {' → '.join((*through, name))}")
        if not (base := bases.get(name)):
            return
        prefix = f"{base}."
        for other in [one for one in bases if one.startswith(prefix) or prefix.startswith(f"{one}.")]:
            extend(other, (*through, name))
        del bases[name]
        inherited = {name + one[len(base) :]: leaves[one] for one in leaves if one.startswith(prefix)}
        if inherited and "$ref" in leaves.get(name, ()):
            del leaves[name]
        elif not inherited and base not in leaves:
            leaves.setdefault(name, {"$value": f"{{{base}}}"})  # reported as dangling
        leaves.update({one: node for one, node in inherited.items() if one not in leaves})
        check_count(len(leaves))

    for name in list(bases):
        extend(name, ())


def _value(node: Json) -> Any:
    return node.get("$value", node.get("value", {"$ref": node.get("$ref")}))


def _layer(tree: Json, tokens: Tokens, mode: str = "", is_default: bool = True) -> None:
    """Lay a tree's tokens over those already read, as the default or for one mode."""
    for name, node in _leaves(tree).items():
        value = _value(node)
        token = tokens.named.get(name) or tokens.add(Token(name, value, mode))
        if is_default:
            token.default, token.default_mode = value, mode
        if mode:
            token.modes[mode] = value
        extensions = node.get("$extensions") or {}
        for own in (extensions, *(inner for inner in extensions.values() if isinstance(inner, dict))):
            if isinstance(modes := own.get("modes") or own.get("mode"), dict):
                token.modes |= modes
                token.default_mode = next((name for name in modes if modes[name] == value), "")
            if id := own.get("figmaId") or own.get("variableId") or own.get("com.figma.variableId"):
                tokens.by_id[id] = token
            token.modifier = own.get("modify") or token.modifier


def _has_sets(document: Json) -> bool:
    """In Tokens Studio the outermost names are sets, which aliases leave out."""
    if "$themes" in document or "tokenSetOrder" in document.get("$metadata", {}):
        return True
    leaves = _leaves(document)
    aliases = {name for node in leaves.values() for name in REFERENCE.findall(str(_value(node)))}
    return len(aliases & {name.partition(".")[2] for name in leaves}) > len(aliases & leaves.keys())


def _read_sets(document: Json, tokens: Tokens) -> None:
    order = [*document.get("$metadata", {}).get("tokenSetOrder", ()), *document]
    sets = {n: document[n] for n in order if isinstance(document.get(n), dict) and not n.startswith("$")}
    themes = [theme | {"name": str(theme["name"])} for theme in document.get("$themes") or ()]
    for name, tree in sets.items():
        _layer(tree, tokens, name, is_default=not themes)
    defaults = {theme.get("group"): theme for theme in reversed(themes)}
    for theme in themes:
        # Where another group of themes chooses a set, that choice beats this theme's use of it as a source.
        others = (other for other in themes if other.get("group") != theme.get("group"))
        chosen_elsewhere = {name for other in others for name in _sets_of(other, "enabled", sets)}
        sources = [name for name in _sets_of(theme, "source", sets) if name not in chosen_elsewhere]
        for name in sources + _sets_of(theme, "enabled", sets):
            _layer(sets[name], tokens, theme["name"], is_default=theme is defaults[theme.get("group")])
        for name, key in theme.get("$figmaVariableReferences", {}).items():
            tokens.by_id |= {key: tokens.named[name]} if name in tokens.named else {}
    for token in tokens.named.values() if themes else ():
        token.modes = {t["name"]: token.modes[t["name"]] for t in themes if t["name"] in token.modes}


def _sets_of(theme: Json, status: str, sets: Json) -> list[str]:
    return [name for name in sets if theme.get("selectedTokenSets", {}).get(name) == status]


def _read_resolver(document: Json, load: Callable[[str], Json], tokens: Tokens) -> None:
    waiting = [(entry, "", True) for entry in reversed(document["resolutionOrder"])]
    for _ in range(_MOST_SOURCES):
        if not waiting:
            return
        entry, mode, is_default = waiting.pop()
        if isinstance(entry.get("$ref"), str):
            file, _, pointer = entry["$ref"].partition("#")
            target = reduce(getitem, steps_of(pointer), load(file) if file else document)
            entry = target | {key: own for key, own in entry.items() if key != "$ref"}
        if isinstance(entry.get("sources"), list):
            waiting += [(source, mode, is_default) for source in reversed(entry["sources"])]
        elif isinstance(contexts := entry.get("contexts"), dict):
            default = entry.get("default") or next(iter(contexts))
            waiting += [(one, name, name == default) for name in contexts for one in contexts[name]][::-1]
        else:
            _layer(entry, tokens, mode, is_default)
    raise ValueError(f"its sources refer to each other, or number over {_MOST_SOURCES}")
