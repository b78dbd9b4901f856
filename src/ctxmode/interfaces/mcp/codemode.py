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
from typing import Any, Literal, NamedTuple

from mcp import MCPError, types

from ctxmode.codemode import Codemode, Result
from ctxmode.errors import BadInput
from ctxmode.interfaces.mcp.tools import Context, Offered, text_result

_APPROVAL_SECONDS = 600
_SHOWN_CHARACTERS = 4000
_FORM = {
    "type": "object",
    "properties": {
        "always": {"type": "boolean", "title": "Also its other calls in this script", "default": False}
    },
}


class _Question(NamedTuple):
    message: str
    answer: Future[bool | Literal["always"]]

    def settle(self, reply: types.ElicitResult | None) -> None:
        if reply is None or reply.action != "accept":
            self.answer.set_result(False)
        else:
            self.answer.set_result("always" if (reply.content or {}).get("always") is True else True)


class _Script:
    """A script in a thread. It can outlive a request, as since protocol 2026-07-28 a question ends one."""

    def __init__(self, codemode: Codemode, code: str, session: str, can_ask: bool) -> None:
        self.cancel = threading.Event()
        self.events: asyncio.Queue[_Question | Result | Exception] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        approve = self._ask if can_ask else None
        run = partial(codemode.run, code, session=session, approve=approve, cancel=self.cancel)
        threading.Thread(target=self._report, args=(run,), daemon=True).start()

    def _report(self, run: Callable[[], Result]) -> None:
        try:
            self._tell(run())
        except Exception as error:
            self._tell(error)

    def _tell(self, event: _Question | Result | Exception) -> None:
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self.events.put_nowait, event)

    def _ask(self, name: str, arguments: dict[str, Any]) -> bool | Literal["always"]:
        # Each argument is cut alone, so that a long one cannot hide another.
        lines = [f"A script wants to call {name}, which may change something."]
        for key, value in arguments.items():
            shown = json.dumps({key: value}, ensure_ascii=False)[1:-1]
            more = len(shown) - _SHOWN_CHARACTERS
            lines.append(shown[:_SHOWN_CHARACTERS] + (f"… and {more:,} more characters" if more > 0 else ""))
        question = _Question("\n".join(lines), Future())
        self._tell(question)
        try:
            return question.answer.result(_APPROVAL_SECONDS)
        except TimeoutError:
            self.cancel.set()
            return False


def codemode_tool(current: Callable[[], Codemode], session_prefix: str = "") -> Offered:
    paused: dict[str, tuple[_Script, _Question]] = {}

    def start(context: Context, arguments: dict[str, Any]) -> _Script:
        if arguments.keys() != {"code"} or not isinstance(arguments["code"], str):
            raise BadInput("codemode takes one argument, `code`: a string of JavaScript.")
        able = context.session.client_capabilities
        forms = able.elicitation if able else None
        can_ask = forms is not None and (forms.form is not None or forms.url is None)
        return _Script(current(), arguments["code"], session_prefix + _host_session(context), can_ask)

    def pause(script: _Script, question: _Question) -> types.InputRequiredResult:
        paused[token := secrets.token_urlsafe()] = script, question
        asyncio.get_running_loop().call_later(_APPROVAL_SECONDS, paused.pop, token, None)
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=_FORM)
        request = types.ElicitRequest(params=form)
        return types.InputRequiredResult(input_requests={"approval": request}, request_state=token)

    def resume(token: str, responses: dict[str, Any]) -> _Script:
        if token not in paused:
            raise BadInput(
                "That script no longer waits for approval. Check what it changed, and run it again."
            )
        reply = types.ElicitResult.model_validate(responses["approval"]) if "approval" in responses else None
        script, question = paused.pop(token)
        if reply:
            question.settle(reply)
        else:
            script.events.put_nowait(question)  # no answer is no refusal: ask again
        return script

    async def call(context: Context, arguments: dict[str, Any]) -> Any:
        params = context.params or {}
        token = params.get("requestState")
        script = resume(token, params.get("inputResponses") or {}) if token else start(context, arguments)
        try:
            while isinstance(event := await script.events.get(), _Question):
                if context.protocol_version >= "2026-07-28":
                    return pause(script, event)
                await _elicit(context, event)
        except BaseException:
            script.cancel.set()
            raise
        if isinstance(event, Exception):
            raise event
        return _tool_result(event)

    schema = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
    return Offered(types.Tool(name="codemode", description=current().description, input_schema=schema), call)


def _host_session(context: Context) -> str:
    """The conversation that a call belongs to, when the host says so."""
    meta: Any = context.meta or {}
    named = os.environ.get("CTXMODE_SESSION") or meta.get("threadId")
    return str(named or os.environ.get("CLAUDE_CODE_SESSION_ID") or "default")


async def _elicit(context: Context, question: _Question) -> None:
    reply = None
    try:
        with suppress(MCPError, TimeoutError):
            async with asyncio.timeout(_APPROVAL_SECONDS):
                reply = await context.session.elicit_form(question.message, _FORM, context.request_id)
    finally:
        question.settle(reply)


def _tool_result(result: Result) -> types.CallToolResult:
    made = text_result(result.text or "(No output. Return a value, or call text().)", is_error=not result.ok)
    for image in result.images:
        data = base64.b64encode(image.content).decode()
        made.content.append(types.ImageContent(type="image", data=data, mime_type=image.mime_type))
    return made
