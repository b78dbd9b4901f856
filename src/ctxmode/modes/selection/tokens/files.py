"""Reads DTCG tokens and resolvers, Tokens Studio files, and Figma's variables."""

from collections.abc import Callable
from typing import Any

from ctxmode.modes.selection.sources import Json
from ctxmode.modes.selection.tokens.aliases import REFERENCE, Token, Tokens, pointer_steps
from ctxmode.modes.selection.tokens.groups import flatten

_MOST_SOURCES = 1000


def read_tokens(document: Json, load: Callable[[str], Json]) -> Tokens:
    """`load` gives a file that a resolver names."""
    tokens = Tokens()
    variables = variables_in(document)
    if variables:
        read_variables(variables, tokens)
    elif is_resolver(document):
        _read_resolver(document, load, tokens)
    elif _has_sets(document):
        _read_sets(document, tokens)
    else:
        _overlay(document, tokens)
    tokens.version = _declared_version(document)
    return tokens


def _declared_version(document: Json) -> str:
    extensions = document.get("$extensions", {})
    places = [document.get("$metadata"), document.get("meta"), extensions, *extensions.values()]
    if not is_resolver(document):  # a resolver's own `version` is that of the format
        places.insert(0, document)
    for place in places:
        for key in ("design_system_version", "$version", "version"):
            if isinstance(place, dict) and isinstance(place.get(key), str | int | float):
                return str(place[key])
    return ""


def _value_of(node: Json) -> Any:
    for key in ("$value", "value"):
        if key in node:
            return node[key]
    return {"$ref": node.get("$ref")}


def _overlay(tree: Json, tokens: Tokens, *, mode: str = "", is_default: bool = True) -> None:
    """Lay a tree's tokens over those already read, as the default or for one mode."""
    for name, node in flatten(tree).items():
        value = _value_of(node)
        token = tokens.named.get(name) or tokens.add(Token(name, value, mode))
        if is_default:
            token.default = value
            token.default_mode = mode
        if mode:
            token.modes[mode] = value
        extensions = node.get("$extensions") or {}
        by_vendor = [extension for extension in extensions.values() if isinstance(extension, dict)]
        for extension in (extensions, *by_vendor):
            modes = extension.get("modes") or extension.get("mode")
            if isinstance(modes, dict):
                token.modes |= modes
                token.default_mode = next((name for name in modes if modes[name] == value), "")
            id = (
                extension.get("figmaId")
                or extension.get("variableId")
                or extension.get("com.figma.variableId")
            )
            if id:
                tokens.by_id[id] = token
            token.modifier = extension.get("modify") or token.modifier


# Figma's variables


def variables_in(document: Json) -> Json | None:
    for place in (document, document.get("meta")):
        if isinstance(place, dict) and "variableCollections" in place:
            return place
    return None


def read_variables(meta: Json, tokens: Tokens) -> None:
    collections = meta["variableCollections"]
    for id, variable in meta.get("variables", {}).items():
        if variable.get("valuesByMode"):
            token = tokens.add(_variable_token(variable, collections))
            tokens.by_id[id] = token
            tokens.by_id[variable.get("key") or id] = token


def _variable_token(variable: Json, collections: Json) -> Token:
    values = dict(variable["valuesByMode"])
    collection_id = variable.get("variableCollectionId", "")
    collection = collections.get(collection_id, {})
    mode_names = {mode["modeId"]: str(mode["name"]) for mode in collection.get("modes", ())}
    default = collection.get("defaultModeId")
    if default not in values:
        default = next(iter(values))
    token = Token(variable["name"].replace("/", "."), values[default])
    for extension in collections.values():
        if extension.get("isExtension") and extension.get("rootVariableCollectionId") == collection_id:
            for mode in extension["modes"]:
                mode_id = mode["modeId"]
                mode_names[mode_id] = f"{extension['name']}/{mode['name']}"
                token.mode_ids[f"{extension['id']}={mode_id}"] = mode_names[mode_id]
                values[mode_id] = _extended_value(variable, extension, mode_id, collections)
    if len(values) > 1:
        token.default_mode = mode_names.get(default, default)
        token.modes = {mode_names.get(mode_id, mode_id): value for mode_id, value in values.items()}
        token.mode_ids |= {f"{collection_id}={mode_id}": name for mode_id, name in mode_names.items()}
    return token


