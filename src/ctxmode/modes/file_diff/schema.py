"""The mode's parameters, and the published shape of its data."""

from typing import Any, TypedDict

from ctxmode.settings.files import Section


class DiffParams(Section, frozen=True):
    """What a caller may ask of the mode."""

    before: str = ""
    """The old version of the source: a path, URL, handle or `git:REV:PATH`."""
    path: str = ""
    """Only this file, folder or glob; between two documents, only the changes under this JSON Pointer."""
    language: str = ""
    """`en`, `zh`, or a language that the settings have templates for."""


class HunkData(TypedDict):
    """Where a hunk is, and how many lines it changes."""

    symbol: str
    old_start: int
    new_start: int
    added: int
    removed: int


class FileData(TypedDict):
    """What happened to one file."""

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
    """All the changes, whatever the budget."""

    files: list[FileData]
    patch: str | None
    patch_encoding: str
    """The encoding to write `patch` in."""
    operations: list[dict[str, Any]] | None
    changes: list[str]
