"""The mode's parameters, and the published shape of its data."""

from typing import Any, TypedDict

from ctxmode.settings.files import Section


class DiffParams(Section, frozen=True):
    before: str = ""
    """The old version of the source: a path, URL, handle or `git:REV:PATH`."""
    path: str = ""
    """Only this file, folder or glob; between two documents, only the changes under this JSON Pointer."""
    language: str = ""
    """`en`, `zh`, or a language that the settings have templates for."""


class HunkData(TypedDict):
    symbol: str
    old_start: int
    new_start: int
    added: int
    removed: int


class FileData(TypedDict):
    path: str
    old_path: str
    operation: str
    added: int
    removed: int
    binary: bool
    old_mode: str
    new_mode: str
    folded: str
    hunks: list[HunkData]
    operations: list[dict[str, Any]] | None


class DiffData(TypedDict):
    files: list[FileData]
    patch: str | None
    operations: list[dict[str, Any]] | None
    changes: list[str]
