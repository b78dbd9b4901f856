"""Sends a request on to the provider, and its reply back, changing only what belongs to one hop."""

import re
from collections.abc import AsyncIterator, Iterable
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2
from starlette.requests import Request

from ctxmode.errors import BadInput

Headers = list[tuple[bytes, bytes]]
_HOP = b"connection keep-alive proxy-authenticate proxy-authorization te trailer transfer-encoding upgrade"
_NOT_FORWARDED = frozenset([*_HOP.split(), b"host", b"expect"])
_DIGESTS = (b"content-md5", b"content-digest")
_CONNECT_SECONDS = 30
_IDLE_CONNECTIONS = 100
_VERSION = re.compile(r"/v\d[^/]*(?:/|$)")
# What OpenAI's SDK asks for under its base URL. Other paths, such as /health, are the server's own.
_API_PATH = re.compile(
    r"/(?:agents|assistants|audio|batches|chat|chatkit|completions|containers|conversations|embeddings|evals"
    r"|files|fine_tuning|images|messages|models|moderations|organization|projects|realtime|responses|skills"
    r"|threads|uploads|vector_stores|videos)(?:/|$)"
)


def forwarded(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> Headers:
    """The headers to pass on: not this hop's, not ours, and not the `dropped`."""
    lowered = [(name.lower(), value) for name, value in headers]
    hidden = {*_NOT_FORWARDED, *dropped}
    for name, value in lowered:
        if name == b"connection":  # it names further headers of this hop
            hidden.update(listed.strip() for listed in value.lower().split(b","))
    return [
        (name, value) for name, value in lowered if not (name in hidden or name.startswith(b"x-ctxmode-"))
    ]


class Upstream:
    """The provider, at a URL with or without its version."""

    def __init__(self, url: str) -> None:
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise BadInput(f"The upstream is not a URL: {error}") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise BadInput("The upstream must start with http:// or https://, as https://api.openai.com/v1.")
        self.name = self._url.netloc.decode()
        base = self._url.raw_path.partition(b"?")[0].decode().rstrip("/")
        self._root = base.removesuffix("/v1")
        self._versioned = base if _VERSION.search(base) else f"{base}/v1"
        self.client = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # the app's own timeout ends a slow reply
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=_IDLE_CONNECTIONS),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    async def send(
        self, request: Request, body: bytes | AsyncIterator[bytes], shorter: bytes | None = None
    ) -> httpx2.Response:
        """Send the app's request on with its `body`, or with a `shorter` one. The reply is a stream."""
        headers = forwarded(request.headers.raw)
        if isinstance(body, bytes) and body:
            # A body that we have read is sent with its own length, and asks for a reply that we can read.
            headers = forwarded(headers, b"content-length", b"accept-encoding")
            headers.append((b"accept-encoding", b"identity"))
        if shorter:
            headers = forwarded(headers, b"content-encoding", b"content-type", *_DIGESTS)
            headers.append((b"content-type", b"application/json"))
        sent = httpx2.Request(
            request.method,
            self._url_for(request),
            headers=headers,
            content=shorter or body,
            extensions={"timeout": self.client.timeout.as_dict()},
        )
        return await self.client.send(sent, stream=True)

    def _url_for(self, request: Request) -> httpx2.URL:
        path = "/" + request.scope["raw_path"].decode("latin-1").removeprefix("/")
        if path.startswith("/v1/"):
            path = self._versioned + path.removeprefix("/v1")
        elif _API_PATH.match(path):
            path = self._versioned + path
        else:
            path = self._root + path
        target = path.encode("latin-1")
        query = b"&".join(filter(None, [self._url.query, request.scope["query_string"]]))
        if query:
            target += b"?" + query
        return self._url.copy_with(raw_path=target)
