"""Repairs a server's messages where real servers stray from the specification.

The SDK would refuse a whole answer for one flaw in it.
"""

from typing import Any

from anyio import EndOfStream
from anyio.abc import ObjectReceiveStream

_CALL_RESULT_KEYS = {"content", "structuredContent", "isError"}
_TOOL_FIELDS = {
    "name": str,
    "title": str,
    "description": str,
    "inputSchema": dict,
    "outputSchema": dict,
    "annotations": dict,
}


class RepairedStream(ObjectReceiveStream[Any]):
    """The messages from a server. A listed tool's usable fields are in its `_meta`."""

    def __init__(self, messages: Any) -> None:
        self.has_ended = False
        self._messages = messages

    async def receive(self) -> Any:
        try:
            received = await self._messages.receive()
        except EndOfStream:
            self.has_ended = True
            raise
        message = getattr(received, "message", None)
        _repair(getattr(message, "result", {}))
        return received

    async def aclose(self) -> None:
        await self._messages.aclose()


def _repair(result: dict[str, Any]) -> None:
    if _CALL_RESULT_KEYS & result.keys():
        result["content"] = result.get("content") or []
        result["isError"] = result.get("isError") or False
    elif "tools" in result and isinstance(result["tools"], list | None):
        result["tools"] = [_repaired_tool(tool) for tool in result["tools"] or () if _has_name(tool)]


def _has_name(tool: object) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str)


def _repaired_tool(tool: dict[str, Any]) -> dict[str, Any]:
    usable = {key: tool[key] for key, kind in _TOOL_FIELDS.items() if isinstance(tool.get(key), kind)}
    # The SDK reads here which arguments it must repeat in HTTP headers.
    properties = usable.get("inputSchema", {}).get("properties")
    if not isinstance(properties, dict):
        properties = {}
    properties = {name: schema for name, schema in properties.items() if isinstance(schema, dict)}
    input_schema = {"type": "object", "properties": properties}
    return {"name": tool["name"], "inputSchema": input_schema, "_meta": usable}
