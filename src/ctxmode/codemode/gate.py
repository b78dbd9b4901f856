"""The one gate: it finds the tool, applies the user's lists, asks for approval, and records the call."""

import difflib
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Literal

import msgspec

from ctxmode.codemode.gateway.gateway import Gateway
from ctxmode.codemode.gateway.server import PREFIX
from ctxmode.codemode.tools.tool import LONGEST_NAME, Caller, Rules, Tool
from ctxmode.errors import BadInput, Denied, NotFound

Approval = bool | Literal["always"]
"""A person's answer. "always" approves that tool for the rest of the script."""
Approve = Callable[[str, dict[str, Any]], Approval]
"""Asked with a tool's name and arguments."""

_RECORDED_ARGUMENT_BYTES = 1200
_GRACE_SECONDS = 0.2


class Call(msgspec.Struct, gc=False):
    """The record of one tool call."""

    tool: str
    arguments: str
    """The start of their JSON."""
    status: Literal["ok", "failed", "denied", "cancelled"] = "cancelled"
    changes: bool = False
    """Whether it reached a tool that is not read-only."""
    milliseconds: float = 0.0


class Toolbox:
    """Every tool that the rules leave: the local ones, and those of upstream servers."""

    def __init__(self, tools: Iterable[Tool], gateway: Gateway, rules: Rules) -> None:
        self.gateway = gateway
        self.rules = rules
        self.local = {tool.name: tool for tool in tools if not rules.denies(tool.name)}

    def listed(self, caller: Caller, namespace: str = "") -> list[Tool]:
        """One server's tools, or all tools."""
        offered = self.gateway.tools(caller, namespace)
        upstream = [tool for tool in offered if not self.rules.denies(*tool.names)]
        if namespace:
            return upstream
        return [*self.local.values(), *upstream]

    def find(self, name: str, caller: Caller, *, live: bool) -> Tool:
        """With `live`, an upstream tool is as its running server describes it, rather than as cached."""
        if name in self.local:
            return self.local[name]
        if name.startswith(PREFIX):
            tool = self.gateway.find(name, caller, live=live)
            self._check_rules(name, tool.names)
            return tool

        self._check_rules(name, [name])
        if name == "codemode":
            raise Denied("A script cannot start another script.")
        name = name[:LONGEST_NAME]
        nearest = difflib.get_close_matches(name, self.local)
        hint = f"Nearest: {', '.join(nearest)}. " if nearest else ""
        raise NotFound(f"No tool named {name}. {hint}Look for one with searchTools(query).")

    def _check_rules(self, name: str, spellings: Iterable[str]) -> None:
        if self.rules.denies(*spellings):
            raise Denied(f"The user's rules deny {name}: see `deny` and `only` under [codemode].")


class Gate(Caller):
    """The calls of one script."""

    def __init__(self, toolbox: Toolbox, approve: Approve | None) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self._toolbox = toolbox
        self._approve = approve
        self._always_approved: set[str] = set()
        self._was_refused = False
        self._approval_lock = threading.Lock()
        self._seconds_waited = 0.0
        self._waiting_since: float | None = None

    @property
    def seconds_awaiting_approval(self) -> float:
        """How long the script has waited for a person, which its time limit leaves out."""
        since = self._waiting_since
        if since is None:
            return self._seconds_waited
        return self._seconds_waited + time.monotonic() - since

    def call(self, name: str, values: list[Any]) -> Any:
        """Call a tool with the values that the script passed."""
        started = time.perf_counter()
        record = Call(name[:LONGEST_NAME], _recorded(values))
        self.calls.append(record)
        try:
            tool = self._toolbox.find(name, self, live=True)
            arguments = _named_arguments(tool, values)
            if tool.needs_approval and not self._toolbox.rules.allows(*tool.names):
                self._require_approval(tool, arguments)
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

    def _require_approval(self, tool: Tool, arguments: dict[str, Any]) -> None:
        if self._approve is None:
            raise Denied(
                f"{tool.name} is not marked read-only, and nobody can be asked to approve it. The user can "
                f"add it to `allow` under [servers.{tool.namespace}] in config.toml."
            )
        with self._approval_lock:
            if self._was_refused:
                time.sleep(_GRACE_SECONDS)  # a refusal usually ends the script, and with it the questions
            self.check()
            if tool.name in self._always_approved:
                return

            self._waiting_since = time.monotonic()
            try:
                answer = self._approve(tool.name, arguments)
            finally:
                self._seconds_waited = self.seconds_awaiting_approval
                self._waiting_since = None

            self._was_refused = answer is not True and answer != "always"
            if self._was_refused:
                raise Denied(f"The user did not approve this call of {tool.name}.")
            if answer == "always":
                self._always_approved.add(tool.name)


def _recorded(values: list[Any]) -> str:
    shown: object = values[0] if len(values) == 1 else values or {}
    return msgspec.json.encode(shown)[:_RECORDED_ARGUMENT_BYTES].decode(errors="ignore")


def _named_arguments(tool: Tool, values: list[Any]) -> dict[str, Any]:
    """A tool takes one object. Models also write `read("a.txt")`, so plain values fill its keys in order."""
    if len(values) == 1 and isinstance(values[0], dict | None):
        return values[0] or {}
    keys = list(tool.parameters)
    if len(values) > len(keys):
        raise BadInput(f"{tool.name} takes one object: {{{', '.join(keys)}}}.")
    return dict(zip(keys, values, strict=False))
