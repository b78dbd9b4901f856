"""The mode's parameters, and the published shape of its data."""

from typing import Annotated, Any, TypedDict

from msgspec import Meta

from ctxmode.settings.files import Section


class DiffParams(Section, frozen=True):
    """What a caller may ask of the mode."""

    before: Annotated[
        str, Meta(description="The old version: a path, URL, handle, `git:REV:PATH` or `git::PATH`.")
    ] = ""
    path: Annotated[str, Meta(description="Only this file, folder, glob or JSON Pointer, unfolded.")] = ""
    language: Annotated[str, Meta(description="`en`, `zh`, or one that the settings have templates for.")] = (
        ""
    )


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
    """`add`, `remove`, `replace`, `rename`, `copy` or `mode`."""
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
    """For `git apply`. None between data files, or if it would add a mask or bytes that are not text."""
    patch_encoding: str
    """The encoding to write `patch` in."""
    operations: list[dict[str, Any]] | None
    """An RFC 6902 patch, when one data file changed."""
    changes: list[str]
    """The changes to data files, as sentences."""
