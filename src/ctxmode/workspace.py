"""The facade: slice, add, search, retrieve."""

import copy
import os
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from msgspec.structs import replace

from ctxmode.connectors.access import OWNER, Access
from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, Denied, TooLarge, Unreadable, warn
from ctxmode.modes.mode import Request
from ctxmode.modes.registry import Registry
from ctxmode.search import adding
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.sources import traces
from ctxmode.sources.folders import Folder
from ctxmode.sources.library import Choices, Library
from ctxmode.sources.sent import Query, SentSlice
from ctxmode.store.opening import Store
from ctxmode.text.decoding import valid
from ctxmode.text.source import Source
from ctxmode.text.times import SECONDS_A_DAY
from ctxmode.text.tokens import count_tokens, count_within
from ctxmode.types import Capture, Hit, Metadata, Slice

if TYPE_CHECKING:
    from ctxmode.search.project import ProjectSearch
    from ctxmode.search.request import SearchRequest
    from ctxmode.search.searcher import Searcher
    from ctxmode.search.tree import WorkingTree
    from ctxmode.store.backup import End

Ref = str | os.PathLike[str]
MAX_QUESTION = 100_000  # characters
MAX_TERMS = 100
MAX_TERM = 300  # characters
_RETRIEVED_HITS = 12
_KEPT_BY_CLEAR = frozenset({"keys", "tokens"})


class Collected(NamedTuple):
    """How many sources `gc` deleted, and how many it moved to the archive."""

    expired: int
    archived: int


