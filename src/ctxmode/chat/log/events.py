"""All that can happen to a conversation. These are stored, so fields and kinds are only ever added."""

from typing import Any

from msgspec import Struct


class _Event(Struct, tag=True, frozen=True, omit_defaults=True):
    pass


class Said(_Event, frozen=True):
    message: dict[str, Any]
    format: str
    at: str
    seen: str = ""


class Rewound(_Event, frozen=True):
    length: int


class Pinned(_Event, frozen=True):
    text: str
    is_removed: bool = False


class _Placed(_Event, frozen=True):
    length: int
    """How many messages it depends on. Going back before them undoes it."""


class Reset(_Placed, frozen=True):
    is_detected: bool = False
    """A topic that we detected may be no new topic, so what came before it can still be recalled."""


class Moved(_Placed, frozen=True):
    """Where the window stands. It stays there for as long as it can, so that it stays cached."""

    start: int = 0
    shrunk: int = 0
    """Tool results before this message are shown as slices."""
    summary_tokens: int = 0
    settings: str = ""


class Claimed(_Placed, frozen=True):
    """Someone began a summary, which counts only if it is ready by `deadline`."""

    deadline: float = 0


class Summarised(_Placed, frozen=True):
    """A model's summary of the messages from `first` up to `length`. Without text, the attempt failed."""

    first: int = 0
    text: str = ""


class Usage(_Event, frozen=True):
    """What a provider reported. `input` includes `cached` and `written`."""

    input: int = 0
    cached: int = 0
    written: int = 0
    output: int = 0
    requests: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Calibrated(_Event, frozen=True):
    model: str
    margin: float
    """The model's tokens for each one that we count."""
    ceiling: int = 0
    """The most that we may count in a request, once the model has refused a longer one."""


Event = Said | Rewound | Pinned | Reset | Moved | Claimed | Summarised | Usage | Calibrated
