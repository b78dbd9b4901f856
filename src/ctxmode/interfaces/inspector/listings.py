"""The answers that are one call of the workspace: what it holds, what a search finds, what was saved."""

from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.chat import MODES
from ctxmode.interfaces.inspector.viewer import Viewer
from ctxmode.modes.registry import parameter_names
from ctxmode.search.settings import SearchSettings
from ctxmode.sessions import ledger

_SOURCES = 200
_HIT_CHARACTERS = 4000
_GROUPS: tuple[ledger.Grouping, ...] = ("day", "tool", "command")


class About(Struct):
    def answer(self, viewer: Viewer) -> object:
        workspace, offered = viewer.workspace, viewer.modes
        modes = [mode for mode in workspace.modes if offered is None or mode.name in offered]
        return {
            "tenant": viewer.tenant,
            "tenants": workspace.store.tenants() if viewer.is_owner else [],
            "modes": {mode.name: parameter_names(mode) for mode in modes},
            "windows": list(MODES),
            "budget": workspace.settings.budget,
        }


class Sources(Struct):
    def answer(self, viewer: Viewer) -> object:
        workspace = viewer.workspace
        workspace.library.take_inbox()
        return [
            {
                "handle": handle,
                "captured": at,
                "name": about.name or about.title,
                "exit_code": about.exit_code,
            }
            for handle, at, about in workspace.store.sources.latest(_SOURCES)
            if workspace.access.may_show(about)
        ]


class Search(Struct):
    query: str
    limit: Annotated[int, Meta(ge=1, le=200)] = 10
    archive: bool = False

    def answer(self, viewer: Viewer) -> object:
        hits = viewer.workspace.search(self.query, self.limit, all=self.archive, explain=True)
        for hit in hits:
            hit.text = hit.text[:_HIT_CHARACTERS] + "…" * (len(hit.text) > _HIT_CHARACTERS)
        return {
            "hits": hits,
            "threshold": viewer.workspace.settings.section("search", SearchSettings).threshold,
        }


class Savings(Struct):
    days: Annotated[int, Meta(ge=1, le=3660)] = 30

    def answer(self, viewer: Viewer) -> object:
        days = [str(date.today() - timedelta(back)) for back in reversed(range(self.days))]
        entries = ledger.entries(viewer.workspace, days[0])
        by = {group: ledger.totals(entries, group) for group in _GROUPS}
        return {"days": days, "total": ledger.totals(entries)[0], "by": by}
