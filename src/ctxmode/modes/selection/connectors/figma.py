"""Figma over REST. Reads are scarce, so the whole file is read once for each of its versions."""

import os
import re
import time
from contextlib import suppress
from typing import Annotated, Any

import httpx2
import msgspec

from ctxmode.connectors.context import Context, check_size
from ctxmode.errors import BadInput, Denied, NotFound, TooLarge, Unavailable
from ctxmode.modes.selection.connectors.figma_links import asked_in, key_in, node_in
from ctxmode.settings.files import Section
from ctxmode.store.sources import Sources, Version
from ctxmode.types import Capture, Metadata

Json = dict[str, Any]
_IN_FULL = {"geometry": "paths", "plugin_data": "shared"}
"""Without the first there are no transforms, and without the second none of Tokens Studio's bindings."""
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
            given = {name: value for name, value in query.items() if value}
            with self._client.stream("GET", f"/v1/files/{self._key}{path}", params=given) as reply:
                for piece in reply.iter_bytes():
                    content += piece
                    check_size(len(content), f"The Figma file {self._key}")
            if not reply.is_success:
                raise self._refusal(reply, content)
            return msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        except httpx2.ReadTimeout:
            raise _Failed("Figma did not answer in time. Raise `timeout` under [figma].") from None
        except httpx2.HTTPError as error:
            host = self._client.base_url.host
            raise Unavailable(f"Cannot reach Figma at {host}: {type(error).__name__}.") from None
        except (msgspec.DecodeError, RecursionError):
            raise Unavailable("Figma's answer is not a JSON object. Check [figma] base_url.") from None

    def optional(self, path: str, field: str, *spared: type[Exception]) -> Any:
        """What only some plans and tokens may read."""
        with suppress(Denied, NotFound, *spared):
            return _field(self.get(path), field)

    def _refusal(self, reply: httpx2.Response, content: bytearray) -> Exception:
        status, headers = reply.status_code, reply.headers
        if status == 429:
            wait = headers.get("Retry-After", "60")[:20]
            plan = headers.get("X-Figma-Plan-Tier", "unknown")[:20]
            hours = f" ({int(wait) // 3600} hours)" if wait.isdecimal() and int(wait) >= 7200 else ""
            is_monthly = plan == "starter" or headers.get("X-Figma-Rate-Limit-Type") == "low"
            return Unavailable(
                f"Figma's rate limit is reached (429; the file's plan: {plan}). Try again in {wait} s{hours}."
                + " Free plans, and View and Collab seats, may allow only 6 reads a month." * is_monthly
            )
        said = ""
        with suppress(msgspec.DecodeError, RecursionError):
            body = msgspec.json.decode(content, type=Json)
            said = str(body.get("err") or body.get("message") or "")[:200]
        cause = f"{status} {said or reply.reason_phrase}"
        if status in (401, 403):
            return Denied(
                f"Figma refused the token for {self._key} ({cause}). "
                "It must not have expired, and needs file_content:read and access to the file."
            )
        if status == 404:
            return NotFound(f"Figma has no file {self._key}, or no such version ({cause}). Check the link.")
        return (Unavailable if reply.is_redirect else _Failed)(f"Figma answered {cause} for {self._key}.")


