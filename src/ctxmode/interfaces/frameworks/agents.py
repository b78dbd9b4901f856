"""The OpenAI Agents SDK: a session that keeps every item, and gives the model a window."""

import asyncio
from dataclasses import replace
from typing import Any, cast

from agents import FunctionTool, RunConfig, SessionABC, TResponseInputItem
from agents.run import CallModelData, ModelInputData

from ctxmode.chat import ContextManager, read_back
from ctxmode.chat.formats.messages import Json, leaves
from ctxmode.chat.ingest import as_json
from ctxmode.errors import BadInput

_TOOL_FIELDS = ("name", "description", "params_json_schema", "defer_loading")
_CONTENT_KEYS = ("role", "content", "text", "call_id", "output")


class ContextSession(SessionABC):
    """For `Runner.run(session=…)`.

    Args:
        session_id: The conversation's name.
        options: ContextManager's, apart from `session`.

    Raises:
        BadInput: An option is wrong.
    """

    def __init__(self, session_id: str, **options: Any) -> None:
        self.session_id = session_id
        self.chat = ContextManager(session=session_id, **options)
        self._run_start = 0
        self._shown: list[Json] = []  # the window that this run began with
        self._new: list[Json] = []  # its input
        self._added_early = 0  # how much of that we took before the SDK saved it

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The window; or with a limit, the last items as they were given."""
        return cast(list[TResponseInputItem], await asyncio.to_thread(self._items, limit))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Keep these items, apart from any that a model call has already brought in."""
        taken = min(self._added_early, len(items))
        self._added_early -= taken
        await asyncio.to_thread(self.chat.add_messages, items[taken:], "responses")

    async def pop_item(self) -> TResponseInputItem | None:
        """Undo the last item, and return it."""
        return cast(TResponseInputItem | None, await asyncio.to_thread(self.chat.pop))

    async def clear_session(self) -> None:
        """Delete the conversation."""
        await asyncio.to_thread(self.chat.delete)

    def run_config(self, **settings: Any) -> RunConfig:
        """A session alone is read before the question is known. With this, each model call is fitted.

        Args:
            settings: RunConfig's other fields.
        """
        return RunConfig(session_input_callback=self._begin, call_model_input_filter=self._fit, **settings)

    def read_back_tool(self) -> FunctionTool:
        """The tool that reads what a window has shortened. In the `agent` mode, every agent must have it."""

        async def invoke(context: object, arguments: str) -> str:
            return await asyncio.to_thread(self.chat.read_back, arguments)

        return FunctionTool(
            name=read_back.NAME,
            description=read_back.DESCRIPTION,
            params_json_schema=read_back.definition("responses")["parameters"],
            on_invoke_tool=invoke,
            strict_json_schema=False,
        )

    def _items(self, limit: int | None) -> list[Json]:
        if limit is None:
            return self.chat.build_context(format="responses", recall=False)
        return self.chat.messages[-limit:] if limit > 0 else []

    async def _begin(
        self, shown: list[TResponseInputItem], new: list[TResponseInputItem]
    ) -> list[TResponseInputItem]:
        self._run_start = await asyncio.to_thread(len, self.chat)
        self._added_early = 0
        self._shown = as_json(shown)
        self._new = as_json(new)
        return shown + new

    async def _fit(self, data: CallModelData[Any]) -> ModelInputData:
        items = await asyncio.to_thread(self._window, data)
        return ModelInputData(cast(list[TResponseInputItem], items), data.model_data.instructions)

    def _window(self, data: CallModelData[Any]) -> list[Json]:
        if self.chat.mode == "agent" and all(tool.name != read_back.NAME for tool in data.agent.tools):
            raise BadInput(
                f"In the agent mode, {data.agent.name!r} could not read what is retired. "
                "Add session.read_back_tool() to its tools."
            )
        system = data.model_data.instructions
        model = getattr(data.agent.model, "model", data.agent.model)
        chat = self._holding(as_json(data.model_data.input))
        items = chat.build_context(
            system,
            format="responses",
            tools=[_schema(tool) for tool in data.agent.tools],
            model=model if isinstance(model, str) else None,
        )
        return items[1:] if system else items  # the SDK sends the instructions itself

    def _holding(self, given: list[Json]) -> ContextManager:
        """The session; or only what the SDK gave, when that differs, as after a handoff's filter."""
        with self.chat.state.lock:
            saved = [message.raw for message in self.chat.state.current().messages[self._run_start :]]
        unsaved = self._new[len(saved) :]
        if list(map(_gist, given)) != list(map(_gist, self._shown + saved + unsaved)):
            apart = ContextManager(**vars(replace(self.chat.options, summarizer=False)))
            apart.archive = None  # the session's tool could not read it
            apart.add_messages(given, "responses")
            return apart
        self.chat.add_messages(unsaved, "responses")
        self._added_early += len(unsaved)
        return self.chat


def _schema(tool: object) -> Json:
    return {field: getattr(tool, field, None) for field in _TOOL_FIELDS}


def _gist(item: Json) -> list[str]:
    """The SDK adds and drops ids and empty fields as it goes."""
    return sorted(value for key, value in leaves(item) if key in _CONTENT_KEYS and value)
