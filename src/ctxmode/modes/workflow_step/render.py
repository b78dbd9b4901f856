"""A step as text. What is left out is listed by its lines in the masked copy."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ctxmode.modes.workflow_step.history import History, Return
from ctxmode.modes.workflow_step.readers.process import Attachment
from ctxmode.modes.workflow_step.routes import NextStep
from ctxmode.modes.workflow_step.stored import FormField, StoredProcess, as_text, summary
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import best_first
from ctxmode.ranking.rows import Rows
from ctxmode.text.ranges import break_before
from ctxmode.types import Slice, Unit

# Priorities. Rows from _ASKED_FOR up may fill the budget, and the rest are background.
_CURRENT_STEP = 10
_PREVIOUS_STEP = 8
_MATCH = 7
_SIGNING_TALLY = 7
_DECIDING_FIELD = 6.5
_ASKED_FOR = 6
_ATTACHMENT_COUNT = 5.9
_NEXT_STEP = 5.6
_RELATED_STEP = 5.5
_FIELD = 5
_ATTACHMENT_NAME = 4
_ATTACHMENT_TEXT = 3
_OLD_RETURN = 2
_OWN_ATTACHMENT_BONUS = 0.5
_LOSS_BY_DISTANCE = 1e-6  # for each step back, so that nearer ones come first
_LOSS_BY_RANK = 0.1  # for each better match, and for going on with a long text
_DECAY_BY_PART = 0.96

_BACKGROUND_TOKENS = 600
_BACKGROUND_SHARE = 0.6  # of a roomy budget
_ROW_CHARACTERS = 160
_ROW_TOKENS = 50
_MOST_CHARACTERS_A_TOKEN = 5
_MOST_MATCHES = 30


class Surroundings(NamedTuple):
    """A step and those around it, as indices into a history's steps."""

    current: int
    previous: list[int]
    countersigners: list[int]
    parallel: list[int]
    returns: list[Return]
    upcoming: list[NextStep]


def next_line(step: NextStep) -> str:
    """`→ Director (${amount > 5000}, in parallel)`."""
    title = step.name or step.id
    if step.kind == "endEvent":
        title = f"end: {step.name}" if step.name else "end"
    notes = [step.when] if step.when else []
    if step.parallel:
        notes.append("in parallel")
    if step.kind == "predicted":
        notes.append("predicted")
    return f"→ {title} ({', '.join(notes)})" if notes else f"→ {title}"


