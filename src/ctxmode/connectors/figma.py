"""Figma over REST. Reads are scarce, so the whole file is read once for each of its versions."""

import os
import time
from contextlib import suppress
from typing import Annotated, Any

import httpx2
import msgspec

from ctxmode.connectors.context import Context, check_size
from ctxmode.connectors.figma_links import asked_in, key_in, node_in
from ctxmode.errors import BadInput, Denied, NotFound, TooLarge, Unavailable
from ctxmode.settings.files import Section
from ctxmode.store.sources import Version
from ctxmode.types import About, Capture

Json = dict[str, Any]
_TRUSTED_SECONDS = 60
"""How long a stored file counts as current, when the token may not ask for the current version."""


class FigmaSettings(Section, frozen=True):
    base_url: str = "https://api.figma.com"
    token: str = ""
    token_env: str = "FIGMA_TOKEN"
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 60


class _Failed(Unavailable):
    """Figma took the request and could not answer it, as happens with very large files."""


class _File:
    def __init__(self, client: httpx2.Client, key: str) -> None:
        self._client, self._key = client, key

    def get(self, path: str, **query: str) -> Json:
        """The reply's top-level fields, still as JSON."""
        content = bytearray()
        try:
            url, given = (
                f"/v1/files/{self._key}{path}",
                {name: value for name, value in query.items() if value},
            )
            with self._client.stream("GET", url, params=given) as reply:
                for piece in reply.iter_bytes():
                    content += piece
                    check_size(len(content), f"The Figma file {self._key}")
            if not reply.is_success:
                raise self._refusal(reply)
            return msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        except httpx2.ReadTimeout:
            raise _Failed("Figma did not answer in time. Raise `timeout` under [figma].") from None
        except httpx2.HTTPError as error:
            raise Unavailable(
                f"Cannot reach Figma at {self._client.base_url.host}: {type(error).__name__}."
            ) from None
        except (msgspec.DecodeError, RecursionError):
            raise Unavailable(
                "Figma's answer is not a JSON object. Check `base_url` under [figma]."
            ) from None

    def optional(self, path: str, field: str) -> Any:
        """What only some plans and tokens may read."""
        with suppress(Denied, NotFound):
            return _field(self.get(path), field)

    def _refusal(self, reply: httpx2.Response) -> Exception:
        status = reply.status_code
        if status == 429:
            wait, plan = (
                reply.headers.get("Retry-After", ""),
                reply.headers.get("X-Figma-Plan-Tier", "unknown"),
            )
            return Unavailable(
                f"Figma's rate limit is reached (429; the file's plan: {plan[:20]}). "
                f"Try again {f'in {wait[:20]} s' if wait else 'later'}. Free plans allow 6 reads a month."
            )
        if status in (401, 403):
            return Denied(f"Figma refused the token for {self._key} ({status}). It needs file_content:read.")
        if status == 404:
            return NotFound(f"Figma has no file {self._key}, or not in that version (404). Check the link.")
        return _Failed(f"Figma answered {status} {reply.reason_phrase} for {self._key}.")


def fetch(ref: str, context: Context) -> Capture | str:
    context.access.check_live("Figma")
    if not (key := key_in(ref)):
        raise BadInput(f"{ref[:100]} names no Figma file. Give its URL, or figma:KEY.")
    asked = str(context.params.get("node", ""))
    node, pinned = node_in(asked) or asked or node_in(ref), asked_in(ref, "version-id")
    origins = [f"figma:{key}", f"figma:{key}?node-id={node}"]
    origins += [f"{origin}@{pinned}" for origin in origins] if pinned else []
    stored = [version for origin in origins for version in context.store.sources.versions(origin)]
    with _client(context) as client:
        if pinned and (handle := _holding(stored, pinned)):
            return handle
        file = _File(client, key)
        try:
            return _current(file, origins[-2:], stored, node, pinned)
        except Unavailable as error:
            last = f" The last stored copy is {stored[0].handle}." if stored else ""
            raise Unavailable(f"{error}{last}") from None


def _client(context: Context) -> httpx2.Client:
    # A token that merely lies in the environment grants a model nothing.
    if not context.access.is_owner and "figma" not in context.settings.values:
        raise Denied("Figma may not be read on a model's behalf until the user adds [figma] to config.toml.")
    own = context.settings.section("figma", FigmaSettings)
    token = (own.token or os.environ.get(own.token_env, "")).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput(f"Reading Figma needs a token. Set {own.token_env}, or `token` under [figma].")
    try:
        # Redirects are not followed, so the token goes nowhere else.
        return httpx2.Client(base_url=own.base_url, headers={"X-Figma-Token": token}, timeout=own.timeout)
    except httpx2.InvalidURL as error:
        raise BadInput(f"`base_url` under [figma] is wrong: {error}") from None


def _holding(stored: list[Version], version: str) -> str:
    return next((one.handle for one in stored if one.about.fields.get("version") == version), "")


def _current(file: _File, origins: list[str], stored: list[Version], node: str, pinned: str) -> Capture | str:
    meta = {} if pinned else file.optional("/meta", "file") or {}
    if handle := _holding(stored, meta.get("version", "")):
        return handle
    if stored and not (pinned or meta.get("version")) and time.time() - stored[0].captured < _TRUSTED_SECONDS:
        return stored[0].handle
    # These come first: if one fails for now, no scarce read is spent on a copy that lacks it.
    variables = None if pinned else file.optional("/variables/local", "meta")
    saved = file.optional("/versions", "versions") or []
    try:
        origin, reply = origins[0], file.get("", version=pinned, geometry="paths")
    except (_Failed, TooLarge):
        if ":" not in node:
            raise
        origin, reply = origins[1], _nodes(file, node, pinned)
    version = str(_field(reply, "version") or "")
    entry: Json = next((one for one in saved if one.get("id") == version), {})
    editor = entry.get("user") or meta.get("last_touched_by") or {}
    reply["edit"] = {"by": editor.get("handle", ""), "description": entry.get("label") or ""}
    reply |= {"meta": variables} if variables else {}
    about = About(str(_field(reply, "name") or origin), origin, "docs", fields={"version": version})
    # The thumbnail's address is a signed grant, and differs at every read.
    first = {name: reply[name] for name in ("name", "lastModified", "document", "nodes") if name in reply}
    return Capture(msgspec.json.encode(first | reply | {"thumbnailUrl": ""}), about)


def _nodes(file: _File, node: str, pinned: str) -> Json:
    """One node, and from the same version its components and the variants that it changes to."""
    reply = file.get("/nodes", ids=node, version=pinned, geometry="paths")
    nodes = _field(reply, "nodes") or {}
    if not (entry := nodes.get(node)):
        raise NotFound(f"No node {node} in the Figma file. Copy the link to the selection again.")
    wanted = {own.get("componentSetId") or id for id, own in entry.get("components", {}).items()}
    waiting = [entry["document"]]
    while waiting:
        waiting += (inner := waiting.pop()).get("children") or ()
        for link in inner.get("interactions") or ():
            actions = filter(None, link.get("actions") or ())
            wanted |= {one.get("destinationId") for one in actions if one.get("navigation") == "CHANGE_TO"}
    if ids := sorted(filter(None, wanted - {node})):
        more = file.get(
            "/nodes", ids=",".join(ids), version=str(_field(reply, "version") or ""), geometry="paths"
        )
        reply["nodes"] = nodes | (_field(more, "nodes") or {})
    return reply


def _field(reply: Json, name: str) -> Any:
    return msgspec.json.decode(reply[name]) if name in reply else None
