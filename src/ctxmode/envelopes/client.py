"""A typed client of the service. Every envelope that it returns has been verified."""

import os
import random
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote

import httpx2
import msgspec

from ctxmode import errors
from ctxmode.envelopes.blame import Blame
from ctxmode.envelopes.canonical import MAX_DEPTH, canonical
from ctxmode.envelopes.signing import Key, verify
from ctxmode.envelopes.tree import Tree
from ctxmode.envelopes.types import ID, Entity, Envelope, Forged, NewEntity, Stale
from ctxmode.types import Hit, Slice

_KEY_SECONDS = 60  # a revoked key verifies here for no longer than this
_ATTEMPTS = 100
_ERRORS: dict[str, type[errors.CtxmodeError]] = {
    "bad_input": errors.BadInput,
    "unauthenticated": errors.Denied,
    "denied": errors.Denied,
    "misdirected": errors.Denied,
    "forged": Forged,
    "not_found": errors.NotFound,
    "not_acceptable": errors.UnknownMode,
    "expired": errors.Expired,
    "too_large": errors.TooLarge,
    "unreadable": errors.Unreadable,
}


class _Problem(msgspec.Struct):
    error: str
    message: str
    winner: Entity | None = None
    fields: list[str] = []


class Client:
    """Safe to share between threads. `tenant` is for the owner.

    `token` defaults to CTXMODE_TOKEN. For one that expires, pass a function that gives the current one.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:7420",
        token: str | Callable[[], str] = "",
        *,
        tenant: str = "",
        timeout: float = 30,
    ) -> None:
        self._token = token or os.environ.get("CTXMODE_TOKEN", "")
        if not self._token:
            raise errors.BadInput("The client needs a token. Pass one, or set CTXMODE_TOKEN.")
        # HTTP_PROXY would be sent the token, for an address that means another machine there.
        is_local = httpx2.URL(url).host in ("127.0.0.1", "localhost", "::1") and url.startswith("http:")
        headers = {"X-Ctxmode-Tenant": tenant}
        self._http = httpx2.Client(base_url=url, headers=headers, timeout=timeout, trust_env=not is_local)
        self._keys: dict[str, str] = {}
        self._keys_at = 0.0

    def create(
        self,
        entities: Mapping[str, Any] | Sequence[NewEntity] = (),
        *,
        parent_id: str | None = None,
        ttl_ms: int | None = None,
    ) -> Envelope:
        """`entities` is data by type, or NewEntity values, which can be shared or have their own ttl."""
        if isinstance(entities, Mapping):
            entities = [NewEntity(type=type, data=data) for type, data in entities.items()]
        body = {"entities": entities, "parent_id": parent_id, "ttl_ms": ttl_ms}
        return self.verify(self._ask("POST", "/v1/contexts", _exact(body)))

    def get(self, id: str, types: Sequence[str] = ()) -> Envelope:
        wanted = [type for type in ([types] if isinstance(types, str) else types) if type]
        envelope = self.verify(self._ask("GET", _path(id), params={"types": wanted}))
        if envelope.id != id or envelope.types != (wanted or None):
            raise Forged(f"The reply is not the context {id} as it was asked for.")
        return envelope

    def put(
        self,
        id: str,
        type: str,
        data: Any,
        version: int = 0,
        *,
        ttl_ms: int | None = None,
        shared: bool | None = None,
        source: str | None = None,
    ) -> Envelope:
        """Write over the version that was read. If another write came first, `Stale` names it."""
        body = {"data": data, "version": version, "ttl_ms": ttl_ms, "shared": shared, "source": source}
        return self.verify(self._ask("PUT", _path(id, "entities", type), _exact(body)))

    def update(self, id: str, type: str, change: Callable[[Any], Any]) -> Envelope:
        """Write `change(data)`, again over each write that comes first. A new entity's data is None."""
        attempt = 0
        while True:
            current = self.get(id, [type]).get(type)
            try:
                return self.put(id, type, change(current and current.data), current.version if current else 0)
            except Stale:
                if (attempt := attempt + 1) == _ATTEMPTS:
                    raise
            time.sleep(random.uniform(0, min(0.002 * 2**attempt, 0.5)))

    def roll_back(self, id: str) -> Envelope:
        return self.verify(self._ask("POST", _path(id, "rollback")))

    def blame(self, id: str) -> Blame:
        return msgspec.convert(self._ask("GET", _path(id, "blame")), Blame)

    def tree(self, id: str) -> Tree:
        return msgspec.convert(self._ask("GET", _path(id, "tree")), Tree)

    def verify(self, served: Mapping[str, Any]) -> Envelope:
        """Check an envelope's JSON, wherever it came from, against the tenant's keys."""
        if str(served.get("key_id")) not in self._keys or time.monotonic() - self._keys_at > _KEY_SECONDS:
            keys = msgspec.convert(self._ask("GET", "/v1/keys")["keys"], list[Key])
            self._keys, self._keys_at = {key.id: key.secret for key in keys}, time.monotonic()
        return verify(served, self._keys)

    def modes(self) -> list[dict[str, Any]]:
        return list(self._ask("GET", "/v1/modes")["modes"])

    def add_source(self, content: bytes, name: str = "", *, keep: bool = False) -> str:
        return str(self._ask("POST", "/v1/sources", content, params={"name": name, "keep": keep})["handle"])

    def slice(
        self,
        source: str,
        question: str | None = None,
        mode: str = "auto",
        budget: int | None = None,
        *,
        lines: str | None = None,
        **params: Any,
    ) -> Slice:
        """`mode` can list several, in order of preference."""
        body = {
            "source": source,
            "question": question,
            "mode": mode,
            "budget": budget,
            "lines": lines,
            "params": params,
        }
        return msgspec.convert(self._ask("POST", "/v1/slices", body), Slice)

    def search(self, query: str, limit: int = 5, where: Mapping[str, object] | None = None) -> list[Hit]:
        found = self._ask("POST", "/v1/search", {"query": query, "limit": limit, "where": where})
        return msgspec.convert(found["hits"], list[Hit])

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(
        self, method: str, path: str, body: object = None, params: Mapping[str, Any] | None = None
    ) -> Any:
        content = body if body is None or isinstance(body, bytes) else msgspec.json.encode(body)
        headers = {
            "Authorization": f"Bearer {(self._token() if callable(self._token) else self._token).strip()}"
        }
        if method == "PUT":  # which a proxy may send twice
            headers["Idempotency-Key"] = secrets.token_hex(16)
        try:
            reply = self._http.request(method, path, content=content, params=params, headers=headers)
            if reply.is_success:
                return msgspec.json.decode(reply.content)
            problem = msgspec.json.decode(reply.content, type=_Problem)
        except httpx2.HTTPError as error:
            raise errors.Unavailable(
                f"Cannot reach {self._http.base_url}: {str(error) or type(error).__name__}."
            ) from None
        except msgspec.DecodeError:
            raise errors.Unavailable(
                f"{self._http.base_url} answered {reply.status_code}, and not as ctxmode does."
            ) from None
        if problem.error == "conflict":
            raise Stale(problem.message, problem.winner, problem.fields)
        raise _ERRORS.get(problem.error, errors.Unavailable)(problem.message)


def _exact(body: object) -> bytes:
    """A plain encoder would send NaN as null."""
    try:
        return canonical(msgspec.to_builtins(body, str_keys=True), MAX_DEPTH + 3)
    except TypeError as error:
        raise errors.BadInput(f"The data is not JSON: {error}.") from None


def _path(id: str, *parts: str) -> str:
    if not ID.fullmatch(id):
        raise errors.NotFound(f"{id[:40]!r} is not a context's id.")
    # Dots too, or `..` would be a step up.
    return "/v1/contexts/" + "/".join(quote(part, safe="").replace(".", "%2E") for part in (id, *parts))
