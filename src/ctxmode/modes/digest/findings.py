"""Finds what an output reports, and chooses how much of its digest that gets."""

from dataclasses import replace
from typing import Any

from ctxmode.errors import BadInput
from ctxmode.modes.digest.examples import SPARE_TOKENS, RollDigest
from ctxmode.modes.digest.general import LEAST_BUDGET, general_digest
from ctxmode.modes.digest.reruns import Rerun, compare_with_last_run
from ctxmode.modes.digest.roll import Roll, call_for_rest
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.packing import header, pack
from ctxmode.readers import recognise
from ctxmode.readers.findings import LONGEST_OUTPUT, read_findings, read_report
from ctxmode.readers.findings.finding import DIAGNOSTIC, ERROR, MATCH, Findings
from ctxmode.readers.grep import matched_files
from ctxmode.text.source import Source
from ctxmode.text.tokens import count_tokens
from ctxmode.types import Slice

_LEAST_BUDGET = 200  # below which there is no room for both a roll and a cause
_NEVER_OUTPUT = ("code", "html", "git-log", "listing")
_MAIN_SHARE = 0.2  # of the lines, from which mere warnings are what an output is about
_FEWEST_IN_JOB = 3  # failures: fewer are quoted anyway
_JOB_CAUSE_TOKENS = 500  # kept for a CI job's own lines
_MOST_AS_DATA = 1000

# Shares of the budget.
_FILES_SHARE = 0.35
_ASIDE_SHARE = 0.08
_JOB_SHARE = 0.5  # of what those tokens leave
_RERUN_SHARE = 0.25  # in characters, for each list of names


def digest(source: Source, request: Request[Any], ranking: Bm25) -> Slice:
    """The digest of a text that does not fit its budget."""
    if request.params.pointer or request.budget < _LEAST_BUDGET:
        return general_digest(source, request, ranking)
    rerun = compare_with_last_run(source, request, findings_of)
    notes = [rerun.write(int(request.budget * _RERUN_SHARE))] if rerun else []
    roll = source.derive(_roll_of)
    if roll and source.derive(_are_main):
        cut = RollDigest(source, request, ranking, roll).cut(notes)
    else:
        cut = _general_with_notes(source, request, ranking, roll, notes)
    cut.data |= _as_data(roll, rerun)
    return cut


def page(source: Source, request: Request[Any], first: int) -> Slice:
    """The roll alone, from its `first` finding on.

    Raises:
        BadInput: There are not so many.
    """
    roll = None if source.is_binary else source.derive(_roll_of)
    if not roll or first > len(roll.order):
        count = len(roll.order) if roll else 0
        raise BadInput(f"{source.handle} has {count} findings, so none is number {first}. Ask for fewer.")
    head = header(source, request.recall)
    room = request.budget - count_tokens(head) - SPARE_TOKENS
    text = roll.write(
        room, call_for_rest(request.recall, source.handle), start=first - 1, stop=len(roll.order)
    )
    cut = pack(source, [], [], request.budget, f"{head}\n{text}")
    cut.data |= _as_data(roll, None, first - 1) | {"exit_code": source.metadata.exit_code}
    return cut


def findings_of(source: Source) -> Findings:
    """Documents, code and data have none, whatever they quote, unless they are a tool's report."""
    metadata = source.metadata
    has_failed = bool(metadata.exit_code) or metadata.is_error
    kind = source.derive(recognise).format
    if kind == "grep" and not has_failed:
        return Findings(matched_files(source))
    if len(source.buffer) > LONGEST_OUTPUT:
        return Findings([])
    if kind in _NEVER_OUTPUT and not has_failed:
        return read_report(source.text) if kind == "code" and source.text.startswith("<") else Findings([])
    if kind in ("log", "grep") or has_failed:
        return read_findings(source.text, list(source.lines), has_failed=has_failed)
    return read_report(source.text)


def _roll_of(source: Source) -> Roll | None:
    findings = source.derive(findings_of)
    return Roll(findings) if findings.items else None


def _are_main(source: Source) -> bool:
    """Whether the findings are what the output is about, and not some warnings along the way."""
    findings = source.derive(findings_of)
    if findings.items[0].kind == MATCH or findings.is_job:
        return False
    are_warnings = all(item.kind == DIAGNOSTIC and item.severity != ERROR for item in findings.items)
    if findings.is_report or not are_warnings:
        return True
    lines = sum(sum(map(len, item.blocks)) for item in findings.items)
    return lines > _MAIN_SHARE * len(source.lines)


def _as_data(roll: Roll | None, rerun: Rerun | None, start: int = 0) -> dict[str, Any]:
    order = roll.order if roll else []
    findings = [finding.as_data() for finding in order[start : start + _MOST_AS_DATA]]
    return {"findings": findings, "finding_count": len(order), "rerun": rerun.as_data() if rerun else None}


def _general_with_notes(
    source: Source, request: Request[Any], ranking: Bm25, roll: Roll | None, notes: list[str]
) -> Slice:
    """The general digest, under a short roll."""
    if roll:
        notes = [_short_roll(roll, request.budget, call_for_rest(request.recall, source.handle)), *notes]
    added = "".join(f"\n{note}" for note in notes if note)
    left = request.budget - count_tokens(added + "\n")
    if not added or left < LEAST_BUDGET:
        return general_digest(source, request, ranking)
    cut = general_digest(source, replace(request, budget=left), ranking)
    head, line_break, body = cut.text.partition("\n")
    if roll and roll.summary() in head:
        added = added.replace(f"\n[{roll.summary()}]", "")
    cut.text = head + added + line_break + body
    return cut


def _short_roll(roll: Roll, budget: int, call: str) -> str:
    """A search's files, the names of a CI job's failures, or a count of warnings."""
    worst = roll.groups[0].example
    if worst.kind == MATCH:
        return roll.write(int(budget * _FILES_SHARE), call)
    if not roll.findings.is_job:
        return roll.write(int(budget * _ASIDE_SHARE), call, stop=0)
    count = roll.worst_count
    if count < _FEWEST_IN_JOB or (worst.kind == DIAGNOSTIC and worst.severity != ERROR):
        return ""
    return roll.write(int((budget - _JOB_CAUSE_TOKENS) * _JOB_SHARE), call, stop=count)
