"""An approval process, whichever engine it came from. These are stored, so fields are only ever added."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from ctxmode.text.times import Moment, seconds

FORMAT = "ctxmode.workflow/1"


class Step(Struct, omit_defaults=True):
    id: str
    state: str | None
    operator: Any
    timestamp: Moment
    comment: Any
    name: str = ""
    activity: str = ""
    """The definition's node. Countersigners, and the rounds of a loop, share one."""
    started: Moment = None
    branch: str = ""
    parent: str = ""
    """The step whose operator added this signer."""
    returned_to: str = ""
    extra: dict[str, Any] = {}


class Attachment(Struct, omit_defaults=True):
    name: str
    page_count: int | None
    ocr_text: str | None
    type: str = ""
    step: str = ""
    field: str = ""
    """The form field that it was uploaded to."""
    note: str = ""
    """Why its text is missing or partial."""


class Flow(Struct, omit_defaults=True):
    to: str
    name: str = ""
    condition: str = ""


class Node(Struct, omit_defaults=True):
    kind: str
    name: str = ""
    flows: list[Flow] = []
    inside: str = ""
    """The sub-process that holds it."""
    attached_to: str = ""
    signing: str = ""
    """For a task with several signers: in parallel or in turn, and when it is complete."""
    trigger: str = ""
    """An event's type, such as `timer` or `error`."""
    hidden: list[str] = []
    lines: tuple[int, int] = (1, 1)


class Process(Struct, omit_defaults=True):
    format: str
    id: str
    name: str = ""
    state: str = ""
    form: dict[str, Any] = {}
    labels: dict[str, str] = {}
    steps: list[Step] = []
    attachments: list[Attachment] = []
    definition: dict[str, Node] = {}
    extra: dict[str, Any] = {}
    hidden: list[str] = []
    """Form fields that the engine hides. Masking removes them, and this list."""

    def hidden_anywhere(self) -> set[str]:
        return {*self.hidden, *(key for node in self.definition.values() for key in node.hidden)}


def readable(moment: Moment) -> str | None:
    if isinstance(moment, int | float) and 1e8 < moment < 1e13:
        return datetime.fromtimestamp(seconds(moment) or 0, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return None if moment is None else str(moment)
