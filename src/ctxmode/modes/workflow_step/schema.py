"""The published shape of a slice's `data`."""

from typing import Any, NotRequired, TypedDict


class StepEntry(TypedDict):
    id: str
    state: str | None
    operator: Any
    timestamp: str | float | None
    comment: Any
    name: NotRequired[str]
    activity: NotRequired[str]
    started: NotRequired[str | float]
    branch: NotRequired[str]
    parent: NotRequired[str]
    returned_to: NotRequired[str]
    round: NotRequired[int]
    extra: NotRequired[dict[str, Any]]


class AttachmentEntry(TypedDict):
    name: str
    page_count: int | None
    ocr_text: str | None
    type: NotRequired[str]
    step: NotRequired[str]
    field: NotRequired[str]
    note: NotRequired[str]


class NextEntry(TypedDict):
    id: str
    name: str
    kind: str
    when: NotRequired[str]
    parallel: NotRequired[bool]


class StepData(TypedDict):
    process: dict[str, Any]
    current_step: StepEntry | None
    previous_steps: list[StepEntry]
    countersigners: list[StepEntry]
    parallel_steps: list[StepEntry]
    returns: list[StepEntry]
    next_steps: list[NextEntry]
    form: dict[str, Any]
    attachments: list[AttachmentEntry]
