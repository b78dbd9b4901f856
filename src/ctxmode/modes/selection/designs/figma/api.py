"""Figma over REST. Reads are scarce, so the whole file is read once for each of its versions."""

import os
import re
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, Any

import httpx2
import msgspec

from ctxmode.connectors.context import Context, check_size
from ctxmode.errors import BadInput, Denied, NotFound, TooLarge, Unavailable
from ctxmode.modes.selection.figma_links import key_in, node_in, parameter_in
from ctxmode.modes.selection.sources import Json
from ctxmode.settings.files import Section
from ctxmode.store.sources import Sources, Version
from ctxmode.types import Capture, Metadata

_IN_FULL = {"geometry": "paths", "plugin_data": "shared"}
"""Without the first there are no transforms, and without the second none of Tokens Studio's bindings."""
_TRUSTED_SECONDS = 60
"""How long a stored file counts as current, when the token may not ask for the current version."""
_NODE_ID = re.compile(r"I?\d+:\d[\d:;I]*")
_HOUR_SECONDS = 3600
_LONGEST_HEADER = 20


class FigmaSettings(Section, frozen=True):
    """The [figma] table."""

    base_url: str = "https://api.figma.com"
    token: str = ""
    token_env: str = "FIGMA_TOKEN"
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 60


class _Unanswered(Unavailable):
    """Figma took the request and could not answer it, as happens with very large files."""


class _RemoteFile:
    """The endpoints of one file."""

    def __init__(self, client: httpx2.Client, key: str) -> None:
        self._client = client
        self._key = key

    def get(self, path: str, **query: str) -> Json:
        """The reply's top-level fields, still as JSON."""
        content = bytearray()
        params = {name: value for name, value in query.items() if value}
        try:
            with self._client.stream("GET", f"/v1/files/{self._key}{path}", params=params) as reply:
                for chunk in reply.iter_bytes():
                    content += chunk
                    check_size(len(content), f"The Figma file {self._key}")
            if not reply.is_success:
                raise self._error(reply, content)
            return msgspec.json.decode(content, type=dict[str, msgspec.Raw])
        except httpx2.ReadTimeout:
            raise _Unanswered("Figma did not answer in time. Raise `timeout` under [figma].") from None
        except httpx2.HTTPError as error:
            host = self._client.base_url.host
            raise Unavailable(f"Cannot reach Figma at {host}: {type(error).__name__}.") from None
        except (msgspec.DecodeError, RecursionError):
            raise Unavailable("Figma's answer is not a JSON object. Check [figma] base_url.") from None

    def get_optional(self, path: str, field: str, *, ignored: tuple[type[Exception], ...] = ()) -> Any:
        """A field that only some plans and tokens may read, or None."""
        with suppress(Denied, NotFound, *ignored):
            return _field(self.get(path), field)

    def _error(self, reply: httpx2.Response, content: bytearray) -> Exception:
        status = reply.status_code
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return _rate_limit_error(reply.headers)
        reason = reply.reason_phrase
        with suppress(msgspec.DecodeError, RecursionError):
            body = msgspec.json.decode(content, type=Json)
            reason = body.get("err") or body.get("message") or reason
        cause = f"{status} {reason!s:.200}"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return Denied(
                f"Figma refused the token for {self._key} ({cause}). "
                "It must not have expired, and needs file_content:read and access to the file."
            )
        if status == HTTPStatus.NOT_FOUND:
            return NotFound(f"Figma has no file {self._key}, or no such version ({cause}). Check the link.")
        message = f"Figma answered {cause} for {self._key}."
        return Unavailable(message) if reply.is_redirect else _Unanswered(message)


def _rate_limit_error(headers: httpx2.Headers) -> Unavailable:
    seconds = headers.get("Retry-After", "60")[:_LONGEST_HEADER]
    plan = headers.get("X-Figma-Plan-Tier", "unknown")[:_LONGEST_HEADER]
    hours = int(seconds) // _HOUR_SECONDS if seconds.isdecimal() else 0
    wait = f"{seconds} s ({hours} hours)" if hours > 1 else f"{seconds} s"
    message = f"Figma's rate limit is reached (429; the file's plan: {plan}). Try again in {wait}."
    if plan == "starter" or headers.get("X-Figma-Rate-Limit-Type") == "low":
        message += " Free plans, and View and Collab seats, may allow only 6 reads a month."
    return Unavailable(message)


