"""One step of an approval process. Every capture asks `recognises`, so the rest loads on demand."""

import re
from typing import Annotated

from msgspec import Meta

from ctxmode.connectors.context import Context
from ctxmode.modes.mode import Mode, Request
from ctxmode.modes.workflow_step.schema import StepData
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Section, Settings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit

_HEAD = 4000


class StepParams(Section, frozen=True):
    step: Annotated[
        str | int | None, Meta(description="A step's id, activity or name; ID#2 for its second occurrence.")
    ] = None
    depth: Annotated[int, Meta(ge=0, description="How many previous steps to give.")] = 2
    bpmn: Annotated[str, Meta(description="A BPMN definition: a path, URL or handle.")] = ""
    process: Annotated[str | int | None, Meta(description="Which process, in a file of several.")] = None


def may_be_export(content: bytes) -> bool:
    """A quick test that every export passes."""
    head = content[:_HEAD]
    if b"{" not in head:
        return False
    if re.search(rb"""["']form["']|"attachments"|activityNodes|\\u00[67]""", head):
        return True
    if b'"steps"' in content or b'"attachments"' in content:
        signs = (b'"form"', b'"state"', b'"ctxmode.workflow/', b"rocessInstance", b"activityNodes")
        return any(sign in content for sign in signs)
    return b"rocessInstance" in content or b"formVariables" in head or b"processDefinition" in head


def is_bpmn(source: Source) -> bool:
    head = source.content[:_HEAD].lstrip()
    return head.startswith(b"<") and (
        source.name.endswith((".bpmn", ".bpmn20.xml"))
        or (b"/BPMN/" in head and re.search(rb"<(?:[\w.-]+:)?definitions\s", head) is not None)
    )


class WorkflowStep(Mode[StepParams]):
    """One step of an approval, with the steps before it, its form and its attachments' text."""

    name = "workflow-step"
    params = StepParams
    data = StepData
    ranking = Bm25(field_weights={"state": 5.0, "状态": 5.0, "operator": 2.0, "attachment_type": 1.5})

    def recognises(self, source: Source) -> bool:
        if is_bpmn(source):
            return True
        if source.is_binary or source.metadata.kind == "code" or not may_be_export(source.content):
            return False
        from ctxmode.modes.workflow_step.masking import parsed

        return source.derive(parsed) is not None

    def reads(self, source: Source) -> bool:
        # What was not recognised at capture was not masked either.
        return source.metadata.mode == self.name

    def mask(self, source: Source, settings: Settings, store: Store) -> bytes:
        from ctxmode.modes.workflow_step.masking import masked

        return source.content if is_bpmn(source) else masked(source, settings, store)

    def mask_excerpt(self, source: Source, settings: Settings, store: Store) -> bytes:
        is_claimed = bool(source.metadata.mode)
        if source.is_binary or (source.metadata.kind == "code" and not is_claimed):
            return source.content
        if "\n+++ " in source.text or b"\r+++ " in source.content:
            from ctxmode.modes.workflow_step.diffs import without_exports

            content = without_exports(source.content.decode("utf-8", "replace"), settings.project).encode()
            if content != source.content:
                source = Source(content, source.metadata)
        may_be_part = b'":' in source.content or ".json" in source.name
        if is_claimed or not may_be_part:
            return source.content
        from ctxmode.modes.workflow_step.excerpts import without_personal_data

        return without_personal_data(source, settings, store)

    def why_no_diff(self, content: bytes) -> str:
        from ctxmode.modes.workflow_step.diffs import why_no_diff

        return why_no_diff(content)

    def fetch(self, ref: str, context: Context) -> Capture | None:
        if ref.startswith("ruoyi:"):
            from ctxmode.modes.workflow_step.connectors import ruoyi

            return ruoyi.fetch(ref, context)
        if ref.startswith("workflow:"):
            from ctxmode.modes.workflow_step.connectors import engines

            return engines.fetch(ref, context)
        return None

    def fetch_object(self, system: object, context: Context) -> Capture | None:
        from ctxmode.modes.workflow_step.connectors.engines import Engine, ask

        if not isinstance(system, Engine):
            return None
        return ask(system, type(system).__name__, context.params)

    def cut(self, source: Source, request: Request[StepParams]) -> Slice:
        from ctxmode.modes.workflow_step.cutting import cut_definition, cut_step

        return cut_definition(source, request) if is_bpmn(source) else cut_step(source, request, self.ranking)

    def units(self, source: Source) -> list[Unit]:
        from ctxmode.modes.workflow_step.stored import read_stored

        if is_bpmn(source):
            return super().units(source)
        return [unit for one in read_stored(source) for unit in one.units]
