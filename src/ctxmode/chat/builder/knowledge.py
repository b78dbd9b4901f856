"""The data layer: text that the app gives, or passages that a workspace finds for the question."""

from typing import TypeAlias

from ctxmode.chat.formats.messages import as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.questions import read_question
from ctxmode.chat.slices import Text, fitted, passages
from ctxmode.errors import BadInput
from ctxmode.text.decoding import valid
from ctxmode.text.source import Source
from ctxmode.types import Slice
from ctxmode.workspace import Workspace

Knowledge: TypeAlias = str | Slice | Workspace | None

_RETRIEVALS_A_ROOM = 4  # a large room gives retrieval a quarter of itself, if that is over its own budget


def knowledge_text(knowledge: Knowledge, history: History, tokens: int, *, may_cut: bool) -> tuple[Text, int]:
    """The framed text within `tokens`, and how many tokens of it were left out."""
    if not knowledge:
        return Text(), 0
    if isinstance(knowledge, Slice) and knowledge.mode == "retrieve" and not knowledge.hits:
        return Text(), 0
    if isinstance(knowledge, str | Slice):
        return _given(valid(str(knowledge)), history, tokens, may_cut=may_cut)
    if hasattr(knowledge, "retrieve"):
        return _retrieved(knowledge, history, tokens), 0
    raise BadInput(f"Knowledge is text, a Slice or a Workspace, not {type(knowledge).__name__}.")


def _given(text: str, history: History, tokens: int, *, may_cut: bool) -> tuple[Text, int]:
    framed = as_material("knowledge", text)
    whole_tokens = history.count(framed)
    if whole_tokens <= tokens or not may_cut:
        return Text(framed, whole_tokens), 0
    source = Source(text.encode())
    question = history.question(len(history.messages))

    def cut(budget: int) -> str:
        return as_material("knowledge", passages(source, question, budget, keep_ends=False))

    shown = fitted(cut, tokens, history.count)
    return shown, max(whole_tokens - shown.tokens, 0)


def _retrieved(workspace: Workspace, history: History, tokens: int) -> Text:
    queries = [query for query in _queries(history) if query.strip()]

    def cut(budget: int) -> str:
        for query in queries:
            found = workspace.retrieve(query, budget)
            if found.hits:
                return as_material("knowledge", found.text)
        return ""

    wanted = max(workspace.settings.budget, tokens // _RETRIEVALS_A_ROOM)
    return fitted(cut, min(tokens, wanted), history.count)


def _queries(history: History) -> list[str]:
    """What to search for, until one finds something. A follow-up leans on the turn before it."""
    end = len(history.messages)
    question = history.question(end)
    opener = history.opener(end)
    if opener is None or not read_question(question).leans:
        return [question]
    previous_question = history.question(opener - 1)
    return [f"{previous_question} {question}", question, f"{history.last_exchange(opener)} {question}"]
