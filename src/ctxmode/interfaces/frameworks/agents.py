"""The OpenAI Agents SDK: a session that keeps every item, and gives the model a window."""

import asyncio
from typing import Any, cast

from agents import RunConfig, SessionABC, TResponseInputItem
from agents.run import CallModelData, ModelInputData

from ctxmode.chat import ContextManager
from ctxmode.chat.formats.messages import Json


class ContextSession(SessionABC):
    """For `Runner.run(session=…)`. It takes ContextManager's options."""

    def __init__(self, session_id: str, **options: Any) -> None:
        self.session_id = session_id
        self.chat = ContextManager(session=session_id, **options)
        self._run_start = 0
        self._early = 0  # items of this run that we took before the SDK saved them

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The window; or with a limit, the last items as they were given."""
        return cast(list[TResponseInputItem], await asyncio.to_thread(self._items, limit))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        taken = min(self._early, len(items))
        self._early -= taken
        await asyncio.to_thread(self.chat.add_messages, items[taken:], "responses")

    async def pop_item(self) -> TResponseInputItem | None:
        return cast(TResponseInputItem | None, await asyncio.to_thread(self.chat.pop))

    async def clear_session(self) -> None:
        await asyncio.to_thread(self.chat.delete)

    def run_config(self, **settings: Any) -> RunConfig:
        """A session alone is read before the question is known. With this, each model call is fitted."""
        return RunConfig(session_input_callback=self._begin, call_model_input_filter=self._fit, **settings)

    def _items(self, limit: int | None) -> list[Json]:
        if limit is None:
            return self.chat.build_context(format="responses", recall=False)
        return self.chat.messages[-limit:] if limit > 0 else []

    async def _begin(
        self, _: list[TResponseInputItem], new: list[TResponseInputItem]
    ) -> list[TResponseInputItem]:
        self._run_start, self._early = await asyncio.to_thread(len, self.chat), 0
        return new

    async def _fit(self, data: CallModelData[Any]) -> ModelInputData:
        return await asyncio.to_thread(self._window, data)

    def _window(self, data: CallModelData[Any]) -> ModelInputData:
        unsaved, system = (
            data.model_data.input[len(self.chat) - self._run_start :],
            data.model_data.instructions,
        )
        self.chat.add_messages(unsaved, "responses")
        self._early += len(unsaved)
        fields = ("name", "description", "params_json_schema")
        tools = [{field: getattr(tool, field, None) for field in fields} for tool in data.agent.tools]
        model = data.agent.model if isinstance(data.agent.model, str) else None
        items = self.chat.build_context(system, format="responses", tools=tools, model=model)
        return ModelInputData(cast(list[TResponseInputItem], items[bool(system) :]), system)
