"""What is read from an output. These are plain classes, as a hook cannot afford to import more."""

from functools import lru_cache

TEST = "test"
DIAGNOSTIC = "diagnostic"
CHANGE = "change"
ROW = "row"
THREAD = "thread"
MATCH = "match"

ERROR = "error"
WARNING = "warning"
NOTE = "note"
SEVERITIES = (ERROR, WARNING, NOTE)
"""The worst first."""
_DATA_FIELDS = ("kind", "name", "scope", "severity", "rule", "place", "cause", "line", "heading", "count")


class Finding:
    """One thing that an output reports: a failing test, a diagnostic, a planned change, an unusual row.

    Lines of the output are counted from 1.

    Args:
        kind: One of the kinds above.
        name: What it is about: a test, a file, a resource.
        line: The line that announces it, or 0 in a JSON or XML report.
        severity: One of `SEVERITIES`.
        scope: What the name is inside: a test's file, class or suite.
        place: Where in the user's code it is, as `file:line`.
        rule: The tool's own name for what is wrong.
        cause: What the tool says of it, on one line.
        heading: The line that it stands under, such as its file's name or a table's header; or 0.
    """

    # An output may have a hundred thousand.
    __slots__ = (*_DATA_FIELDS, "evidence", "context", "blocks")

    def __init__(
        self,
        kind: str,
        name: str,
        line: int,
        *,
        severity: str = ERROR,
        scope: str = "",
        place: str = "",
        rule: str = "",
        cause: str = "",
        heading: int = 0,
    ) -> None:
        self.kind = kind
        self.name = name
        self.line = line
        self.severity = severity
        self.scope = scope
        self.place = place
        self.rule = rule
        self.cause = cause
        self.heading = heading
        self.evidence: tuple[int, ...] = ()
        """The few other lines without which it cannot be understood."""
        self.context: tuple[int, ...] = ()
        """The lines that are worth showing next."""
        self.blocks: tuple[range, ...] = (range(line, line + 1),) if line else ()
        """Each run of lines that is about it. A run starts with a line that names it."""
        self.count = 1
        """How many it stands for: a file's matches are one finding."""

    def as_data(self) -> dict[str, str | int]:
        """Its fields as JSON values, without the empty ones."""
        return {name: getattr(self, name) for name in _DATA_FIELDS if getattr(self, name)}


class Findings:
    """All that one output reports.

    Args:
        items: In the output's order.
        totals: The lines on which the tool sums up.
        missed: How many more failures the tool counts than were recognised.
        is_report: Whether it is JSON or XML, whose lines are not worth quoting.
    """

    def __init__(
        self,
        items: list[Finding],
        *,
        totals: list[int] | None = None,
        missed: int = 0,
        is_report: bool = False,
    ) -> None:
        self.items = items
        self.totals = totals or []
        self.missed = missed
        self.is_report = is_report
        self.is_partial = False
        """Whether the output had too many likely lines to read them all, so that there may be more."""
        self.is_job = False
        """Whether it is the log of a CI job, whose cause can lie in any of its commands."""


@lru_cache
def severity_of(word: str, default: str = ERROR) -> str:
    """A tool's word or sign for a severity, as one of ours."""
    word = word.lower()
    if word.startswith(("e", "fatal", "crit", "high", "block", "✖", "×", "✘", "x")):
        return ERROR
    if word.startswith(("w", "medium", "major", "⚠", "!", "deprec")):
        return WARNING
    return NOTE if word else default
