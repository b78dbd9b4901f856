"""The record of the slices that went out: to whom, for what question, and their exact text.

A record holds the numbers of the lines that it quotes from its source, and only the rest as text.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxmode.connectors import files
from ctxmode.connectors.access import Access
from ctxmode.errors import NotFound
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings.files import Section, Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store
from ctxmode.store.records import Record
from ctxmode.store.sent import new_id
from ctxmode.text.decoding import valid
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source
from ctxmode.types import Metadata, Slice

QUOTING_MODES = ("digest", "full")
"""The others rewrite their source, and name what they omit by ids of their own."""
WHOLE = "whole"
"""The mode of output that was passed on as it was."""
ROWS_NOT_KEPT = "[This quoted a database's rows, whose text is never stored.]"

_RANGE = lazy_regex(r"(?P<first>\d+)(?::\d+)?-(?P<last>\d+)(?::\d+)?")
_SEARCH = "search"  # a list of hits has no mode of its own
_FOLDER = "folder:"
_SESSION = "session:"
_NANOSECONDS = 1e9
_SHORTEST_REFERRED = 8  # characters. A shorter line takes no more room than its number


class SentSettings(Section, frozen=True):
    """The [sent] table."""

    record: bool = True
    """Whether slices and windows are recorded as they go out."""


class Query(Struct, frozen=True, omit_defaults=True):
    """What a caller asked for. It is stored, so fields are only ever added."""

    question: str = ""
    budget: int = 0
    """0 where none was applied."""
    arguments: dict[str, Any] = {}
    """The other arguments that were given, such as `terms`, `lines`, `grep` and `params`."""
    session: str = ""
    """The coding agent's session whose request the question quotes, if any."""


class SentSlice(Struct, kw_only=True):
    """A slice as it went to a model or a terminal."""

    id: str
    at: float
    """Seconds since 1970."""
    caller: str
    """`python`, `cli`, `run`, `hook:HOST`, `mcp`, `script` or `service`."""
    mode: str
    question: str
    budget: int
    """0 where none was applied."""
    arguments: dict[str, Any]
    """The others that were given, such as `terms`, `lines`, `grep` and `params`."""
    handle: str
    """Its source's; "" for a search."""
    name: str
    tokens: int
    """0 for output that was passed on whole without being counted."""
    omitted: list[str]
    text: str = ""

    def __str__(self) -> str:
        return self.text


class _Entry(Struct, omit_defaults=True):
    """A stored record. Fields are only ever added."""

    caller: str
    mode: str
    query: Query
    handle: str = ""
    name: str = ""
    tokens: int = 0
    omitted: list[str] = []
    lines: list[int | str] = []
    """The text's lines. A number stands for that line of the source."""
    files: list[str] = []
    """The origins of the files that it quotes, for the access check."""


_decode_entry = msgspec.msgpack.Decoder(_Entry).decode


