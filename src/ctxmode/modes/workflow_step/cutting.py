"""The slice of one step: as data, and as text."""

from typing import Any

import msgspec

from ctxmode.errors import NotFound, Unreadable
from ctxmode.modes.mode import Request
from ctxmode.modes.workflow_step import StepParams, is_bpmn
from ctxmode.modes.workflow_step.history import History, no_step, node_of
from ctxmode.modes.workflow_step.readers.bpmn import Definition, read_bpmn
from ctxmode.modes.workflow_step.readers.process import Step
from ctxmode.modes.workflow_step.routes import Next, following
from ctxmode.modes.workflow_step.stored import Stored, read_stored, spelt
from ctxmode.modes.workflow_step.wording import Wording, next_line
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header
from ctxmode.ranking.rows import Rows
from ctxmode.text.source import Source
from ctxmode.types import Slice


def _data(**known: Any) -> dict[str, Any]:
    """Every key is there, even for a definition, or a process that has not started."""
    lists = ("previous_steps", "countersigners", "parallel_steps", "returns", "next_steps", "attachments")
    data = {"process": {}, "current_step": None, "form": {}, **{name: [] for name in lists}, **known}
    return {name: msgspec.to_builtins(value) for name, value in data.items()}


def _definition(source: Source) -> Definition:
    if not is_bpmn(source):
        raise Unreadable(f"{source.name or source.handle} is not a BPMN definition.")
    return read_bpmn(source.text)


def _chosen(source: Source, params: StepParams) -> Stored:
    stored = source.derive(read_stored)
    if params.process is not None:
        if not (found := [one for one in stored if one.process.id == str(params.process)]):
            known = ", ".join(one.process.id for one in stored[-5:])
            raise NotFound(f"No process {params.process} in {source.name or source.handle}. It has: {known}.")
        return found[-1]
    having = (
        one for one in reversed(stored) if any(step.id == str(params.step) for step in one.process.steps)
    )
    return next(having, stored[-1])


def cut_step(source: Source, request: Request[StepParams], ranking: Bm25) -> Slice:
    params = request.params
    stored = _chosen(source, params)
    process = stored.process
    history = stored.history
    if params.bpmn:
        history = History(process, request.open(params.bpmn).derive(_definition))
    current = history.find(None if params.step in (None, "") else str(params.step))
    hidden = {key for node in history.nodes.values() for key in node.hidden}
    form = {
        label: (line, value)
        for line, (key, label, value) in enumerate(stored.labelled(), stored.form_line)
        if key not in hidden
    }
    wording = Wording(stored, history, request.question, ranking, request.budget)
    steps = _steps(stored, history, current, params.depth, wording) if current >= 0 else {}
    wording.form(form)
    wording.attachments(history.steps[current].id if current >= 0 else "")
    count = len(source.derive(read_stored))
    notes = (
        " ".join(filter(None, (process.id, process.name, process.state)))[:120],
        f"one of {count} processes: choose with process=ID" if count > 1 else "",
        f"step {current + 1} of {len(process.steps)}" if process.steps else "no steps yet",
    )
    cut = wording.pack(header(source, request.recall, *notes))
    about = {"id": process.id, "name": process.name, "state": process.state, "steps": len(process.steps)}
    values = {label: value for label, (_, value) in form.items()}
    cut.data = _data(process=about, **steps, form=values, attachments=process.attachments)
    return cut


def _steps(stored: Stored, history: History, current: int, depth: int, wording: Wording) -> dict[str, Any]:
    """Words the current step and those around it, and returns them as data."""
    groups = {
        "previous_steps": history.previous(current, depth),
        "countersigners": history.countersigners(current),
        "parallel_steps": history.parallel(current),
    }
    returns, upcoming = history.returns(current), _upcoming(stored, history, current)
    wording.steps(current, groups, returns, upcoming)

    def entry(at: int) -> dict[str, Any]:
        visit = {"round": history.rounds[at]} if history.rounds[at] > 1 else {}
        return {**msgspec.to_builtins(history.steps[at]), **visit}

    return {
        "current_step": entry(current),
        **{name: [entry(at) for at in group] for name, group in groups.items()},
        "returns": [entry(at) | {"returned_to": to} for at, to in returns],
        "next_steps": upcoming,
    }


def _upcoming(stored: Stored, history: History, current: int) -> list[Next]:
    if (activity := history.steps[current].activity) in history.nodes:
        return following(history.nodes, activity)
    predicted = stored.process.extra.get("predicted") if current == len(history.steps) - 1 else None
    first = [one for one in predicted[:1] if isinstance(one, dict)] if isinstance(predicted, list) else []
    return [Next(spelt(one.get("id")), spelt(one.get("name")), "predicted") for one in first]


def cut_definition(source: Source, request: Request[StepParams]) -> Slice:
    """A definition alone: one task and what may follow it, or all of them."""
    nodes, wanted = source.derive(_definition), str(request.params.step or "")
    tasks = {key: node for key, node in nodes.items() if not node.kind.endswith("Gateway") and node.flows}
    if wanted and not (key := node_of(nodes, wanted)):
        raise no_step(wanted, source.name or source.handle, {key: node.name for key, node in tasks.items()})
    rows = Rows()
    for own, node in ({key: nodes[key]} if wanted else tasks).items():
        lines = "{}-{}".format(*node.lines)
        signing = f", countersigned {node.signing}" if node.signing else ""
        row = rows.add(f"{own} {node.name} ({node.kind}{signing})", 1, lines)
        for one in following(nodes, own):
            rows.add("  " + next_line(one), 1, lines, row)
    head = header(source, request.recall, f"BPMN, {len(nodes)} nodes")
    cut = rows.pack(head, request.budget, lambda ranges: list(dict.fromkeys(ranges)))
    cut.data = _data()
    if wanted:
        step = Step(key, None, None, None, None, nodes[key].name)
        cut.data = _data(current_step=step, next_steps=following(nodes, key))
    return cut
