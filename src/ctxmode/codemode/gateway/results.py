"""An upstream tool's result as one plain value, which loses nothing and says nothing twice."""

import json
from collections.abc import Iterator
from typing import Any

from ctxmode.codemode.tools.tool import ToolError

_Attachment = dict[str, str]


def plain_value(result: Any) -> Any:
    """The structured content or else the text, with whatever else the result holds beside it.

    Raises:
        ToolError: The result is an error.
    """
    texts, attachments = _read_blocks(result.content)
    structured = result.structured_content
    if result.is_error:
        raise ToolError(_error_message(texts, structured))

    if structured is None:
        text = "\n".join(texts)
        if attachments:
            return {"text": text, **_by_kind(attachments)}
        return text

    extras: dict[str, Any] = {}
    new_texts = [text for text in texts if not _repeats(text, structured)]
    if new_texts:
        extras["text"] = "\n".join(new_texts)
    extras |= _by_kind([item for item in attachments if not _holds(structured, item["data"])])
    return _merged(structured, extras)


def _read_blocks(blocks: list[Any]) -> tuple[list[str], list[_Attachment]]:
    texts = []
    attachments = []
    for block in blocks:
        if block.type == "text":
            texts.append(block.text)
        elif block.type == "resource_link":
            description = f": {block.description}" if block.description else ""
            texts.append(f"[{block.name}]({block.uri}){description}")
        elif block.type != "resource":  # an image or audio
            attachments.append(_attachment(block.mime_type, block.data))
        elif hasattr(block.resource, "text"):
            texts.append(block.resource.text)
        else:
            resource = block.resource
            attachments.append(_attachment(resource.mime_type or "", resource.blob) | {"uri": resource.uri})
    return texts, attachments


def _attachment(mime_type: str, data: str) -> _Attachment:
    kind = "image" if mime_type.startswith("image/") else "file"
    return {"type": kind, "mimeType": mime_type, "data": data}


def _by_kind(attachments: list[_Attachment]) -> dict[str, list[_Attachment]]:
    """Under `images` and `files`."""
    groups: dict[str, list[_Attachment]] = {}
    for attachment in attachments:
        groups.setdefault(f"{attachment['type']}s", []).append(attachment)
    return groups


def _error_message(texts: list[str], details: Any) -> str:
    lines = [text for text in texts if text]
    if details:
        lines = [text for text in lines if _parsed(text) != details]
        lines.append(json.dumps(details, ensure_ascii=False))
    return "\n".join(lines) or "It gave no reason."


def _merged(structured: Any, extras: dict[str, Any]) -> Any:
    """An object keeps its own keys, as its declaration promises them."""
    if not extras:
        return structured
    if not isinstance(structured, dict):
        return {"value": structured, **extras}
    merged = dict(structured)
    for key, value in extras.items():
        while key in merged:
            key = f"_{key}"
        merged[key] = value
    return merged


def _repeats(text: str, structured: Any) -> bool:
    """Servers also send the structured content, or each item of it, as text for older clients."""
    return not text.strip() or _holds(structured, _parsed(text)) or _holds(structured, text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _holds(structured: Any, wanted: Any) -> bool:
    return any(part == wanted for part in _parts(structured))


def _parts(value: Any) -> Iterator[Any]:
    """A JSON value and all that it holds, outermost first."""
    parts = [value]
    for part in parts:
        yield part
        if isinstance(part, dict):
            parts += part.values()
        elif isinstance(part, list):
            parts += part
