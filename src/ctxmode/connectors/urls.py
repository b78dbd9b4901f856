"""Pages and files over HTTP. Every redirect passes the access check again."""

import time
from contextlib import closing
from http import HTTPStatus
from urllib.parse import urldefrag

import httpx2

from ctxmode import __version__
from ctxmode.connectors.context import Context, check_size
from ctxmode.errors import BadInput, Denied, NotFound, Unavailable
from ctxmode.masking.secrets import mask_secrets
from ctxmode.store.blobs import digest_of
from ctxmode.types import Capture, Metadata

_SILENCE_SECONDS = 30
_TOTAL_SECONDS = 120
_HIGHEST_PORT = 65535
_LONGEST_ORIGIN = 600
_ORIGIN_START = 200  # what is kept of a longer one
_UNGUESSABLE = 12  # so many hidden characters cannot be worked out from a digest
_SHORT_DIGEST_BYTES = 4


def fetch(ref: str, context: Context) -> Capture:
    """The body of what a URL leads to."""
    name = mask_secrets(ref)
    deadline = time.monotonic() + _TOTAL_SECONDS
    headers = {"User-Agent": f"ctxmode/{__version__}"}
    try:
        with (
            httpx2.Client(timeout=_SILENCE_SECONDS, headers=headers) as client,
            closing(_last_reply(client, ref, context, deadline)) as reply,
        ):
            content = _body(reply, name, deadline)
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError) as error:
        raise BadInput(f"{name} is not a usable URL: {error}") from None
    except httpx2.HTTPError as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise Unavailable(f"Cannot fetch {name}: {reason}.") from None
    return Capture(content, Metadata(name=name, origin=_origin(ref), kind="docs"))


def _body(reply: httpx2.Response, name: str, deadline: float) -> bytes:
    if not reply.is_success:
        is_absent = reply.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
        failure = NotFound if is_absent else Unavailable
        raise failure(f"{name} answered {reply.status_code} {reply.reason_phrase}.")
    content = bytearray()
    for piece in reply.iter_bytes():
        content += piece
        check_size(len(content), name)
        if time.monotonic() > deadline:
            raise Unavailable(f"{name} did not finish within {_TOTAL_SECONDS} s.")
    return bytes(content)


def _last_reply(client: httpx2.Client, ref: str, context: Context, deadline: float) -> httpx2.Response:
    """Follows redirects here, as the client would read each one's body whole, however long it is."""
    request = client.build_request("GET", ref)
    for _ in range(client.max_redirects + 1):
        if not 0 <= (request.url.port or 0) <= _HIGHEST_PORT:
            raise httpx2.InvalidURL("its port is out of range.")
        context.access.check_url(str(request.url))
        reply = client.send(request, stream=True)
        if reply.next_request is None:
            return reply
        reply.close()
        request = reply.next_request
        if request.url.scheme not in ("http", "https"):
            raise Denied(
                f"{mask_secrets(ref)} redirects to a {request.url.scheme}: URL, which is never followed."
            )
        if time.monotonic() > deadline:
            break
    raise Unavailable(f"{mask_secrets(ref)} keeps redirecting. Give the URL that it should end at.")


def _origin(ref: str) -> str:
    """Masked and short, yet apart from every other URL's: a masked `?key=` may be what names the page."""
    url = urldefrag(ref).url
    origin = mask_secrets(url)
    if len(url) - len(origin) >= _UNGUESSABLE:
        origin += "#" + digest_of(url.encode())[:_SHORT_DIGEST_BYTES].hex()
    if len(origin) > _LONGEST_ORIGIN:
        return f"{origin[:_ORIGIN_START]}#{digest_of(origin.encode()).hex()}"
    return origin
