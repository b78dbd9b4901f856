"""The current context's id travels by itself: in from a request or message, and out to listed hosts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase

from ctxmode.envelopes.types import ID, Envelope
from ctxmode.errors import BadInput

_current: ContextVar[Envelope | str | None] = ContextVar("ctxmode_context", default=None)


def current_id() -> str | None:
    held = _current.get()
    return held.id if isinstance(held, Envelope) else held


def current() -> Envelope | None:
    """The envelope as it was loaded, if more than its id is in use."""
    held = _current.get()
    return held if isinstance(held, Envelope) else None


@contextmanager
def using(context: Envelope | str | None) -> Iterator[None]:
    """Make an envelope, or just its id, the current one in this thread or task."""
    if isinstance(context, str) and not ID.fullmatch(context):
        raise BadInput(f"{context[:40]!r} is not a context's id.")
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)


def is_listed(host: str, port: int | None, hosts: Iterable[str]) -> bool:
    """`hosts` are like `*.svc.cluster.local` or `127.0.0.1:8001`. One without a port has any."""
    listed = [
        one.lower().replace("[", "").replace("]", "")
        for one in ([hosts] if isinstance(hosts, str) else hosts)
    ]
    host = host.lower().strip("[]")
    return any(fnmatchcase(name, one) for one in listed for name in (host, f"{host}:{port}"))


def lists_address(address: str, default_port: int, hosts: Iterable[str]) -> bool:
    """`address` is like `orders:8001`, `dns:///[::1]:50051` or `SSL://kafka`."""
    host, _, port = (bare := address.strip().rpartition("/")[2]).rpartition(":")
    return is_listed(host, int(port), hosts) if port.isdigit() else is_listed(bare, default_port, hosts)
