"""`Codemode`: runs scripts against a set of tools."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from ctxmode.codemode import call_log, stored_values
from ctxmode.codemode.discovery import Discovery
from ctxmode.codemode.execution import Execution, SyncFunctions
from ctxmode.codemode.gate import Approve, Call, Gate, Toolbox
from ctxmode.codemode.gateway.gateway import Gateway
from ctxmode.codemode.images import Images
from ctxmode.codemode.pool import WorkerPool
from ctxmode.codemode.result import Result, render
from ctxmode.codemode.script import read_script
from ctxmode.codemode.settings import CodemodeSettings
from ctxmode.codemode.stored_values import StoredValues
from ctxmode.codemode.tools.builtin import builtin_tools
from ctxmode.codemode.tools.functions import tool
from ctxmode.codemode.tools.models import available_models
from ctxmode.codemode.tools.tool import LONGEST_TIMEOUT, MB, Tool
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput, Conflict, CtxmodeError
from ctxmode.masking.secrets import mask_secrets
from ctxmode.sources.ingest import MaskingSettings
from ctxmode.workspace import Workspace

Function = Callable[..., Any] | Tool
# These count as read-only, yet a second call would write $TMPDIR again, or be paid for again.
_NEVER_REPEATED = ("bash", "models.classify", "models.generateImages")


class _Attempt(NamedTuple):
    """One run of a script, before its text is rendered."""

    result: Result
    output: str
    notes: set[str]
    had_conflict: bool
    """Whether another script stored first over a value that this one had loaded."""


class Codemode:
    """Runs scripts. Safe to share between threads. Close it, to end its worker and the servers it started.

    Args:
        tools: Functions or `Tool`s, as a list or by name. Scripts then have only those.
        workspace: Where outputs and stored values are kept. By default, the project's.
        builtins: Whether scripts have the built-in tools and the configured servers. By default, only when
            `tools` is not given.
        approve: Asked with a tool's name and arguments before a call that needs approval. It returns True,
            False, or "always" for the rest of that script.

    Raises:
        BadInput: A function cannot be a tool, two tools have one name, or a setting is wrong.
        Unavailable: The script engine is not installed.
    """

    def __init__(
        self,
        tools: Iterable[Function] | Mapping[str, Function] | None = None,
        *,
        workspace: Workspace | None = None,
        builtins: bool | None = None,
        approve: Approve | None = None,
    ) -> None:
        if builtins is None:
            builtins = tools is None
        user_tools = _as_tools(tools or ())
        self._approve = approve
        self._running: set[Gate] = set()

        with ExitStack() as closing:
            workspace = workspace or closing.enter_context(Workspace())
            settings = workspace.settings
            if workspace.access.is_owner:
                workspace = workspace.acting_for(Access.for_model(settings))
            self.workspace = workspace
            self.limits = settings.section("codemode", CodemodeSettings)
            self._masks_secrets = settings.section("masking", MaskingSettings).secrets

            self._pool = WorkerPool(self.limits.memory_mb * MB)
            closing.callback(self._pool.close)

            built_in = builtin_tools(workspace, self.limits.bash, closing) if builtins else []
            servers: dict[str, Any] = {}
            if builtins and workspace.access.live:
                servers = settings.section("servers", dict[str, Any])
            gateway = Gateway(servers, workspace)
            closing.callback(gateway.close)

            self._toolbox = Toolbox([*built_in, *user_tools], gateway, self.limits)
            self._discovery = Discovery(self._toolbox, user_tools, workspace)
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
        """Run a script. Its failure is in the result, and is never raised.

        Args:
            code: JavaScript: the body of an async function.
            session: The id of the conversation whose values `store` and `load` use.
            timeout: The most seconds that it may take. The script cannot raise this.
            budget: The most tokens that the result's text may have. The script cannot raise this.
            approve: In place of the one given to the constructor.
            cancel: Set it from another thread to end the script.

        Raises:
            BadInput: The timeout or budget is not above 0, or the session's id is not usable.
        """
        _check_limits(timeout, budget)
        stored_values.check_session(session)
        try:
            code, options = read_script(code)
        except CtxmodeError as error:
            return Result(f"Script failed: {error}", error=str(error))
        seconds = _granted(options.seconds, timeout, usual=self.limits.timeout, most=self.limits.max_timeout)
        tokens = _granted(
            options.max_output_tokens,
            budget,
            usual=self.workspace.settings.budget,
            most=self.limits.max_budget,
        )

        deadline = time.monotonic() + seconds
        while True:
            gate = Gate(self._toolbox, approve or self._approve)
            attempt = self._attempt(code, gate, session=session, seconds=seconds, cancel=cancel)
            seconds = deadline - time.monotonic()
            if not (attempt.had_conflict and _can_repeat(attempt.result.calls) and seconds > 0):
                break

        text, handle = render(
            attempt.result,
            output=attempt.output,
            notes=sorted(map(self._mask, attempt.notes)),
            budget=int(tokens),
            workspace=self.workspace,
        )
        return replace(attempt.result, text=text, handle=handle)

    def fork(self, session: str, new: str) -> None:
        """Start a session with what another has stored. From then on neither sees the other's writes.

        Args:
            session: The id of the session to copy.
            new: The id of the new one.

        Raises:
            Conflict: `new` has already stored something.
        """
        stored_values.fork(self.workspace.store.records, session, new)

    def log(self, limit: int = 20) -> list[call_log.LogEntry]:
        """The calls of the latest scripts that made any, oldest first.

        Args:
            limit: The most scripts to return.
        """
        return call_log.latest(self.workspace.store.records, limit)

    def close(self) -> None:
        """End its scripts, workers and servers. A `with` block does this as it ends."""
        for gate in list(self._running):
            gate.end()
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(
        self, code: str, gate: Gate, *, session: str, seconds: float, cancel: threading.Event | None
    ) -> _Attempt:
        records = self.workspace.store.records
        values = StoredValues(records, session)
        images = Images(self.workspace)
        functions = self._sync_functions(values, images, gate)

        worker = self._pool.take()
        execution = Execution(code, worker=worker, gate=gate, functions=functions, limits=self.limits)
        self._running.add(gate)
        try:
            execution.run(seconds, cancel)
        finally:
            self._running.discard(gate)
            self._pool.give_back(worker, is_reusable=execution.is_worker_reusable)

        result = Result(
            text="",
            error=self._mask(execution.error),
            line=execution.line,
            images=list(images.shown.values()),
            calls=list(gate.calls),
        )
        had_conflict = False
        if result.ok:
            try:
                values.commit()
                result.value = execution.value
            except CtxmodeError as error:
                result.error = str(error)
                had_conflict = isinstance(error, Conflict)
        if result.calls:
            call_log.append(records, session, result.calls, mask=self._mask)
        if execution.unawaited_calls:
            gate.notes.add(f"{execution.unawaited_calls} calls were not awaited, and were cancelled.")
        output = self._mask("\n".join(execution.output))
        return _Attempt(result, output, notes=set(gate.notes), had_conflict=had_conflict)

    def _sync_functions(self, values: StoredValues, images: Images, gate: Gate) -> SyncFunctions:
        return {
            "load": values.load,
            "store": values.store,
            "image": images.show,
            "models": partial(available_models, self.workspace.settings),
            "searchTools": partial(self._discovery.search, gate),
            "describeTool": partial(self._discovery.describe, gate),
            "describeNamespace": partial(self._discovery.describe_namespace, gate),
            "ALL_TOOLS": partial(self._discovery.all_tools, gate),
        }

    def _mask(self, text: str) -> str:
        return mask_secrets(text) if self._masks_secrets else text


def _check_limits(timeout: float | None, budget: int | None) -> None:
    is_timeout_wrong = timeout is not None and not 0 < timeout <= LONGEST_TIMEOUT
    is_budget_wrong = budget is not None and budget < 1
    if is_timeout_wrong or is_budget_wrong:
        raise BadInput(f"A script's timeout and budget are above 0, not {timeout} and {budget}.")


def _granted(requested: float | None, given: float | None, *, usual: float, most: float) -> float:
    """A script gets what it requests, up to what its caller gives, or else to the most that is set."""
    if not requested:
        return given or usual
    return min(requested, given or max(most, usual))


def _can_repeat(calls: list[Call]) -> bool:
    return not any(call.changes or call.tool in _NEVER_REPEATED for call in calls)


def _as_tools(functions: Iterable[Function] | Mapping[str, Function]) -> list[Tool]:
    if isinstance(functions, Mapping):
        tools = [_as_tool(function, name) for name, function in functions.items()]
    else:
        tools = [_as_tool(function) for function in functions]
    names = {made.name for made in tools}
    if len(names) < len(tools):
        raise BadInput("Two tools have one name. Pass a dict of distinct names to functions.")
    return tools


def _as_tool(function: Function, name: str = "") -> Tool:
    if isinstance(function, Tool):
        return replace(function, name=name or function.name)
    return tool(function, name=name)
