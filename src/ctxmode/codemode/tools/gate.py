"""The one gate: it finds the tool, applies the user's lists, asks for approval, and records the call."""

import difflib
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec

from ctxmode.codemode.gateway.gateway import Gateway
from ctxmode.codemode.gateway.server import PREFIX
from ctxmode.codemode.tools.tool import Caller, Rules, Tool
from ctxmode.errors import BadInput, Denied, NotFound

Approve = Callable[[str, dict[str, Any]], bool | Literal["always"]]
"""Asked with a tool's name and arguments. "always" approves that tool for the rest of the script."""
_KEPT_BYTES = 1200
_GRACE_SECONDS = 0.2


class Call(msgspec.Struct, gc=False):
    tool: str
    arguments: str
    """The start of their JSON."""
    status: Literal["ok", "failed", "denied", "cancelled"] = "cancelled"
    changes: bool = False
    """Whether it reached a tool that is not read-only."""
    milliseconds: float = 0.0


class Toolbox:
    """Every tool that the rules leave."""

    def __init__(self, tools: Iterable[Tool], gateway: Gateway, rules: Rules) -> None:
        self.gateway, self.rules = gateway, rules
        self.local = {tool.name: tool for tool in tools if not rules.denies(tool.name)}

    def listed(self, caller: Caller, namespace: str = "") -> list[Tool]:
        upstream = [
            tool
            for tool in self.gateway.tools(caller, namespace)
            if not self.rules.denies(tool.name, *tool.aliases)
        ]
        return upstream if namespace else [*self.local.values(), *upstream]

    def find(self, name: str, caller: Caller, *, live: bool) -> Tool:
        """With `live`, an upstream tool is as its running server describes it, rather than as cached."""
        if found := self.local.get(name):
            return found
        found = self.gateway.find(name, caller, live=live) if name.startswith(PREFIX) else None
        if self.rules.denies(*((found.name, *found.aliases) if found else (name,))):
            raise Denied(f"The user's rules deny {name}: see `deny` and `only` under [codemode].")
        if found:
            return found
        if name == "codemode":
            raise Denied("A script cannot start another script.")
        near = difflib.get_close_matches(name[:200], self.local, 3)
        hint = f"Nearest: {', '.join(near)}. " if near else ""
        raise NotFound(f"No tool named {name[:200]}. {hint}Look for one with searchTools(query).")


class Gate(Caller):
    """The calls of one script."""

    def __init__(self, toolbox: Toolbox, approve: Approve | None) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.notes: set[str] = set()
        """What the model should know beside the script's output."""
        self._toolbox, self._approve = toolbox, approve
        self._approved: set[str] = set()
        self._asking, self._was_refused = threading.Lock(), False
        self._asked_for, self._asking_since = 0.0, 0.0

    @property
    def seconds_asking(self) -> float:
        """How long the script has waited for a person, which its time limit leaves out."""
        since = self._asking_since
        return self._asked_for + (time.monotonic() - since if since else 0)

    def call(self, name: str, given: list[Any]) -> Any:
        started = time.perf_counter()
        shown = msgspec.json.encode(given[0] if len(given) == 1 else given or {})
        record = Call(name[:200], shown[:_KEPT_BYTES].decode(errors="ignore"))
        self.calls.append(record)
        try:
            tool = self._toolbox.find(name, self, live=True)
            arguments = _named(tool, given)
            if tool.needs_approval and not self._toolbox.rules.allows(tool.name, *tool.aliases):
                self._ask(tool, arguments)
            self.check()
            record.changes = not tool.read_only
            value = tool.call(arguments, self)
            record.status = "ok"
            return value
        except Exception as error:
            if not self.has_ended:
                record.status = "denied" if isinstance(error, Denied) else "failed"
            raise
        finally:
            record.milliseconds = (time.perf_counter() - started) * 1000

    def _ask(self, tool: Tool, arguments: dict[str, Any]) -> None:
        if self._approve is None:
            raise Denied(
                f"{tool.name} is not marked read-only, and nobody can be asked to approve it. The user can "
                f"add it to `allow` under [servers.{tool.namespace}] in config.toml."
            )
        with self._asking:
            if self._was_refused:
                time.sleep(_GRACE_SECONDS)  # a refusal usually ends the script, and with it the questions
            self.check()
            if tool.name in self._approved:
                return
            self._asking_since = time.monotonic()
            try:
                answer = self._approve(tool.name, arguments)
            finally:
                self._asked_for, self._asking_since = self.seconds_asking, 0.0
            self._was_refused = answer is not True and answer != "always"
            if answer == "always":
                self._approved.add(tool.name)
            elif self._was_refused:
                raise Denied(f"The user did not approve this call of {tool.name}.")


def _named(tool: Tool, given: list[Any]) -> dict[str, Any]:
    """A tool takes one object. Models also write `read("a.txt")`, so plain values fill its keys in order."""
    if len(given) == 1 and (given[0] is None or isinstance(given[0], dict)):
        return given[0] or {}
    keys = list(tool.parameters)
    if len(given) > len(keys):
        raise BadInput(f"{tool.name} takes one object: {{{', '.join(keys)}}}.")
    return dict(zip(keys, given, strict=False))
