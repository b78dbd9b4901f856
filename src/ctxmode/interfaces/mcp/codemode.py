"""The `codemode` tool. Approval is asked by elicitation, in whichever way the client's protocol has."""

import asyncio
import base64
import json
import os
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from mcp import MCPError, types

from ctxmode.codemode import Codemode, Result
from ctxmode.codemode.gate import Approval
from ctxmode.errors import BadInput
from ctxmode.interfaces.mcp.tools import Context, Offered, ToolResult, text_result

_APPROVAL_SECONDS = 600
_LONGEST_ARGUMENT = 4000
_QUESTIONS_END_REQUESTS_SINCE = "2026-07-28"
_INPUT_SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
_FORM = {
    "type": "object",
    "properties": {
        "always": {"type": "boolean", "title": "Also its other calls in this script", "default": False}
    },
}


def codemode_tool(current: Callable[[], Codemode], session_prefix: str = "") -> Offered:
    """The tool. `current` gives the runner for each call, and the prefix keeps callers' sessions apart."""
    tool = types.Tool(name="codemode", description=current().description, input_schema=_INPUT_SCHEMA)
    return Offered(tool, _Handler(current, session_prefix).call)


class _Question(NamedTuple):
    """A request for approval, for which a script waits."""

    message: str
    answer: Future[Approval]

    def settle(self, reply: types.ElicitResult | None) -> None:
        if reply is None or reply.action != "accept":
            self.answer.set_result(False)
        elif reply.content and reply.content.get("always") is True:
            self.answer.set_result("always")
        else:
            self.answer.set_result(True)


_Event = _Question | Result | Exception


class _Script:
    """A script in a thread. It can outlive a request, as since protocol 2026-07-28 a question ends one."""

    def __init__(self, codemode: Codemode, code: str, *, session: str, can_ask: bool) -> None:
        self.cancel = threading.Event()
        self.events: asyncio.Queue[_Event] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        approve = self._ask if can_ask else None
        run = partial(codemode.run, code, session=session, approve=approve, cancel=self.cancel)
        threading.Thread(target=self._post_outcome, args=(run,), daemon=True).start()

    def _post_outcome(self, run: Callable[[], Result]) -> None:
        try:
            self._post(run())
        except Exception as error:
            self._post(error)

    def _post(self, event: _Event) -> None:
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self.events.put_nowait, event)

    def _ask(self, name: str, arguments: dict[str, Any]) -> Approval:
        question = _Question(_approval_message(name, arguments), Future())
        self._post(question)
        try:
            return question.answer.result(_APPROVAL_SECONDS)
        except TimeoutError:
            self.cancel.set()
            return False


class _Handler:
    """Answers the tool's calls, and holds the scripts that wait for approval between two requests."""

    def __init__(self, current: Callable[[], Codemode], session_prefix: str) -> None:
        self._current = current
        self._session_prefix = session_prefix
        self._paused: dict[str, tuple[_Script, _Question]] = {}

    async def call(self, context: Context, arguments: dict[str, Any]) -> ToolResult:
        params = context.params or {}
        if params.get("requestState"):
            script = self._resume(params["requestState"], params.get("inputResponses") or {})
        else:
            script = self._start(context, arguments)
        try:
            event = await script.events.get()
            while isinstance(event, _Question):
                if context.protocol_version >= _QUESTIONS_END_REQUESTS_SINCE:
                    return self._pause(script, event)
                await _elicit(context, event)
                event = await script.events.get()
        except BaseException:
            script.cancel.set()
            raise
        if isinstance(event, Exception):
            raise event
        return _tool_result(event)

    def _start(self, context: Context, arguments: dict[str, Any]) -> _Script:
        if arguments.keys() != {"code"} or not isinstance(arguments["code"], str):
            raise BadInput("codemode takes one argument, `code`: a string of JavaScript.")
        session = self._session_prefix + _session_id(context)
        return _Script(self._current(), arguments["code"], session=session, can_ask=_shows_forms(context))

    def _pause(self, script: _Script, question: _Question) -> types.InputRequiredResult:
        token = secrets.token_urlsafe()
        self._paused[token] = (script, question)
        asyncio.get_running_loop().call_later(_APPROVAL_SECONDS, self._paused.pop, token, None)
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=_FORM)
        request = types.ElicitRequest(params=form)
        return types.InputRequiredResult(input_requests={"approval": request}, request_state=token)

    def _resume(self, token: str, responses: dict[str, Any]) -> _Script:
        if token not in self._paused:
            raise BadInput(
                "That script no longer waits for approval. Check what it changed, and run it again."
            )
        script, question = self._paused[token]
        if "approval" in responses:
            question.settle(types.ElicitResult.model_validate(responses["approval"]))
        else:
            script.events.put_nowait(question)  # no answer is no refusal: ask again
        del self._paused[token]
        return script


def _session_id(context: Context) -> str:
    """The conversation that a call belongs to, when the host says so."""
    meta: Any = context.meta or {}
    return str(
        os.environ.get("CTXMODE_SESSION")
        or meta.get("threadId")  # Codex
        or os.environ.get("CLAUDE_CODE_SESSION_ID")
        or "default"
    )


def _shows_forms(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    if capabilities is None or capabilities.elicitation is None:
        return False
    # A client that names neither kind of elicitation means forms.
    return capabilities.elicitation.form is not None or capabilities.elicitation.url is None


def _approval_message(name: str, arguments: dict[str, Any]) -> str:
    """Each argument is cut alone, so that a long one cannot hide another."""
    lines = [f"A script wants to call {name}, which may change something."]
    for key, value in arguments.items():
        line = f"{json.dumps(key, ensure_ascii=False)}: {json.dumps(value, ensure_ascii=False)}"
        if len(line) > _LONGEST_ARGUMENT:
            line = f"{line[:_LONGEST_ARGUMENT]}… and {len(line) - _LONGEST_ARGUMENT:,} more characters"
        lines.append(line)
    return "\n".join(lines)


async def _elicit(context: Context, question: _Question) -> None:
    reply = None
    try:
        with suppress(MCPError, TimeoutError):
            async with asyncio.timeout(_APPROVAL_SECONDS):
                reply = await context.session.elicit_form(question.message, _FORM, context.request_id)
    finally:
        question.settle(reply)


def _tool_result(result: Result) -> types.CallToolResult:
    text = result.text or "(No output. Return a value, or call text().)"
    answer = text_result(text, is_error=not result.ok)
    for image in result.images:
        data = base64.b64encode(image.content).decode()
        answer.content.append(types.ImageContent(type="image", data=data, mime_type=image.mime_type))
    return answer
