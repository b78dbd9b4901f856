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
from ctxmode.envelopes.canonical import MAX_ENVELOPE_DEPTH, canonical
from ctxmode.envelopes.signing import Key, verify
from ctxmode.envelopes.tree import Tree
from ctxmode.envelopes.types import ID, Entity, Envelope, Forged, NewEntity, Stale
from ctxmode.types import Hit, Slice

_KEY_SECONDS = 60  # a revoked key verifies here for no longer than this
_MAX_ATTEMPTS = 100
_FIRST_PAUSE_SECONDS = 0.004
_MAX_PAUSE_SECONDS = 0.5
_IDEMPOTENCY_KEY_BYTES = 16
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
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
    """An error, as the service sends it."""

    error: str
    message: str
    winner: Entity | None = None
    fields: list[str] = []


class Client:
    """A connection to `ctxmode serve`, safe to share between threads.

    Every call can raise `Denied`, for a token that is refused or lacks the scope, and `Unavailable`.

    Args:
        url: The service's address.
        token: By default CTXMODE_TOKEN. For one that expires, pass a function that gives the current one.
        tenant: The tenant in which the owner token acts.
        timeout: How many seconds to wait for a reply.

    Raises:
        BadInput: There is no token.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:7420",
        token: str | Callable[[], str] | None = None,
        *,
        tenant: str = "",
        timeout: float = 30,
    ) -> None:
        # An empty token is a mistake, and CTXMODE_TOKEN is often the owner's.
        self._token = os.environ.get("CTXMODE_TOKEN", "") if token is None else token
        if not self._token:
            raise errors.BadInput("The client needs a token. Pass one, or pass none and set CTXMODE_TOKEN.")
        # HTTP_PROXY would be sent the token, for an address that means another machine there.
        is_local = httpx2.URL(url).host in _LOOPBACK and url.startswith("http:")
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
        """Make an envelope.

        Args:
            entities: Data by type, or NewEntity values, which can be shared or have their own ttl.
            parent_id: An envelope to branch from. The new one starts as its copy.
            ttl_ms: How long an entity lives from its last write: by default as in the parent, or 300,000.

        Raises:
            BadInput: The data is not JSON, or two entities have one type.
            TooLarge: The envelope would be past its limits.
            NotFound: The parent is not there.
        """
        if isinstance(entities, Mapping):
            entities = [NewEntity(type=type, data=data) for type, data in entities.items()]
        body = {"entities": entities, "parent_id": parent_id, "ttl_ms": ttl_ms}
        return self.verify(self._request("POST", "/v1/contexts", _exact_json(body)))

    def get(self, id: str, types: Sequence[str] = ()) -> Envelope:
        """Read an envelope.

        Args:
            id: The envelope's id.
            types: Only the entities of these types. By default, all.

        Raises:
            NotFound: There is no such envelope, or it has expired.
            Forged: The reply is not what the service signed for this request.
        """
        if isinstance(types, str):
            types = [types]
        wanted = [type for type in types if type]
        envelope = self.verify(self._request("GET", _path(id), params={"types": wanted}))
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
        """Write an entity over the version that was read.

        Args:
            id: The envelope's id.
            type: The entity's type.
            data: Any JSON value.
            version: The version that was read, or 0 for a new entity.
            ttl_ms: How long this entity lives from each write.
            shared: Whether other services may write it.
            source: The service in whose name the owner token writes.

        Raises:
            Stale: Another write came first. The error names it.
            Denied: The entity is another service's, and not shared.
            NotFound: There is no such envelope, or it has expired.
        """
        body = {"data": data, "version": version, "ttl_ms": ttl_ms, "shared": shared, "source": source}
        return self.verify(self._request("PUT", _path(id, "entities", type), _exact_json(body)))

    def update(self, id: str, type: str, change: Callable[[Any], Any]) -> Envelope:
        """Read an entity, change it and write it, again over each write that comes first.

        Args:
            id: The envelope's id.
            type: The entity's type.
            change: Gives the new data from the current data, which is None for a new entity.

        Raises:
            Stale: A hundred attempts in a row lost to other writes.
            NotFound: There is no such envelope, or it has expired.
        """
        attempts = 0
        pause = _FIRST_PAUSE_SECONDS
        while True:
            current = self.get(id, [type]).get(type)
            try:
                if current is None:
                    return self.put(id, type, change(None))
                return self.put(id, type, change(current.data), current.version)
            except Stale:
                attempts += 1
                if attempts == _MAX_ATTEMPTS:
                    raise
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    def delete(self, id: str) -> None:
        """Delete an envelope with its history, or the trace that an expired one left.

        Args:
            id: The envelope's id.

        Raises:
            Denied: Another service created it.
            NotFound: Neither the envelope nor its trace is there.
        """
        self._request("DELETE", _path(id))

    def roll_back(self, id: str) -> Envelope:
        """Abandon a branch, and get its nearest living ancestor that is not abandoned.

        Args:
            id: The envelope's id.

        Raises:
            Conflict: It has no such ancestor.
            NotFound: There is no such envelope, or it has expired.
        """
        return self.verify(self._request("POST", _path(id, "rollback")))

    def blame(self, id: str) -> Blame:
        """Who set each field, when, and over whom. Once the envelope has expired, without the values.

        Args:
            id: The envelope's id.

        Raises:
            NotFound: Neither the envelope nor its trace is there.
        """
        return msgspec.convert(self._request("GET", _path(id, "blame")), Blame)

    def tree(self, id: str) -> Tree:
        """An envelope's living ancestors, and all their branches.

        Args:
            id: The envelope's id.

        Raises:
            NotFound: There is no such envelope, or it has expired.
        """
        return msgspec.convert(self._request("GET", _path(id, "tree")), Tree)

    def verify(self, served: Mapping[str, Any]) -> Envelope:
        """Check an envelope, wherever it came from, against the tenant's keys.

        Args:
            served: The envelope's JSON, parsed.

        Raises:
            Forged: It was altered, or is another tenant's.
            Expired: Its last entity has expired.
        """
        is_key_known = str(served.get("key_id")) in self._keys
        if not is_key_known or time.monotonic() - self._keys_at > _KEY_SECONDS:
            keys = msgspec.convert(self._request("GET", "/v1/keys")["keys"], list[Key])
            self._keys = {key.id: key.secret for key in keys}
            self._keys_at = time.monotonic()
        return verify(served, self._keys)

    def modes(self) -> list[dict[str, Any]]:
        """The modes on offer, each with its name, version and schemas."""
        return list(self._request("GET", "/v1/modes")["modes"])

    def add_source(self, content: bytes, name: str = "", *, keep: bool = False) -> str:
        """Store content whole, and get its handle.

        Args:
            content: Any bytes.
            name: A file name, which helps to tell its format.
            keep: Whether to exempt it from retention.

        Raises:
            TooLarge: It is past the service's limit for an upload.
        """
        stored = self._request("POST", "/v1/sources", content, params={"name": name, "keep": keep})
        return str(stored["handle"])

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
        """Cut a source to a budget.

        Args:
            source: A handle, or a path or URL if the token has the `files` scope.
            question: What the slice should answer.
            mode: A mode's name, or several with commas, in order of preference.
            budget: The most tokens to return. By default, the service's setting.
            lines: Exact lines to read instead, such as `120-160`.
            **params: The mode's parameters.

        Raises:
            NotFound: There is no such source.
            UnknownMode: None of the modes is on offer.
            Unreadable: None of them can read the source.
        """
        body = {
            "source": source,
            "question": question,
            "mode": mode,
            "budget": budget,
            "lines": lines,
            "params": params,
        }
        return msgspec.convert(self._request("POST", "/v1/slices", body), Slice)

    def search(self, query: str, limit: int = 5, where: Mapping[str, object] | None = None) -> list[Hit]:
        """The best passages among the tenant's sources.

        Args:
            query: Words to look for.
            limit: The most hits to return.
            where: Values that a hit's fields must have.

        Raises:
            BadInput: The limit or filter cannot be used.
        """
        found = self._request("POST", "/v1/search", {"query": query, "limit": limit, "where": where})
        return msgspec.convert(found["hits"], list[Hit])

    def close(self) -> None:
        """Close the connections."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(
        self, method: str, path: str, body: object = None, params: Mapping[str, Any] | None = None
    ) -> Any:
        content = body if isinstance(body, bytes | None) else msgspec.json.encode(body)
        token = self._token() if callable(self._token) else self._token
        headers = {"Authorization": f"Bearer {token.strip()}"}
        if method == "PUT":  # which a proxy may send twice
            headers["Idempotency-Key"] = secrets.token_hex(_IDEMPOTENCY_KEY_BYTES)
        try:
            reply = self._http.request(method, path, content=content, params=params, headers=headers)
            if reply.status_code == httpx2.codes.NO_CONTENT:
                return None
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


def _exact_json(body: object) -> bytes:
    """A plain encoder would send NaN as null."""
    try:
        return canonical(msgspec.to_builtins(body, str_keys=True), MAX_ENVELOPE_DEPTH)
    except TypeError as error:
        raise errors.BadInput(f"The data is not JSON: {error}.") from None


def _path(id: str, *parts: str) -> str:
    if not ID.fullmatch(id):
        raise errors.NotFound(f"{id[:40]!r} is not a context's id.")
    segments = [quote(part, safe="") for part in (id, *parts)]
    # Dots too, or `..` would be a step up.
    return "/v1/contexts/" + "/".join(segments).replace(".", "%2E")
