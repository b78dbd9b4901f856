"""The roll: every finding by name, grouped by cause, in as much detail as its room allows."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ctxmode.readers.chunks import counted, listed, shortened
from ctxmode.readers.findings.causes import shape_of
from ctxmode.readers.findings.finding import (
    CHANGE,
    DIAGNOSTIC,
    MATCH,
    ROW,
    SEVERITIES,
    TEST,
    THREAD,
    Finding,
    Findings,
)
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.tokens import count_within

_NOUNS = {TEST: "failing test", CHANGE: "planned change", ROW: "unusual row", THREAD: "thread"}
_LISTED_LESSER = 12  # a larger group that is not of the worst severity gets one example
_BULK = 100  # failing tests of one cause
_COMPARED_GROUPS = 60
_LONGEST_NAME = 160  # characters, as are the next four
_LONGEST_QUOTED_CAUSE = 120
_LONGEST_CAUSE = 300
_LONGEST_LABEL = 50
_LONGEST_SCOPES = 200
_EXPLAINED_GROUPS = 8  # in the barest style
_UNNAMED_SHARE = 0.8  # characters for each token of room, to count the groups that have no name in the roll
_CUT_MARK = "..."
_LAST_CHARACTER = chr(0x10FFFF)
_RANGE_ARGUMENT = lazy_regex(r'(?P<quote>"?)lines(?P=quote)(?P<sign>=|: )"A-B"')


class Group:
    """Findings of one kind, severity and cause. The first is their example."""

    def __init__(self, members: list[Finding]) -> None:
        self.members = members
        self.example = members[0]
        self.rank = SEVERITIES.index(self.example.severity)

    @cached_property
    def by_scope(self) -> str:
        """How many are in each file or suite, as the end of a row."""
        counts = Counter(finding.scope for finding in self.members if finding.scope).most_common()
        scopes = listed([f"{scope} ×{count:,}" for scope, count in counts], _LONGEST_SCOPES)
        return f", …; in {scopes}" if counts else ""


@dataclass(frozen=True)
class _Style:
    root: str = ""
    """The start that all paths share, to say once."""
    is_bare: bool = False
    """Whether to leave out folders, suites and line numbers."""
    causes: int | None = None
    """For how many groups to give the cause, if not for all."""


class Roll:
    """An output's findings in the order that they are named in, which no budget or question changes."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.groups = _most_distinct_first(_grouped(findings.items))
        self.worst = [group for group in self.groups if group.rank == self.groups[0].rank]
        self.worst_count = sum(len(group.members) for group in self.worst)
        """They are the first in `order`."""
        self._group_of = {finding: group for group in self.groups for finding in group.members}
        self.order: list[Finding] = []
        deferred: list[Finding] = []
        for rank in range(len(SEVERITIES)):
            groups = [group for group in self.groups if group.rank == rank]
            lesser = [group for group in groups if self._is_lesser(group)]
            self.order += [group.example for group in groups]
            self.order += _after_examples([group for group in groups if not self._is_lesser(group)])
            deferred += _after_examples(lesser)
        self.wanted = len(self.order)
        """How many are worth naming unasked."""
        self.order += deferred

    def summary(self) -> str:
        """How many there are of each kind."""
        counts = Counter[str]()
        for group in self.groups:
            kind = group.example.kind
            counts[_NOUNS.get(kind, group.example.severity)] += len(group.members)
        if self.groups[0].example.kind == MATCH:
            matches = sum(finding.count for finding in self.findings.items)
            return f"{counted(matches, 'match')} in {counted(len(self.order), 'file')}"
        text = ", ".join(counted(count, noun) for noun, count in counts.items())
        if self.findings.is_partial:
            text = f"at least {text}"
        if self.findings.missed:
            fate = "read" if self.findings.is_partial else "recognised"
            text += f"; the tool counts {self.findings.missed:,} more, which were not {fate}"
        return text

    def in_bulk(self) -> list[Group]:
        """The worst groups of tests that are so large that their names say nothing more than their files."""
        return [group for group in self.worst if group.example.kind == TEST and len(group.members) > _BULK]

    def write(self, room: int, call: str, *, start: int = 0, stop: int | None = None, spare: int = 0) -> str:
        """Lines of at most `room` tokens, or else only the summary.

        Args:
            room: The tokens that it may have.
            call: What lists the rest, from `call_for_rest`.
            spare: The part of that room which it takes only for names, and not for their paths.
            start: How many are named elsewhere: on earlier pages, or by quoting them.
            stop: How many to name at most, with those. By default, all that are wanted.
        """
        stop = min(self.wanted if stop is None else stop, start + max(room, 0))
        root = _common_root(self.order[start:stop])

        def text(end: int, style: _Style) -> str:
            return self._text(range(start, end), style, call, room)

        # A full path or scope is worth more than the name of a lesser finding, and less than any other name.
        worst = max(min(self.worst_count, stop), start)
        bare = _Style(is_bare=True)
        barest = _Style(is_bare=True, causes=_EXPLAINED_GROUPS)
        tries = [(_Style(), stop), (_Style(root), stop), (bare, stop), (bare, worst), (barest, worst)]
        tries.append((barest, start))
        if self.findings.is_job:  # its causes are quoted, and its room is small
            tries = [(_Style(is_bare=True, causes=0), start)]
        for style, least in tries:
            if count_within(text(least, style), room if style.is_bare else room - spare) is not None:
                ends = range(least + 1, stop + 1)
                more = bisect_left(ends, True, key=lambda end: count_within(text(end, style), room) is None)
                return text(least + more, style)
        return f"[{self.summary()}]"

    def _is_lesser(self, group: Group) -> bool:
        is_large = len(group.members) > _LISTED_LESSER
        return is_large and group.rank > self.groups[0].rank and group.example.kind != CHANGE

    def _text(self, named: range, style: _Style, call: str, room: int) -> str:
        members = defaultdict(list)
        for finding in self.order[named.start : named.stop]:
            members[self._group_of[finding]].append(finding)
        rows = [self.summary()]
        if style.root:
            rows[0] += f"; under {style.root}"
        groups = [group for group in self.groups if group in members]
        bulk = [] if self.findings.is_job else self.in_bulk()
        for position, group in enumerate(groups):
            is_explained = style.causes is None or position < style.causes
            row = _row(group, members[group], style, is_explained=is_explained)
            if not named.start and group in bulk and len(members[group]) < len(group.members):
                row += group.by_scope
            rows.append(row)
        if named.stop < len(self.order):
            seen = {self._group_of[finding] for finding in self.order[: named.stop]}
            unseen = [group for group in self.groups if group not in seen][:room]
            is_aside = unseen and unseen[0].example.kind != self.groups[0].example.kind
            unnamed = [_label(group) for group in unseen if group.example.rule or not is_aside]
            if unnamed and unnamed[0] and not self.findings.is_job:
                rows.append("also " + listed(unnamed, int(room * _UNNAMED_SHARE)))
            count = f"{named.stop:,} of {len(self.order):,} named"
            if named.stop and named.stop >= self.worst_count:
                count += ", all the worst among them"
            rows.append(f"{count}; the rest: {call.replace('FIRST', str(named.stop + 1))}")
        return "\n".join(f"[{row}]" for row in rows)


