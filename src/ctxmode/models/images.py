"""Images from the OpenAI Images API, and how to tell an image from other bytes."""

import base64
import re
from typing import Any

from ctxmode.errors import BadInput, Unavailable
from ctxmode.models.endpoint import Endpoint

_SIGNATURES = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)"
    rb"|(?P<jpeg>\xff\xd8\xff)"
    rb"|(?P<gif>GIF8[79]a)"
    rb"|(?P<webp>RIFF....WEBP)",
    re.DOTALL,
)


def mime_type_of(content: bytes) -> str:
    """The type of an image that models accept, or ""."""
    found = _SIGNATURES.match(content)
    return f"image/{found.lastgroup}" if found else ""


def data_url(content: bytes) -> str:
    """An image as a `data:` URL."""
    return f"data:{mime_type_of(content)};base64,{base64.b64encode(content).decode()}"


def decode_image(data: str) -> bytes:
    """The bytes of an image in base64, alone or in a data URL."""
    if data.startswith("data:"):
        data = data.rpartition(",")[2]
    try:
        content = base64.b64decode(data)
    except ValueError:
        content = b""
    if not mime_type_of(content):
        raise BadInput("That is not a PNG, JPEG, GIF or WebP image in base64, such as read and fetch give.")
    return content


def generate_images(endpoint: Endpoint, prompt: str, options: dict[str, Any]) -> list[bytes]:
    """Ask for images. `options` are the API's own, such as `n` and `size`."""
    body = {"prompt": prompt, **options}
    # Other models answer with links unless told otherwise, and the GPT image models refuse to be told.
    if "gpt-image" not in endpoint.model:
        body["response_format"] = "b64_json"
    reply = endpoint.post("images/generations", body)
    try:
        images = [decode_image(image["b64_json"]) for image in reply["data"]]
    except (KeyError, TypeError, AttributeError, BadInput):
        images = []
    if not images:
        raise Unavailable(f"{endpoint!r} did not answer with images in `b64_json`.")
    return images