def _extended_value(variable: Json, collection: Json, mode_id: str, collections: Json) -> Any:
    """A variable's value in a mode of an extended collection: its override, or else its parent's value."""
    if not collection.get("isExtension"):
        return variable["valuesByMode"].get(mode_id)
    override = collection.get("variableOverrides", {}).get(variable["id"], {}).get(mode_id)
    if override is not None:
        return override
    parent_modes = {mode["modeId"]: mode.get("parentModeId", "") for mode in collection["modes"]}
    parent = collections.get(collection["parentVariableCollectionId"], {})
    return _extended_value(variable, parent, parent_modes.get(mode_id, ""), collections)


# Tokens Studio


def _has_sets(document: Json) -> bool:
    """In Tokens Studio the outermost names are sets, which aliases leave out."""
    if "$themes" in document or "tokenSetOrder" in document.get("$metadata", {}):
        return True
    leaves = flatten(document)
    aliases: set[str] = set()
    for node in leaves.values():
        aliases.update(REFERENCE.findall(str(_value_of(node))))
    without_set = {name.partition(".")[2] for name in leaves}
    return len(aliases & without_set) > len(aliases & leaves.keys())


def _read_sets(document: Json, tokens: Tokens) -> None:
    sets = {}
    for name in (*document.get("$metadata", {}).get("tokenSetOrder", ()), *document):
        if isinstance(document.get(name), dict) and not name.startswith("$"):
            sets[name] = document[name]
    themes = document.get("$themes") or []
    for name, tree in sets.items():
        _overlay(tree, tokens, mode=name, is_default=not themes)
    if themes:
        _read_themes(themes, sets, tokens)


def _read_themes(themes: list[Json], sets: Json, tokens: Tokens) -> None:
    """Make each theme a mode, in place of the sets. The first of each group is the default."""

    def sets_of(theme: Json, status: str) -> list[str]:
        return [name for name in sets if theme.get("selectedTokenSets", {}).get(name) == status]

    defaults = {theme.get("group"): theme for theme in reversed(themes)}
    for theme in themes:
        group = theme.get("group")
        # Where another group of themes chooses a set, that choice beats this theme's use of it as a source.
        chosen_elsewhere: set[str] = set()
        for other in themes:
            if other.get("group") != group:
                chosen_elsewhere.update(sets_of(other, "enabled"))
        sources = [name for name in sets_of(theme, "source") if name not in chosen_elsewhere]
        for name in sources + sets_of(theme, "enabled"):
            _overlay(sets[name], tokens, mode=str(theme["name"]), is_default=theme is defaults[group])
        for name, key in theme.get("$figmaVariableReferences", {}).items():
            if name in tokens.named:
                tokens.by_id[key] = tokens.named[name]
    theme_names = [str(theme["name"]) for theme in themes]
    for token in tokens.named.values():
        token.modes = {name: token.modes[name] for name in theme_names if name in token.modes}


# DTCG resolvers


def is_resolver(document: Json) -> bool:
    return "resolutionOrder" in document


def _read_resolver(document: Json, load: Callable[[str], Json], tokens: Tokens) -> None:
    # Each is an entry, the mode that it is for, and whether that mode is the default.
    waiting = [(entry, "", True) for entry in reversed(document["resolutionOrder"])]
    for _ in range(_MOST_SOURCES):
        if not waiting:
            return
        entry, mode, is_default = waiting.pop()
        if isinstance(entry.get("$ref"), str):
            file, _, pointer = entry["$ref"].partition("#")
            target = load(file) if file else document
            for step in pointer_steps(pointer):
                target = target[step]
            entry = target | {key: value for key, value in entry.items() if key != "$ref"}
        if isinstance(entry.get("sources"), list):
            waiting += [(source, mode, is_default) for source in reversed(entry["sources"])]
        elif isinstance(entry.get("contexts"), dict):
            default = entry.get("default") or next(iter(entry["contexts"]))
            for name, sources in reversed(entry["contexts"].items()):
                waiting += [(source, name, name == default) for source in reversed(sources)]
        else:
            _overlay(entry, tokens, mode=mode, is_default=is_default)
    raise ValueError(f"its sources refer to each other, or number over {_MOST_SOURCES}")
