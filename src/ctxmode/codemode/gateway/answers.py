"""A server's answers: mended where real servers stray from the specification, and as plain values."""

import json
from typing import Any

from anyio import EndOfStream
from anyio.abc import ObjectReceiveStream

from ctxmode.codemode.tools.tool import ToolError

_TEXTS, _OBJECTS = ("name", "title", "description"), ("inputSchema", "outputSchema", "annotations")


class Mended(ObjectReceiveStream[Any]):
    """The messages from a server. The SDK would refuse a whole answer for one flaw in it."""

    def __init__(self, messages: Any) -> None:
        self._messages, self.has_ended = messages, False

    async def receive(self) -> Any:
        try:
            received = await self._messages.receive()
        except EndOfStream:
            self.has_ended = True
            raise
        result = getattr(getattr(received, "message", None), "result", {})
        if {"content", "structuredContent", "isError"} & result.keys():
            result["content"], result["isError"] = result.get("content") or [], result.get("isError") or False
        elif isinstance(tools := result.get("tools", ()), list | None):
            named = (one for one in tools or () if isinstance(one, dict) and isinstance(one.get("name"), str))
            result["tools"] = [_acceptable(tool) for tool in named]
        return received

    async def aclose(self) -> None:
        await self._messages.aclose()


def _acceptable(tool: dict[str, Any]) -> dict[str, Any]:
    """What the SDK needs of a tool, with what is usable of the whole in `_meta`."""
    usable = {key: tool[key] for key in _TEXTS if isinstance(tool.get(key), str)}
    usable |= {key: tool[key] for key in _OBJECTS if isinstance(tool.get(key), dict)}
    properties = usable.get("inputSchema", {}).get("properties")
    given = properties.items() if isinstance(properties, dict) else ()
    # The SDK reads here which arguments it must repeat in HTTP headers.
    known = {key: one for key, one in given if isinstance(one, dict)}
    return {"name": tool["name"], "inputSchema": {"type": "object", "properties": known}, "_meta": usable}


def plain_value(result: Any) -> Any:
    """The structured content, or else the text. Images and other media come beside either."""
    texts: list[str] = []
    media: dict[str, list[dict[str, str]]] = {}
    for block in result.content:
        part = block.resource if block.type == "resource" else block
        if hasattr(part, "text"):
            texts.append(part.text)
        elif block.type == "resource_link":
            texts.append(f"[{block.name}]({block.uri})")
        else:
            mime_type, data = part.mime_type or "", getattr(part, "data", "") or getattr(part, "blob", "")
            kind = "image" if mime_type.startswith("image/") else "file"
            media.setdefault(f"{kind}s", []).append({"type": kind, "mimeType": mime_type, "data": data})
    text, structured = "\n".join(texts), result.structured_content
    if result.is_error:
        raise ToolError(
            text or (json.dumps(structured, ensure_ascii=False) if structured else "It gave no reason.")
        )
    if structured is None:
        return {"text": text, **media} if media else text
    if media:
        spelt = json.dumps(structured)
        if not all(one["data"] in spelt for found in media.values() for one in found):
            can_merge = isinstance(structured, dict) and media.keys().isdisjoint(structured)
            return (structured if can_merge else {"value": structured}) | media
    return structured
