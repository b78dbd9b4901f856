"""The slice of one step, or of a definition alone."""

import re
from typing import Any

import msgspec

from ctxmode.errors import NotFound, Unreadable
from ctxmode.modes.mode import Request
from ctxmode.modes.workflow_step.detection import is_bpmn
from ctxmode.modes.workflow_step.history import History, find_node, no_step
from ctxmode.modes.workflow_step.readers.bpmn import read_bpmn
from ctxmode.modes.workflow_step.readers.process import Definition, Process, Step
from ctxmode.modes.workflow_step.render import StepRenderer, Surroundings, next_line
from ctxmode.modes.workflow_step.routes import NextStep, next_steps
from ctxmode.modes.workflow_step.schema import StepParams
from ctxmode.modes.workflow_step.stored import FormField, StoredProcess, as_text, read_stored
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header
from ctxmode.ranking.rows import Rows
from ctxmode.text.source import Source
from ctxmode.types import Slice

_LONGEST_TITLE = 120
_MOST_SUGGESTED = 5
_LIST_KEYS = ("previous_steps", "countersigners", "parallel_steps", "returns", "next_steps", "attachments")


def cut_step(source: Source, request: Request[StepParams], ranking: Bm25) -> Slice:
    """One step of an export, with the steps around it, the form and the attachments."""
    params = request.params
    stored = _choose_process(source, params)
    process = stored.process
    history = stored.history
    if params.bpmn:
        history = History(process, request.open(params.bpmn).derive(_read_definition))
    current = history.find(None if params.step in (None, "") else str(params.step))
    hidden = {key for node in history.nodes.values() for key in node.hidden}
    fields = [field for field in stored.fields if field.key not in hidden]

    renderer = StepRenderer(stored, history, question=request.query, ranking=ranking, budget=request.budget)
    steps_data: dict[str, Any] = {}
    deciding: set[str] = set()
    if process.steps:
        around = _surroundings(process, history, current, params.depth)
        renderer.add_steps(around)
        steps_data = _steps_data(history, around)
        deciding = _fields_tested(fields, around.upcoming)
    renderer.add_form(fields, deciding)
    renderer.add_attachments(process.steps[current].id if process.steps else "")

    cut = renderer.pack(header(source, request.recall, *_notes(source, process, current)))
    cut.data = _data(
        process={"id": process.id, "name": process.name, "state": process.state, "steps": len(process.steps)},
        form={field.label: field.value for field in fields},
        attachments=process.attachments,
        **steps_data,
    )
    return cut


def cut_definition(source: Source, request: Request[StepParams]) -> Slice:
    """A definition alone: one task and what may follow it, or all of them."""
    nodes = source.derive(_read_definition)
    tasks = {key: node for key, node in nodes.items() if node.flows and not node.is_gateway}
    data = _data()
    if request.params.step:
        wanted = str(request.params.step)
        key = find_node(nodes, wanted)
        if not key:
            names = {task: node.name for task, node in tasks.items()}
            raise no_step(wanted, source.name or source.handle, names)
        tasks = {key: nodes[key]}
        data = _data(current_step=Step.blank(key, name=nodes[key].name), next_steps=next_steps(nodes, key))

    rows = Rows()
    for key, node in tasks.items():
        lines = f"{node.lines[0]}-{node.lines[1]}"
        signing = f", countersigned {node.signing}" if node.signing else ""
        row = rows.add(f"{key} {node.name} ({node.kind}{signing})", priority=1, name=lines)
        for step in next_steps(nodes, key):
            rows.add("  " + next_line(step), priority=1, name=lines, parent=row)
    head = header(source, request.recall, f"BPMN, {len(nodes)} nodes")
    cut = rows.pack(head, request.budget, lambda ranges: list(dict.fromkeys(ranges)))
    cut.data = data
    return cut


def _read_definition(source: Source) -> Definition:
    if not is_bpmn(source):
        raise Unreadable(f"{source.name or source.handle} is not a BPMN definition.")
    return read_bpmn(source.text)


def _choose_process(source: Source, params: StepParams) -> StoredProcess:
    """The process that is named, or else the last that has the step, or else the last."""
    processes = source.derive(read_stored)
    if params.process is None:
        for stored in reversed(processes):
            if any(step.id == str(params.step) for step in stored.process.steps):
                return stored
        return processes[-1]
    for stored in reversed(processes):
        if stored.process.id == str(params.process):
            return stored
    known = ", ".join(stored.process.id for stored in processes[-_MOST_SUGGESTED:])
    raise NotFound(f"No process {params.process} in {source.name or source.handle}. It has: {known}.")


def _surroundings(process: Process, history: History, current: int, depth: int) -> Surroundings:
    return Surroundings(
        current=current,
        previous=history.previous(current, depth),
        countersigners=history.countersigners(current),
        parallel=history.parallel(current),
        returns=history.returns(current),
        upcoming=_upcoming(process, history, current),
    )


def _upcoming(process: Process, history: History, current: int) -> list[NextStep]:
    """By the definition, or else as the engine predicts."""
    activity = history.steps[current].activity
    if activity in history.nodes:
        return next_steps(history.nodes, activity)
    if current == len(history.steps) - 1:
        match process.extra.get("predicted"):
            case [dict(first), *_]:
                return [NextStep(as_text(first.get("id")), as_text(first.get("name")), "predicted")]
    return []


def _fields_tested(fields: list[FormField], upcoming: list[NextStep]) -> set[str]:
    """The keys of the fields that the conditions on the way to the next steps name, by key or by label."""
    conditions = "\n".join(step.when for step in upcoming)

    def is_named(name: str) -> bool:
        if not name or name not in conditions:
            return False
        # Chinese has no spaces, so only ASCII can make a name part of a longer one.
        start = r"(?<!\w)" if name[0].isascii() else ""
        end = r"(?!\w)" if name[-1].isascii() else ""
        return re.search(start + re.escape(name) + end, conditions, re.ASCII) is not None

    return {field.key for field in fields if is_named(field.key) or is_named(field.label)}


def _notes(source: Source, process: Process, current: int) -> list[str]:
    title = " ".join(filter(None, (process.id, process.name, process.state)))
    notes = [title[:_LONGEST_TITLE]]
    count = len(source.derive(read_stored))
    if count > 1:
        notes.append(f"one of {count} processes: choose with process=ID")
    notes.append(f"step {current + 1} of {len(process.steps)}" if process.steps else "no steps yet")
    return notes


def _steps_data(history: History, around: Surroundings) -> dict[str, Any]:
    def entry(index: int) -> dict[str, Any]:
        step: dict[str, Any] = msgspec.to_builtins(history.steps[index])
        if history.rounds[index] > 1:
            step["round"] = history.rounds[index]
        return step

    return {
        "current_step": entry(around.current),
        "previous_steps": [entry(index) for index in around.previous],
        "countersigners": [entry(index) for index in around.countersigners],
        "parallel_steps": [entry(index) for index in around.parallel],
        "returns": [entry(index) | {"returned_to": target} for index, target in around.returns],
        "next_steps": around.upcoming,
    }


def _data(**known: Any) -> dict[str, Any]:
    """Every key is there, even for a definition, or a process that has not started."""
    data: dict[str, Any] = {"process": {}, "current_step": None, "form": {}}
    data |= {key: [] for key in _LIST_KEYS}
    data |= {key: msgspec.to_builtins(value) for key, value in known.items()}
    return data
