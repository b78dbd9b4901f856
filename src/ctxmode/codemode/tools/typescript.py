"""A tool's JSON schemas as compact TypeScript."""

import json
from typing import Any

from ctxmode.codemode.tools.tool import Tool

_DEEPEST = 8
_MOST_NODES = 2000  # references can make a small schema expand exponentially
_LONGEST_BRIEF = 500
_APPROVAL = "Needs the user's approval."
_CONSTRAINTS = ("default", "format", "pattern", "minimum", "maximum", "maxItems", "maxLength")
_PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def signature(tool: Tool) -> str:
    """Without comments, and without depth if that would be long, so that a list of tools stays short."""
    return spelt if len(spelt := _signature(tool, 3)) <= _LONGEST_BRIEF else _signature(tool, 1)


def _signature(tool: Tool, deepest: int) -> str:
    arguments, returns = (
        _Writer(one, deepest).type_of(one) for one in (tool.input_schema, tool.output_schema)
    )
    return f"(args: {arguments}): Promise<{returns}>"


def declare(tool: Tool) -> str:
    about = f"{tool.description.strip()} {_APPROVAL if tool.needs_approval else ''}".strip()
    head = f"{_comment(about)}\n" if about else ""
    return head if "." in tool.name else f"{head}tools.{tool.name}{_signature(tool, _DEEPEST)}"


def _comment(text: str) -> str:
    return "/** " + text.replace("*/", "*\\/") + " */"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _is_telling(key: str, value: object) -> bool:
    """Not an empty default, a bound that only says "an integer", or a generated page of pattern."""
    spelt = _literal(value)
    is_empty = spelt in ("null", '""', "false", "[]", "{}")
    return not is_empty and "9007199254740991" not in spelt and (key == "default" or len(spelt) <= 60)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


class _Writer:
    """Schemas come from other people's servers, so whatever is malformed is `unknown`."""

    def __init__(self, root: Any, deepest: int) -> None:
        self._root, self._deepest, self._nodes = root, deepest, 0

    def type_of(self, schema: Any, depth: int = 0, inside: tuple[str, ...] = ()) -> str:
        """`inside` holds the references and unions that led here."""
        self._nodes += 1
        is_too_much = depth > self._deepest or len(inside) > 2 * _DEEPEST or self._nodes > _MOST_NODES
        if is_too_much or not isinstance(schema, dict):
            return "unknown"
        if isinstance(ref := schema.get("$ref"), str):
            return "unknown" if ref in inside else self.type_of(self._resolve(ref), depth, (*inside, ref))
        if "const" in schema or _listed(schema.get("enum")):
            return " | ".join(map(_literal, _listed(schema.get("enum")) or [schema["const"]]))
        kinds = schema.get("type")
        if isinstance(kinds, list):
            return self._join([schema | {"type": kind} for kind in kinds], " | ", depth, inside)
        named = schema.get("properties")
        if isinstance(named, dict) and (named or not schema.get("additionalProperties")):
            return self._object(schema, depth, inside) if kinds != "null" else "null"
        for key, sign in (("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")):
            if options := _listed(schema.get(key)):
                return self._join(options, sign, depth, inside)
        if kinds == "array":
            item = self.type_of(schema.get("items"), depth + 1, inside)
            return f"Array<{item}>" if " | " in item or " & " in item else f"{item}[]"
        if kinds == "object":
            return f"Record<string, {self.type_of(schema.get('additionalProperties'), depth + 1, inside)}>"
        return _PLAIN.get(str(kinds), "unknown")

    def _join(self, options: list[Any], sign: str, depth: int, inside: tuple[str, ...]) -> str:
        return sign.join(dict.fromkeys(self.type_of(option, depth, (*inside, "")) for option in options))

    def _object(self, schema: dict[str, Any], depth: int, inside: tuple[str, ...]) -> str:
        members, required = [], _listed(schema.get("required"))
        for key, value in schema["properties"].items():
            name = (key if key.isidentifier() else _literal(key)) + ("" if key in required else "?")
            note = self._note(value) if self._deepest == _DEEPEST else ""
            members.append(
                f"{name}: {self.type_of(value, depth + 1, inside)} {note and _comment(note)}".strip()
            )
        return "{" + "; ".join(members) + "}"

    def _note(self, schema: Any) -> str:
        """What its type does not say. That can also stand in its reference, its options or its items."""
        if not isinstance(schema, dict):
            return ""
        known: dict[str, Any] = {}
        target = self._resolve(schema["$ref"]) if isinstance(schema.get("$ref"), str) else None
        options = [one for one in _listed(schema.get("anyOf")) if one != {"type": "null"}]
        for part in (schema.get("items"), *(options if len(options) == 1 else ()), target, schema):
            known |= part if isinstance(part, dict) else {}
        limits = [f"{key} {_literal(known[key])}" for key in _CONSTRAINTS if _is_telling(key, known.get(key))]
        words = str(known.get("description") or "").split()
        return " ".join([*words, f"({', '.join(limits)})" if limits else ""]).strip()

    def _resolve(self, ref: str) -> Any:
        node = self._root
        for key in ref.split("/")[1:]:
            node = {str(n): one for n, one in enumerate(node)} if isinstance(node, list) else node
            node = node.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node
