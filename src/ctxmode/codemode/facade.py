"""`Codemode`: runs scripts against a set of tools."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

import msgspec

from ctxmode.codemode import state
from ctxmode.codemode.discovery import Discovery
from ctxmode.codemode.execution import Execution
from ctxmode.codemode.images import Images
from ctxmode.codemode.process import Workers
from ctxmode.codemode.result import Result, present
from ctxmode.codemode.settings import CodemodeSettings
from ctxmode.codemode.source import read_script
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput, CtxmodeError
from ctxmode.modes.intake import MaskingSettings
from ctxmode.store.records import Write
from ctxmode.text.masking import mask_secrets
from ctxmode.toolsets.builtin import builtin_tools
from ctxmode.toolsets.functions import tool
from ctxmode.toolsets.gate import Approve, Call, Gate, Toolbox
from ctxmode.toolsets.models import available_models
from ctxmode.toolsets.tool import Tool
from ctxmode.toolsets.upstream.gateway import Gateway
from ctxmode.workspace import Workspace

Function = Callable[..., Any] | Tool
_LOG_SECONDS = 30 * 86400
_LOGGED = 300  # characters of a call's arguments


class Logged(msgspec.Struct):
    at: float
    session: str
    calls: list[Call]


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
            has_builtins = tools is None if builtins is None else builtins
            servers = (
                settings.section("servers", dict[str, Any]) if has_builtins and workspace.access.live else {}
            )
            gateway, own = Gateway(servers, workspace), _as_tools(tools or ())
            closing.callback(gateway.close)
            built_in = builtin_tools(workspace, self.limits.bash, closing) if has_builtins else []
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
        questions: dict[str, Callable[..., Any]] = {
            "load": values.load,
            "store": values.store,
            "image": images.show,
            "models": partial(available_models, self.workspace.settings),
            "searchTools": partial(self._discovery.search, gate),
            "describeTool": partial(self._discovery.describe, gate),
            "describeNamespace": partial(self._discovery.describe_namespace, gate),
            "ALL_TOOLS": partial(self._discovery.everything, gate),
        }
        worker = self._workers.take()
        script = Execution(worker, gate, lambda name, arguments: questions[name](*arguments), limits)
        self._running.add(gate)
        try:
            script.run(code, seconds, cancel)
        finally:
            self._running.discard(gate)
            self._workers.give_back(worker, is_sound=script.is_worker_sound)
        result = Result("", None, self._mask(script.error), script.line, images=list(images.shown.values()))
        try:
            if result.ok:
                values.commit()
        except CtxmodeError as error:
            result.error = str(error)
        result.calls = self._log(gate, session)
        if script.returned and result.ok:
            with suppress(ValueError):  # a script can replace the methods that spell its value
                result.value = json.loads(script.pieces[-1]) if script.returned == 2 else script.pieces[-1]
        if script.unawaited:
            gate.notes.add(f"{script.unawaited} calls were not awaited, and were cancelled.")
        present(result, self._mask("\n".join(script.pieces)), sorted(gate.notes), tokens, self.workspace)
        return result

    def fork(self, session: str, new: str) -> None:
        """Start the session `new` with what `session` has stored. From then on neither sees the other."""
        state.fork(self.workspace.store.records, session, new)

    def log(self, limit: int = 20) -> list[Logged]:
        """The calls of the latest scripts that made any, oldest first."""
        found = self.workspace.store.records.scan("script-calls", limit=limit, reverse=True)
        return [msgspec.json.decode(record.value, type=Logged) for record in reversed(found)]

    def close(self) -> None:
        for gate in list(self._running):
            gate.end()
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _log(self, gate: Gate, session: str) -> list[Call]:
        if calls := list(gate.calls):
            # JSON holds no line break, and masking keeps lines apart.
            masked = self._mask("\n".join([call.arguments for call in calls])).split("\n")
            for call, own in zip(calls, masked, strict=True):
                # Cut only now, as half a secret is not recognised.
                call.arguments = own if len(own) <= _LOGGED else f"{own[:_LOGGED]}…"
            key, now = f"{time.time_ns():020}-{os.urandom(4).hex()}", time.time()
            logged = msgspec.json.encode(Logged(now, session, calls))
            self.workspace.store.records.put(Write("script-calls", key, logged, expires=now + _LOG_SECONDS))
        return calls


def _granted(asked: float | None, given: float | None, usual: float, most: float) -> float:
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
