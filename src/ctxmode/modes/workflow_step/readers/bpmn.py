"""Reads the nodes and flows of a BPMN 2.0 definition."""

from typing import Any
from xml.parsers import expat

from ctxmode.errors import TooLarge, Unreadable
from ctxmode.modes.workflow_step.readers.process import Flow, Node

Definition = dict[str, Node]
SUBPROCESSES = ("subProcess", "transaction", "adHocSubProcess")
_SIGNERS = "multiInstanceLoopCharacteristics"
_DEEPEST = 100


class _Builder:
    """Namespaces are ignored: every tool picks its own prefixes."""

    def __init__(self) -> None:
        self.nodes: Definition = {}
        self.flows: list[tuple[str, str, Flow]] = []
        self.links: dict[str, tuple[str, str]] = {}  # each link event's process and name
        self._process = ""
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler, self.parser.EntityDeclHandler = self._text, self._entity
        self._open: list[tuple[str, str]] = [("", "")]  # each open tag, and the node that it is in
        self.defaults: set[str] = set()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, (parent, within) = tag.rpartition(":")[2], self._open[-1]
        if tag == "fieldsPermission":  # some releases of RuoYi write flowable:field
            attributes = {name.rpartition(":")[2]: value for name, value in attributes.items()}
        key, name = attributes.get("id", ""), " ".join(attributes.get("name", "").split())
        if len(self._open) > _DEEPEST:
            raise TooLarge(f"The BPMN definition is nested deeper than {_DEEPEST} levels.")
        is_node = tag.endswith(("task", "Task", "Event", "Gateway", "callActivity", *SUBPROCESSES))
        if is_node and key and parent in ("process", *SUBPROCESSES):
            host = attributes.get("attachedToRef", "").rpartition(":")[2]
            line = self.parser.CurrentLineNumber
            self.nodes[key] = Node(tag, name, inside=within, attached_to=host, lines=(line, line))
            self.defaults.add(attributes.get("default", "\0"))
            within = key
        elif tag == "process":
            self._process = key
        elif tag == "sequenceFlow":
            flow = Flow(attributes.get("targetRef", ""), name)
            self.flows.append((key, attributes.get("sourceRef", ""), flow))
        elif within and tag == _SIGNERS:
            is_sequential = attributes.get("isSequential") in ("true", "1")
            self.nodes[within].signing = "in turn " if is_sequential else "parallel "
        elif within and tag.endswith("EventDefinition"):
            self.nodes[within].trigger = tag.removesuffix("EventDefinition")
            if tag == "linkEventDefinition":
                self.links[within] = (self._process, name or self.nodes[within].name)
        elif within and tag == "fieldsPermission" and attributes.get("permission") == "3":
            self.nodes[within].hidden.append(attributes.get("field", ""))
        elif within and tag == "formProperty" and attributes.get("readable") == "false":
            self.nodes[within].hidden.append(key)
        self._open.append((tag, within))

    def _end(self, _: str) -> None:
        tag, within = self._open.pop()
        if within and tag == (node := self.nodes[within]).kind:
            node.lines = (node.lines[0], self.parser.CurrentLineNumber)
            node.signing = " ".join(node.signing.split())

    def _text(self, text: str) -> None:
        tag, within = self._open[-1]
        if tag == "conditionExpression" and self._open[-2][0] == "sequenceFlow":
            self.flows[-1][2].condition += text
        elif tag == "completionCondition" and within and self._open[-2][0] == _SIGNERS:
            self.nodes[within].signing += text

    def _entity(self, name: str, *_: Any) -> None:
        raise Unreadable(f"The BPMN definition declares the XML entity {name[:40]}. Remove it.")


def read_bpmn(text: str) -> Definition:
    builder = _Builder()
    try:
        builder.parser.Parse(text.lstrip(" \t"), True)
    except expat.ExpatError as error:
        raise Unreadable(f"The BPMN definition is not well-formed XML: {error}. Export it again.") from None
    if not (nodes := builder.nodes):
        raise Unreadable("The BPMN definition has no process with tasks or events.")
    for key, source, flow in builder.flows:
        if source in nodes and flow.to in nodes:
            flow.name = flow.name or "otherwise" * (key in builder.defaults)
            flow.condition = " ".join(flow.condition.split())
            nodes[source].flows.append(flow)
    # A link event goes on at the one that catches its name.
    catches = {name: key for key, name in builder.links.items() if "Catch" in nodes[key].kind}
    for key, name in builder.links.items():
        if "Throw" in nodes[key].kind and name in catches:
            nodes[key].flows.append(Flow(catches[name]))
    return nodes
