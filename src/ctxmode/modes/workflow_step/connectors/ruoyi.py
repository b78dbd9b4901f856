"""RuoYi-Vue-Pro over REST: `ruoyi:PROCESS_INSTANCE_ID`. It only reads."""

import json
import os
import re
import time
from base64 import b64encode
from functools import cache
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import httpx2
from msgspec import Meta

from ctxmode.connectors.context import Context
from ctxmode.errors import BadInput, Conflict, CtxmodeError, Denied, NotFound, TooLarge, Unavailable
from ctxmode.modes.workflow_step.readers.bpmn import HIDDEN_PERMISSION
from ctxmode.modes.workflow_step.readers.ruoyi import file_urls, hidden_fields
from ctxmode.settings.files import Section
from ctxmode.types import Capture, Metadata

_DETAIL = "/bpm/process-instance/get-approval-detail"
_TASKS = "/bpm/task/list-by-process-instance-id"
_COMMENTS = "/bpm/comment/list-by-process-instance-id"
_FAILURES: dict[int, tuple[type[CtxmodeError], str]] = {
    401: (Denied, "Renew the access token."),
    403: (Denied, "Check the tenant and the permissions."),
    404: (Unavailable, "Check `url`, and that this release has the approval detail."),
    429: (Unavailable, "It is limiting requests: try again in {wait} s."),
    501: (Unavailable, "Check that its BPM module is switched on."),
    1_009_004_000: (NotFound, "Check the id and the tenant."),
}
_SUCCESS = 0  # RuoYi's own code: errors come as HTTP 200 too
_MEGABYTE = 1 << 20
_LARGEST_REPLY = 32 * _MEGABYTE
_ALL_FILES = 128 * _MEGABYTE
_TIMEOUTS_A_DOWNLOAD = 6  # `timeout` is for one silence, and this many for a whole download
_PATH_ESCAPE = re.compile(r"\.\.[/;\\]|\\")
_ATTEMPTS = 3


class RuoyiSettings(Section, frozen=True):
    """The [ruoyi] table."""

    url: str = ""
    """The server, with or without its `/admin-api`."""
    token: str = ""
    token_env: str = "RUOYI_TOKEN"
    tenant: int | str = 1
    timeout: Annotated[float, Meta(gt=0)] = 5
    file_urls: tuple[str, ...] = ()
    """Prefixes that attachments may be downloaded from, beside the server's own file service."""


@cache
def _client() -> httpx2.Client:
    return httpx2.Client()


def fetch(ref: str, context: Context) -> Capture:
    """Capture a process's detail, tasks, comments and files, as one JSON document."""
    context.access.check_live("RuoYi")
    settings = context.settings.section("ruoyi", RuoyiSettings)
    key = ref.removeprefix("ruoyi:").strip("/")
    if not settings.url:
        raise BadInput("RuoYi is not set up. Give its `url` under [ruoyi] in config.toml.")
    if not re.fullmatch(r"[\w.:-]{1,128}", key):
        raise BadInput(f"{ref[:80]!r} names no process. Write ruoyi:PROCESS_INSTANCE_ID.")
    engine = _Engine(settings, key)
    detail, tasks, comments = engine.snapshot()
    # With this key first, the capture is recognised, and so masked, whatever was sent.
    detail = {"activityNodes": []} | detail
    replies = {"detail": detail, "tasks": tasks, "comments": comments}
    try:
        detail["formFieldsPermission"] = engine.permissions(detail, tasks)
        urls = file_urls(replies)
    except (TypeError, AttributeError, KeyError):
        raise Unavailable(
            f"RuoYi at {engine.address} sent a reply of an unknown shape. Check its version."
        ) from None
    metadata = Metadata(
        name=f"ruoyi:{key}", origin=f"ruoyi:{engine.address}/{settings.tenant}/{key}", kind="docs"
    )
    content = json.dumps(replies | {"files": engine.files(urls)})
    return Capture(content.encode(), metadata)


