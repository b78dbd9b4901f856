"""Measures a host, decides what can go, changes its settings, and measures again."""

from pathlib import Path

from ctxmode.agents.audit.adapter import Adapter
from ctxmode.agents.audit.catalogues import Catalogues
from ctxmode.agents.audit.claude_code import ClaudeCodeAdapter
from ctxmode.agents.audit.codex import CodexAdapter
from ctxmode.agents.audit.measuring import measure
from ctxmode.agents.audit.parts import OUR_SERVER, Measurement, Part
from ctxmode.agents.audit.report import FEWEST_SESSIONS, Change, Report
from ctxmode.agents.audit.usage import Usage
from ctxmode.agents.install.installer import Installation
from ctxmode.agents.install.plan import Entry
from ctxmode.agents.server_import import gateway_table
from ctxmode.errors import BadInput
from ctxmode.settings import places

_ADAPTERS = {"claude-code": ClaudeCodeAdapter, "codex": CodexAdapter}
_GATEWAY_TOKENS = 1000  # our own tools, with room to spare
_SERVER_LINE_TOKENS = 50  # what the gateway says of one server, likewise
_OWNER_ONLY = 0o600


def audit(host: str, *, apply: bool = False, start_servers: bool = False) -> Report:
    """Measure a host's first request in the working folder.

    Args:
        host: One of `HOSTS`.
        apply: Make the changes that the report proposes, and measure again.
        start_servers: List MCP servers' tools outside the sandbox, with their keys and the network.

    Raises:
        NotFound: The host is not on PATH.
        Denied: The run could not be kept from providers, or a settings file is read-only.
        Unavailable: The host sent no request.
    """
    adapter = _ADAPTERS[host](Path(places.project_root()))
    catalogues = Catalogues(adapter.project, unconfined=start_servers)
    before = measure(adapter, catalogues)
    usage = Usage(adapter)
    usage.annotate(before)
    report = Report(host, sessions=len(usage.sessions), before=before)
    if report.sessions < FEWEST_SESSIONS:
        return report

    proposal = _Proposal(adapter, before)
    report.changes = proposal.switch_off_unused() + proposal.move_to_gateway()
    if apply and report.changes:
        report.diff = proposal.installation.diff()
        proposal.save()
        report.after = measure(adapter, catalogues)
    return report


class _Proposal:
    """Changes to a host's settings, worked out in memory."""

    def __init__(self, adapter: Adapter, measurement: Measurement) -> None:
        self._adapter = adapter
        self._measurement = measurement
        self._plan = adapter.host.plan(None)
        self._gateway_file = Path(places.user_settings_files()[0])
        self.installation = Installation(self._plan)

    def switch_off_unused(self) -> list[Change]:
        changes = []
        for part in self._measurement.parts:
            if part.unused_in >= FEWEST_SESSIONS and self._add(part, self._adapter.switch_off(part)):
                changes.append(Change(part, "off"))
        return changes

    def move_to_gateway(self) -> list[Change]:
        """The servers that stay, and whose definitions are sent whole."""
        movable = [part for part in self._measurement.parts if self._may_move(part)]
        setup = []
        if OUR_SERVER not in self._measurement.servers:
            if sum((part.tokens or 0) - _SERVER_LINE_TOKENS for part in movable) <= _GATEWAY_TOKENS:
                return []
            setup = [entry for entry in self._plan.entries if entry.path[-1] == OUR_SERVER]
        changes = []
        for part in movable:
            table = gateway_table(self._measurement.servers[part.name].entry)
            upstream = Entry(str(self._gateway_file), ("servers", part.name), table)
            if self._add(part, [*setup, upstream, *self._adapter.switch_off(part)]):
                changes.append(Change(part, "gateway"))
        return changes

    def save(self) -> None:
        has_new_servers = any(document.file == self._gateway_file for document in self.installation.changed())
        self.installation.save()
        if has_new_servers:  # whose entries may hold keys
            self._gateway_file.chmod(_OWNER_ONLY)

    def _may_move(self, part: Part) -> bool:
        is_costly = not part.is_deferred and (part.tokens or 0) > _SERVER_LINE_TOKENS
        if part.kind != "server" or not is_costly or part.unused_in >= FEWEST_SESSIONS:
            return False
        obstacle = self._adapter.obstacle_to_gateway(self._measurement.servers[part.name])
        if part.project:
            obstacle = "the gateway would offer it in every project"
        if obstacle:
            part.note = f"kept: {obstacle}"
        return not obstacle

    def _add(self, part: Part, entries: list[Entry]) -> bool:
        try:
            self.installation.add_audited(entries)
        except BadInput as error:
            part.note = f"kept: {error}"
            return False
        return bool(entries)
