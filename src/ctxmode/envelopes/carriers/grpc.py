"""Over gRPC, in the metadata `mcp_context_id`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from ctxmode.envelopes.carriers import current_id, lists_address, using
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.types import Envelope, Forged
from ctxmode.errors import CtxmodeError, NotFound

KEY = "mcp_context_id"


def metadata(target: str, hosts: Collection[str]) -> list[tuple[str, str]]:
    """What a call to `target` carries. With grpc.aio, pass it as the call's `metadata`."""
    id = current_id()
    return [(KEY, id)] if id and lists_address(target, 443, hosts) else []


def channel(
    target: str, hosts: Collection[str], credentials: grpc.ChannelCredentials | None = None, **more: Any
) -> grpc.Channel:
    """A channel whose calls carry the current context, if its target is listed. `more` goes to grpc."""
    plain = (
        grpc.secure_channel(target, credentials, **more)
        if credentials
        else grpc.insecure_channel(target, **more)
    )
    return grpc.intercept_channel(plain, _Carrier(target, hosts))


@contextmanager
def received(call: grpc.ServicerContext, client: Client) -> Iterator[Envelope | None]:
    """In a handler: make the call's context current, once verified. A bad one ends the call."""
    id = dict(call.invocation_metadata() or ()).get(KEY)
    try:
        envelope = client.get(str(id)) if id else None
    except CtxmodeError as error:
        # Not `abort`, which does nothing in grpc.aio unless it is awaited.
        is_bad = isinstance(error, NotFound | Forged)
        call.set_code(grpc.StatusCode.PERMISSION_DENIED if is_bad else grpc.StatusCode.UNAVAILABLE)
        call.set_details(str(error) if is_bad else "The context cannot be loaded now.")
        raise
    with using(envelope):
        yield envelope


class _Carrier(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, target: str, hosts: Collection[str]) -> None:
        self._target, self._hosts = target, hosts

    def _intercept(self, *call: Any, **_: Any) -> Any:
        proceed, details, request = call
        given = list(details.metadata or ())
        carried = [] if KEY in dict(given) else metadata(self._target, self._hosts)
        return proceed(details._replace(metadata=given + carried), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = (
        _intercept
    )
