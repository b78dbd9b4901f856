"""Images from the OpenAI Images API, and how to tell an image from other bytes."""

import base64
import re
from typing import Any

from ctxmode.errors import BadInput, Unavailable
from ctxmode.models.endpoint import Endpoint

_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.DOTALL
)


def mime_type_of(content: bytes) -> str:
    """The type of an image that models accept, or ""."""
    found = _SIGNATURES.match(content)
    return f"image/{found.lastgroup}" if found else ""


def data_url(content: bytes) -> str:
    return f"data:{mime_type_of(content)};base64,{base64.b64encode(content).decode()}"


def decode_image(data: str) -> bytes:
    """The bytes of an image in base64, alone or in a data URL."""
    try:
        content = base64.b64decode(data.rpartition(",")[2] if data.startswith("data:") else data)
    except ValueError:
        content = b""
    if not mime_type_of(content):
        raise BadInput("That is not a PNG, JPEG, GIF or WebP image in base64, such as read and fetch give.")
    return content


def generate_images(endpoint: Endpoint, prompt: str, options: dict[str, Any]) -> list[bytes]:
    # Other models answer with links unless told otherwise, and the GPT image models refuse to be told.
    is_gpt = "gpt-image" in str(options.get("model", endpoint.model))
    inline = {} if is_gpt else {"response_format": "b64_json"}
    reply = endpoint.post("images/generations", {"prompt": prompt, **options, **inline})
    try:
        images = [decode_image(one["b64_json"]) for one in reply["data"]]
    except (KeyError, TypeError, AttributeError, BadInput):
        images = []
    if not images:
        raise Unavailable(f"{endpoint!r} did not answer with images in `b64_json`.")
    return images