def call_for_rest(recall: str, handle: str) -> str:
    """The call that lists findings from FIRST on, in the words of the caller's own interface."""
    call = recall.removeprefix("more: ").replace("--lines A-B", "-p findings=FIRST")
    call = _RANGE_ARGUMENT.sub(r'\g<quote>params\g<quote>\g<sign>{"findings": FIRST}', call)
    if "FIRST" not in call:
        call += " with findings=FIRST"
    return call.replace("HANDLE", handle)


def _grouped(findings: list[Finding]) -> list[Group]:
    """Failures are alike when their causes have one shape. Lesser diagnostics need only share a rule."""
    shapes: dict[str, str] = {}
    rules: dict[str, str] = {}
    completed = _completed({finding.cause for finding in findings if finding.kind == TEST})
    for finding in findings:
        cause = finding.cause
        if cause not in shapes:
            is_state = finding.kind in (CHANGE, ROW, THREAD)
            whole = completed.get(cause, cause)
            shapes[cause] = cause if is_state else shape_of(whole, keeps_sentences=finding.kind == TEST)
        if finding.rule:  # some compilers name a rule only the first time
            rules.setdefault(shapes[cause], finding.rule)
    groups = defaultdict(list)
    for finding in findings:
        shape = shapes[finding.cause]
        rule = finding.rule or rules.get(shape, "")
        if rule and finding.severity != SEVERITIES[0]:
            shape = ""
        groups[finding.kind, finding.severity, rule, shape].append(finding)
    return [Group(members) for members in groups.values()]


def _completed(causes: set[str]) -> dict[str, str]:
    """A runner cuts causes to its window's width. For each such cause, the one longest that it starts."""
    if not any(cause.endswith(_CUT_MARK) for cause in causes):
        return {}
    by_start = {cause.removesuffix(_CUT_MARK): cause for cause in sorted(causes)}
    starts = sorted(by_start)
    completed: dict[str, str] = {}
    for index, start in reversed(list(enumerate(starts))):
        last = bisect_left(starts, start + _LAST_CHARACTER) - 1
        if last > index and by_start[start].endswith(_CUT_MARK):
            ends = (by_start[starts[index + 1]], by_start[starts[last]])
            wholes = {completed.get(cause, cause) for cause in ends}
            if len(wholes) == 1:
                completed[by_start[start]] = wholes.pop()
    return completed


