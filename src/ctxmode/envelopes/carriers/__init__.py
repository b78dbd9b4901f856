"""The current context's id travels by itself: in from a request or message, and out to listed hosts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase

from ctxmode.envelopes.types import ID, Envelope
from ctxmode.errors import BadInput

_current: ContextVar[Envelope | str | None] = ContextVar("ctxmode_context", default=None)


def current_id() -> str | None:
    """The id of the current context, if there is one."""
    context = _current.get()
    return context.id if isinstance(context, Envelope) else context


def current() -> Envelope | None:
    """The envelope as it was loaded, if more than its id is in use."""
    context = _current.get()
    return context if isinstance(context, Envelope) else None


@contextmanager
def using(context: Envelope | str | None) -> Iterator[None]:
    """Make an envelope, or just its id, the current one in this thread or task.

    Args:
        context: The envelope, its id, or None for no context.

    Raises:
        BadInput: The text is not an envelope's id.
    """
    if isinstance(context, str) and not ID.fullmatch(context):
        raise BadInput(f"{context[:40]!r} is not a context's id.")
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)


def is_listed(host: str, port: int | None, hosts: Iterable[str]) -> bool:
    """`hosts` are like `*.svc.cluster.local` or `127.0.0.1:8001`. One without a port has any."""
    if isinstance(hosts, str):
        hosts = [hosts]
    host = _normalized(host)
    patterns = map(_normalized, hosts)
    return any(fnmatchcase(host, pattern) or fnmatchcase(f"{host}:{port}", pattern) for pattern in patterns)


def _normalized(host: str) -> str:
    """Without the brackets of an IPv6 address, which a pattern would read as a set."""
    return host.lower().replace("[", "").replace("]", "")


def lists_address(address: str, default_port: int, hosts: Iterable[str]) -> bool:
    """`address` is like `orders:8001`, `dns:///[::1]:50051` or `SSL://kafka`."""
    authority = address.strip().rpartition("/")[2]
    host, _, port = authority.rpartition(":")
    if port.isdigit():
        return is_listed(host, int(port), hosts)
    return is_listed(authority, default_port, hosts)
