"""Reads the nodes and flows of a BPMN 2.0 definition."""

from typing import Any, NamedTuple
from xml.parsers import expat

from ctxmode.errors import TooLarge, Unreadable
from ctxmode.modes.workflow_step.readers.process import SUBPROCESSES, Definition, Flow, Node

HIDDEN_PERMISSION = "3"
"""RuoYi's code for a field that a step may not see."""
_SIGNERS = "multiInstanceLoopCharacteristics"
_NODE_TAG_ENDS = ("task", "Task", "Event", "Gateway", "callActivity", *SUBPROCESSES)
_DEEPEST = 100


class _OpenTag(NamedTuple):
    """An element that has not ended yet, and the id of the node that it is or is in."""

    tag: str
    node: str


class _SequenceFlow(NamedTuple):
    """A flow that is not yet joined to the node that it leaves."""

    id: str
    source: str
    flow: Flow


def read_bpmn(text: str) -> Definition:
    """The nodes of every process in a definition.

    Raises:
        Unreadable: It is not well-formed, declares an entity, or has no nodes.
        TooLarge: It is nested too deeply.
    """
    try:
        nodes = _Builder().build(text.lstrip(" \t"))
    except expat.ExpatError as error:
        raise Unreadable(f"The BPMN definition is not well-formed XML: {error}. Export it again.") from None
    if not nodes:
        raise Unreadable("The BPMN definition has no process with tasks or events.")
    return nodes


class _Builder:
    """Builds nodes from the parser's events. Namespaces are ignored: every tool picks its own prefixes."""

    def __init__(self) -> None:
        self._nodes: Definition = {}
        self._flows: list[_SequenceFlow] = []
        self._default_flows: set[str] = set()
        self._links: dict[str, tuple[str, str]] = {}  # each link event's process and name
        self._process = ""
        self._open = [_OpenTag("", "")]
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.EntityDeclHandler = _refuse_entity

    def build(self, text: str) -> Definition:
        self._parser.Parse(text, True)
        self._join_flows()
        self._join_links()
        return self._nodes

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > _DEEPEST:
            raise TooLarge(f"The BPMN definition is nested deeper than {_DEEPEST} levels.")
        tag = _local_name(tag)
        parent = self._open[-1]
        node = parent.node
        key = attributes.get("id", "")
        if key and tag.endswith(_NODE_TAG_ENDS) and parent.tag in ("process", *SUBPROCESSES):
            self._add_node(tag, attributes, inside=node)
            node = key
        elif tag == "process":
            self._process = key
        elif tag == "sequenceFlow":
            flow = Flow(attributes.get("targetRef", ""), _name(attributes))
            self._flows.append(_SequenceFlow(key, attributes.get("sourceRef", ""), flow))
        elif node:
            self._add_detail(node, tag, attributes)
        self._open.append(_OpenTag(tag, node))

    def _add_node(self, tag: str, attributes: dict[str, str], inside: str) -> None:
        line = self._parser.CurrentLineNumber
        self._nodes[attributes["id"]] = Node(
            kind=tag,
            name=_name(attributes),
            inside=inside,
            attached_to=_local_name(attributes.get("attachedToRef", "")),
            lines=(line, line),
        )
        if "default" in attributes:
            self._default_flows.add(attributes["default"])

    def _add_detail(self, key: str, tag: str, attributes: dict[str, str]) -> None:
        node = self._nodes[key]
        if tag == _SIGNERS:
            is_sequential = attributes.get("isSequential") in ("true", "1")
            node.signing = "in turn " if is_sequential else "parallel "
        elif tag.endswith("EventDefinition"):
            node.trigger = tag.removesuffix("EventDefinition")
            if node.trigger == "link":
                self._links[key] = (self._process, _name(attributes) or node.name)
        elif tag == "fieldsPermission":
            # Some releases of RuoYi write flowable:field.
            attributes = {_local_name(name): value for name, value in attributes.items()}
            if attributes.get("permission") == HIDDEN_PERMISSION:
                node.hidden.append(attributes.get("field", ""))
        elif tag == "formProperty" and attributes.get("readable") == "false":
            node.hidden.append(attributes.get("id", ""))

    def _end(self, _: str) -> None:
        ended = self._open.pop()
        node = self._nodes.get(ended.node)
        if node and ended.tag == node.kind:
            node.lines = (node.lines[0], self._parser.CurrentLineNumber)
            node.signing = " ".join(node.signing.split())

    def _text(self, text: str) -> None:
        tag, node = self._open[-1]
        if tag == "conditionExpression" and self._open[-2].tag == "sequenceFlow":
            self._flows[-1].flow.condition += text
        elif tag == "completionCondition" and node and self._open[-2].tag == _SIGNERS:
            self._nodes[node].signing += text

    def _join_flows(self) -> None:
        for key, source, flow in self._flows:
            if source not in self._nodes or flow.to not in self._nodes:
                continue
            if not flow.name and key in self._default_flows:
                flow.name = "otherwise"
            flow.condition = " ".join(flow.condition.split())
            self._nodes[source].flows.append(flow)

    def _join_links(self) -> None:
        """A link event goes on at the one that catches its name."""
        catches = {link: key for key, link in self._links.items() if "Catch" in self._nodes[key].kind}
        for key, link in self._links.items():
            if "Throw" in self._nodes[key].kind and link in catches:
                self._nodes[key].flows.append(Flow(catches[link]))


def _refuse_entity(name: str, *_: Any) -> None:
    raise Unreadable(f"The BPMN definition declares the XML entity {name:.40}. Remove it.")


def _local_name(name: str) -> str:
    return name.rpartition(":")[2]


def _name(attributes: dict[str, str]) -> str:
    return " ".join(attributes.get("name", "").split())
