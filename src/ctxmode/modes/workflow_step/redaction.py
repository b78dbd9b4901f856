"""Masks each part of a process, and any text that quotes its private values."""

import re
from typing import Any

from msgspec.structs import replace

from ctxmode.errors import Unreadable
from ctxmode.masking.personal import WITHHELD, Masker
from ctxmode.masking.secrets import mask_secrets
from ctxmode.modes.workflow_step.readers.process import Attachment, Flow, Node, Process, Step
from ctxmode.sources.ingest import MaskingSettings

_ENCODED = re.compile(
    r"data:[\w/+.;=-]{0,200};base64,[\w+/=\r\n-]*|(?<![\w+/-])(?>(?:[\w+/-]{64,}+\r?\n?)+)[\w+/-]*=*",
    re.ASCII,
)
_GENERATED_ID = re.compile(r"[0-9a-f-]{19,}|\d{12,17}|(?!\d{6}(?:19|20)\d\d[01])\d{18}")
_BYTES_KEYS = frozenset({"base64", "bytes", "content_base64"})
_DEEPEST = 64
_SHORTEST_FILE, _SHORTEST_SECRET = 100, 9  # characters


def _unless_words(found: re.Match[str]) -> str:
    """A digest is shorter than a file, and a ruled line has no digits."""
    is_file = ":" in found[0] or (len(found[0]) >= _SHORTEST_FILE and re.search("[0-9]|AAAA", found[0]))
    return WITHHELD if is_file else found[0]


class Veil:
    def __init__(self, key: bytes, settings: MaskingSettings) -> None:
        self.masker, self._secrets = Masker(key, settings.fields), settings.secrets
        self._labels: dict[str, str] = {}
        self._hidden: set[str] = set()

    def learn(self, process: Process) -> None:
        """Find the private values first, as a comment or an attachment may quote them."""
        self._labels, self._hidden = process.labels, process.hidden_anywhere()
        for step in process.steps:
            self._learn({"operator": step.operator, "comment": step.comment, **step.extra})
        self._learn([process.form, process.extra])

    def process(self, process: Process) -> Process:
        self.learn(process)
        labels = {key: label for key, label in process.labels.items() if not self._is_hidden(key)}
        attachments = [one for one in process.attachments if not self._is_hidden(one.field)]
        return replace(
            process,
            id=self._id(process.id),
            name=self.text(process.name),
            state=self.text(process.state),
            form=self.value(process.form),
            labels={self._numbers(key): self._numbers(label) for key, label in labels.items()},
            steps=[self._step(step) for step in process.steps],
            attachments=[self._attachment(one) for one in attachments],
            extra=self.value(process.extra),
            definition={key: self._node(node) for key, node in process.definition.items()},
            hidden=[],
        )

    def text(self, text: str) -> str:
        if len(text) >= _SHORTEST_FILE or "data:" in text:
            text = _ENCODED.sub(_unless_words, text)
        # Escapes and attachments hid their secrets from the pass that every capture gets.
        if self._secrets and len(text) >= _SHORTEST_SECRET:
            text = mask_secrets(text)
        return self.masker.text(text)

    def value(self, value: Any, name: str = "", depth: int = 0) -> Any:
        if depth > _DEEPEST:
            raise Unreadable(f"it is nested deeper than {_DEEPEST} levels")
        if value in (None, "", {}):
            return value
        if self.masker.is_named(*self._names(name)):
            return self.masker.whole(value)
        if isinstance(value, dict):
            shown = ((key, one) for key, one in value.items() if not self._is_hidden(key))
            return {self._numbers(key): self.value(one, key, depth + 1) for key, one in shown}
        is_bytes = isinstance(value, list) and len(value) > 64 and all(one in range(256) for one in value)
        if is_bytes or (name in _BYTES_KEYS and isinstance(value, str)):
            return WITHHELD
        if isinstance(value, list):
            return [self.value(one, name, depth + 1) for one in value]
        if self.masker.is_personal(value, *self._names(name)):
            return self.masker.whole(value)
        return self.text(value) if isinstance(value, str) else self.masker.scalar(value)

    def _learn(self, value: Any, name: str = "", shortest: int = 0) -> None:
        if self.masker.is_named(*self._names(name)) or self.masker.is_personal(value, *self._names(name)):
            shortest = 2
        elif self._is_hidden(name):
            shortest = 4  # a hidden "同意" must not blank every comment that says so
        if isinstance(value, dict):
            for key, one in value.items():
                self._learn(one, key, shortest)
        elif isinstance(value, list):
            for one in value:
                self._learn(one, name, shortest)
        elif shortest:
            self.masker.remember(value, shortest)

    def _names(self, key: str) -> tuple[str, str]:
        return key, self._labels.get(key, "")

    def _is_hidden(self, key: str) -> bool:
        return bool(key) and (key in self._hidden or self._labels.get(key) in self._hidden)

    def _numbers(self, text: str) -> str:
        return text and self.masker.numbers(text)

    def _id(self, key: str) -> str:
        return key if not key or _GENERATED_ID.fullmatch(key) else self._numbers(key)

    def _node(self, node: Node) -> Node:
        flows = [Flow(one.to, self._numbers(one.name), self._numbers(one.condition)) for one in node.flows]
        return replace(node, name=self._numbers(node.name), flows=flows)

    def _step(self, step: Step) -> Step:
        return replace(
            step,
            id=self._id(step.id),
            state=step.state and self._numbers(step.state),
            operator=self.value(step.operator, "operator"),
            timestamp=self._id(step.timestamp) if isinstance(step.timestamp, str) else step.timestamp,
            comment=self.value(step.comment, "comment"),
            name=self.text(step.name),
            activity=self._id(step.activity),
            branch=self._numbers(step.branch),
            parent=self._id(step.parent),
            returned_to=self._id(step.returned_to),
            extra=self.value(step.extra),
        )

    def _attachment(self, attachment: Attachment) -> Attachment:
        if self.masker.is_named(*self._names(attachment.field)):
            return Attachment(self.masker.whole(attachment.name), attachment.page_count, None)
        return replace(
            attachment,
            name=self.text(attachment.name),
            ocr_text=self.value(attachment.ocr_text, "ocr_text"),
            type=self._numbers(attachment.type),
            step=self._id(attachment.step),
            note=self.text(attachment.note),
        )
