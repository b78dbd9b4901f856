"""Where a step stands in its process: after which steps, beside which, and in which round of a loop."""

import math
import re
from collections import Counter
from difflib import get_close_matches
from typing import NamedTuple

from msgspec.structs import replace

from ctxmode.errors import NotFound
from ctxmode.modes.workflow_step.readers.process import Definition, Process, Step
from ctxmode.modes.workflow_step.routes import parallel_nodes
from ctxmode.text.times import seconds

_OPEN = {"pending", "running", "waiting", "approving", "delegated", "awaiting revision", "active", "todo"}
_OPEN |= {"待审批", "审批中", "待处理"}
_RETURNED = {"returned", "return", "sent_back", "awaiting revision", "退回", "已退回"}
_REJECTED = {"rejected", "驳回", "已驳回", "拒绝"}
_OCCURRENCE = re.compile(r"(?P<name>.+)#(?P<number>[1-9]\d{0,8})")
_LONGEST_NAME = 100
_MOST_SUGGESTED = 3
_LEAST_LIKENESS = 0.5
_STEPS_AFTER_RETURN = 8  # how far to look for the step that the process went back to
_MOST_SIGNERS_COMPARED = 50


class Return(NamedTuple):
    """A step that sent the process back, and where to."""

    step: int
    target: str


class _Period(NamedTuple):
    """When a step was open, in seconds."""

    start: float
    end: float


def find_node(nodes: Definition, wanted: str) -> str:
    """The id of the node with this id or name, or ""."""
    if wanted in nodes or not wanted:
        return wanted
    return next((key for key, node in nodes.items() if node.name == wanted), "")


def no_step(wanted: str, where: str, names: dict[str, str]) -> NotFound:
    """The error for an unknown step. `names` has each known step's name by its id."""
    wanted = wanted[:_LONGEST_NAME]
    ids = {name: key for key, name in names.items() if name} | {key: key for key in names}
    close = get_close_matches(wanted, ids, n=_MOST_SUGGESTED, cutoff=_LEAST_LIKENESS)
    if close:
        lead = "Nearest"
        suggested = list(dict.fromkeys(ids[label] for label in close))
    else:
        lead = "The last are"
        suggested = list(names)[-_MOST_SUGGESTED:]
    listing = ", ".join(f'{key} "{names[key]}"' if names[key] else key for key in suggested)
    return NotFound(f"No step {wanted} in {where}. {lead}: {listing or 'none'}.")