class _Engine:
    """Reads one process from a server."""

    def __init__(self, settings: RuoyiSettings, key: str) -> None:
        self._settings = settings
        self._key = key
        self._api = settings.url.rstrip("/").removesuffix("/admin-api") + "/admin-api"
        self.address = re.sub(r"//[^/]*@", "//", settings.url.rstrip("/"))
        """The server's URL, without any password."""
        token = settings.token or os.environ.get(settings.token_env, "")
        token = token.strip().removeprefix("Bearer ")
        if not re.fullmatch(r"[ -~]+", token):
            raise Denied(f"RuoYi needs an access token. Set {settings.token_env}, or `token` under [ruoyi].")
        self._headers = {"Authorization": f"Bearer {token}", "tenant-id": str(settings.tenant)}

    def snapshot(self) -> tuple[dict[str, Any], list[Any], list[Any]]:
        """There is no transaction to read in: the same tasks before and after show that nothing moved."""
        tasks = self._get(_TASKS)
        for _ in range(_ATTEMPTS):
            detail = self._get(_DETAIL)
            comments = self._get(_COMMENTS, optional=True)
            if not isinstance(detail, dict):
                raise NotFound(f"RuoYi has no process {self._key}. Check the id and the tenant.")
            before = tasks
            tasks = self._get(_TASKS)
            if tasks == before:
                return detail, tasks or [], comments or []
        raise Conflict(f"Process {self._key} kept changing while it was read. Ask again.")

    def permissions(self, detail: dict[str, Any], tasks: list[Any]) -> dict[str, str]:
        """The detail says what is hidden at one task only. Without a definition, each is asked about."""
        hidden = hidden_fields(detail.get("formFieldsPermission"))
        if not (detail.get("processDefinition") or {}).get("bpmnXml"):
            activities = [task.get("taskDefinitionKey") for task in tasks]
            activities += [node.get("id") for node in detail.get("activityNodes") or ()]
            for activity in filter(None, dict.fromkeys(activities)):
                at_activity = self._get(_DETAIL, activityId=activity)
                hidden += hidden_fields(at_activity.get("formFieldsPermission"))
        return dict.fromkeys(hidden, HIDDEN_PERMISSION)

    def files(self, urls: list[str]) -> dict[str, dict[str, str]]:
        """Each file's content, or a note of why it is missing."""
        files = {}
        room = _ALL_FILES
        deadline = self._deadline()
        for url in urls:
            try:
                content = self._download(url, limit=min(room, _LARGEST_REPLY), deadline=deadline)
            except CtxmodeError as error:
                files[url] = {"note": str(error)}
                continue
            files[url] = {"content": "data:;base64," + b64encode(content).decode()}
            room -= len(content)
        return files

    def _deadline(self) -> float:
        return time.monotonic() + _TIMEOUTS_A_DOWNLOAD * self._settings.timeout

    def _download(self, url: str, *, limit: int, deadline: float) -> bytes:
        """Applicants choose these URLs, so only the configured places are asked, and without the token."""
        configured = [prefix.rstrip("/") + "/" for prefix in self._settings.file_urls]
        is_allowed = url.startswith((f"{self._api}/infra/file/", *configured))
        if not is_allowed or _PATH_ESCAPE.search(unquote(unquote(url))):
            raise Denied("Not downloaded: its address is not under `file_urls` in [ruoyi].")
        if time.monotonic() > deadline:
            raise Unavailable("Not downloaded: the attachments took too long.")
        reply, content = self._read(url, limit)
        if not reply.is_success:
            raise Unavailable(f"Not downloaded: its server answered {reply.status_code}.")
        return content

    def _read(self, url: str, limit: int, **options: Any) -> tuple[httpx2.Response, bytes]:
        timeout = self._settings.timeout
        deadline = self._deadline()
        content = bytearray()
        try:
            with _client().stream("GET", url, timeout=timeout, **options) as reply:
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > limit:
                        raise TooLarge(
                            f"RuoYi sent more than {limit // _MEGABYTE} MB for {urlsplit(url).path}."
                        )
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("too slow")
        except httpx2.TimeoutException:
            raise Unavailable(f"RuoYi at {self.address} did not answer within {timeout:g} s.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            message = f"Cannot reach RuoYi at {self.address}: {error}. Check that it is running."
            raise Unavailable(message) from None
        return reply, bytes(content)

    def _get(self, path: str, *, optional: bool = False, **query: str) -> Any:
        query["processInstanceId"] = self._key
        reply, content = self._read(self._api + path, _LARGEST_REPLY, headers=self._headers, params=query)
        try:
            body = json.loads(content)
            code = int(body["code"])
            message = str(body.get("msg") or "")
        except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
            code = reply.status_code
            message = reply.reason_phrase if reply.is_error else "not RuoYi's JSON; check `url`"
        if code == _SUCCESS:
            return body.get("data")
        if optional and code in (
            HTTPStatus.FORBIDDEN,
            HTTPStatus.NOT_FOUND,
        ):  # older releases have no comments
            return None
        failure, advice = _FAILURES.get(code, (Unavailable, ""))
        advice = advice.format(wait=reply.headers.get("Retry-After", "a few"))
        raise failure(f"RuoYi answered {code} ({message:.200}) for process {self._key}. {advice}".rstrip())
