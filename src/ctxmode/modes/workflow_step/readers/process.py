"""An approval process, whichever engine it came from. These are stored, so fields are only ever added."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from ctxmode.text.times import Moment, seconds

FORMAT = "ctxmode.workflow/1"
SUBPROCESSES = ("subProcess", "transaction", "adHocSubProcess")
_EARLIEST_TIME = 1e8  # in seconds: a smaller number is no time
_LATEST_TIME = 1e13  # in milliseconds


class Step(Struct, omit_defaults=True):
    """One person's task."""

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

    @classmethod
    def blank(cls, key: str, *, state: str | None = None, name: str = "") -> "Step":
        """A step that nobody has acted on."""
        return cls(key, state, operator=None, timestamp=None, comment=None, name=name)


class Attachment(Struct, omit_defaults=True):
    """An attached file, without its bytes."""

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
    """An arrow from one node to the next."""

    to: str
    name: str = ""
    condition: str = ""


class Node(Struct, omit_defaults=True):
    """A task, event or gateway of a definition."""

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

    @property
    def is_gateway(self) -> bool:
        return self.kind.endswith("Gateway")


Definition = dict[str, Node]
"""A definition's nodes, by id."""


class Process(Struct, omit_defaults=True):
    """One run of an approval."""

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
        """The fields that are hidden at any step."""
        return set(self.hidden).union(*(node.hidden for node in self.definition.values()))


def format_time(moment: Moment) -> str | None:
    """Seconds or milliseconds since the epoch in ISO 8601, and anything else as it is."""
    if isinstance(moment, int | float) and _EARLIEST_TIME < moment < _LATEST_TIME:
        return datetime.fromtimestamp(seconds(moment) or 0, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return None if moment is None else str(moment)


def children(value: Any) -> Iterable[Any]:
    """What a JSON object or list holds; nothing for other values."""
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