class StepRenderer:
    """Collects a slice's rows, section by section, and packs them."""

    def __init__(
        self, stored: StoredProcess, history: History, *, question: str | None, ranking: Bm25, budget: int
    ) -> None:
        self._stored = stored
        self._history = history
        self._question = question
        self._ranking = ranking
        self._budget = budget
        self._rows = Rows()
        self._added_steps: set[int] = set()
        best = best_first(stored.index.rank(ranking, question).scores) if question else []
        self._matches = [stored.passages[index] for index in best[:_MOST_MATCHES]]

    def pack(self, head: str) -> Slice:
        """What was asked for may fill the budget. Background stops well short of a roomy one."""
        background_budget = max(_BACKGROUND_TOKENS, int(self._budget * _BACKGROUND_SHARE))
        if self._budget <= background_budget:
            return self._rows.pack(head, self._budget, _ranges)
        asked_for = self._rows.pack(head, self._budget, _ranges, min_priority=_ASKED_FOR)
        if asked_for.tokens >= background_budget:
            return asked_for
        return self._rows.pack(head, background_budget, _ranges)

    def add_steps(self, around: Surroundings) -> None:
        """The current step, those around it, and any others that match the question."""
        self._add_step(around.current, _CURRENT_STEP, lead="current: ")
        title = self._rows.add_title("previous:")
        for index in around.previous:
            distance = around.current - index
            self._add_step(index, _PREVIOUS_STEP - distance * _LOSS_BY_DISTANCE, parent=title)
        if around.countersigners:
            self._add_countersigners(around.current, around.countersigners)
        title = self._rows.add_title("in parallel:")
        for index in around.parallel:
            self._add_step(index, _RELATED_STEP, parent=title)
        if around.returns:
            self._add_last_return(around.current, around.returns)
        title = self._rows.add_title("next:")
        for step in around.upcoming:
            self._rows.add(next_line(step), _NEXT_STEP, parent=title)
        self._add_matching_steps()

    def add_form(self, fields: list[FormField], deciding: set[str]) -> None:
        """The form. `deciding` has the keys of the fields that the route depends on."""
        texts = [field.text for field in fields]
        scores = [0.0] * len(fields)
        if self._question:
            scores = list(self._ranking.score([Unit(text) for text in texts], self._question))
        title = self._rows.add_title("form:")
        for field, text, score in zip(fields, texts, scores, strict=True):
            priority: float = _FIELD
            if score:
                priority = _MATCH + score / (1 + score)
            elif field.key in deciding:
                priority = _DECIDING_FIELD
            self._add_long(text, lead="- ", line=field.line, priority=priority, parent=title)

    def add_attachments(self, current_id: str) -> None:
        """Each attachment's name, with its matching passages or the start of its text."""
        rows = self._rows
        attachments = self._stored.process.attachments
        if not attachments:
            return
        title = rows.add(f"attachments ({len(attachments)}):", _ATTACHMENT_COUNT)
        nearest = sorted(range(len(attachments)), key=lambda index: attachments[index].step != current_id)
        quotable = set(nearest[: self._budget // _ROW_TOKENS])
        for index, attachment in enumerate(attachments):
            line = self._stored.attachment_line + index
            bonus = _OWN_ATTACHMENT_BONUS if attachment.step == current_id else 0
            row = rows.add(
                _attachment_line(attachment), _ATTACHMENT_NAME + bonus, name=str(line), parent=title
            )
            matches = [(rank, match) for rank, match in enumerate(self._matches) if match.first == line]
            for rank, match in matches:
                rows.add(f"  …{_one_line(match.text)}…", _MATCH - rank * _LOSS_BY_RANK, parent=row)
            if not attachment.ocr_text:
                continue
            if matches or index not in quotable:
                rows.omit(str(line))
            else:
                priority = _ATTACHMENT_TEXT + bonus
                self._add_long(attachment.ocr_text, lead="  ", line=line, priority=priority, parent=row)

    def _add_countersigners(self, current: int, signers: list[int]) -> None:
        steps = self._history.steps
        states = Counter(steps[index].state or "unknown" for index in (current, *signers))
        tally = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
        node = self._history.nodes.get(steps[current].activity)
        rule = f" ({node.signing})" if node and node.signing else ""
        title = self._rows.add(f"countersigning{rule}: {tally}", _SIGNING_TALLY)
        for index in signers:
            if index not in self._added_steps:
                self._add_step(index, _RELATED_STEP, parent=title)

    def _add_last_return(self, current: int, returns: list[Return]) -> None:
        last = returns[-1]
        text = f"returned by {self._history.steps[last.step].id}"
        if last.target:
            text += f" to {last.target}"
        if len(returns) > 1:
            text += f" (the last of {len(returns)} returns)"
        title = self._rows.add(text, _RELATED_STEP)
        if last.step not in self._added_steps:
            is_repeat = self._history.rounds[current] > 1
            self._add_step(last.step, _RELATED_STEP if is_repeat else _OLD_RETURN, parent=title)

    def _add_matching_steps(self) -> None:
        title = self._rows.add_title("other steps that match:")
        for rank, match in enumerate(self._matches):
            index = match.first - self._stored.step_line
            if index < len(self._history.steps) and index not in self._added_steps:
                priority = _MATCH - rank * _LOSS_BY_RANK
                self._rows.add(f"- {_one_line(match.text)}", priority, name=str(match.first), parent=title)

    def _add_step(self, index: int, priority: float, *, lead: str = "- ", parent: int = -1) -> None:
        step = self._history.steps[index]
        notes = [summary(step)]
        if self._history.rounds[index] > 1:
            notes.append(f"round {self._history.rounds[index]}")
        if step.branch:
            notes.append(f"branch {step.branch}")
        if step.parent:
            notes.append(f"added by {step.parent}")
        notes.append(as_text(step.extra.get("form")))
        lead += _one_line(" · ".join(filter(None, notes)))[: 2 * _ROW_CHARACTERS]
        if step.comment:
            lead += ": "
        self._added_steps.add(index)
        line = self._stored.step_line + index
        self._add_long(as_text(step.comment), lead=lead, line=line, priority=priority, parent=parent)

    def _add_long(self, text: str, *, lead: str, line: int, priority: float, parent: int) -> None:
        """A long text is given in growing parts, each needed less than the one before."""
        longest = self._budget * _MOST_CHARACTERS_A_TOKEN
        first, *rest = _growing_parts(_one_line(text[:longest]))
        self._rows.add(lead + first, priority, name=str(line), parent=parent)
        later_priority = min(priority, _FIELD) - _LOSS_BY_RANK
        for number, part in enumerate(rest, 1):
            self._rows.extend(part, later_priority * _DECAY_BY_PART**number)
        if len(text) > longest:
            self._rows.extend("", priority=0)  # never shown, so the line always ends in an ellipsis


def _attachment_line(attachment: Attachment) -> str:
    count = attachment.page_count
    pages = ""
    if count:
        pages = "1 page" if count == 1 else f"{count} pages"
    return "- " + _one_line(" · ".join(filter(None, (attachment.name, pages, attachment.note))))


def _growing_parts(text: str) -> Iterator[str]:
    start = 0
    size = _ROW_CHARACTERS
    while start + size < len(text):
        end = break_before(text, start, start + size)
        yield text[start:end]
        start = end
        size += size // 2
    yield text[start:]


def _one_line(text: str) -> str:
    """So that a comment cannot pass for a row of ours."""
    return " ".join(text.split())


def _ranges(lines: Iterable[str]) -> list[str]:
    runs: list[list[int]] = []
    for line in sorted(set(map(int, lines))):
        if runs and runs[-1][-1] == line - 1:
            runs[-1].append(line)
        else:
            runs.append([line])
    return [f"{run[0]}-{run[-1]}" for run in runs]
