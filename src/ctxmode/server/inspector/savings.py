"""The Savings view: the report of `ctxmode bill`, which holds that of `ctxmode stats`."""

from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.agents import ledger, transcripts
from ctxmode.agents.bill import render, report
from ctxmode.server.inspector.viewer import Viewer

_MOST_DAYS = 3660


class Savings(Struct):
    """What the last so many days cost, and what ctxmode saved in them."""

    days: Annotated[int, Meta(ge=1, le=_MOST_DAYS)] = 30

    def answer(self, viewer: Viewer) -> object:
        days = [date.today() - timedelta(back) for back in reversed(range(self.days))]
        # Transcripts are this machine's user's. A service's callers and its tenants never see them.
        is_local_user = viewer.workspace.access.is_owner and not viewer.tenant
        files = transcripts.find() if is_local_user else []
        bill = report.summarise(transcripts.read(files), viewer.workspace, since=days[0])
        return {
            "days": days,
            "bill": bill,
            "parts": render.part_lines(bill),
            "notes": render.notes(bill),
            "total": bill.saved.total if bill.saved else ledger.Total("total"),
        }
