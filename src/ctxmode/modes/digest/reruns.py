"""What changed since the last run of the same command: what was fixed, what is new, what still fails."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.readers.chunks import listed
from ctxmode.readers.findings.causes import without_numbers
from ctxmode.readers.findings.finding import DIAGNOSTIC, ERROR, TEST, Finding, Findings
from ctxmode.text.source import Source


class Rerun(NamedTuple):
    """The failures of a run beside those of the run before it."""

    earlier: str
    """The handle of the run before."""
    fixed: list[Finding]
    new: list[Finding]
    remaining: int

    def write(self, room: int) -> str:
        """One line, with `room` characters for each list of names."""
        parts = []
        for word, findings in (("fixed", self.fixed), ("new", self.new)):
            names = list(dict.fromkeys(map(_name, findings)))
            parts.append(f"{len(findings):,} {word}: {listed(names, room)}" if names else f"0 {word}")
        return f"[since {self.earlier}: {'; '.join(parts)}; {self.remaining:,} still failing]"

    def as_data(self) -> dict[str, Any]:
        return {
            "since": self.earlier,
            "fixed": [finding.as_data() for finding in self.fixed],
            "new": [finding.as_data() for finding in self.new],
            "still_failing": self.remaining,
        }


def compare_with_last_run(
    source: Source, request: Request[Any], findings_of: Callable[[Source], Findings]
) -> Rerun | None:
    """None for a first run, and where the two cannot be compared."""
    now = source.derive(findings_of)
    failures = _failures(now)
    has_passed = source.metadata.exit_code == 0
    if not source.metadata.origin.startswith("run:") or now.missed or not (failures or has_passed):
        return None
    versions = request.versions(source.metadata.origin)
    handles = [version.handle for version in versions]
    if source.handle not in handles[:-1]:
        return None
    last = versions[handles.index(source.handle) + 1]
    if not failures and not last.metadata.exit_code:
        return None
    try:
        before = request.open(last.handle).derive(findings_of)
    except CtxmodeError:
        return None  # it expired just now
    if now.is_partial or before.is_partial:
        return None
    earlier = _failures(before)
    kinds = {finding.kind for finding in failures}
    if not earlier or (TEST not in kinds and failures and any(finding.kind == TEST for finding in earlier)):
        return None  # tests that no longer compile were not fixed
    new = _without(failures, earlier)
    return Rerun(last.handle, _without(earlier, failures), new, len(failures) - len(new))


def _failures(findings: Findings) -> list[Finding]:
    return [item for item in findings.items if item.kind in (TEST, DIAGNOSTIC) and item.severity == ERROR]


def _without(findings: list[Finding], others: list[Finding]) -> list[Finding]:
    unmatched = Counter(map(_identity, others))
    left = []
    for finding in findings:
        unmatched[_identity(finding)] -= 1
        if unmatched[_identity(finding)] < 0:
            left.append(finding)
    return left


def _identity(finding: Finding) -> tuple[str, ...]:
    """What stays the same when an edit moves a diagnostic's line, or changes how a test fails."""
    if finding.kind == TEST:
        return finding.scope, finding.name
    return finding.name, finding.rule, without_numbers(finding.cause)


def _name(finding: Finding) -> str:
    return finding.name if finding.kind == TEST else f"{finding.place} {finding.rule}".strip()