def _most_distinct_first(groups: list[Group]) -> list[Group]:
    """The worst first. Of those, the output's first, and then each that is least like all before it."""
    ordered = []
    for rank in range(len(SEVERITIES)):
        peers = [group for group in groups if group.rank == rank]
        words = {group: _words(group) for group in peers[:_COMPARED_GROUPS]}
        heard: set[str] = set()
        while words:
            newest = max(words, key=lambda group: len(words[group] - heard) / len(words[group]))
            heard |= words.pop(newest)
            ordered.append(newest)
        ordered += peers[_COMPARED_GROUPS:]
    return ordered


def _words(group: Group) -> set[str]:
    return {group.example.rule, *shape_of(group.example.cause, keeps_sentences=True).split()}


def _after_examples(groups: list[Group]) -> list[Finding]:
    """Small groups first, as a whole list is of more use than part of one; and a file's repeats last."""
    firsts: list[Finding] = []
    repeats: list[Finding] = []
    for group in sorted(groups, key=lambda group: len(group.members)):
        names = {group.example.name}
        for finding in group.members[1:]:
            is_repeat = finding.kind == DIAGNOSTIC and finding.name in names
            (repeats if is_repeat else firsts).append(finding)
            names.add(finding.name)
    return firsts + repeats


def _common_root(findings: Sequence[Finding]) -> str:
    paths = {finding.scope if finding.kind == TEST else finding.name for finding in findings}
    folders = zip(*(path.split("/")[:-1] for path in paths), strict=False)
    shared = takewhile(lambda steps: len(set(steps)) == 1, folders)
    return "".join(f"{steps[0]}/" for steps in shared)


def _label(group: Group) -> str:
    label = group.example.rule or shortened(group.example.cause, _LONGEST_LABEL)
    return f"{label} ×{len(group.members):,}" if label else ""


def _row(group: Group, named: list[Finding], style: _Style, *, is_explained: bool) -> str:
    """`×3 NAME: its cause; alike: NAME, NAME`, after the severity and rule of a diagnostic."""
    first = named[0]
    if first.kind == MATCH:
        return _names(named, style)
    start = [first.severity, group.example.rule] if first.kind == DIAGNOSTIC else []
    if len(group.members) > 1:
        start.append(f"×{len(group.members):,}")
    if not first.cause or not is_explained:
        return " ".join(filter(None, [*start, _names(named, style)]))
    longest = _LONGEST_QUOTED_CAUSE if first.evidence and first.kind == TEST else _LONGEST_CAUSE
    row = " ".join(filter(None, [*start, f"{_names([first], style)}: {_both_ends(first.cause, longest)}"]))
    if first.kind == TEST and first.place and not first.evidence and not style.is_bare:
        row += f" at {first.place.removeprefix(style.root)}"
    return f"{row}; alike: {_names(named[1:], style)}" if named[1:] else row


def _both_ends(cause: str, size: int) -> str:
    """A cause starts with its kind, and often ends with the values that differ."""
    if len(cause) <= size:
        return cause
    return f"{cause[: size // 2]}…{cause[-size // 2 :]}"


def _names(findings: list[Finding], style: _Style) -> str:
    """Tests under their scope, and diagnostics as a file with its lines."""
    parts: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        name = shortened(finding.name, _LONGEST_NAME)
        if finding.kind == DIAGNOSTIC:
            parts[_path(finding.name, style)].append(finding.place.rpartition(":")[2])
        elif finding.kind == MATCH:
            name = finding.name.removeprefix(style.root)
            parts[""].append(f"{name} ×{finding.count:,}" if finding.count > 1 else name)
        else:
            parts["" if style.is_bare else finding.scope.removeprefix(style.root)].append(name)
    if findings[0].kind != DIAGNOSTIC:
        return "; ".join(
            f"{scope} › {', '.join(names)}".removeprefix(" › ") for scope, names in parts.items()
        )
    if style.is_bare:
        return " ".join(parts)
    return " ".join(f"{file}:{','.join(dict.fromkeys(numbers))}" for file, numbers in parts.items())


def _path(file: str, style: _Style) -> str:
    """At its barest, a file's own name, with its folder where that name says little."""
    if not style.is_bare:
        return file.removeprefix(style.root)
    steps = file.replace("\\", "/").split("/")
    is_common = steps[-1].partition(".")[0] in ("index", "mod", "main", "lib", "__init__", "page", "utils")
    return "/".join(steps[-2:]) if is_common else steps[-1]
