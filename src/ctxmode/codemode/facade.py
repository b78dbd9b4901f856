"""`Codemode`: runs scripts against a set of tools."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

import msgspec

from ctxmode.codemode import log, state
from ctxmode.codemode.discovery import Discovery
from ctxmode.codemode.execution import Execution, Questions
from ctxmode.codemode.gateway.gateway import Gateway
from ctxmode.codemode.images import Images
from ctxmode.codemode.process import Workers
from ctxmode.codemode.result import Result, present
from ctxmode.codemode.settings import CodemodeSettings
from ctxmode.codemode.source import read_script
from ctxmode.codemode.tools.builtin import builtin_tools
from ctxmode.codemode.tools.functions import tool
from ctxmode.codemode.tools.gate import Approve, Gate, Toolbox
from ctxmode.codemode.tools.models import available_models
from ctxmode.codemode.tools.tool import Tool
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput, CtxmodeError
from ctxmode.masking.secrets import mask_secrets
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.workspace import Workspace

Function = Callable[..., Any] | Tool


class Codemode:
    """Safe to share between threads. Close it, to end its worker and the servers that it started."""

    def __init__(
        self,
        tools: Iterable[Function] | Mapping[str, Function] | None = None,
        *,
        workspace: Workspace | None = None,
        builtins: bool | None = None,
        approve: Approve | None = None,
    ) -> None:
        """With `tools`, scripts have only those, unless `builtins` adds the built-in tools and servers."""
        with ExitStack() as closing:
            workspace = workspace or closing.enter_context(Workspace())
            settings = workspace.settings
            if workspace.access.is_owner:
                workspace = workspace.acting_for(Access.for_model(settings))
            self.workspace, self.limits = workspace, settings.section("codemode", CodemodeSettings)
            self._workers = Workers(self.limits.memory_mb << 20)
            closing.callback(self._workers.close)
            built_in, servers, own = list[Tool](), dict[str, Any](), _as_tools(tools or ())
            if builtins or (builtins is None and tools is None):
                built_in = builtin_tools(workspace, self.limits.bash, closing)
                servers = settings.section("servers", dict[str, Any]) if workspace.access.live else {}
            gateway = Gateway(servers, workspace)
            closing.callback(gateway.close)
            self._toolbox = Toolbox([*built_in, *own], gateway, self.limits)
            self._discovery = Discovery(self._toolbox, own, workspace)
            self._mask = mask_secrets if settings.section("masking", MaskingSettings).secrets else str
            self._approve, self._running, self._budget = approve, set[Gate](), settings.budget
            self._closing = closing.pop_all()

    @property
    def description(self) -> str:
        """What to tell a model, as the description of a tool that takes `code`."""
        return self._discovery.description()

    def run(
        self,
        code: str,
        *,
        session: str = "default",
        timeout: float | None = None,
        budget: int | None = None,
        approve: Approve | None = None,
        cancel: threading.Event | None = None,
    ) -> Result:
        """A script's failure is in the result, and is never raised. It cannot raise a limit given here."""
        if (timeout is not None and not 0 < timeout <= 1e6) or (budget is not None and budget < 1):
            raise BadInput(f"A script's timeout and budget are above 0, not {timeout} and {budget}.")
        values = state.State(self.workspace.store.records, session)
        limits, images = self.limits, Images(self.workspace)
        try:
            code, options = read_script(code)
        except CtxmodeError as error:
            return Result(f"Script failed: {error}", error=str(error))
        seconds = _granted(
            options.timeout_ms and options.timeout_ms / 1000, timeout, limits.timeout, limits.max_timeout
        )
        tokens = int(_granted(options.max_output_tokens, budget, self._budget, limits.max_budget))
        gate = Gate(self._toolbox, approve or self._approve)
        worker = self._workers.take()
        script = Execution(worker, gate, self._questions(values, images, gate), limits)
        self._running.add(gate)
        try:
            script.run(code, seconds, cancel)
        finally:
            self._running.discard(gate)
            self._workers.give_back(worker, is_sound=script.is_worker_sound)
        result = Result("", None, self._mask(script.error), script.line, images=list(images.shown.values()))
        if result.ok:
            try:
                values.commit()
                result.value = script.value
            except CtxmodeError as error:
                result.error = str(error)
        if calls := list(gate.calls):
            log.keep(self.workspace.store.records, session, calls, self._mask)
            result.calls = calls
        if script.unawaited:
            gate.notes.add(f"{script.unawaited} calls were not awaited, and were cancelled.")
        present(result, self._mask("\n".join(script.pieces)), sorted(gate.notes), tokens, self.workspace)
        return result

    def fork(self, session: str, new: str) -> None:
        """Start the session `new` with what `session` has stored. From then on neither sees the other."""
        state.fork(self.workspace.store.records, session, new)

    def log(self, limit: int = 20) -> list[log.Logged]:
        """The calls of the latest scripts that made any, oldest first."""
        return log.latest(self.workspace.store.records, limit)

    def close(self) -> None:
        for gate in list(self._running):
            gate.end()
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _questions(self, values: state.State, images: Images, gate: Gate) -> Questions:
        return {
            "load": values.load,
            "store": values.store,
            "image": images.show,
            "models": partial(available_models, self.workspace.settings),
            "searchTools": partial(self._discovery.search, gate),
            "describeTool": partial(self._discovery.describe, gate),
            "describeNamespace": partial(self._discovery.describe_namespace, gate),
            "ALL_TOOLS": partial(self._discovery.everything, gate),
        }


def _granted(asked: float | None, given: float | None, usual: float, most: float) -> float:
    """A script gets what it asks for, up to what its caller gives, or else to the most that is set."""
    return min(asked, given or max(most, usual)) if asked else given or usual


def _as_tools(given: Iterable[Function] | Mapping[str, Function]) -> list[Tool]:
    named = given.items() if isinstance(given, Mapping) else [("", one) for one in given]
    tools = [
        msgspec.structs.replace(one, name=name or one.name) if isinstance(one, Tool) else tool(one, name=name)
        for name, one in named
    ]
    if len({one.name for one in tools}) < len(tools):
        raise BadInput("Two tools have one name. Pass a dict of distinct names to functions.")
    return tools
