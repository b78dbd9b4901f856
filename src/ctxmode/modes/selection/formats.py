"""Which kind of source this is, told without parsing it.

The patterns are compiled when first needed, which most captures never do.
"""

import re
from typing import Literal

from ctxmode.text.source import Source

FIGMA_LINK = r"figma:|https://(?:www\.|embed\.)?figma\.com/(?:design|file|proto|board)/"

_HEAD_BYTES = 1 << 17
_FIRST_KEY_BYTES = 300
_EMPTY_REPLY_BYTES = 2000
_ERROR_BYTES = 600

_FIGMA_FIRST_KEY = (
    rb'\s*\{\s*"(document|nodes|name|id|type|component(Set)?s|lastModified|\w*[vV]ersion|editorType)"'
)
_FIGMA_FILE = rb'"document"\s*:\s*\{\s*"(id|name|type|children|absoluteBoundingBox|backgroundColor)"'
_FIGMA_NODE = rb'\s*\{\s*"id"\s*:\s*"I?\d+:\d+[^"]*"\s*,'
_FIGMA_TYPE = rb'"type"\s*:\s*"(DOCUMENT|CANVAS|FRAME|GROUP|COMPONENT|INSTANCE|TEXT|RECTANGLE|VECTOR)[_"]'
_FIGMA_EMPTY_REPLY = rb'(?s)"lastModified".*"nodes"\s*:\s*\{\s*"[^"]+"\s*:\s*null'
_FIGMA_ERROR = rb"""(?sx)
    (?= .* "status" \s*:\s* [45]\d\d )
    (?= .* "(err|message)" \s*:\s* " )
    .{,500} \Z  # and little else
"""
_JSON_OBJECT = rb"""(?sx)
    (?> (?: \s++ | ```\w* | //[^\n]* | /\*.*?\*/ )* )  # a Markdown fence or comments may come first
    \{
"""
_HTML_NAME = r"(?i)\.(html?|xhtml|vue|svelte)(\.gz)?$"
_HTML_START = rb"(?i)\s*<(!doctype html|!--|[a-z][\w-]*[\s>])"
_TOKEN_KEY = rb'"(\$?value|resolutionOrder|variableCollections)"\s*:'


def is_sketch(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and b"document.json" in content and b"pages/" in content


def is_design(source: Source) -> bool:
    """Whether it is beyond doubt a Sketch document or Figma's JSON."""
    content = source.content
    if source.is_binary:
        return is_sketch(content)
    if not re.match(_FIGMA_FIRST_KEY, content[:_FIRST_KEY_BYTES]):
        return False
    head = content[:_HEAD_BYTES]
    is_node_or_file = re.match(_FIGMA_NODE, head) or re.search(_FIGMA_FILE, head)
    if is_node_or_file and re.search(_FIGMA_TYPE, head):
        return True
    return bool(re.search(_FIGMA_EMPTY_REPLY, head[:_EMPTY_REPLY_BYTES]))


def format_of(source: Source) -> Literal["design", "page", "tokens", "code"] | None:
    """What to read it as, once a selection has been asked for."""
    from ctxmode.readers.symbols import language_of

    if is_design(source):
        return "design"
    if source.is_binary:
        return None
    content = source.content
    starts_as_html = re.match(_HTML_START, content)
    is_served_page = starts_as_html and source.metadata.origin.startswith("http")  # such as a server's .php
    if language_of(source.name) and not is_served_page:
        return "code"
    if starts_as_html or re.search(_HTML_NAME, source.name):
        return "page"
    if not re.match(_JSON_OBJECT, content[:_HEAD_BYTES]):
        return None
    if re.search(_FIGMA_TYPE, content) or re.match(_FIGMA_ERROR, content[:_ERROR_BYTES]):
        return "design"
    return "tokens" if re.search(_TOKEN_KEY, content) else None
