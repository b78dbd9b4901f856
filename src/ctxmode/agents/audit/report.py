"""An audit's findings, as text and as data."""

from datetime import date
from typing import Literal, NamedTuple, get_args

from msgspec import Struct, field
from rich.cells import cell_len

from ctxmode.agents.audit.parts import Json, Kind, Measurement, Part
from ctxmode.agents.audit.usage import RECENT_DAYS

FEWEST_SESSIONS = 10
"""How many sessions must have had a part on offer, for its lack of use to mean anything."""

_PROPOSED = {"off": "can be turned off", "gateway": "can go behind the gateway"}
_DONE = {"off": "turned off", "gateway": "now behind the gateway"}
_WIDEST_NAME = 40


class Change(NamedTuple):
    """What becomes of a part."""

    part: Part
    action: Literal["off", "gateway"]


class Report(Struct):
    """The request as it was, the changes, and once they are made, the request as it is."""

    host: str
    sessions: int
    before: Measurement
    changes: list[Change] = field(default_factory=list)
    after: Measurement | None = None
    diff: str = ""

    def as_data(self) -> Json:
        parts = [
            {
                "kind": part.kind,
                "name": part.name,
                "tokens": part.tokens,
                "deferred": part.is_deferred,
                "last_used": _day(part.last_used) if part.last_used else None,
                "unused_in": part.unused_in,
                "action": self._action(part),
                "note": part.note,
            }
            for part in self._sorted_parts()
        ]
        return {
            "host": self.host,
            "version": self.before.version,
            "model": self.before.model,
            "sandboxed": self.before.is_sandboxed,
            "transcripts": self.sessions,
            "before": self.before.tokens,
            "after": self.after.tokens if self.after else None,
            "applied": self.after is not None,
            "parts": parts,
        }

    def as_text(self) -> str:
        before = self.before
        width = min(max(cell_len(part.name) for part in before.parts), _WIDEST_NAME)
        lines = [
            f"{self.host} {before.version} ({before.model}) starts with {before.tokens:,} tokens.",
            "",
            f"{'tokens':>7}  {'kind':<12}  {'name':<{width}}  last use",
        ]
        for part in self._sorted_parts():
            tokens = "?" if part.tokens is None else f"{part.tokens:,}"
            name = part.name + " " * (width - cell_len(part.name))
            row = f"{tokens:>7}  {part.kind:<12}  {name}  {_last_use(part):<14}"
            lines.append(f"{row}  {self._remarks(part)}".rstrip())
        if self.diff:
            lines += ["", self.diff]
        return "\n".join([*lines, "", self._conclusion()])

    def _sorted_parts(self) -> list[Part]:
        kinds = get_args(Kind)
        return sorted(self.before.parts, key=lambda part: (kinds.index(part.kind), -(part.tokens or 0)))

    def _action(self, part: Part) -> str | None:
        return next((change.action for change in self.changes if change.part is part), None)

    def _remarks(self, part: Part) -> str:
        phrases = _DONE if self.after else _PROPOSED
        remarks = ["deferred" if part.is_deferred else "", phrases.get(self._action(part) or ""), part.note]
        return "; ".join(filter(None, remarks))

    def _conclusion(self) -> str:
        if self.after:
            saved = 1 - self.after.tokens / self.before.tokens
            return (
                f"Before: {self.before.tokens:,} tokens. After: {self.after.tokens:,} ({saved:.0%} less). "
                f"Restart {self.host}.\nTo take it back: ctxmode audit {self.host} --undo"
            )
        evidence = f"Sessions in the last {RECENT_DAYS} days: {self.sessions}."
        if self.sessions < FEWEST_SESSIONS:
            return f"{evidence} It takes {FEWEST_SESSIONS} to tell what you never use, so nothing is changed."
        if not self.changes:
            return f"{evidence} Nothing that can go was on offer in {FEWEST_SESSIONS} of them and never used."
        tokens = sum(change.part.tokens or 0 for change in self.changes)
        return f"{evidence} To save about {tokens:,} tokens a request: ctxmode audit {self.host} --apply"


def _last_use(part: Part) -> str:
    if part.kind in ("system", "instructions"):
        return "always"
    if part.last_used:
        return _day(part.last_used)
    return f"none in {part.unused_in}" if part.unused_in else "unknown"


def _day(seconds: float) -> str:
    return date.fromtimestamp(seconds).isoformat()
