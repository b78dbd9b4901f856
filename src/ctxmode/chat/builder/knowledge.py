"""The data layer: text that the app gives, or passages that workspaces find for the question."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from ctxmode.chat.formats.messages import as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.questions import read_question
from ctxmode.chat.slices import Text, fitted, passages
from ctxmode.chat.window.explanation import Citation
from ctxmode.errors import BadInput
from ctxmode.search.grading import Graded, grade
from ctxmode.text.decoding import valid
from ctxmode.text.source import Source
from ctxmode.types import Hit, Slice
from ctxmode.workspace import Workspace

_RETRIEVALS_A_ROOM = 4  # a large room gives retrieval a quarter of itself, if that is over its own budget


class KnowledgeBase:
    """Where and how a window finds passages for each question. Pass it as `knowledge`.

    Args:
        workspaces: One or more to search. The first one's settings say what is relevant.
        where: Fields that a passage must have, as for `Workspace.search`.
        terms: Guesses at the answer's words, or a function from the question to them.
        rewrite: Given the question and the exchange before it, returns what to search for.
        rerank: Given the question and the best hits, returns those to show, best first.

    Raises:
        BadInput: There is no workspace.
    """

    def __init__(
        self,
        *workspaces: Workspace,
        where: Mapping[str, object] | None = None,
        terms: Sequence[str] | Callable[[str], Sequence[str]] | None = None,
        rewrite: Callable[[str, str], str] | None = None,
        rerank: Callable[[str, list[Hit]], Sequence[Hit]] | None = None,
    ) -> None:
        if not workspaces or not all(isinstance(workspace, Workspace) for workspace in workspaces):
            raise BadInput("A knowledge base is one or more Workspaces.")
        self.workspaces = workspaces
        self._where = where
        self._terms = terms
        self._rewrite = rewrite
        self._rerank = rerank

    def _find(self, history: History) -> Graded:
        """The first of the queries that finds something relevant, or else the one that comes nearest."""
        tried = []
        for query in self._queries(history):
            tried.append(self._search(query))
            if tried[-1].hits:
                return tried[-1]
        return max(tried, key=lambda graded: graded.best_relevance)

    def _queries(self, history: History) -> list[str]:
        end = len(history.messages)
        question = history.question(end)
        opener = history.opener(end)
        exchange = "" if opener is None else history.last_exchange(opener)
        if self._rewrite:
            return [self._rewrite(question, exchange)]
        if opener is None or not read_question(question).leans:
            return [question]
        return [f"{history.question(opener - 1)} {question}", question, f"{exchange} {question}"]

    def _search(self, query: str) -> Graded:
        terms = self._terms(query) if callable(self._terms) else self._terms
        hits = []
        for workspace in self.workspaces:
            hits += workspace.candidates(query, where=self._where, terms=terms)
        if len(self.workspaces) > 1:  # only relevance compares across them
            hits.sort(key=lambda hit: -hit.relevance)
        threshold = self.workspaces[0].index.settings.threshold
        if self._rerank:
            return grade(list(self._rerank(query, hits)), query, threshold, is_vetted=True)
        return grade(hits, query, threshold)


Knowledge: TypeAlias = str | Slice | Workspace | Sequence[Workspace] | KnowledgeBase | None


class Layer(NamedTuple):
    """What a window shows of its knowledge."""

    text: Text = Text()
    unshown_tokens: int = 0
    found: Literal["", "relevant", "weak", "nothing"] = ""
    citations: Sequence[Citation] = ()


def knowledge_layer(knowledge: Knowledge, history: History, tokens: int, *, may_cut: bool) -> Layer:
    """The framed text, within `tokens`."""
    if not knowledge:
        return Layer()
    if isinstance(knowledge, str | Slice):
        layer = _given(valid(str(knowledge)), history, tokens, may_cut=may_cut)
        is_retrieved = isinstance(knowledge, Slice) and knowledge.mode == "retrieve"
        return _cited(layer, knowledge) if isinstance(knowledge, Slice) and is_retrieved else layer
    if isinstance(knowledge, Workspace):
        knowledge = KnowledgeBase(knowledge)
    elif isinstance(knowledge, list | tuple):
        knowledge = KnowledgeBase(*knowledge)
    if not isinstance(knowledge, KnowledgeBase):
        raise BadInput(
            f"Knowledge is text, a Slice, Workspaces or a KnowledgeBase, not {type(knowledge).__name__}."
        )
    return _retrieved(knowledge, history, tokens)


def _given(text: str, history: History, tokens: int, *, may_cut: bool) -> Layer:
    framed = as_material("knowledge", text, history.language)
    whole_tokens = history.count(framed)
    if whole_tokens <= tokens or not may_cut:
        return Layer(Text(framed, whole_tokens))
    source = Source(text.encode())
    question = history.question(len(history.messages))

    def cut(budget: int) -> str:
        return as_material("knowledge", passages(source, question, budget, keep_ends=False), history.language)

    shown = fitted(cut, tokens, history.count)
    return Layer(shown, unshown_tokens=max(whole_tokens - shown.tokens, 0))


def _retrieved(base: KnowledgeBase, history: History, tokens: int) -> Layer:
    from ctxmode.search.retrieval import retrieved

    if not history.question(len(history.messages)).strip():
        return Layer()
    workspace = base.workspaces[0]
    graded = base._find(history)
    cuts = []

    def cut(budget: int) -> str:
        cuts.append(retrieved(graded, budget, workspace.index.settings))
        return as_material("knowledge", cuts[-1].text, history.language)

    wanted = max(workspace.settings.budget, tokens // _RETRIEVALS_A_ROOM)
    shown = fitted(cut, min(tokens, wanted), history.count)
    return _cited(Layer(shown), cuts[-1]) if shown.tokens else Layer()


def _cited(layer: Layer, cut: Slice) -> Layer:
    citations = [
        Citation(
            number=number,
            id=hit.id,
            title=hit.title,
            handle=hit.handle,
            lines=hit.lines,
            is_weak=number > len(cut.hits),
        )
        for number, hit in enumerate([*cut.hits, *cut.weak], 1)
    ]
    if cut.hits:
        return layer._replace(found="relevant", citations=citations)
    return layer._replace(found="weak" if cut.weak else "nothing", citations=citations)