def fetch(ref: str, context: Context) -> Capture | str:
    context.access.check_live("Figma")
    if not (key := key_in(ref)):
        raise BadInput(f"{ref[:100]} names no Figma file. Give its URL, or figma:KEY.")
    asked, pinned = str(context.params.get("node", "")).removeprefix("#"), asked_in(ref, "version-id")
    node = node_in(asked) or asked.replace("-", ":") or node_in(ref)
    sources, at = context.store.sources, f"@{pinned}" if pinned else ""
    whole, part = f"figma:{key}", f"figma:{key}?node-id={node}"
    stored = [one for origin in {whole, part, whole + at, part + at} for one in sources.versions(origin)]
    stored.sort(key=lambda version: -version.captured)
    with _client(context) as client:
        file = _File(client, key)
        try:
            meta = {} if pinned else file.optional("/meta", "file", _Failed) or {}
            stamp = pinned or str(meta.get("version") or meta.get("last_touched_at") or "")
            if handle := _current(stored, stamp):
                return handle
            # Variables come first: if they fail for now, no scarce read is spent on a copy that lacks them.
            variables = None if pinned else file.optional("/variables/local", "meta")
            reply = _read(file, node, pinned, _was_too_large(sources, key, stamp))
        except Unavailable as error:
            last = f" The last stored copy is {stored[0].handle}." if stored else ""
            raise Unavailable(f"{error}{last}") from None
        version, origin = str(_field(reply, "version") or ""), (part if "nodes" in reply else whole) + at
        reply["edit"] = _edit(file, version, meta)
    reply |= {"meta": variables} if variables else {}
    name = str(_field(reply, "name") or origin)
    metadata = Metadata(name, origin, "docs", fields={"version": version, "stamp": stamp})
    # A design is recognised by its start. The thumbnail's address is a signed grant, new at every read.
    first = {name: reply[name] for name in ("name", "lastModified", "document", "nodes") if name in reply}
    return Capture(msgspec.json.encode(first | reply | {"thumbnailUrl": ""}), metadata)


def _client(context: Context) -> httpx2.Client:
    # A token that merely lies in the environment grants a model nothing.
    if not context.access.is_owner and "figma" not in context.settings.values:
        raise Denied("Figma may not be read on a model's behalf until the user adds [figma] to config.toml.")
    own = context.settings.section("figma", FigmaSettings)
    token = (own.token or os.environ.get(own.token_env, "")).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput(f"Reading Figma needs a token. Set {own.token_env}, or `token` under [figma].")
    is_oauth = token.startswith("figu_")
    headers = {"Authorization": f"Bearer {token}"} if is_oauth else {"X-Figma-Token": token}
    try:
        # Redirects are not followed, so the token goes nowhere else.
        return httpx2.Client(base_url=own.base_url, headers=headers, timeout=own.timeout)
    except httpx2.InvalidURL as error:
        raise BadInput(f"`base_url` under [figma] is wrong: {error}") from None


def _current(stored: list[Version], stamp: str) -> str | None:
    if stamp:
        return next((one.handle for one in stored if stamp in one.metadata.fields.values()), None)
    return stored[0].handle if stored and time.time() - stored[0].captured < _TRUSTED_SECONDS else None


def _was_too_large(sources: Sources, key: str, stamp: str) -> bool:
    """Whether another node of this version had to be read by itself."""
    handles = sources.handles(f"figma:{key}?", prefix=True) if stamp else []
    parts = (part for handle in handles for part in sources.get([handle]).values())
    return any(stamp in part.metadata.fields.values() for part in parts)


def _read(file: _File, node: str, pinned: str, is_too_large: bool) -> Json:
    is_id = re.fullmatch(r"I?\d+:\d[\d:;I]*", node)
    if not (is_id and is_too_large):
        try:
            return file.get("", version=pinned, **_IN_FULL)
        except (_Failed, TooLarge) as error:
            if not is_id:
                raise Unavailable(f"{error} If the file is too large, give a node's id or link.") from None
    return _nodes(file, node, pinned)


def _edit(file: _File, version: str, meta: Json) -> Json:
    saved = file.optional("/versions", "versions", Unavailable) or []
    entry: Json = next((one for one in saved if one.get("id") == version), {})
    editor = entry.get("user") or meta.get("last_touched_by") or {}
    return {"by": editor.get("handle", ""), "description": entry.get("label") or ""}


def _nodes(file: _File, node: str, pinned: str) -> Json:
    """One node, and from the same version its components and the variants that it changes to."""
    reply = file.get("/nodes", ids=node, version=pinned, **_IN_FULL)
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
        more = file.get("/nodes", ids=",".join(ids), version=str(_field(reply, "version") or ""), **_IN_FULL)
        reply["nodes"] = nodes | (_field(more, "nodes") or {})
    return reply


def _field(reply: Json, name: str) -> Any:
    return msgspec.json.decode(reply[name]) if name in reply else None
