"""An MCP result as the plain value that a script wants."""

import json
from typing import Any

from ctxmode.toolsets.tool import ToolError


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