def fetch(ref: str, context: Context) -> Capture | str:
    """The file that a link names, or the handle of a stored copy that is still current."""
    context.access.check_live("Figma")
    key = key_in(ref)
    if not key:
        raise BadInput(f"{ref:.100} names no Figma file. Give its URL, or figma:KEY.")
    given_node = str(context.params.get("node", "")).removeprefix("#")
    node = node_in(given_node) or given_node.replace("-", ":") or node_in(ref)
    pinned = parameter_in(ref, "version-id")
    suffix = f"@{pinned}" if pinned else ""
    file_origin = f"figma:{key}"
    node_origin = f"figma:{key}?node-id={node}"
    sources = context.store.sources
    stored = []
    for origin in {file_origin, node_origin, file_origin + suffix, node_origin + suffix}:
        stored += sources.versions(origin)
    stored.sort(key=lambda version: version.captured, reverse=True)

    with _client(context) as client:
        file = _RemoteFile(client, key)
        try:
            meta: Json = {}
            if not pinned:
                meta = file.get_optional("/meta", "file", ignored=(_Unanswered,)) or {}
            stamp = pinned or str(meta.get("version") or meta.get("last_touched_at") or "")
            handle = _current_copy(stored, stamp)
            if handle:
                return handle
            # Variables come first: if they fail for now, no scarce read is spent on a copy that lacks them.
            variables = None if pinned else file.get_optional("/variables/local", "meta")
            reply = _read(file, node, pinned, is_too_large=_was_too_large(sources, key, stamp))
        except Unavailable as error:
            last_copy = f" The last stored copy is {stored[0].handle}." if stored else ""
            raise Unavailable(f"{error}{last_copy}") from None
        reply["edit"] = _last_edit(file, _version_of(reply), meta)
    if variables:
        reply["meta"] = variables
    origin = node_origin if "nodes" in reply else file_origin
    return _capture(reply, origin + suffix, stamp)


def _capture(reply: Json, origin: str, stamp: str) -> Capture:
    name = str(_field(reply, "name") or origin)
    metadata = Metadata(name, origin, "docs", fields={"version": _version_of(reply), "stamp": stamp})
    # A design is recognised by its start. The thumbnail's address is a signed grant, new at every read.
    start = {key: reply[key] for key in ("name", "lastModified", "document", "nodes") if key in reply}
    return Capture(msgspec.json.encode(start | reply | {"thumbnailUrl": ""}), metadata)


def _client(context: Context) -> httpx2.Client:
    # A token that merely lies in the environment grants a model nothing.
    if not context.access.is_owner and "figma" not in context.settings.values:
        raise Denied("Figma may not be read on a model's behalf until the user adds [figma] to config.toml.")
    settings = context.settings.section("figma", FigmaSettings)
    token = (settings.token or os.environ.get(settings.token_env, "")).strip()
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput(f"Reading Figma needs a token. Set {settings.token_env}, or `token` under [figma].")
    is_oauth = token.startswith("figu_")
    headers = {"Authorization": f"Bearer {token}"} if is_oauth else {"X-Figma-Token": token}
    try:
        # Redirects are not followed, so the token goes nowhere else.
        return httpx2.Client(base_url=settings.base_url, headers=headers, timeout=settings.timeout)
    except httpx2.InvalidURL as error:
        raise BadInput(f"`base_url` under [figma] is wrong: {error}") from None


def _current_copy(stored: list[Version], stamp: str) -> str | None:
    for version in stored:
        if stamp and stamp in version.metadata.fields.values():
            return version.handle
        if not stamp and time.time() - version.captured < _TRUSTED_SECONDS:
            return version.handle
    return None


def _was_too_large(sources: Sources, key: str, stamp: str) -> bool:
    """Whether another node of this version had to be read by itself."""
    if not stamp:
        return False
    for handle in sources.handles(f"figma:{key}?", prefix=True):
        if any(stamp in part.metadata.fields.values() for part in sources.get([handle]).values()):
            return True
    return False


def _read(file: _RemoteFile, node: str, version: str, *, is_too_large: bool) -> Json:
    """The whole file if Figma can send it, and else the node."""
    is_id = _NODE_ID.fullmatch(node)
    if is_id and is_too_large:
        return _read_node(file, node, version)
    try:
        return file.get("", version=version, **_IN_FULL)
    except (_Unanswered, TooLarge) as error:
        if not is_id:
            raise Unavailable(f"{error} If the file is too large, give a node's id or link.") from None
    return _read_node(file, node, version)


def _read_node(file: _RemoteFile, node: str, version: str) -> Json:
    """One node, and from the same version its components and the variants that it changes to."""
    reply = file.get("/nodes", ids=node, version=version, **_IN_FULL)
    nodes = _field(reply, "nodes") or {}
    entry = nodes.get(node)
    if not entry:
        raise NotFound(f"No node {node} in the Figma file. Copy the link to the selection again.")
    related = {component.get("componentSetId") or id for id, component in entry.get("components", {}).items()}
    related |= _change_targets(entry["document"])
    ids = sorted(related - {node, ""})
    if ids:
        more = file.get("/nodes", ids=",".join(ids), version=_version_of(reply), **_IN_FULL)
        reply["nodes"] = nodes | (_field(more, "nodes") or {})
    return reply


def _change_targets(node: Json) -> set[str]:
    targets = set()
    for interaction in node.get("interactions") or ():
        for action in interaction.get("actions") or ():
            if action and action.get("navigation") == "CHANGE_TO":
                targets.add(action.get("destinationId") or "")
    for child in node.get("children") or ():
        targets |= _change_targets(child)
    return targets


def _last_edit(file: _RemoteFile, version: str, meta: Json) -> Json:
    entries = file.get_optional("/versions", "versions", ignored=(Unavailable,)) or []
    entry: Json = next((entry for entry in entries if entry.get("id") == version), {})
    editor = entry.get("user") or meta.get("last_touched_by") or {}
    return {"by": editor.get("handle", ""), "description": entry.get("label") or ""}


def _version_of(reply: Json) -> str:
    return str(_field(reply, "version") or "")


def _field(reply: Json, name: str) -> Any:
    return msgspec.json.decode(reply[name]) if name in reply else None
