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
_DEFAULT_PORT = 443


def metadata(target: str, hosts: Collection[str]) -> list[tuple[str, str]]:
    """What a call to `target` carries. With grpc.aio, pass it as the call's `metadata`.

    Args:
        target: The address that is called.
        hosts: The hosts that may be sent the id, such as `*.svc.cluster.local` or `127.0.0.1:8001`.
    """
    id = current_id()
    return [(KEY, id)] if id and lists_address(target, _DEFAULT_PORT, hosts) else []


def channel(
    target: str, hosts: Collection[str], credentials: grpc.ChannelCredentials | None = None, **more: Any
) -> grpc.Channel:
    """A channel whose calls carry the current context, if its target is listed.

    Args:
        target: The address to call.
        hosts: The hosts that may be sent the id, such as `*.svc.cluster.local` or `127.0.0.1:8001`.
        credentials: For TLS. Without them, the channel is insecure.
        **more: Further arguments for grpc's own channel.
    """
    if credentials:
        plain = grpc.secure_channel(target, credentials, **more)
    else:
        plain = grpc.insecure_channel(target, **more)
    return grpc.intercept_channel(plain, _Carrier(target, hosts))


@contextmanager
def received(call: grpc.ServicerContext, client: Client) -> Iterator[Envelope | None]:
    """In a handler: make the call's context current, once verified. A bad one ends the call.

    Args:
        call: The handler's second argument.
        client: The client that loads the envelope.

    Raises:
        CtxmodeError: The context cannot be used. The call's status is then set, so let it pass.
    """
    id = dict(call.invocation_metadata() or ()).get(KEY)
    try:
        envelope = client.get(str(id)) if id else None
    except CtxmodeError as error:
        # Not `abort`, which does nothing in grpc.aio unless it is awaited.
        if isinstance(error, NotFound | Forged):
            call.set_code(grpc.StatusCode.PERMISSION_DENIED)
            call.set_details(str(error))
        else:
            call.set_code(grpc.StatusCode.UNAVAILABLE)
            call.set_details("The context cannot be loaded now.")
        raise
    with using(envelope):
        yield envelope


class _Carrier(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the current context's id to every kind of call."""

    def __init__(self, target: str, hosts: Collection[str]) -> None:
        self._target = target
        self._hosts = hosts

    def _intercept(self, *call: Any, **_: Any) -> Any:
        proceed, details, request = call
        given = list(details.metadata or ())
        carried = [] if KEY in dict(given) else metadata(self._target, self._hosts)
        return proceed(details._replace(metadata=given + carried), request)

    intercept_unary_unary = _intercept
    intercept_unary_stream = _intercept
    intercept_stream_unary = _intercept
    intercept_stream_stream = _intercept
