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
from typing import Any, Literal, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext

from ctxmode.codemode import Codemode, Result
from ctxmode.errors import BadInput
from ctxmode.interfaces.mcp.tools import Offered, text_result

Context = ServerRequestContext[Any]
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

    def settle(self, reply: object) -> None:
        is_accepted = isinstance(reply, types.ElicitResult) and reply.action == "accept"
        is_always = isinstance(reply, types.ElicitResult) and (reply.content or {}).get("always") is True
        self.answer.set_result("always" if is_accepted and is_always else is_accepted)


class _Script:
    """A script in a thread. It can outlive a request, as since protocol 2026-07-28 a question ends one."""

    def __init__(self, codemode: Codemode, code: str, session: str, can_ask: bool) -> None:
        self.codemode, self.cancel = codemode, threading.Event()
        self.events: asyncio.Queue[_Question | Result | Exception] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._run, args=(code, session, can_ask), daemon=True).start()

    def _run(self, code: str, session: str, can_ask: bool) -> None:
        try:
            self._tell(
                self.codemode.run(
                    code, session=session, approve=self._ask if can_ask else None, cancel=self.cancel
                )
            )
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


def host_session(context: Context) -> str:
    """The conversation that a call belongs to, when the host says so."""
    meta: Any = context.meta or {}
    named = (
        os.environ.get("CTXMODE_SESSION"),
        meta.get("threadId"),
        os.environ.get("CLAUDE_CODE_SESSION_ID"),
    )
    return str(next(filter(None, named), "default"))


def codemode_tool(
    description: str,
    codemode_for: Callable[[Context], Codemode],
    session_for: Callable[[Context], str] = host_session,
) -> Offered:
    paused: dict[str, tuple[_Script, _Question]] = {}

    def resume(context: Context, token: str) -> _Script:
        if token not in paused or paused[token][0].codemode is not codemode_for(context):
            raise BadInput(
                "That script is no longer waiting for approval. Check what it changed, and run it again."
            )
        script, question = paused.pop(token)
        reply = ((context.params or {}).get("inputResponses") or {}).get("approval")
        question.settle(reply and types.ElicitResult.model_validate(reply))
        return script

    def start(context: Context, arguments: dict[str, Any]) -> _Script:
        if arguments.keys() != {"code"} or not isinstance(arguments["code"], str):
            raise BadInput("codemode takes one argument, `code`: a string of JavaScript.")
        able = context.session.client_capabilities
        forms = able.elicitation if able else None
        can_ask = forms is not None and (forms.form is not None or forms.url is None)
        return _Script(codemode_for(context), arguments["code"], session_for(context), can_ask)

    async def call(context: Context, arguments: dict[str, Any]) -> Any:
        token = (context.params or {}).get("requestState")
        script = resume(context, token) if token else start(context, arguments)
        try:
            while isinstance(event := await script.events.get(), _Question):
                if context.protocol_version >= "2026-07-28":
                    paused[token := secrets.token_urlsafe()] = script, event
                    asyncio.get_running_loop().call_later(_APPROVAL_SECONDS, paused.pop, token, None)
                    form = types.ElicitRequestFormParams(message=event.message, requested_schema=_FORM)
                    return types.InputRequiredResult(
                        input_requests={"approval": types.ElicitRequest(params=form)}, request_state=token
                    )
                reply = None
                try:
                    with suppress(MCPError, TimeoutError):
                        async with asyncio.timeout(_APPROVAL_SECONDS):
                            reply = await context.session.elicit_form(
                                event.message, _FORM, context.request_id
                            )
                finally:
                    event.settle(reply)
        except BaseException:
            script.cancel.set()
            raise
        if isinstance(event, Exception):
            raise event
        result = text_result(
            event.text or "(No output. Return a value, or call text().)", is_error=not event.ok
        )
        for image in event.images:
            data = base64.b64encode(image.content).decode()
            result.content.append(types.ImageContent(type="image", data=data, mime_type=image.mime_type))
        return result

    schema = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
    return Offered(types.Tool(name="codemode", description=description, input_schema=schema), call)
