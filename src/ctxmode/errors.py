"""Errors that a caller can expect. Each message says what happened, to what, and what to do."""


class CtxmodeError(Exception):
    """An expected failure, shown to the caller as it is. Anything else is a bug."""


class BadInput(CtxmodeError, ValueError):
    """A parameter, setting or budget that cannot be used."""


class NotFound(CtxmodeError, LookupError):
    """No such handle, file, node or record."""


class Expired(NotFound):
    """It existed, and its retention ended."""


class Denied(CtxmodeError):
    """The user has not granted this."""


class UnknownMode(BadInput):
    """No registered mode has that name."""


class Unreadable(BadInput):
    """The source is not in a form that the mode or reader can read."""


class TooLarge(BadInput):
    """Past a stated limit of size, nesting or budget."""


class Conflict(CtxmodeError):
    """Someone else wrote first."""


class Unavailable(CtxmodeError):
    """The store or an outside system cannot do it now."""


class Damaged(Unavailable):
    """Stored bytes cannot be read back as they were written."""


class MissingExtra(CtxmodeError):
    """The feature needs packages that the base install leaves out."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the `{extra}` extra. Install ctxmode again as you did before, with it: in its "
            f'clone, `pip install ".[{extra}]"` or `uv tool install ".[{extra}]"`.'
        )


def warn(message: str) -> None:
    """Tell the user of something that does not stop the call."""
    import logging  # slow to import, and hardly ever needed

    logging.getLogger("ctxmode").warning("ctxmode: %s", message)
