"""Pages and files over HTTP. Every redirect passes the access check again."""

import time
from urllib.parse import urldefrag

import httpx2

from ctxmode import __version__
from ctxmode.connectors.context import Context, check_size
from ctxmode.errors import BadInput, NotFound, Unavailable
from ctxmode.store.blobs import digest_of
from ctxmode.text.masking import mask_secrets
from ctxmode.types import About, Capture

_SILENCE_SECONDS = 30
_TOTAL_SECONDS = 120
_LONGEST_ORIGIN = 600


def fetch(ref: str, context: Context) -> Capture:
    name = mask_secrets(ref)
    hooks = {"request": [lambda request: context.access.check_url(str(request.url))]}
    headers = {"User-Agent": f"ctxmode/{__version__}"}
    deadline = time.monotonic() + _TOTAL_SECONDS
    try:
        with (
            httpx2.Client(follow_redirects=True, timeout=_SILENCE_SECONDS, event_hooks=hooks) as client,
            client.stream("GET", ref, headers=headers) as reply,
        ):
            if reply.is_error:
                failure = NotFound if reply.status_code in (404, 410) else Unavailable
                raise failure(f"{name} answered {reply.status_code} {reply.reason_phrase}.")
            content = bytearray()
            for piece in reply.iter_bytes():
                content += piece
                check_size(len(content), name)
                if time.monotonic() > deadline:
                    raise Unavailable(f"{name} did not finish within {_TOTAL_SECONDS} s.")
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError) as error:
        raise BadInput(f"{name} is not a usable URL: {error}") from None
    except httpx2.HTTPError as error:
        raise Unavailable(f"Cannot fetch {name}: {str(error).rstrip('.') or type(error).__name__}.") from None
    origin = urldefrag(name).url
    if len(origin) > _LONGEST_ORIGIN:
        origin = f"{origin[:200]}#{digest_of(origin.encode()).hex()}"
    return Capture(bytes(content), About(name, origin, "docs"))
