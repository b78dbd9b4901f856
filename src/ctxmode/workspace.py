"""The facade: slice, add, search, retrieve."""

import copy
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ctxmode.connectors.access import OWNER, Access
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, Denied, TooLarge, Unreadable
from ctxmode.modes.excerpt import excerpt
from ctxmode.modes.library import Library
from ctxmode.modes.mode import Request
from ctxmode.modes.registry import Registry, checked_params
from ctxmode.search import adding
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.store.opening import Store
from ctxmode.text.decoding import valid
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_within
from ctxmode.types import About, Capture, Hit, Slice

if TYPE_CHECKING:
    from ctxmode.connectors.workflows import Engine
    from ctxmode.search.searcher import Searcher
    from ctxmode.store.backup import End

Ref = str | os.PathLike[str]
MAX_QUESTION = 100_000  # characters
MAX_HITS = 10_000
_RETRIEVED = 12


class Collected(NamedTuple):
    expired: int
    archived: int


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
        self._searchers: list[Searcher] = []  # made on first use, and shared with every `acting_for`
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
        self, source: "Ref | bytes | Source | Engine", mode: str = "", params: Mapping[str, Any] | None = None
    ) -> Source:
        """The source that a path, URL, handle, live system or bytes stand for, stored if it was not."""
        if isinstance(source, Source):
            return source
        if not isinstance(source, str | bytes | bytearray | os.PathLike):
            if not hasattr(source, "get_context_slice"):
                raise BadInput(f"A source is a path, URL, handle or bytes, not {type(source).__name__}.")
            from ctxmode.connectors.workflows import ask

            return self.library.capture(ask(source, type(source).__name__, params or {}))
        if isinstance(source, bytes | bytearray):
            return self.capture(source)
        return self.library.open(os.fspath(source), self.context(params), mode)

    def slice(
        self,
        source: "Ref | bytes | Source | Engine",
        question: str | None = None,
        mode: str = "auto",
        budget: int | None = None,
        *,
        lines: str | tuple[int, int] | None = None,
        params: Mapping[str, Any] | None = None,
        named: str = "",
        **mode_params: Any,
    ) -> Slice:
        """Cut what answers the question, or the range `lines`, in at most `budget` tokens.

        `named` is what an already opened source was opened by, as a link can also name a part of it.
        """
        budget, given = self._checked(question, budget), {**(params or {}), **mode_params}
        chosen = None if mode == "auto" else self.modes.get(mode)
        opened = self.open(source, mode, given)
        if lines is not None:
            wanted = "-".join(map(str, lines)) if isinstance(lines, tuple | list) else str(lines)
            cut, name = excerpt(opened, wanted, budget, self.recall), "full"
        else:
            chosen = chosen or self.modes.choose(opened, given)
            if not chosen.reads(opened):
                raise Unreadable(
                    f"The {chosen.name} mode cannot read {opened.name or opened.handle}. Try digest."
                )
            versions, ref = self.store.sources.versions, source if isinstance(source, str) else named
            checked = checked_params(chosen, given)
            request = Request(
                question or None, budget, checked, self.open, versions, self.settings, self.recall, ref
            )
            cut, name = chosen.cut(opened, request), chosen.name
        if (tokens := count_within(cut.text, budget)) is None:
            raise TooLarge(f"The {name} mode cannot fit a slice in {budget} tokens. Raise the budget.")
        cut.text, cut.tokens, cut.handle, cut.mode = valid(cut.text), tokens, opened.handle, name
        return cut

    def cat(self, handle: str) -> bytes:
        """A source's bytes exactly as captured, unmasked. For the owner only."""
        if not self.access.is_owner:
            raise Denied("Only the owner can read a source's original bytes.")
        if self.access.deny:
            self.open(handle)
        if (content := self.store.sources.original(handle)) is None:
            raise self.library.missing(handle)
        return content

    def add(self, *sources: Ref, progress: adding.Progress | None = None) -> adding.Added:
        """Keep files, folders and URLs for search. A second run reads only what changed."""
        report = adding.Added()
        for source in sources:
            adding.add(os.fspath(source), self.library, self.context(), progress, report)
        return report

    def add_texts(self, texts: Iterable[Mapping[str, Any]]) -> list[str]:
        """Keep texts for search, each in place of any with its id. Returns their handles."""
        return self.store.sources.put_all(map(self.library.prepare, adding.text_captures(texts)))

    def remove(self, *names: Ref | int) -> int:
        """Delete every version of each id, handle, file, folder or URL. Returns how many there were."""
        spelt = (os.fspath(name) if isinstance(name, os.PathLike) else str(name) for name in names)
        return self.erase([handle for name in spelt for handle in self.library.named(name)])

    def erase(self, handles: Sequence[str]) -> int:
        """Delete sources, and their text wherever it is stored: the index, the archive, free pages, logs."""
        if count := self.store.sources.delete(handles):
            self.index.drop_removed()
            self.store.reclaim(files_only=True)
        return count

    def sync(self, *databases: str) -> adding.Added:
        """Index what changed in the named [databases], or in all of them."""
        from ctxmode.search.syncing import sync

        report = sync(databases, self.settings, self.library, self.store.sources)
        self.index.catch_up()
        return report

    def search(
        self,
        query: str,
        limit: int = 5,
        where: Mapping[str, object] | None = None,
        *,
        all: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """The best passages, best first. A list in `where` matches any value; `all` adds the archive."""
        self._checked(query, None)
        if not 1 <= limit <= MAX_HITS:
            raise BadInput(f"A search's limit is from 1 to {MAX_HITS}, not {limit}.")
        return self.index.search(query, limit, where or {}, all, self.access.may_show, explain)

    def retrieve(
        self,
        question: str,
        budget: int | None = None,
        where: Mapping[str, object] | None = None,
        *,
        all: bool = False,
    ) -> Slice:
        """The relevant passages, cited, the best at the two ends. `.hits` is empty when there are none."""
        from ctxmode.search.retrieval import retrieved

        budget, hits = self._checked(question, budget), self.search(question, _RETRIEVED, where, all=all)
        return retrieved(hits, question, budget, self.index.settings)

    def list_hits(
        self,
        query: str,
        limit: int = 5,
        where: Mapping[str, object] | None = None,
        budget: int | None = None,
        *,
        all: bool = False,
    ) -> Slice:
        """What `search` finds, as text inside a budget."""
        from ctxmode.search.retrieval import pack_hits

        budget, hits = self._checked(query, budget), self.search(query, limit, where, all=all)
        return pack_hits(hits, query, budget, self.index.settings, best_at_ends=False)

    def gc(self) -> Collected:
        """Apply retention and archiving now, and give back the space of all that was deleted."""
        store = self.store
        self.library.take_inbox()
        expired = self.library.expire()
        archived = store.sources.archive(store.archiving.days * 86400) if store.archiving else 0
        store.records.sweep()
        for shelf in store.shelves():
            store.sources.blobs.sweep(shelf)
        self.index.catch_up(thorough=True)
        store.reclaim()
        return Collected(expired, archived)

    def clear(self) -> None:
        """Delete all that this workspace or tenant holds, apart from its keys and the service's tokens."""
        self.library.take_inbox()
        self.store.sources.clear()
        for records in (self.store.records, self.store.envelopes):
            for space in set(records.spaces()) - {"keys", "tokens"}:
                records.delete(space, "", prefix=True)
        self.gc()

    def export(self, file: Ref) -> "End":
        """Back everything up to one file, tenants and keys included, while it is in use."""
        from ctxmode.store.backup import write_backup

        if not self.access.is_owner:
            raise Denied("Only the owner can export a workspace.")
        self.library.take_inbox()
        return write_backup(Path(file), self._store_of, ["", *self.store.tenants()])

    def import_(self, file: Ref, *, replace: bool = False) -> "End":
        """Load an export, with its handles intact."""
        from ctxmode.store.backup import read_backup

        return read_backup(Path(file), self._store_of, replace=replace)

    @property
    def index(self) -> "Searcher":
        with self._lock:
            if not self._searchers:
                from ctxmode.search.searcher import Searcher

                self._searchers.append(Searcher(self.settings, self.store, self.library, self.modes))
        return self._searchers[0]

    def close(self) -> None:
        self.library.warm.clear()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def context(self, params: Mapping[str, Any] | None = None) -> Context:
        """What a connector needs to fetch on this caller's behalf."""
        folder = Path.cwd() if self.access.is_owner else self.settings.project
        return Context(self.settings, self.access, self.store, folder, params or {})

    def _store_of(self, tenant: str) -> AbstractContextManager[Store]:
        return closing(Store(self.location, self.settings, tenant)) if tenant else nullcontext(self.store)

    def _checked(self, question: str | None, budget: int | None) -> int:
        if question and len(question) > MAX_QUESTION:
            raise TooLarge(f"The question has {len(question)} characters, and the limit is {MAX_QUESTION}.")
        if budget is not None and (not isinstance(budget, int) or budget < 1):
            raise BadInput(f"A budget is a whole number of tokens above 0, not {budget!r}.")
        return budget or self.settings.budget
