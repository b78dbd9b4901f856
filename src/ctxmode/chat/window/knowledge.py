"""The data layer: text that the app gives, or passages that a workspace finds for the question."""

from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from ctxmode.chat.formats.messages import as_material
from ctxmode.chat.log.history import History
from ctxmode.chat.recall.questions import read_question
from ctxmode.chat.slices import Text, fitted, passages
from ctxmode.errors import BadInput
from ctxmode.text.decoding import valid
from ctxmode.text.source import Source
from ctxmode.types import Slice

if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

Knowledge: TypeAlias = "str | Slice | Workspace | None"


def knowledge_text(knowledge: Knowledge, history: History, tokens: int, *, may_cut: bool) -> tuple[Text, int]:
    """The marked text within `tokens`, and how many tokens of it were left out."""
    if not knowledge:
        return Text(), 0
    count, opener = history.count, history.opener(len(history.messages))
    question = history.question(len(history.messages))
    if isinstance(knowledge, str | Slice):
        is_empty = isinstance(knowledge, Slice) and knowledge.mode == "retrieve" and not knowledge.hits
        given = "" if is_empty else valid(str(knowledge))
        text = as_material("knowledge", given)
        if (whole := count(text)) <= tokens or not may_cut:
            return Text(text, whole), 0
        cut = partial(passages, Source(given.encode()), question, keep_ends=False)
    elif hasattr(knowledge, "retrieve"):
        whole, tokens = 0, min(tokens, max(knowledge.settings.budget, tokens // 4))
        questions = [question]
        if opener is not None and read_question(question).leans:
            asked, said = history.question(opener - 1), history.last_exchange(opener)
            questions = [f"{asked} {question}", question, f"{said} {question}"]
        cut = partial(_retrieved, knowledge, questions)
    else:
        raise BadInput(f"Knowledge is text, a Slice or a Workspace, not {type(knowledge).__name__}.")
    shown = fitted(lambda budget: as_material("knowledge", cut(budget)), tokens, count)
    return shown, max(whole - shown.tokens, 0)


def _retrieved(workspace: "Workspace", questions: list[str], budget: int) -> str:
    found = (workspace.retrieve(question, budget) for question in questions if question.strip())
    return next((one.text for one in found if one.hits), "")