class Workspace:
    """Sources stored whole, and their index. Safe to share between threads and processes.

    Args:
        location: A folder, or a PostgreSQL URL. By default, the project's own workspace.
        settings: By default, the user's and the project's.
        tenant: A part of the workspace that shares nothing with the rest.
    """

    def __init__(
        self, location: Ref | None = None, *, settings: Settings | None = None, tenant: str = ""
    ) -> None:
        self.settings = settings or Settings.load()
        project_folder = places.workspace_folder(str(self.settings.project))
        configured = self.settings.section("workspace", str, "") or project_folder
        self.location = configured if location is None else os.fspath(location)
        self.store = Store(self.location, self.settings, tenant)
        self.modes = Registry(self.settings)
        is_the_projects = self.location == configured and not tenant
        inbox_folder = project_folder if is_the_projects else ""
        self.library = Library(self.settings, self.store, self.modes, inbox_folder)
        self.access = OWNER
        self.recall = 'more: slice("HANDLE", lines="A-B")'
        self.caller = "python"
        self._searchers: list[Searcher] = []  # made on first use, and shared with every `acting_for`
        self._trees: list[WorkingTree] = []  # likewise
        self._searches_project = False
        self._lock = threading.Lock()

    def acting_for(self, access: Access = OWNER, recall: str = "", caller: str = "") -> Self:
        """The same workspace, for another caller.

        Args:
            access: What that caller may have opened.
            recall: The call with which it reads a range, with HANDLE for the handle.
            caller: Its name in `sent`.
        """
        other = copy.copy(self)
        other.access = access
        other.recall = recall or self.recall
        other.caller = caller or self.caller
        return other

    def unrecorded(self) -> Self:
        """The same workspace, for slices that go to no one: `sent` leaves them out."""
        other = copy.copy(self)
        other.caller = ""
        return other

    def with_project(self) -> Self:
        """The same workspace, whose searches also cover the project's files as they are now.

        Added files that have changed are read again too. `retrieve` and `export` never see the project.
        """
        other = copy.copy(self)
        other._searches_project = True
        return other

    def capture(
        self,
        content: bytes | str,
        metadata: Metadata | None = None,
        *,
        searchable: bool = True,
        keep: bool = False,
    ) -> Source:
        """Store content whole.

        Args:
            content: What to store.
            metadata: Its name, origin, exit code and the like.
            searchable: Whether search may find it.
            keep: Whether it stays for good, rather than as long as retention says.

        Raises:
            TooLarge: It is over 256 MB.
        """
        if isinstance(content, str):
            content = content.encode("utf-8", "replace")
        capture = Capture(bytes(content), metadata or Metadata(), searchable=searchable, keep=keep)
        return self.library.capture(capture)

    def open(
        self, source: object, mode: str = "", params: Mapping[str, Any] | None = None, *, encoding: str = ""
    ) -> Source:
        """The source that a path, URL, handle, live system or bytes stand for, stored if it was not.

        Args:
            source: As for `slice`.
            mode: The mode that will cut it, which can decide what a name means.
            params: That mode's parameters, which a live system may need.
            encoding: As for `slice`.

        Raises:
            NotFound: There is no such file, page or handle.
            Denied: The caller may not read it.
        """
        if isinstance(source, Source):
            return source
        if isinstance(source, bytes | bytearray):
            return self.capture(bytes(source), Metadata(given_encoding=encoding))
        if isinstance(source, str | os.PathLike):
            return self.library.open(os.fspath(source), self.context(params), mode=mode, encoding=encoding)
        return self.library.capture(self.modes.fetch_object(source, self.context(params)))

    def slice(
        self,
        source: object,
        question: str | None = None,
        mode: str = "auto",
        budget: int | None = None,
        *,
        terms: Sequence[str] | None = None,
        lines: str | tuple[int, int] | None = None,
        grep: str | None = None,
        params: Mapping[str, Any] | None = None,
        named: str = "",
        is_hint: bool = False,
        encoding: str = "",
        **mode_params: Any,
    ) -> Slice:
        """Store a source whole, and cut the part that answers the question.

        Args:
            source: A path, URL, handle, bytes, `Source`, or a live system that a mode knows.
            question: What to rank for. Without one, the mode shows what stands out.
            mode: A mode's name. `auto` is the mode that recognises the source, or else `digest`.
            budget: The most tokens that the text may have. By default, the `budget` setting.
            terms: Guesses at the answer's words: names, synonyms, translations. Wrong ones cost little.
            lines: Ranges such as "120-180" or "124-130,166-172", or a JSON Pointer, to quote instead.
            grep: A regular expression, whose matching lines are quoted instead. `lines` narrows the search.
            params: The mode's parameters, when a name of one is also an argument here.
            named: What a `Source` was opened by, as a link can also name a part of it.
            is_hint: Whether the question is only a guess at what the caller wants, as a hook's is.
            encoding: The codec of its bytes, such as "big5", for when the guess is wrong.
            mode_params: The mode's parameters.

        Raises:
            BadInput: The mode, a parameter or the budget is wrong, or the mode cannot read the source.
            NotFound: There is no such source, or no such part of it.
            Denied: The caller may not read it.
        """
        _check_question(question)
        _check_question(grep)
        terms = _checked_terms(terms)
        budget = self._budget(budget)
        params = {**(params or {}), **mode_params}
        chosen = None if mode == "auto" else self.modes.get(mode)
        opened = self.open(source, mode, params, encoding=encoding)
        arguments = {"terms": terms, "lines": lines, "grep": grep, "params": params, "is_hint": is_hint}
        query = Query(question or "", budget, arguments)
        also_opened: list[Source] = []

        def open_also(ref: str) -> Source:
            also_opened.append(self.open(ref))
            return also_opened[-1]

        def finished(cut: Slice, mode: str) -> Slice:
            cut = _finished(cut, opened.handle, mode, budget)
            self.library.sent.record(self.caller, cut, query, opened, *also_opened)
            return cut

        if grep:
            from ctxmode.modes.grep import grep as grep_lines

            within = None if lines is None else _range_text(lines)
            cut = grep_lines(opened, grep, lines=within, budget=budget, recall=self.recall)
            return finished(cut, "full")
        if lines is not None:
            from ctxmode.modes.excerpt import excerpt

            cut = excerpt(opened, _range_text(lines), budget, self.recall)
            return finished(cut, "full")
        chosen = chosen or self.modes.choose(opened, params)
        if not chosen.reads(opened):
            name = opened.name or opened.handle
            raise Unreadable(f"The {chosen.name} mode cannot read {name}. Try digest.")
        request = Request(
            question=question or None,
            terms=terms,
            is_hint=is_hint,
            budget=budget,
            params=chosen.parse(params),
            recall=self.recall,
            ref=source if isinstance(source, str) else named,
            settings=self.settings,
            open=open_also,
            folder=lambda listing: Folder(listing, self.context(), self.library.ingest),
            versions=self.store.sources.versions,
            as_data=self.modes.as_data,
            original=lambda stored: self.store.sources.original(stored.handle),
        )
        return finished(chosen.cut(opened, request), chosen.name)

    def sent(self, limit: int | None = None, *, before: str = "") -> list[SentSlice]:
        """The slices that went out, from any process, oldest first.

        Args:
            limit: How many of the latest to return. By default, all.
            before: Return only those that went before the one with this `id`.
        """
        self.library.take_inbox()
        return self.library.sent.latest(self.access, limit, before)

    def cat(self, handle: str) -> bytes:
        """A source's bytes exactly as captured, unmasked.

        Raises:
            Denied: The caller is not the owner, or the user's rules deny its file.
            NotFound: There is no such handle, or it has expired.
        """
        self._check_owner("read a source's original bytes")
        if self.access.deny:
            self.open(handle)  # for its access check
        content = self.store.sources.original(handle)
        if content is None:
            raise self.library.missing(handle)
        return content

    def add(
        self,
        *sources: Ref,
        mask: bool | None = None,
        encoding: str = "",
        progress: adding.Progress | None = None,
    ) -> adding.Added:
        """Keep files, folders and URLs for search. A second run reads only what changed.

        Args:
            sources: Paths and URLs. A folder's ignore files are honoured.
            mask: False leaves what looks like a secret in these documents as it is, such as a manual's
                factory password. That lasts through their later versions, until they are added with True.
            encoding: As for `slice`. It lasts in the same way.
            progress: Called as files are read.

        Returns:
            What was added, unchanged, removed and skipped.

        Raises:
            NotFound: One of them does not exist.
            Denied: One is a file of secrets, or the caller may not read it or leave it unmasked.
        """
        if mask is False:
            self._check_owner("leave a document unmasked")
        choices = Choices(mask=mask, encoding=encoding)
        adder = adding.Adder(library=self.library, context=self.context(), choices=choices, progress=progress)
        for source in sources:
            adder.add(os.fspath(source))
        return adder.report

    def add_texts(self, texts: Iterable[Mapping[str, Any]], *, mask: bool = True) -> list[str]:
        """Keep texts for search, each in place of any with its id. Returns their handles.

        Args:
            texts: Each has `id` and `text`, and may have `title` and `fields`.
            mask: False leaves what looks like a secret in them as it is.

        Raises:
            BadInput: One of them has another shape.
        """
        if not mask:
            self._check_owner("leave a document unmasked")
        captures = adding.text_captures(texts, mask=mask)
        return self.store.sources.put_all(map(self.library.prepare, captures))

    def remove(self, *names: Ref | int) -> int:
        """Delete every version of each id, handle, file, folder or URL. Returns how many there were."""
        handles = []
        for name in names:
            spelt = os.fspath(name) if isinstance(name, os.PathLike) else str(name)
            handles += self.library.named(spelt)
        return self.erase(handles)

    def erase(self, handles: Sequence[str]) -> int:
        """Delete sources, and their text wherever it is stored: the index, journals, free pages, logs."""
        if handles:
            traces.forget(self, handles)
            self.library.sent.forget_files(handles)
            if self._has_tree():
                self.tree.erase(self.store.sources.origins(handles))
        count = self.store.sources.delete(handles)
        if count:
            self.library.cache.clear()
            self.index.purge()
            self.store.reclaim(files_only=True)
        return count

    def sync(self, *databases: str) -> adding.Added:
        """Index what changed in the named [databases], or in all of them.

        Raises:
            Unavailable: A database cannot be reached.
        """
        from ctxmode.search.syncing import sync

        report = sync(databases, settings=self.settings, library=self.library, sources=self.store.sources)
        self.index.catch_up()
        return report

    def search(
        self,
        query: str,
        limit: int = 5,
        where: Mapping[str, object] | None = None,
        *,
        terms: Sequence[str] | None = None,
        all: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """The best passages, best first.

        Args:
            query: Words, in Chinese or English. It may hold "phrases" and `field:value` filters.
            limit: The most hits to return.
            where: Fields and the value that each must have. A list matches any of its values.
            terms: As for `slice`.
            all: Whether to search the archive too.
            explain: Whether to fill in each hit's `parts`.

        Raises:
            BadInput: The limit is out of range, or the query is too long.
        """
        request = self._search_request(
            query, limit=limit, where=where, terms=terms, archived=all, explain=explain
        )
        hits, note = self._search(request)
        if note:
            warn(note)
        return hits

    def retrieve(
        self,
        question: str,
        budget: int | None = None,
        where: Mapping[str, object] | None = None,
        *,
        terms: Sequence[str] | None = None,
        all: bool = False,
    ) -> Slice:
        """The relevant passages, cited, the best at the two ends. `.hits` is empty when there are none.

        Passages that fall a little short follow, marked as possibly relevant, and are listed in `.weak`.

        Args:
            question: As the user asked it.
            budget: As for `slice`.
            where: As for `search`.
            terms: As for `slice`.
            all: As for `search`.
        """
        from ctxmode.search.grading import grade
        from ctxmode.search.retrieval import retrieved

        budget = self._budget(budget)
        hits = self.candidates(question, where=where, terms=terms, all=all)
        settings = self.index.settings
        graded = grade(hits, question, settings.threshold)
        words = " ".join([question, *_checked_terms(terms)])  # they choose the part of a long hit too
        cut = retrieved(graded._replace(question=words), budget, settings)
        self.library.sent.record(self.caller, cut, Query(question, budget, {"where": where, "terms": terms}))
        return cut

    def candidates(
        self,
        question: str,
        *,
        where: Mapping[str, object] | None = None,
        terms: Sequence[str] | None = None,
        all: bool = False,
    ) -> list[Hit]:
        """The hits that `retrieve` chooses from, relevant or not, best first."""
        request = self._search_request(
            question, limit=_RETRIEVED_HITS, where=where, terms=terms, archived=all, as_code=False
        )
        return self.index.search(request)

    def list_hits(
        self,
        query: str,
        limit: int = 5,
        where: Mapping[str, object] | None = None,
        budget: int | None = None,
        *,
        terms: Sequence[str] | None = None,
        all: bool = False,
    ) -> Slice:
        """What `search` finds, as text inside a budget."""
        from ctxmode.search.retrieval import pack_hits

        budget = self._budget(budget)
        request = self._search_request(query, limit=limit, where=where, terms=terms, archived=all)
        hits, note = self._search(request)
        ending = f"\n[{note}]" if note else ""
        words = " ".join([query, *request.terms])
        cut = pack_hits(hits, words, budget - count_tokens(ending), self.index.settings)
        cut = _finished(replace(cut, text=cut.text + ending), cut.handle, cut.mode, budget)
        # People check a removal by searching for it, which must not store those words again.
        asked = Query(query, budget, {"where": where, "terms": terms}) if hits else Query(budget=budget)
        self.library.sent.record(self.caller, cut, asked)
        return cut

    def catch_up(self, seconds: float | None = None) -> None:
        """Index now all that a search would, so that it need not wait.

        Args:
            seconds: The longest to wait for the project's files, after `with_project`.
        """
        if self._searches_project:
            self._project_search().catch_up(seconds)
        self.index.catch_up()

    def gc(self) -> Collected:
        """Apply retention and archiving now, and give back the space of all that was deleted."""
        store = self.store
        self.library.take_inbox()
        expired = self.library.expire()
        archived = 0
        if store.archiving:
            archived = store.sources.archive(store.archiving.days * SECONDS_A_DAY)
        store.records.sweep()
        for partition in store.partitions():
            store.sources.blobs.sweep(partition)
        self.index.catch_up(thorough=True)
        store.reclaim()
        return Collected(expired, archived)

    def clear(self) -> None:
        """Delete all that this workspace or tenant holds, apart from its keys and the service's tokens."""
        self.library.take_inbox()
        traces.forget_all(self)
        if self._has_tree():
            self.tree.clear()
        self.store.sources.clear()
        for records in (self.store.records, self.store.envelopes):
            for space in set(records.spaces()) - _KEPT_BY_CLEAR:
                records.delete(space, "", prefix=True)
        self.gc()

    def export(self, file: Ref) -> "End":
        """Back everything up to one file, tenants and keys included, while it is in use.

        Raises:
            Denied: The caller is not the owner.
        """
        from ctxmode.store.backup import write_backup

        self._check_owner("export a workspace")
        self.library.take_inbox()
        return write_backup(Path(file), self._store_of, ["", *self.store.tenants()])

    def import_(self, file: Ref, *, replace: bool = False) -> "End":
        """Load an export, with its handles intact.

        Args:
            file: What `export` wrote.
            replace: Whether the export's records take the place of those already here.

        Raises:
            Unreadable: It is not an export, or it is damaged.
        """
        from ctxmode.store.backup import read_backup

        return read_backup(Path(file), self._store_of, replace=replace)

    def close(self) -> None:
        """Let go of the store. A `with` block does this as it ends."""
        for tree in self._trees:
            tree.close()
        self.library.cache.clear()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def index(self) -> "Searcher":
        """The search index. It needs NumPy, so it is loaded on first use."""
        with self._lock:
            if not self._searchers:
                from ctxmode.search.searcher import Searcher

                self._searchers.append(Searcher(self.settings, self.store, self.library))
        return self._searchers[0]

    @property
    def tree(self) -> "WorkingTree":
        """The index of the project's own files."""
        with self._lock:
            if not self._trees:
                from ctxmode.search.tree import WorkingTree

                self._trees.append(WorkingTree(self.settings, self.modes))
        return self._trees[0]

    def context(self, params: Mapping[str, Any] | None = None) -> Context:
        """What a connector needs to fetch on this caller's behalf."""
        folder = Path.cwd() if self.access.is_owner else self.settings.project
        return Context(
            settings=self.settings, access=self.access, store=self.store, folder=folder, params=params or {}
        )

    def _search_request(
        self, query: str, *, where: Mapping[str, object] | None, terms: Sequence[str] | None, **options: Any
    ) -> "SearchRequest":
        from ctxmode.search.request import SearchRequest

        _check_question(query)
        may_show = self.access.may_show
        return SearchRequest(
            text=query, where=where or {}, terms=_checked_terms(terms), may_show=may_show, **options
        )

    def _search(self, request: "SearchRequest") -> tuple[list[Hit], str]:
        """The hits, and why they may be incomplete."""
        if not self._searches_project:
            return self.index.search(request), ""
        project = self._project_search()
        project.catch_up()
        return project.hits(request), project.note

    def _project_search(self) -> "ProjectSearch":
        from ctxmode.search.project import ProjectSearch

        adder = adding.Adder(library=self.library, context=self.acting_for(OWNER).context())
        return ProjectSearch(self.tree, self.index, adder)

    def _has_tree(self) -> bool:
        return bool(self.library.inbox_folder) and os.path.isdir(
            places.tree_folder(str(self.settings.project))
        )

    def _store_of(self, tenant: str) -> AbstractContextManager[Store]:
        if tenant:
            return closing(Store(self.location, self.settings, tenant))
        return nullcontext(self.store)

    def _check_owner(self, action: str) -> None:
        if not self.access.is_owner:
            raise Denied(f"Only the owner can {action}.")

    def _budget(self, budget: int | None) -> int:
        if budget is None:
            return self.settings.budget
        if not isinstance(budget, int) or budget < 1:
            raise BadInput(f"A budget is a whole number of tokens above 0, not {budget!r}.")
        return budget


def _check_question(question: str | None) -> None:
    if question and len(question) > MAX_QUESTION:
        raise TooLarge(f"The question has {len(question)} characters, and the limit is {MAX_QUESTION}.")


def _checked_terms(terms: Sequence[str] | None) -> tuple[str, ...]:
    if isinstance(terms, str):
        terms = [terms]
    if not isinstance(terms, Collection | None) or not all(isinstance(term, str) for term in terms or ()):
        raise BadInput(f'`terms` is a list of strings, such as ["chmod", "0o600"], not {terms!r:.80}.')
    distinct = dict.fromkeys(term.strip() for term in terms or () if term.strip())
    if len(distinct) > MAX_TERMS or any(len(term) > MAX_TERM for term in distinct):
        raise TooLarge(f"`terms` takes up to {MAX_TERMS} strings, of up to {MAX_TERM} characters each.")
    return tuple(distinct)


def _range_text(lines: str | tuple[int, int]) -> str:
    if isinstance(lines, tuple | list):
        return "-".join(map(str, lines))
    return str(lines)


def _finished(cut: Slice, handle: str, mode: str, budget: int) -> Slice:
    """A mode's slice with its handle and mode filled in. No mode's own count is trusted."""
    tokens = count_within(cut.text, budget)
    if tokens is None:
        raise TooLarge(f"The {mode} mode cannot fit a slice in {budget} tokens. Raise the budget.")
    return replace(cut, text=valid(cut.text), tokens=tokens, handle=handle, mode=mode)
