"""A tool's JSON schemas as compact TypeScript."""

import json
from typing import Any

from ctxmode.toolsets.tool import Tool

_DEEPEST = 8
_MOST_NODES = 2000  # references can make a small schema expand exponentially
_PLAIN = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def signature(tool: Tool, *, with_comments: bool = False) -> str:
    """Without comments it also stops early, so that a list of tools stays short."""
    arguments, returns = (
        _Writer(schema, with_comments).type_of(schema) for schema in (tool.input_schema, tool.output_schema)
    )
    return f"(args: {arguments}): Promise<{returns}>"


def declare(tool: Tool) -> str:
    about = " ".join(
        filter(None, [tool.description.strip(), "Needs the user's approval." * tool.needs_approval])
    )
    head = f"{_comment(about)}\n" if about else ""
    return head if "." in tool.name else f"{head}tools.{tool.name}{signature(tool, with_comments=True)}"


def _comment(text: str) -> str:
    return "/** " + text.replace("*/", "*\\/") + " */"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


class _Writer:
    """Schemas come from other people's servers, so whatever is malformed is `unknown`."""

    def __init__(self, root: Any, with_comments: bool) -> None:
        self._root, self._with_comments, self._nodes = root, with_comments, 0
        self._deepest = _DEEPEST if with_comments else 3

    def type_of(self, schema: Any, depth: int = 0, inside: tuple[str, ...] = ()) -> str:
        self._nodes += 1
        if not isinstance(schema, dict) or depth > self._deepest or self._nodes > _MOST_NODES:
            return "unknown"
        if isinstance(ref := schema.get("$ref"), str):
            is_endless = ref in inside or len(inside) > _DEEPEST
            return "unknown" if is_endless else self.type_of(self._resolve(ref), depth, (*inside, ref))
        if "const" in schema or _listed(schema.get("enum")):
            return " | ".join(map(_literal, _listed(schema.get("enum")) or [schema["const"]]))
        kinds = schema.get("type")
        if isinstance(kinds, list):
            return self._join([schema | {"type": kind} for kind in kinds], " | ", depth, inside)
        if isinstance(schema.get("properties"), dict):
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
        return sign.join(dict.fromkeys(self.type_of(option, depth + 1, inside) for option in options))

    def _object(self, schema: dict[str, Any], depth: int, inside: tuple[str, ...]) -> str:
        members = []
        for key, value in schema["properties"].items():
            known = value if isinstance(value, dict) else {}
            notes = [" ".join(str(known.get("description") or "").split())]
            if known.get("default") not in (None, "", False, [], {}):
                notes.append(f"(default {_literal(known['default'])})")
            note = " ".join(filter(None, notes)) if self._with_comments else ""
            name = (key if key.isidentifier() else _literal(key)) + "?" * (
                key not in _listed(schema.get("required"))
            )
            members.append(
                f"{name}: {self.type_of(value, depth + 1, inside)}" + (f" {_comment(note)}" if note else "")
            )
        return "{" + "; ".join(members) + "}"

    def _resolve(self, ref: str) -> Any:
        node = self._root
        for key in ref.split("/")[1:]:
            node = node.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
        return node