class SentSlices:
    """Writes and reads one workspace's record. Each lasts `lifetime` seconds, or as long as its source."""

    def __init__(self, settings: Settings, store: Store, lifetime: float) -> None:
        self._store = store
        self._project = settings.project
        self._lifetime = lifetime
        self.is_on = settings.section("sent", SentSettings).record
        self.masks_secrets = settings.section("masking", MaskingSettings).secrets

    def record(self, caller: str, cut: Slice, query: Query, *sources: Source) -> None:
        """Note that a slice went out. Nothing is noted without a caller, and nothing is ever raised.

        Args:
            caller: Who was given it.
            cut: With its text as it went.
            query: What was asked.
            sources: The one that was cut, and then any others that its mode opened. A search has none.
        """
        if self.is_on and caller:
            with suppress(Exception):  # the slice matters more than its record
                self._add(new_id(), caller, cut, query, sources)

    def record_whole(self, caller: str, source: Source, budget: int = 0, entry_id: str = "") -> None:
        """Note that a source went out as it is. `entry_id` is for one that went earlier, and says when."""
        if self.is_on:
            cut = Slice("", 0, source.handle, WHOLE)
            with suppress(Exception):
                self._add(entry_id or new_id(), caller, cut, Query(budget=budget), [source])

    def forget_files(self, handles: Sequence[str]) -> None:
        """Delete the records that read these sources' files in place: by a search, or through a folder."""
        links = set()
        for origin in self._store.sources.origins(handles):
            if origin.startswith("file:"):
                links.add(origin)
                folders = PurePosixPath(origin.removeprefix("file:")).parents
                links.update(f"{_FOLDER}{folder}" for folder in folders)
        self._store.sent.forget(list(links))

    def forget_session(self, session: str) -> None:
        """Delete the records whose questions came from a coding agent's session."""
        self._store.sent.forget([_SESSION + session])

    def headings(self, access: Access) -> Iterator[SentSlice]:
        """The records that this caller may see, newest first, without their text."""
        for record in self._store.sent.newest_first():
            entry = _decode_entry(record.value)
            if _may_show(entry, access):
                yield _heading(record, entry)

    def latest(self, access: Access, limit: int | None = None, before: str = "") -> list[SentSlice]:
        """The last so many records that this caller may see, before the one with this id, oldest first."""
        found: list[SentSlice] = []
        source = None
        for record in self._store.sent.newest_first(before):
            if len(found) == limit:
                break
            entry = _decode_entry(record.value)
            if not _may_show(entry, access):
                continue
            if source is None or source.handle != entry.handle:
                source = self._source_of(entry)
            if source:
                found.append(replace(_heading(record, entry), text=_text(entry, source)))
        return found[::-1]

    def get(self, entry_id: str, access: Access) -> SentSlice:
        """One record.

        Raises:
            NotFound: There is none with this id that the caller may see.
        """
        record = self._store.sent.get(entry_id)
        if record:
            entry = _decode_entry(record.value)
            source = self._source_of(entry)
            if source and _may_show(entry, access):
                return replace(_heading(record, entry), text=_text(entry, source))
        raise NotFound(f"There is no record {entry_id!r:.60}. It has expired, or its source was removed.")

    def _add(self, entry_id: str, caller: str, cut: Slice, query: Query, sources: Sequence[Source]) -> None:
        source = sources[0] if sources else None
        shown = self._masked(query)
        text = cut.text
        if shown.question != query.question:
            text = text.replace(query.question, shown.question)  # a search repeats its query

        # A hit in the project's own files has a path for its handle.
        quoted = {hit.handle for hit in (*cut.hits, *cut.weak)}
        handles = {handle for handle in quoted if handle.startswith("ctx:")}
        paths = quoted - handles
        project_files = [files.origin_of(self._project / path) for path in paths]
        origins = self._store.sources.origins(list(handles)) + project_files
        handles.update(opened.handle for opened in sources)
        origins += [opened.metadata.origin for opened in sources]
        file_origins = [origin for origin in origins if origin.startswith("file:")]
        links = [*handles, *project_files, *(origin for origin in origins if origin.startswith(_FOLDER))]
        if query.session:
            links.append(_SESSION + query.session)

        entry = _Entry(
            caller=caller,
            mode=cut.mode or _SEARCH,
            query=shown,
            handle=source.handle if source else "",
            name=source.name if source else "",
            tokens=cut.tokens,
            omitted=cut.omitted,
            files=file_origins,
        )
        if any(Metadata(origin=origin).is_row for origin in origins):
            entry.lines = [ROWS_NOT_KEPT]
        else:
            entry.lines = _with_references(text.split("\n"), cut, source)
        self._store.sent.add(
            entry_id,
            msgspec.msgpack.encode(entry),
            links=links,
            expires=_time_of(entry_id) + self._lifetime,
        )

    def _masked(self, query: Query) -> Query:
        """The question and arguments as plain data, masked as a source would be."""
        given = {name: value for name, value in query.arguments.items() if value}
        return Query(
            question=self._masked_value(query.question),
            budget=query.budget,
            arguments=self._masked_value(given),
        )

    def _masked_value(self, value: Any) -> Any:
        if isinstance(value, str):
            return mask_secrets(valid(value)) if self.masks_secrets and value else valid(value)
        if isinstance(value, dict):
            return {str(key): self._masked_value(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked_value(inner) for inner in value]
        if isinstance(value, int | float | None):
            return value
        return f"<{type(value).__name__}>"  # such as the bytes of another version

    def _source_of(self, entry: _Entry) -> Source | None:
        """An empty one for a record that needs none, and None when it is gone."""
        if entry.mode != WHOLE and all(isinstance(line, str) for line in entry.lines):
            return Source(b"")
        return self._store.sources.get([entry.handle]).get(entry.handle)


def _with_references(lines: Sequence[str], cut: Slice, source: Source | None) -> list[int | str]:
    """The lines, with its number in place of each that is the source's own."""
    numbers = {}
    if source and cut.mode in QUOTING_MODES and not source.is_binary:
        for kept in _kept_ranges(cut.omitted, len(source.lines)):
            for number in kept[: len(lines)]:
                line = source.lines[number - 1]
                if len(line) >= _SHORTEST_REFERRED:
                    numbers[line] = number
    return [numbers.get(line, line) for line in lines]


def _kept_ranges(omitted: Sequence[str], line_count: int) -> Iterator[range]:
    start = 1
    for gap in filter(None, map(_RANGE.fullmatch, omitted)):
        yield range(start, min(int(gap["first"]), line_count + 1))
        start = int(gap["last"]) + 1
    yield range(start, line_count + 1)


def _text(entry: _Entry, source: Source) -> str:
    if entry.mode == WHOLE:
        return source.content.decode("utf-8", "replace")
    return "\n".join(source.lines[line - 1] if isinstance(line, int) else line for line in entry.lines)


def _may_show(entry: _Entry, access: Access) -> bool:
    return all(access.may_show(Metadata(origin=origin)) for origin in entry.files)


def _time_of(entry_id: str) -> float:
    return int(entry_id.partition("-")[0]) / _NANOSECONDS


def _heading(record: Record, entry: _Entry) -> SentSlice:
    return SentSlice(
        id=record.key,
        at=_time_of(record.key),
        caller=entry.caller,
        mode=entry.mode,
        question=entry.query.question,
        budget=entry.query.budget,
        arguments=entry.query.arguments,
        handle=entry.handle,
        name=entry.name,
        tokens=entry.tokens,
        omitted=entry.omitted,
    )