class History:
    """A process's steps, matched to a definition. Methods take and return indices into `steps`."""

    def __init__(self, process: Process, nodes: Definition) -> None:
        self.nodes = nodes
        self.steps = [self._with_node(step) for step in process.steps] if nodes else process.steps
        self._process_id = process.id
        self._activities = [step.activity or step.name or step.id for step in self.steps]
        self._periods = [_period(step) for step in self.steps]
        self._parallel_nodes: dict[str, set[str]] = {}
        self.rounds = self._count_rounds()
        """For each step, which visit to its activity it belongs to."""

    def find(self, wanted: str | None) -> int:
        """The step with this id, activity or name; for None the last, which is -1 if there are none."""
        if wanted is None:
            return len(self.steps) - 1
        index = self._find_occurrence(wanted)
        occurrence = _OCCURRENCE.fullmatch(wanted)
        if index is None and occurrence:
            index = self._find_occurrence(occurrence["name"], int(occurrence["number"]))
        if index is None:
            raise no_step(wanted, f"process {self._process_id}", {step.id: step.name for step in self.steps})
        return index

    def previous(self, current: int, depth: int) -> list[int]:
        """The steps that led to this one, oldest first. One that is known to run beside it did not."""
        beside = set(self.parallel(current, guess=False))
        found: list[int] = []
        for index in reversed(range(current)):
            if len(found) == depth:
                break
            is_still_open = self._periods[index] and _has_state(self.steps[index], _OPEN)
            if index not in beside and not is_still_open:
                found.append(index)
        return found[::-1]

    def countersigners(self, current: int) -> list[int]:
        """The other steps of the same activity in the same round."""
        visit = (self._activities[current], self.rounds[current])
        visits = zip(self._activities, self.rounds, strict=True)
        return [index for index, other in enumerate(visits) if other == visit and index != current]

    def parallel(self, current: int, *, guess: bool = True) -> list[int]:
        """The steps on other branches. With `guess`, also its neighbours that are open at once."""
        found = {index for index in range(len(self.steps)) if self._overlap(index, current)}
        takes_open = guess and _has_state(self.steps[current], _OPEN)
        for neighbours in (reversed(range(current)), range(current + 1, len(self.steps))):
            for index in neighbours:
                are_both_open = takes_open and _has_state(self.steps[index], _OPEN)
                if are_both_open or self._on_other_branch(index, current):
                    found.add(index)
                elif not self._on_same_branch(index, current):
                    break
        return sorted(index for index in found if self._activities[index] != self._activities[current])

    def returns(self, current: int) -> list[Return]:
        """Each step up to this one that sent the process back."""
        found = []
        for index, step in enumerate(self.steps[: current + 1]):
            next_is_repeat = index + 1 < len(self.steps) and self.rounds[index + 1] > 1
            if _is_return(step) or (next_is_repeat and _has_state(step, _REJECTED)):
                found.append(Return(index, step.returned_to or self._resumed_at(index)))
        return found

    def _find_occurrence(self, name: str, number: int | None = None) -> int | None:
        for field in ("id", "activity", "name"):
            found = [index for index, step in enumerate(self.steps) if getattr(step, field) == name]
            if len(found) >= (number or 1):
                return found[number - 1] if number else found[-1]
        return None

    def _resumed_at(self, index: int) -> str:
        for later in self.steps[index + 1 : index + 1 + _STEPS_AFTER_RETURN]:
            if later.state not in (self.steps[index].state, "cancelled"):
                return later.name or later.id
        return ""

    def _with_node(self, step: Step) -> Step:
        for name in (step.activity, step.id, step.name):
            key = find_node(self.nodes, name)
            if key:
                return replace(step, activity=key, name=step.name or self.nodes[key].name)
        return step

    def _overlap(self, index: int, other: int) -> bool:
        first = self._periods[index]
        second = self._periods[other]
        if first is None or second is None:
            return False
        return first.start < second.end and second.start < first.end

    def _nodes_beside(self, index: int) -> set[str]:
        key = self._activities[index]
        if key not in self._parallel_nodes:
            self._parallel_nodes[key] = parallel_nodes(self.nodes, key) if key in self.nodes else set()
        return self._parallel_nodes[key]

    def _on_other_branch(self, index: int, current: int) -> bool:
        branch = self.steps[index].branch
        current_branch = self.steps[current].branch
        if branch and current_branch and branch != current_branch:
            return True
        return self._activities[index] in self._nodes_beside(current)

    def _on_same_branch(self, index: int, current: int) -> bool:
        branch = self.steps[current].branch
        if branch and branch == self.steps[index].branch:
            return True
        return not self._nodes_beside(current).isdisjoint(self._nodes_beside(index))

    def _count_rounds(self) -> list[int]:
        rounds = []
        visits: Counter[str] = Counter()
        signers: dict[str, list[int]] = {}  # of each activity's latest round
        for index, activity in enumerate(self._activities):
            if activity not in signers or not self._joins_round(index, signers[activity]):
                visits[activity] += 1
                signers[activity] = []
            signers[activity].append(index)
            rounds.append(visits[activity])
        return rounds

    def _joins_round(self, index: int, signers: list[int]) -> bool:
        step = self.steps[index]
        last = signers[-1]
        if step.parent or self._overlap(index, last):
            return True
        recent = signers[-_MOST_SIGNERS_COMPARED:]
        has_signed = any(self.steps[signer].operator == step.operator for signer in recent)
        if has_signed or _is_return(self.steps[last]):
            return False
        return all(
            self._on_other_branch(between, index)
            or self._overlap(between, last)
            or self._overlap(between, index)
            for between in range(last + 1, index)
        )


def _has_state(step: Step, states: set[str]) -> bool:
    return (step.state or "").lower() in states


def _is_return(step: Step) -> bool:
    return bool(step.returned_to) or _has_state(step, _RETURNED)


def _period(step: Step) -> _Period | None:
    start = seconds(step.started) if step.started else None
    if start is None:
        return None
    end = math.inf if _has_state(step, _OPEN) else seconds(step.timestamp)
    return None if end is None else _Period(start, end)
