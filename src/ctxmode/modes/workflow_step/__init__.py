"""One step of an approval process. Every capture imports this file, so the rest loads on demand."""

from ctxmode.connectors.context import Context
from ctxmode.modes.mode import Mode, Request
from ctxmode.modes.workflow_step.detection import MODE_NAME, is_bpmn, may_be_export, may_quote_export
from ctxmode.modes.workflow_step.schema import StepData, StepParams
from ctxmode.ranking.bm25 import Bm25
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source
from ctxmode.types import Capture, Slice, Unit


class WorkflowStep(Mode[StepParams]):
    """One step of an approval, with the steps before it, its form and its attachments' text."""

    name = MODE_NAME
    params = StepParams
    data = StepData
    ranking = Bm25(field_weights={"state": 5.0, "状态": 5.0, "operator": 2.0, "attachment_type": 1.5})

    def cut(self, source: Source, request: Request[StepParams]) -> Slice:
        from ctxmode.modes.workflow_step.slices import cut_definition, cut_step

        if is_bpmn(source):
            return cut_definition(source, request)
        return cut_step(source, request, self.ranking)

    def recognises(self, source: Source) -> bool:
        if is_bpmn(source):
            return True
        if source.is_binary or source.metadata.kind == "code" or not may_be_export(source.content):
            return False
        from ctxmode.modes.workflow_step.readers.exports import document_of

        return source.derive(document_of) is not None

    def reads(self, source: Source) -> bool:
        # What was not recognised at capture was not masked either.
        return source.metadata.mode == self.name

    def units(self, source: Source) -> list[Unit]:
        if is_bpmn(source):
            return super().units(source)
        from ctxmode.modes.workflow_step.stored import read_stored

        return [unit for stored in read_stored(source) for unit in stored.units]

    def fetch(self, ref: str, context: Context) -> Capture | None:
        if ref.startswith("ruoyi:"):
            from ctxmode.modes.workflow_step.connectors import ruoyi

            return ruoyi.fetch(ref, context)
        if ref.startswith("workflow:"):
            from ctxmode.modes.workflow_step.connectors import engines

            return engines.fetch(ref, context)
        return None

    def fetch_object(self, system: object, context: Context) -> Capture | None:
        from ctxmode.modes.workflow_step.connectors import engines

        if not isinstance(system, engines.Engine):
            return None
        return engines.capture_step(system, type(system).__name__, context.params)

    def mask(self, source: Source, settings: Settings, store: Store) -> bytes:
        if is_bpmn(source):
            return source.content
        from ctxmode.modes.workflow_step.redaction import redact_export

        return redact_export(source, settings, store)

    def mask_excerpt(self, source: Source, settings: Settings, store: Store) -> bytes:
        is_plain_code = source.metadata.kind == "code" and not source.metadata.mode
        if source.is_binary or is_plain_code:
            return source.content
        if not may_quote_export(source, settings.section("masking", MaskingSettings).fields):
            return source.content
        from ctxmode.modes.workflow_step.excerpts import redact_excerpt

        return redact_excerpt(source, settings, store)

    def why_no_diff(self, content: bytes) -> str:
        from ctxmode.modes.workflow_step.diffs import why_no_diff

        return why_no_diff(content)
