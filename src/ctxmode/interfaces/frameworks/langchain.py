"""LangChain and LangGraph: the graph's state keeps every message, and the model is shown a window."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    ChatMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.messages.tool import default_tool_parser
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config

from ctxmode.chat import ContextManager, Window, read_back
from ctxmode.chat.agent.archive import CONVERSATION
from ctxmode.chat.follower import Follower
from ctxmode.chat.formats.breakpoints import without_breakpoints
from ctxmode.chat.formats.messages import Json, as_text
from ctxmode.chat.ingest import as_json

_ROLES = {AIMessage: "assistant", ToolMessage: "tool", SystemMessage: "system"}
_CALL_BLOCKS = ("tool_use", "tool_call", "invalid_tool_call", "function_call")  # repeated in `tool_calls`


class _Fitted(NamedTuple):
    """A window as LangChain's messages, with the conversation that it came from."""

    messages: list[AnyMessage]
    chat: ContextManager
    window: Window

    def record_usage(self, response: ModelResponse[Any]) -> None:
        for reply in response.result:
            usage = reply.usage_metadata if isinstance(reply, AIMessage) else None
            if not usage or not usage["input_tokens"]:
                continue
            details = usage.get("input_token_details", {})
            cache = {
                "cached_tokens": details.get("cache_read"),
                "cache_write_tokens": details.get("cache_creation"),
            }
            self.chat.record_usage({**usage, "input_tokens_details": cache}, self.window)


class ContextMiddleware(AgentMiddleware[Any, Any]):
    """For `create_agent(middleware=[…])`. In the `agent` mode it brings the `read_back` tool.

    Args:
        options: ContextManager's. The user and the session are the run's `user_id` and `thread_id`.

    Raises:
        BadInput: An option is wrong.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._follower = Follower(**options)
        self.tools = [self._read_back_tool()] if self._follower.options.mode == "agent" else []

    def fit(self, messages: Sequence[AnyMessage], tools: Sequence[Any] = ()) -> list[AnyMessage]:
        """The window of these messages, for a LangGraph node of your own.

        Args:
            messages: The whole history.
            tools: The model's tools, to leave room for. The `agent` mode retires nothing unless they
                include this object's `tools`.

        Raises:
            TooLarge: No window fits the budget.
        """
        return self._fit(messages, tools).messages

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Call the model with a window, and learn from its usage."""
        fitted = self._fit_request(request)
        response = handler(request.override(messages=fitted.messages))
        fitted.record_usage(response)
        return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """The same, for `ainvoke`."""
        fitted = await asyncio.to_thread(self._fit_request, request)
        response = await handler(request.override(messages=fitted.messages))
        await asyncio.to_thread(fitted.record_usage, response)
        return response

    def _fit_request(self, request: ModelRequest[Any]) -> _Fitted:
        model = getattr(request.model, "model_name", None) or getattr(request.model, "model", "")
        system = request.system_message.text if request.system_message else ""
        return self._fit(request.messages, request.tools, system=system, model=str(model))

    def _fit(
        self, messages: Sequence[AnyMessage], tools: Sequence[Any], *, system: str = "", model: str = ""
    ) -> _Fitted:
        history = _history(messages)
        schemas = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in tools]
        may_read_back = any(
            schema.get("function", schema).get("name") == read_back.NAME for schema in schemas
        )
        with self._following(history) as chat:
            chat.archive = CONVERSATION if may_read_back else None
            window = chat.build(system, tools=schemas, model=self._follower.options.model or model)
        shown = window.messages[1:] if system else window.messages  # LangChain sends the prompt itself
        return _Fitted([_restored(message, history, messages) for message in shown], chat, window)

    def _following(self, history: list[Json]) -> AbstractContextManager[ContextManager]:
        run: Json = {}
        with suppress(RuntimeError):  # outside a graph
            run = get_config().get("configurable", {})
        user = str(run.get("user_id") or "langchain")
        thread = str(run.get("thread_id") or "")
        return self._follower.following(
            history,
            "openai",
            user,
            name=thread,
            size=len(as_text(history)),
            is_one_person=bool(run.get("user_id")),
        )

    def _read_back_tool(self) -> BaseTool:
        def read(handle: str, runtime: ToolRuntime, lines: str = "", question: str = "") -> str:
            with self._following(_history(runtime.state["messages"])) as chat:
                return chat.read_back({"handle": handle, "lines": lines, "question": question})

        return StructuredTool.from_function(read, name=read_back.NAME, description=read_back.DESCRIPTION)


def _history(messages: Sequence[AnyMessage]) -> list[Json]:
    history: list[Json] = as_json([_plain(message, place) for place, message in enumerate(messages)])
    return history


def _plain(message: AnyMessage, place: int) -> Json:
    """A message in OpenAI Chat's format, with its `place` in the history to find it by again."""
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
    elif isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
        # A call whose arguments did not parse is sent too, and answered with an error.
        plain["tool_calls"] = [
            _plain_call(call) for call in (*message.tool_calls, *message.invalid_tool_calls)
        ]
    reasoning = message.additional_kwargs.get("reasoning_content")
    if reasoning:
        plain["reasoning_content"] = reasoning
    return without_breakpoints(plain)


def _plain_call(call: Mapping[str, Any]) -> Json:
    function = {"name": call["name"] or "", "arguments": as_text(call["args"] or "{}")}
    return {"id": call["id"], "type": "function", "function": function}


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
