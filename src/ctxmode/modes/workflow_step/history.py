"""Where a step stands in its process: after which steps, beside which, and in which round of a loop."""

import re
from collections import Counter
from difflib import get_close_matches

from msgspec.structs import replace

from ctxmode.errors import NotFound
from ctxmode.modes.workflow_step.readers.bpmn import Definition
from ctxmode.modes.workflow_step.readers.process import Process, Step
from ctxmode.modes.workflow_step.routes import beside
from ctxmode.text.times import seconds

_OPEN = {"pending", "running", "waiting", "approving", "delegated", "awaiting revision", "active", "todo"}
_OPEN |= {"待审批", "审批中", "待处理"}
_RETURNED = {"returned", "return", "sent_back", "awaiting revision", "退回", "已退回"}
_REJECTED = {"rejected", "驳回", "已驳回", "拒绝"}


def node_of(nodes: Definition, wanted: str) -> str:
    """The node with this id or name, or ""."""
    if wanted in nodes or not wanted:
        return wanted
    return next((key for key, node in nodes.items() if node.name == wanted), "")


def no_step(wanted: str, where: str, names: dict[str, str]) -> NotFound:
    labels = {name: key for key, name in names.items() if name} | {key: key for key in names}
    close = dict.fromkeys(labels[label] for label in get_close_matches(wanted[:100], labels, 3, 0.5))
    shown = ", ".join(f'{key} "{names[key]}"' if names[key] else key for key in close or list(names)[-3:])
    lead = "Nearest" if close else "The last are"
    return NotFound(f"No step {wanted[:100]} in {where}. {lead}: {shown or 'none'}.")


class History:
    def __init__(self, process: Process, nodes: Definition) -> None:
        self.nodes, self._process = nodes, process
        self.steps = [self._named(step) for step in process.steps] if nodes else process.steps
        self._keys = [step.activity or step.name or step.id for step in self.steps]
        self._spans = [_span(step) for step in self.steps]
        self._beside: dict[str, set[str]] = {}
        self.rounds: list[int] = []
        """For each step, which visit to its activity it belongs to."""
        self._count_rounds()

    def find(self, wanted: str | None) -> int:
        if wanted is None:
            return len(self.steps) - 1
        numbered = re.fullmatch(r"(.+)#([1-9]\d{0,8})", wanted)
        for name, nth in ((wanted, 0), *([(numbered[1], int(numbered[2]))] if numbered else [])):
            for field in ("id", "activity", "name"):
                found = [at for at, step in enumerate(self.steps) if getattr(step, field) == name]
                if len(found) >= max(nth, 1):
                    return found[nth - 1]
        raise no_step(wanted, f"process {self._process.id}", {step.id: step.name for step in self.steps})

    def previous(self, current: int, depth: int) -> list[int]:
        """A step that is known to run beside this one did not lead to it."""
        found: list[int] = []
        others = set(self.parallel(current, guess=False))
        for at in range(current - 1, -1, -1):
            if len(found) == depth:
                break
            if at not in others and not (self._spans[at] and _is_in(self.steps[at], _OPEN)):
                found.append(at)
        return found[::-1]

    def countersigners(self, current: int) -> list[int]:
        same = (at for at, key in enumerate(self._keys) if key == self._keys[current] and at != current)
        return [at for at in same if self.rounds[at] == self.rounds[current]]

    def parallel(self, current: int, guess: bool = True) -> list[int]:
        """The steps on other branches. With `guess`, also its neighbours that are open at once."""
        found = [at for at in range(len(self.steps)) if self._overlap(at, current)]
        for onward in (range(current - 1, -1, -1), range(current + 1, len(self.steps))):
            for at in onward:
                both_open = guess and _is_in(self.steps[at], _OPEN) and _is_in(self.steps[current], _OPEN)
                if both_open or self._apart(at, current):
                    found.append(at)
                elif not self._on_own_branch(at, current):
                    break
        return sorted({at for at in found if self._keys[at] != self._keys[current]})

    def returns(self, current: int) -> list[tuple[int, str]]:
        """Each step up to this one that sent the process back, and where to."""
        found = []
        for at, step in enumerate(self.steps[: current + 1]):
            repeats_a_step = at + 1 < len(self.steps) and self.rounds[at + 1] > 1
            if self._is_return(at) or (repeats_a_step and _is_in(step, _REJECTED)):
                later = (
                    one for one in self.steps[at + 1 : at + 9] if one.state not in (step.state, "cancelled")
                )
                found.append((at, step.returned_to or next((one.name or one.id for one in later), "")))
        return found

    def _named(self, step: Step) -> Step:
        keys = (node_of(self.nodes, own) for own in (step.activity, step.id, step.name))
        key = next(filter(None, keys), "")
        return replace(step, activity=key, name=step.name or self.nodes[key].name) if key else step

    def _is_return(self, at: int) -> bool:
        return bool(self.steps[at].returned_to) or _is_in(self.steps[at], _RETURNED)

    def _overlap(self, one: int, other: int) -> bool:
        a, b = self._spans[one], self._spans[other]
        return bool(a and b and a[0] < b[1] and b[0] < a[1])

    def _others(self, at: int) -> set[str]:
        if (key := self._keys[at]) not in self._beside:
            self._beside[key] = beside(self.nodes, key) if key in self.nodes else set()
        return self._beside[key]

    def _apart(self, at: int, current: int) -> bool:
        one, other = self.steps[at].branch, self.steps[current].branch
        return bool(one and other and one != other) or self._keys[at] in self._others(current)

    def _on_own_branch(self, at: int, current: int) -> bool:
        branch = self.steps[current].branch
        is_named_alike = bool(branch) and branch == self.steps[at].branch
        return is_named_alike or not self._others(current).isdisjoint(self._others(at))

    def _count_rounds(self) -> None:
        visits: Counter[str] = Counter()
        latest: dict[str, list[int]] = {}
        for at, key in enumerate(self._keys):
            group = latest.get(key, [])
            if not (group and self._joins(at, group)):
                visits[key] += 1
                group = latest[key] = []
            group.append(at)
            self.rounds.append(visits[key])

    def _joins(self, at: int, group: list[int]) -> bool:
        """Whether a step signs in the same round as the last steps of its activity."""
        step, last = self.steps[at], group[-1]
        if step.parent or self._overlap(at, last):
            return True
        if any(self.steps[own].operator == step.operator for own in group[-50:]) or self._is_return(last):
            return False
        return all(
            self._apart(between, at) or self._overlap(between, last) or self._overlap(between, at)
            for between in range(last + 1, at)
        )


def _is_in(step: Step, states: set[str]) -> bool:
    return (step.state or "").lower() in states


def _span(step: Step) -> tuple[float, float] | None:
    start = seconds(step.started) if step.started else None
    end = float("inf") if _is_in(step, _OPEN) else seconds(step.timestamp) if start else None
    return None if start is None or end is None else (start, end)
