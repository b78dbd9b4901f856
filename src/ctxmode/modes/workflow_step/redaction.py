"""Turns an export into the only version that a model ever sees, and masks text that quotes one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from msgspec.structs import replace

from ctxmode.errors import CtxmodeError, Unreadable
from ctxmode.masking.personal import WITHHELD, Masker
from ctxmode.masking.secrets import mask_secrets
from ctxmode.modes.workflow_step.readers import exports
from ctxmode.modes.workflow_step.readers.process import Attachment, Flow, Node, Process, Step
from ctxmode.modes.workflow_step.stored import write_damaged, write_stored
from ctxmode.settings.files import Settings
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.store.opening import Store
from ctxmode.text.source import Source

_MALFORMED = (TypeError, AttributeError, KeyError, ValueError, RecursionError)
_DATA_URL = r"data:[\w/+.;=-]{0,200};base64,[\w+/=\r\n-]*"
_BASE64_LINES = r"(?<![\w+/-])(?>(?:[\w+/-]{64,}+\r?\n?)+)[\w+/-]*=*"
_ENCODED = re.compile(f"{_DATA_URL}|{_BASE64_LINES}", re.ASCII)
_GENERATED_ID = re.compile(
    r"""[0-9a-f-]{19,}                       # a UUID or a digest
    | \d{12,17}                              # a timestamp or a counter
    | (?!\d{6}(?:19|20)\d\d[01]) \d{18}      # as long as an identity number, with no birthday in it
    """,
    re.VERBOSE,
)
_BYTES_KEYS = frozenset({"base64", "bytes", "content_base64"})
_BYTE_VALUES = range(256)
_DEEPEST = 64
_LONGEST_NUMBER_LIST = 64  # a longer list of small numbers is a file's bytes
_SHORTEST_FILE = 100  # characters, as are the next three
_SHORTEST_SECRET = 9
_SHORTEST_PRIVATE = 2
_SHORTEST_HIDDEN = 4  # a hidden "同意" must not blank every comment that says so


class Redactor:
    """Masks each part of a process, and any text that quotes its private values."""

    def __init__(self, key: bytes, settings: MaskingSettings) -> None:
        self.masker = Masker(key, settings.fields)
        self._masks_secrets = settings.secrets
        self._labels: dict[str, str] = {}
        self._hidden: set[str] = set()

    def learn(self, process: Process) -> None:
        """Find the private values first, as a comment or an attachment may quote them."""
        self._labels = process.labels
        self._hidden = process.hidden_anywhere()
        for step in process.steps:
            self._learn({"operator": step.operator, "comment": step.comment, **step.extra})
        self._learn([process.form, process.extra])

    def process(self, process: Process) -> Process:
        """A masked copy, without its hidden fields."""
        self.learn(process)
        labels = {key: label for key, label in process.labels.items() if not self._is_hidden(key)}
        attachments = [file for file in process.attachments if not self._is_hidden(file.field)]
        return replace(
            process,
            id=self._id(process.id),
            name=self.text(process.name),
            state=self.text(process.state),
            form=self.value(process.form),
            labels={self._numbers(key): self._numbers(label) for key, label in labels.items()},
            steps=[self._step(step) for step in process.steps],
            attachments=[self._attachment(file) for file in attachments],
            extra=self.value(process.extra),
            definition={key: self._node(node) for key, node in process.definition.items()},
            hidden=[],
        )

    def text(self, text: str) -> str:
        """Text without encoded files, secrets and personal data."""
        if len(text) >= _SHORTEST_FILE or "data:" in text:
            text = _ENCODED.sub(_withhold_file, text)
        # Escapes and attachments hid their secrets from the pass that every capture gets.
        if self._masks_secrets and len(text) >= _SHORTEST_SECRET:
            text = mask_secrets(text)
        return self.masker.text(text)

    def value(self, value: Any, name: str = "", depth: int = 0) -> Any:
        """A masked copy of the JSON value of the field with this name."""
        if depth > _DEEPEST:
            raise Unreadable(f"it is nested deeper than {_DEEPEST} levels")
        if value in (None, "", {}):
            return value
        if self._is_private(value, name):
            return self.masker.whole(value)
        if isinstance(value, dict):
            return {
                self._numbers(key): self.value(inner, key, depth + 1)
                for key, inner in value.items()
                if not self._is_hidden(key)
            }
        if _is_file(value, name):
            return WITHHELD
        if isinstance(value, list):
            return [self.value(item, name, depth + 1) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return self.masker.scalar(value)

    def _learn(self, value: Any, name: str = "", shortest: int = 0) -> None:
        """`shortest` is 0 outside a private or hidden field."""
        if self._is_private(value, name):
            shortest = _SHORTEST_PRIVATE
        elif self._is_hidden(name):
            shortest = _SHORTEST_HIDDEN
        if isinstance(value, dict):
            for key, inner in value.items():
                self._learn(inner, key, shortest)
        elif isinstance(value, list):
            for item in value:
                self._learn(item, name, shortest)
        elif shortest:
            self.masker.remember(value, shortest)

    def _is_private(self, value: Any, key: str) -> bool:
        label = self._labels.get(key, "")
        if self.masker.is_named(key, label):
            return True
        return self.masker.is_personal(value, key, label)

    def _is_hidden(self, key: str) -> bool:
        return bool(key) and (key in self._hidden or self._labels.get(key) in self._hidden)

    def _numbers(self, text: str) -> str:
        return self.masker.numbers(text) if text else text

    def _id(self, key: str) -> str:
        return key if _GENERATED_ID.fullmatch(key) else self._numbers(key)

    def _node(self, node: Node) -> Node:
        flows = [
            Flow(flow.to, self._numbers(flow.name), self._numbers(flow.condition)) for flow in node.flows
        ]
        return replace(node, name=self._numbers(node.name), flows=flows)

    def _step(self, step: Step) -> Step:
        timestamp = step.timestamp
        if isinstance(timestamp, str):
            timestamp = self._id(timestamp)
        return replace(
            step,
            id=self._id(step.id),
            state=step.state and self._numbers(step.state),
            operator=self.value(step.operator, "operator"),
            timestamp=timestamp,
            comment=self.value(step.comment, "comment"),
            name=self.text(step.name),
            activity=self._id(step.activity),
            branch=self._numbers(step.branch),
            parent=self._id(step.parent),
            returned_to=self._id(step.returned_to),
            extra=self.value(step.extra),
        )

    def _attachment(self, attachment: Attachment) -> Attachment:
        if self.masker.is_named(attachment.field, self._labels.get(attachment.field, "")):
            return Attachment(self.masker.whole(attachment.name), attachment.page_count, ocr_text=None)
        return replace(
            attachment,
            name=self.text(attachment.name),
            ocr_text=self.value(attachment.ocr_text, "ocr_text"),
            type=self._numbers(attachment.type),
            step=self._id(attachment.step),
            note=self.text(attachment.note),
        )


def redact_export(source: Source, settings: Settings, store: Store) -> bytes:
    """The masked copy of an export or, of a damaged one, only what is wrong with it."""
    key = store.key("masking")
    masking = settings.section("masking", MaskingSettings)
    if source.metadata.encoding:
        garbled = _garbled(masking.fields, source.metadata.encoding)
        masking = replace(masking, fields=(*masking.fields, *garbled))

    def redact_process(process: Process) -> Process:
        return Redactor(key, masking).process(process)

    try:
        document = source.derive(exports.document_of)
        if isinstance(document, Unreadable):
            raise document
        return write_stored(exports.rewrite(document, redact_process, Redactor(key, masking).value))
    except CtxmodeError as error:
        cause = str(error)
    except _MALFORMED as error:
        cause = f"a part of it is missing or has the wrong type ({type(error).__name__})"
    # Whatever says which fields are hidden may be the part that was lost, so none of it is shown.
    return write_damaged(Redactor(key, masking).text(cause))


def redactor_for(documents: list[Any], settings: Settings, store: Store) -> Redactor:
    """A redactor for any text that quotes these exports."""
    processes: list[Process] = []
    for document in documents:
        with suppress(CtxmodeError, *_MALFORMED):
            exports.rewrite(_without_files(document), processes.append, str)
    masking = settings.section("masking", MaskingSettings)
    named = Masker(b"", masking.fields)
    private = list(masking.fields)
    for process in processes:
        hidden = process.hidden_anywhere()
        private += hidden
        private += [key for key, label in process.labels.items() if named.is_named(label) or label in hidden]
    redactor = Redactor(store.key("masking"), replace(masking, fields=tuple(private)))
    for process in processes:
        redactor.learn(process)
    return redactor


def _withhold_file(match: re.Match[str]) -> str:
    """A digest is shorter than a file, and a ruled line has no digits."""
    text = match[0]
    is_data_url = ":" in text
    if is_data_url or (len(text) >= _SHORTEST_FILE and re.search("[0-9]|AAAA", text)):
        return WITHHELD
    return text


def _is_file(value: Any, name: str) -> bool:
    if isinstance(value, list):
        return len(value) > _LONGEST_NUMBER_LIST and all(item in _BYTE_VALUES for item in value)
    return name in _BYTES_KEYS and isinstance(value, str)


def _garbled(names: tuple[str, ...], guessed_codec: str) -> Iterator[str]:
    """A legacy encoding is only a guess, and a wrong one must not let a named field through."""
    for name, real_codec in product(names, ("gb18030", "big5")):
        with suppress(UnicodeError, LookupError):
            yield name.encode(real_codec).decode(guessed_codec, "replace")


def _without_files(value: Any) -> Any:
    """Reading attachments can take minutes, and only the fields are needed."""
    if isinstance(value, list):
        return [_without_files(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: _without_files(inner) for key, inner in value.items() if key != "files"}
    if "attachments" in kept:
        kept["attachments"] = []
    return kept
