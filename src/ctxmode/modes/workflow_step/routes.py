"""In a definition: what may follow a node, and which nodes run beside it."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from ctxmode.modes.workflow_step.readers.bpmn import SUBPROCESSES, Definition

_FORKS = ("parallelGateway", "inclusiveGateway")


class Next(Struct, omit_defaults=True):
    id: str
    name: str
    kind: str
    when: str = ""
    parallel: bool = False


def following(nodes: Definition, start: str) -> list[Next]:
    """The tasks and events that may come next, through any gateways, with the conditions on the way."""
    found: list[Next] = []
    # A task with no flow out ends its sub-process.
    is_last = nodes[start].inside and not nodes[start].flows and nodes[start].kind.lower().endswith("task")
    waiting = list(_ways_out(nodes, nodes[start].inside if is_last else start, "", False))
    waiting += [
        way
        for key, node in nodes.items()
        if node.attached_to and node.attached_to in (start, nodes[start].inside)
        for way in _ways_out(nodes, key, f"on {node.name or node.trigger or 'an event'}", False)
    ]
    crossed = set()
    for key, when, parallel in waiting:
        node = nodes[key]
        if node.kind.endswith("Gateway") or node.trigger == "link":
            onward = list(_ways_out(nodes, key, when, parallel))
        elif node.kind in SUBPROCESSES:
            starts = [own for own, n in nodes.items() if n.inside == key and n.kind == "startEvent"]
            onward = [way for own in starts for way in _ways_out(nodes, own, when, parallel)]
        else:
            leaves = node.kind == "endEvent" and node.inside and node.trigger not in ("error", "cancel")
            onward = list(_ways_out(nodes, node.inside, when, parallel)) if leaves else []
        if not onward:
            found.append(Next(key, node.name or node.trigger, node.kind, when, parallel))
        elif key not in crossed:
            crossed.add(key)
            waiting += onward
    return found


def _ways_out(nodes: Definition, key: str, when: str, parallel: bool) -> Iterator[tuple[str, str, bool]]:
    node = nodes[key]
    for flow in node.flows:
        own = " ".join(filter(None, (flow.name, flow.condition)))
        if own and node.kind.endswith("Gateway") and not flow.condition and node.name:
            own = f"{node.name} {own}"
        forks = len(node.flows) > 1 and (node.kind in _FORKS or not (node.kind.endswith("Gateway") or own))
        yield flow.to, ", ".join(filter(None, (when, own))), parallel or forks


def beside(nodes: Definition, key: str) -> set[str]:
    """The nodes on the other branches of every fork that this node lies in."""
    starts = [own for own, node in nodes.items() if node.kind == "startEvent"]
    others: set[str] = set()
    for fork, node in nodes.items():
        if node.kind in _FORKS and len(node.flows) > 1:
            before = _reached(nodes, starts, {fork})
            branches = [_reached(nodes, [flow.to], {fork, *before}) for flow in node.flows]
            if len(own := [branch for branch in branches if key in branch]) == 1:
                others |= set().union(*branches) - own[0]
    return others


def _reached(nodes: Definition, starts: Iterable[str], walls: set[str]) -> set[str]:
    seen, waiting = set(), list(starts)
    for key in waiting:
        if key not in seen and key not in walls:
            seen.add(key)
            waiting += [flow.to for flow in nodes[key].flows]
    return seen
