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
_DIGESTS = b"content-md5", b"content-digest"
_VERSION = re.compile(r"/v\d[^/]*(?:/|$)")
# What OpenAI's SDK asks for under its base URL. Other paths, such as /health, are the server's own.
_API_PATH = re.compile(
    r"/(?:agents|assistants|audio|batches|chat|chatkit|completions|containers|conversations|embeddings|evals"
    r"|files|fine_tuning|images|messages|models|moderations|organization|projects|realtime|responses|skills"
    r"|threads|uploads|vector_stores|videos)(?:/|$)"
)


def passed(headers: Iterable[tuple[bytes, bytes]], *dropped: bytes) -> Headers:
    lowered = [(name.lower(), value) for name, value in headers]
    named = b",".join(value for name, value in lowered if name == b"connection").lower().replace(b" ", b"")
    hidden = _NOT_FORWARDED.union(dropped, named.split(b","))
    return [pair for pair in lowered if pair[0] not in hidden and not pair[0].startswith(b"x-ctxmode-")]


class Upstream:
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
            timeout=httpx2.Timeout(None, connect=30),  # the app's own timeout ends a slow reply
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    def _path(self, path: str) -> str:
        if path.startswith("/v1/"):
            return self._versioned + path.removeprefix("/v1")
        return (self._versioned if _API_PATH.match(path) else self._root) + path

    async def send(
        self, request: Request, body: bytes | AsyncIterator[bytes], shorter: bytes | None = None
    ) -> httpx2.Response:
        """A body that we have read is sent with its own length, and asks for a reply that we can read."""
        path = self._path("/" + request.scope["raw_path"].decode("latin-1").removeprefix("/"))
        query = b"&".join(filter(None, [self._url.query, request.scope["query_string"]]))
        url = self._url.copy_with(raw_path=path.encode("latin-1") + (b"?" + query if query else b""))
        headers = passed(request.headers.raw)
        if isinstance(body, bytes) and body:
            headers = passed(headers, b"content-length", b"accept-encoding")
            headers.append((b"accept-encoding", b"identity"))
        if shorter:
            body, headers = shorter, passed(headers, b"content-encoding", b"content-type", *_DIGESTS)
            headers.append((b"content-type", b"application/json"))
        timeout = {"timeout": self.client.timeout.as_dict()}
        sent = httpx2.Request(request.method, url, headers=headers, content=body, extensions=timeout)
        return await self.client.send(sent, stream=True)
