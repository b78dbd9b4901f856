"""A tool's JSON schemas as compact TypeScript."""

import json
from typing import Any

from ctxmode.codemode.tools.tool import Tool

# Levels of nesting.
_FULL_DEPTH = 8
_BRIEF_DEPTH = 3
_LEAST_DEPTH = 1

_LONGEST_TRAIL = 16
_MOST_NODES = 2000  # references can make a small schema expand exponentially
_LONGEST_BRIEF = 500
_LONGEST_CONSTRAINT = 60
_MAX_SAFE_INTEGER = str(2**53 - 1)
_APPROVAL = "Needs the user's approval."
_CONSTRAINTS = ("default", "format", "pattern", "minimum", "maximum", "maxItems", "maxLength")
_EMPTY_LITERALS = ("null", '""', "false", "[]", "{}")
_COMBINATORS = {"anyOf": " | ", "oneOf": " | ", "allOf": " & "}
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}

_Trail = tuple[str, ...]
"""The references, and a "" for each union, that led to a schema."""


def signature(tool: Tool) -> str:
    """Without comments, and without depth if that would be long, so that a list of tools stays short."""
    brief = _signature(tool, _BRIEF_DEPTH)
    if len(brief) <= _LONGEST_BRIEF:
        return brief
    return _signature(tool, _LEAST_DEPTH)


def declare(tool: Tool) -> str:
    """A tool's description and whole signature."""
    description = tool.description.strip()
    if tool.needs_approval:
        description = f"{description} {_APPROVAL}".strip()
    comment = f"{_comment(description)}\n" if description else ""
    is_global = "." in tool.name  # its description says how to call it
    if is_global:
        return comment
    return f"{comment}tools.{tool.name}{_signature(tool, _FULL_DEPTH)}"


def _signature(tool: Tool, max_depth: int) -> str:
    arguments = _Renderer(tool.input_schema, max_depth).render()
    returns = _Renderer(tool.output_schema, max_depth).render()
    return f"(args: {arguments}): Promise<{returns}>"


class _Renderer:
    """Renders one schema. They come from other people's servers, so whatever is malformed is `unknown`."""

    def __init__(self, root: Any, max_depth: int) -> None:
        self._root = root
        self._max_depth = max_depth
        self._has_comments = max_depth == _FULL_DEPTH
        self._nodes = 0

    def render(self) -> str:
        return self._type(self._root, depth=0, trail=())

    def _type(self, schema: Any, depth: int, trail: _Trail) -> str:
        self._nodes += 1
        is_too_much = depth > self._max_depth or len(trail) > _LONGEST_TRAIL or self._nodes > _MOST_NODES
        if is_too_much or not isinstance(schema, dict):
            return "unknown"

        ref = schema.get("$ref")
        if isinstance(ref, str):
            if ref in trail:
                return "unknown"
            return self._type(self._resolve(ref), depth, (*trail, ref))

        if _as_list(schema.get("enum")):
            return " | ".join(map(_literal, schema["enum"]))
        if "const" in schema:
            return _literal(schema["const"])

        kind = schema.get("type")
        if isinstance(kind, list):
            options = [schema | {"type": option} for option in kind]
            return " | ".join(self._distinct_types(options, depth, trail))

        properties = schema.get("properties")
        is_record = not properties and schema.get("additionalProperties")
        if isinstance(properties, dict) and not is_record:
            return "null" if kind == "null" else self._object(schema, depth, trail)

        for key, separator in _COMBINATORS.items():
            if _as_list(schema.get(key)):
                return separator.join(self._distinct_types(schema[key], depth, trail))

        if kind == "array":
            item = self._type(schema.get("items"), depth + 1, trail)
            is_compound = " | " in item or " & " in item
            return f"Array<{item}>" if is_compound else f"{item}[]"
        if kind == "object":
            value = self._type(schema.get("additionalProperties"), depth + 1, trail)
            return f"Record<string, {value}>"
        return _SCALARS.get(str(kind), "unknown")

    def _distinct_types(self, options: list[Any], depth: int, trail: _Trail) -> list[str]:
        types = [self._type(option, depth, (*trail, "")) for option in options]
        return list(dict.fromkeys(types))

    def _object(self, schema: dict[str, Any], depth: int, trail: _Trail) -> str:
        required = _as_list(schema.get("required"))
        members = []
        for key, value in schema["properties"].items():
            name = key if key.isidentifier() else _literal(key)
            if key not in required:
                name += "?"
            member = f"{name}: {self._type(value, depth + 1, trail)}"
            note = self._note(value) if self._has_comments else ""
            if note:
                member += f" {_comment(note)}"
            members.append(member)
        return "{" + "; ".join(members) + "}"

    def _note(self, schema: Any) -> str:
        """What a property's type does not say."""
        if not isinstance(schema, dict):
            return ""
        facts = self._facts(schema)
        words = str(facts.get("description") or "").split()
        constraints = [
            f"{key} {_literal(facts[key])}" for key in _CONSTRAINTS if _is_informative(key, facts.get(key))
        ]
        if constraints:
            words.append(f"({', '.join(constraints)})")
        return " ".join(words)

    def _facts(self, schema: dict[str, Any]) -> dict[str, Any]:
        """A schema's keys, over those of its reference, its one real option and its items."""
        parts = [schema.get("items")]
        options = [option for option in _as_list(schema.get("anyOf")) if option != {"type": "null"}]
        if len(options) == 1:
            parts += options
        if isinstance(schema.get("$ref"), str):
            parts.append(self._resolve(schema["$ref"]))
        facts: dict[str, Any] = {}
        for part in [*parts, schema]:
            if isinstance(part, dict):
                facts |= part
        return facts

    def _resolve(self, ref: str) -> Any:
        node = self._root
        for key in ref.split("/")[1:]:
            if isinstance(node, list):
                node = {str(index): item for index, item in enumerate(node)}
            if not isinstance(node, dict):
                return None
            node = node.get(key.replace("~1", "/").replace("~0", "~"))
        return node


def _is_informative(key: str, value: object) -> bool:
    """Not an empty default, a bound that only says "an integer", or a generated page of pattern."""
    literal = _literal(value)
    if literal in _EMPTY_LITERALS or _MAX_SAFE_INTEGER in literal:
        return False
    return key == "default" or len(literal) <= _LONGEST_CONSTRAINT


def _comment(text: str) -> str:
    return "/** " + text.replace("*/", "*\\/") + " */"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
