"""The facade: slice, add, search, retrieve."""

import copy
import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from ctxmode.connectors.access import OWNER, Access
from ctxmode.connectors.context import Context
from ctxmode.connectors.files import origin_of
from ctxmode.errors import BadInput, CtxmodeError, Denied, TooLarge, Unreadable
from ctxmode.modes.excerpt import excerpt
from ctxmode.modes.library import Library
from ctxmode.modes.mode import Mode, Request
from ctxmode.modes.registry import Registry, parameter_names
from ctxmode.search import adding
from ctxmode.search.retrieval import pack_hits
from ctxmode.search.settings import SearchSettings
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import About, Capture, Hit, Slice, Unit

if TYPE_CHECKING:
    from ctxmode.search.index import Index

Ref = str | os.PathLike[str]
MAX_QUESTION = 100_000  # characters
MAX_HITS = 10_000
_RETRIEVED = 12


class Workspace:
    """Sources stored whole, and their index. Safe to share between threads and processes."""

    def __init__(
        self, location: Ref | None = None, *, settings: Settings | None = None, tenant: str = ""
    ) -> None:
        self.settings = settings or Settings.load()
        own_folder = places.workspace_folder(str(self.settings.project))
        configured = self.settings.section("workspace", str, "") or own_folder
        self.location = configured if location is None else os.fspath(location)
        self.store = Store(self.location, self.settings, tenant)
        self.modes = Registry(self.settings)
        is_own = self.location == configured and not tenant
        self.library = Library(self.settings, self.store, self.modes, own_folder if is_own else "")
        self.access, self.recall = OWNER, 'more: slice("HANDLE", lines="A-B")'
        self._indexes: list[Index] = []  # made on first use, and shared with every `acting_for`
        self._lock = threading.Lock()

    def acting_for(self, access: Access = OWNER, recall: str = "") -> Self:
        """The same workspace, for a caller with this access, who reads ranges with this call."""
        other = copy.copy(self)
        other.access, other.recall = access, recall or self.recall
        return other

    def capture(
        self, content: bytes | str, about: About | None = None, *, searchable: bool = True, keep: bool = False
    ) -> Source:
        """Store content whole. Unless it is kept, it lasts as long as retention says."""
        data = content.encode("utf-8", "replace") if isinstance(content, str) else bytes(content)
        return self.library.capture(Capture(data, about or About(), searchable, keep))

    def open(
        self, source: Ref | bytes | Source, mode: str = "", params: Mapping[str, Any] | None = None
    ) -> Source:
        """The stored source for a path, URL, handle, live system or bytes, fetching and storing it if need be."""
        if isinstance(source, Source):
            return source
        if isinstance(source, bytes | bytearray):
            return self.capture(source)
        return self.library.open(os.fspath(source), self._context(params), mode)

    def slice(
        self,
        source: Ref | bytes | Source,
        question: str | None = None,
        mode: str = "auto",
        budget: int | None = None,
        *,
        lines: str | tuple[int, int] | None = None,
        params: Mapping[str, Any] | None = None,
        **mode_params: Any,
    ) -> Slice:
        """Cut what answers the question, or the range `lines`, in at most `budget` tokens."""
        budget, given = self._checked(question, budget), {**(params or {}), **mode_params}
        chosen = None if mode == "auto" else self.modes.get(mode)
        opened = self.open(source, mode, given)
        if lines is not None:
            wanted = "-".join(map(str, lines)) if isinstance(lines, tuple | list) else str(lines)
            cut, name = excerpt(opened, wanted, budget, self.recall), "full"
        else:
            chosen = chosen or self.choose_mode(opened, given)
            if not chosen.reads(opened):
                raise Unreadable(
                    f"The {chosen.name} mode cannot read {opened.name or opened.handle}. Try digest."
                )
            versions = self.store.sources.versions
            checked = _checked_params(chosen, given)
            request = Request(
                question or None, budget, checked, self.open, versions, self.settings, self.recall
            )
            cut, name = chosen.cut(opened, request), chosen.name
        if (tokens := count_within(cut.text, budget)) is None:
            raise TooLarge(f"The {name} mode cannot fit a slice in {budget} tokens. Raise the budget.")
        cut.tokens, cut.handle, cut.mode = tokens, opened.handle, name
        return cut

    def choose_mode(self, source: Source, params: Mapping[str, Any]) -> Mode[Any]:
        """What `auto` means: the mode that recognised the source, or else one that takes these parameters."""
        first = self._mode_of(source)
        for mode in (first, self.modes.get("digest"), *self.modes) if params else ():
            if params.keys() <= set(parameter_names(mode)) and mode.reads(source):
                return mode
        return first

    def cat(self, handle: str) -> bytes:
        """A source's bytes exactly as captured, unmasked. For the owner only."""
        if not self.access.is_owner:
            raise Denied("Only the owner can read a source's original bytes.")
        if (content := self.store.sources.original(handle)) is None:
            raise self.library.missing(handle)
        return content

    def add(self, *sources: Ref, progress: adding.Progress | None = None) -> adding.Added:
        """Keep files, folders and URLs for search. A second run reads only what changed."""
        report = adding.Added()
        for source in sources:
            adding.add(os.fspath(source), self.library, self._context(), progress, report)
        return report

    def add_texts(self, texts: Iterable[Mapping[str, Any]]) -> list[str]:
        """Keep texts for search, each in place of any with its id. Returns their handles."""
        return self.library.store_many(map(self.library.prepare, adding.text_captures(texts)))

    def remove(self, *names: Ref | int) -> int:
        """Delete every version of each text id, handle, file, folder or URL. Returns how many there were."""
        sources = self.store.sources
        handles: list[str] = []
        for name in (os.fspath(n) if isinstance(n, os.PathLike) else str(n) for n in names):
            found = [name] if sources.has(name) else sources.handles(f"text:{name}")
            if name and not found:
                origin = origin_of(Path(os.path.realpath(os.path.expanduser(name))))
                found = (
                    sources.handles(name)
                    + sources.handles(origin)
                    + sources.handles(origin + "/", prefix=True)
                )
            handles += found
        return sources.delete(handles)

    def search(self, query: str, limit: int = 5, where: Mapping[str, object] | None = None) -> list[Hit]:
        """The best passages, best first. A list in `where` matches any of its values."""
        from ctxmode.search.query import search

        self._checked(query, None)
        if not 1 <= limit <= MAX_HITS:
            raise BadInput(f"A search's limit is from 1 to {MAX_HITS}, not {limit}.")
        self.library.take_inbox()
        mode = (where or {}).get("mode")
        ranking = (
            self.modes.get(mode).ranking
            if isinstance(mode, str) and mode in self.modes.names()
            else self._search_settings
        )
        return search(self.index, query, limit, where, ranking, self.access.may_show)

    def retrieve(
        self, question: str, budget: int | None = None, where: Mapping[str, object] | None = None
    ) -> Slice:
        """The relevant passages, cited, with the best at the two ends. `.hits` is empty when there are none."""
        budget, settings = self._checked(question, budget), self._search_settings
        hits = [
            hit for hit in self.search(question, _RETRIEVED, where) if hit.relevance >= settings.threshold
        ]
        packed = pack_hits(hits, question, budget, settings, best_at_ends=True)
        packed.mode = "retrieve"
        return packed

    def list_hits(
        self, query: str, limit: int = 5, where: Mapping[str, object] | None = None, budget: int | None = None
    ) -> Slice:
        """What `search` finds, as text inside a budget."""
        budget = self._checked(query, budget)
        return pack_hits(
            self.search(query, limit, where), query, budget, self._search_settings, best_at_ends=False
        )

    def gc(self) -> int:
        """Apply retention now, and give back the space of all that was deleted. Returns how many expired."""
        self.library.take_inbox()
        expired = self.library.expire()
        self.store.records.sweep()
        self.index.catch_up(thorough=True)
        for part in self.store.parts.values():
            part.reclaim()
        return expired

    @property
    def index(self) -> "Index":
        from ctxmode.search.index import Index

        with self._lock:
            if not self._indexes:
                self._indexes.append(Index(self.store, self._units))
        return self._indexes[0]

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _search_settings(self) -> SearchSettings:
        return self.settings.section("search", SearchSettings)

    def _context(self, params: Mapping[str, Any] | None = None) -> Context:
        folder = Path.cwd() if self.access.is_owner else self.settings.project
        return Context(self.settings, self.access, self.store, folder, params or {})

    def _mode_of(self, source: Source) -> Mode[Any]:
        return self.modes.get(source.about.mode if source.about.mode in self.modes.names() else "digest")

    def _units(self, source: Source) -> list[Unit]:
        try:
            return self._mode_of(source).units(source)
        except CtxmodeError:
            # One source that its mode cannot read must not stop every search.
            return [Unit(source.text.removesuffix("\n"), 1, max(len(source.lines), 1))]

    def _checked(self, question: str | None, budget: int | None) -> int:
        if question and len(question) > MAX_QUESTION:
            raise TooLarge(f"The question has {len(question)} characters, and the limit is {MAX_QUESTION}.")
        if budget is not None and (not isinstance(budget, int) or budget < 1):
            raise BadInput(f"A budget is a whole number of tokens above 0, not {budget!r}.")
        return budget or self.settings.budget


def _checked_params(mode: Mode[Any], given: Mapping[str, Any]) -> Any:
    plain = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in given.items()
    }
    try:
        return msgspec.convert(plain, mode.params, strict=False)
    except msgspec.ValidationError as error:
        takes = ", ".join(parameter_names(mode)) or "none"
        raise BadInput(f"The {mode.name} mode's parameters are wrong: {error}. It takes: {takes}.") from None
