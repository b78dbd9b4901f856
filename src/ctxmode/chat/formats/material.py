"""Finds the material that `as_material` framed, in a window that has been written."""

import re

from ctxmode.chat.formats.frames import CHINESE, translated
from ctxmode.chat.formats.messages import Json, leaves


def knowledge_in(request: Json) -> str:
    """The knowledge that a request shows, without its frame."""
    frames = [_frames_of("knowledge").search(text) for _, text in leaves(request)]
    return next((frame["text"].strip() for frame in reversed(frames) if frame), "")


def with_frames_emptied(text: str, *, kind: str, mark: str) -> str:
    """The text with a mark in place of all its material of one kind."""
    return _frames_of(kind).sub(lambda frame: f"{frame['tag']}\n{mark}\n", text)


def _frames_of(kind: str) -> re.Pattern[str]:
    tag = f'<material kind="(?:{kind}|{translated(kind, CHINESE)})[^>]*>'
    return re.compile(f"(?P<tag>{tag})(?P<text>.*?)(?=</material>)", re.DOTALL)
