"""The mode's parameters, and the published schema of its data."""

from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta

from ctxmode.settings.files import Section


class StepParams(Section, frozen=True):
    """Which step to give, and how much of its history."""

    step: Annotated[
        str | int | None,
        Meta(description="An id, activity or name; ID#2 for its second turn. By default, the last step."),
    ] = None
    depth: Annotated[int, Meta(ge=0, description="How many previous steps to give.")] = 2
    bpmn: Annotated[
        str,
        Meta(
            description="A BPMN 2.0 definition, for names and what may come next. By default, the export's."
        ),
    ] = ""
    process: Annotated[
        str | int | None, Meta(description="Which, in a file of several. By default, the last.")
    ] = None


class StepEntry(TypedDict):
    """One person's task in a process."""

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
    """An attached file's text."""

    name: str
    page_count: int | None
    ocr_text: str | None
    type: NotRequired[str]
    step: NotRequired[str]
    field: NotRequired[str]
    note: NotRequired[str]


class NextEntry(TypedDict):
    """A task or event that may come next."""

    id: str
    name: str
    kind: str
    when: NotRequired[str]
    """Its condition, which is quoted and not evaluated."""
    parallel: NotRequired[bool]


class StepData(TypedDict):
    """A step and all that surrounds it, whatever the budget."""

    process: dict[str, Any]
    current_step: StepEntry | None
    previous_steps: list[StepEntry]
    countersigners: list[StepEntry]
    """The activity's other signers."""
    parallel_steps: list[StepEntry]
    """Steps on other branches."""
    returns: list[StepEntry]
    """Steps that sent it back, each with `returned_to`."""
    next_steps: list[NextEntry]
    """Event sub-processes are not listed."""
    form: dict[str, Any]
    """Values by label."""
    attachments: list[AttachmentEntry]
