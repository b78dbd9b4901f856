"""One error for every interface: an HTTP status, a code, a message, and what a caller needs to try again."""

import logging
import traceback
from collections.abc import Sequence

from msgspec import Struct

from ctxmode import errors
from ctxmode.connectors.inbound import UnknownHost
from ctxmode.envelopes.types import Entity, Forged, Stale
from ctxmode.text.decoding import valid


class Unauthenticated(errors.Denied):
    """No token, or one that is not valid."""


class LacksScope(errors.Denied):
    """The token is valid, but not for this."""

    def __init__(self, scope: str) -> None:
        super().__init__(f"This token lacks the `{scope}` scope.")
        self.scope = scope


class UnsupportedMedia(errors.BadInput):
    """The body is compressed, or is a form."""


class TooMany(errors.CtxmodeError):
    """Past a caller's limit of rate."""


class NotAcceptable(errors.UnknownMode):
    """None of the modes that a caller named is on offer."""

    def __init__(self, message: str, supported: Sequence[str]) -> None:
        super().__init__(message)
        self.supported = list(supported)

    def __reduce__(self) -> tuple[object, ...]:
        return NotAcceptable, (str(self), self.supported)


class Problem(Struct, omit_defaults=True):
    """`supported` comes with `not_acceptable`; `winner` and `fields` come with a stale write's `conflict`."""

    status: int
    error: str
    message: str
    supported: list[str] | None = None
    winner: Entity | None = None
    fields: list[str] | None = None


_KINDS: dict[type, tuple[int, str]] = {
    errors.CtxmodeError: (400, "bad_input"),
    Unauthenticated: (401, "unauthenticated"),
    errors.Denied: (403, "denied"),
    Forged: (403, "forged"),
    errors.NotFound: (404, "not_found"),
    errors.UnknownMode: (406, "not_acceptable"),
    errors.Conflict: (409, "conflict"),
    errors.Expired: (410, "expired"),
    errors.TooLarge: (413, "too_large"),
    errors.Unreadable: (415, "unreadable"),
    UnsupportedMedia: (415, "unsupported_media"),
    UnknownHost: (421, "misdirected"),
    TooMany: (429, "too_many_requests"),
    errors.MissingExtra: (501, "missing_extra"),
    errors.Unavailable: (503, "unavailable"),
}


def problem_of(error: Exception) -> Problem:
    """A crash is masked, and is logged without its message, which may quote content."""
    if not isinstance(error, errors.CtxmodeError):
        frames = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("ctxmode").error("A request crashed with %s\n%s", type(error).__name__, frames)
        return Problem(500, "internal", "The request failed; the server's log has the cause.")
    status, code = next(_KINDS[kind] for kind in type(error).__mro__ if kind in _KINDS)
    problem = Problem(status, code, valid(str(error)))
    if isinstance(error, NotAcceptable):
        problem.supported = error.supported
    if isinstance(error, Stale):
        problem.winner = error.current
        problem.fields = error.fields
    return problem
