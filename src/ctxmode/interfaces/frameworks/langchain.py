"""LangChain and LangGraph: the graph's state keeps every message, and the model is shown a window."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    ChatMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.messages.tool import default_tool_parser
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config

from ctxmode.chat import ContextManager, Window
from ctxmode.chat.follower import Follower
from ctxmode.chat.formats.breakpoints import without_breakpoints
from ctxmode.chat.formats.messages import Json, as_text
from ctxmode.chat.ingest import as_json

_ROLES = {AIMessage: "assistant", ToolMessage: "tool", SystemMessage: "system"}
_CALL_BLOCKS = ("tool_use", "tool_call", "invalid_tool_call", "function_call")  # repeated in `tool_calls`


class ContextMiddleware(AgentMiddleware[Any, Any]):
    """For `create_agent(middleware=[…])`. It takes ContextManager's options, apart from user and session."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._follower = Follower(**options)

    def fit(self, messages: Sequence[AnyMessage], tools: Sequence[Any] = ()) -> list[AnyMessage]:
        """The window of these messages, for a LangGraph node of your own."""
        return self._fit(messages, "", tools, "")[0]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        fitted, record = self._prepare(request)
        return record(handler(fitted))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        fitted, record = await asyncio.to_thread(self._prepare, request)
        return await asyncio.to_thread(record, await handler(fitted))

    def _prepare(
        self, request: ModelRequest[Any]
    ) -> tuple[ModelRequest[Any], Callable[[ModelResponse[Any]], ModelResponse[Any]]]:
        model = getattr(request.model, "model_name", None) or getattr(request.model, "model", "")
        system = request.system_message.text if request.system_message else ""
        messages, chat, window = self._fit(request.messages, system, request.tools, str(model))

        def record(response: ModelResponse[Any]) -> ModelResponse[Any]:
            for reply in response.result:
                if isinstance(reply, AIMessage) and (used := reply.usage_metadata) and used["input_tokens"]:
                    split = used.get("input_token_details", {})
                    cache = {
                        "cached_tokens": split.get("cache_read"),
                        "cache_write_tokens": split.get("cache_creation"),
                    }
                    chat.record_usage({**used, "input_tokens_details": cache}, window)
            return response

        return request.override(messages=messages), record

    def _fit(
        self, messages: Sequence[AnyMessage], system: str, tools: Sequence[Any], model: str
    ) -> tuple[list[AnyMessage], ContextManager, Window]:
        history = as_json([_plain(message, place) for place, message in enumerate(messages)])
        schemas = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in tools]
        run: Json = {}
        with suppress(RuntimeError):  # outside a graph
            run = get_config().get("configurable", {})
        user, thread = str(run.get("user_id") or "langchain"), str(run.get("thread_id") or "")
        with self._follower.following(history, "openai", user, thread, len(as_text(history))) as chat:
            window = chat.build(system, tools=schemas, model=self._follower.options.model or model)
        shown = window.messages[bool(system) :]
        return [_restored(one, history, messages) for one in shown], chat, window


def _plain(message: AnyMessage, place: int) -> Json:
    content = message.content
    if isinstance(content, list):
        content = [
            block for block in content if isinstance(block, str) or block.get("type") not in _CALL_BLOCKS
        ]
    role = next((role for kind, role in _ROLES.items() if isinstance(message, kind)), "user")
    if isinstance(message, ChatMessage) and message.role in ("assistant", "system", "developer"):
        role = message.role
    plain: Json = {"role": role, "content": content, "place": place}
    if isinstance(message, ToolMessage):
        plain |= {"tool_call_id": message.tool_call_id, "is_error": message.status == "error"}
    elif isinstance(message, AIMessage) and (calls := [*message.tool_calls, *message.invalid_tool_calls]):
        # A call whose arguments did not parse is sent too, and answered with an error.
        called = [{"name": call["name"] or "", "arguments": as_text(call["args"] or "{}")} for call in calls]
        plain["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": function}
            for call, function in zip(calls, called, strict=True)
        ]
    if reasoning := message.additional_kwargs.get("reasoning_content"):
        plain["reasoning_content"] = reasoning
    return without_breakpoints(plain)


def _restored(shown: Json, history: list[Json], messages: Sequence[AnyMessage]) -> Any:
    """The app's own object wherever it is unchanged, so that ids and providers' fields survive."""
    place = shown.pop("place", None)
    if place is not None and shown | {"place": place} == history[place]:
        return messages[place]
    if place is None:
        return convert_to_messages([shown])[0]
    changed = {"content": shown["content"]}
    if shown.get("tool_calls") != history[place].get("tool_calls"):
        calls, invalid = default_tool_parser(shown.get("tool_calls", []))
        changed |= {"tool_calls": calls, "invalid_tool_calls": invalid}
    return messages[place].model_copy(update=changed)
