"""In a definition: what may follow a node, and which nodes run beside it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from ctxmode.modes.workflow_step.readers.process import SUBPROCESSES, Definition, Flow, Node

_FORKS = ("parallelGateway", "inclusiveGateway")


class NextStep(Struct, omit_defaults=True):
    """A task or event that may come next, and the conditions on the way to it."""

    id: str
    name: str
    kind: str
    when: str = ""
    parallel: bool = False


class _Route(NamedTuple):
    """A node that has been reached, and how."""

    node: str
    when: str = ""
    parallel: bool = False


def next_steps(nodes: Definition, start: str) -> list[NextStep]:
    """The tasks and events that may come next, through any gateways."""
    found = []
    crossed = set()
    queue = list(_first_routes(nodes, start))
    for route in queue:
        onward = _routes_through(nodes, route)
        if not onward:
            node = nodes[route.node]
            name = node.name or node.trigger
            found.append(NextStep(route.node, name, node.kind, when=route.when, parallel=route.parallel))
        elif route.node not in crossed:
            crossed.add(route.node)
            queue += onward
    return found


def parallel_nodes(nodes: Definition, key: str) -> set[str]:
    """The nodes on the other branches of every fork that this node lies in."""
    starts = [start for start, node in nodes.items() if node.kind == "startEvent"]
    others: set[str] = set()
    for fork, node in nodes.items():
        if node.kind not in _FORKS or len(node.flows) <= 1:
            continue
        before = _reachable(nodes, starts, walls={fork})
        branches = [_reachable(nodes, [flow.to], walls={fork, *before}) for flow in node.flows]
        containing = [branch for branch in branches if key in branch]
        if len(containing) == 1:
            others |= set().union(*branches) - containing[0]
    return others


def _first_routes(nodes: Definition, start: str) -> Iterator[_Route]:
    node = nodes[start]
    ends_subprocess = node.inside and not node.flows and node.kind.lower().endswith("task")
    yield from _routes_out(nodes, _Route(node.inside if ends_subprocess else start))
    for key, event in nodes.items():
        if event.attached_to and event.attached_to in (start, node.inside):
            yield from _routes_out(nodes, _Route(key, f"on {event.name or event.trigger or 'an event'}"))


def _routes_through(nodes: Definition, route: _Route) -> list[_Route]:
    """Where a route goes on, if its node is not one that the process stops at."""
    node = nodes[route.node]
    if node.is_gateway or node.trigger == "link":
        return _routes_out(nodes, route)
    if node.kind in SUBPROCESSES:
        routes = []
        for key, inner in nodes.items():
            if inner.inside == route.node and inner.kind == "startEvent":
                routes += _routes_out(nodes, route._replace(node=key))
        return routes
    if node.kind == "endEvent" and node.inside and node.trigger not in ("error", "cancel"):
        return _routes_out(nodes, route._replace(node=node.inside))
    return []


def _routes_out(nodes: Definition, route: _Route) -> list[_Route]:
    node = nodes[route.node]
    routes = []
    for flow in node.flows:
        condition = _condition(node, flow)
        is_unconditional = not node.is_gateway and not condition
        forks = len(node.flows) > 1 and (node.kind in _FORKS or is_unconditional)
        when = ", ".join(filter(None, (route.when, condition)))
        routes.append(_Route(flow.to, when, route.parallel or forks))
    return routes


def _condition(node: Node, flow: Flow) -> str:
    # A flow that is only named "yes" answers the question in its gateway's name.
    if node.is_gateway and node.name and flow.name and not flow.condition:
        return f"{node.name} {flow.name}"
    return " ".join(filter(None, (flow.name, flow.condition)))


def _reachable(nodes: Definition, starts: Iterable[str], walls: set[str]) -> set[str]:
    seen = set()
    queue = list(starts)
    for key in queue:
        if key not in seen and key not in walls:
            seen.add(key)
            queue += [flow.to for flow in nodes[key].flows]
    return seen
