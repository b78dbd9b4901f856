"""All that can happen to a conversation. These are stored, so tags and fields are only ever added."""

from typing import Any

from msgspec import Struct


class _Event(Struct, frozen=True, omit_defaults=True):
    """Each kind names its own tag, so that what is stored does not depend on a class's name."""


class Said(_Event, tag="Said", frozen=True):
    """A message was added."""

    message: dict[str, Any]
    format: str
    at: str
    seen: str = ""
    """The mark of the window that it answers, when no `Shown` before it gives that."""


class Shown(_Event, tag="Shown", frozen=True):
    """A window was built, which the next message answers. See `builder.signatures`."""

    mark: str


class Rewound(_Event, tag="Rewound", frozen=True):
    """All but the first `length` messages were undone."""

    length: int


class Pinned(_Event, tag="Pinned", frozen=True):
    """A fact was pinned or unpinned."""

    text: str
    is_removed: bool = False


class _Placed(_Event, frozen=True):
    """An event that belongs to a place in the history."""

    length: int
    """How many messages it depends on. Going back before them undoes it."""


class Reset(_Placed, tag="Reset", frozen=True):
    """A new topic began."""

    is_detected: bool = False
    """A topic that we detected may be no new topic, so what came before it can still be recalled."""


class Moved(_Placed, tag="Moved", frozen=True):
    """Where the window stands. It stays there for as long as it can, so that it stays cached."""

    start: int = 0
    shrunk: int = 0
    """Tool results before this message are shown as slices."""
    summary_tokens: int = 0
    settings: str = ""


class ThinkingRefused(_Placed, tag="ThinkingRefused", frozen=True):
    """The provider refused a signature, so the thinking of the messages so far is not sent again."""


class Claimed(_Placed, tag="Claimed", frozen=True):
    """Someone began a summary, which counts only if it is ready by `deadline`."""

    deadline: float = 0


class Summarised(_Placed, tag="Summarised", frozen=True):
    """A model's summary of the messages from `first` up to `length`. Without text, the attempt failed."""

    first: int = 0
    text: str = ""


class Usage(_Event, tag="Usage", frozen=True):
    """What a provider reported, in tokens. `input` includes `cached` and `written`."""

    input: int = 0
    cached: int = 0
    written: int = 0
    output: int = 0
    requests: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            cached=self.cached + other.cached,
            written=self.written + other.written,
            output=self.output + other.output,
            requests=self.requests + other.requests,
        )


class Calibrated(_Event, tag="Calibrated", frozen=True):
    """What we have learnt of how one model counts."""

    model: str
    margin: float
    """The model's tokens for each one that we count."""
    ceiling: int = 0
    """The most that we may count in a request, once the model has refused a longer one."""


Event = (
    Said
    | Shown
    | Rewound
    | Pinned
    | Reset
    | Moved
    | ThinkingRefused
    | Claimed
    | Summarised
    | Usage
    | Calibrated
)
