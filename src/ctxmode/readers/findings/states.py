"""Findings that are no failures: planned changes, a table's rows in an unusual state, a dump's threads."""

from collections import Counter
from itertools import pairwise

from ctxmode.readers.findings.causes import place_in
from ctxmode.readers.findings.finding import CHANGE, ERROR, NOTE, ROW, THREAD, WARNING, Finding
from ctxmode.readers.findings.scanning import Form, Lines, indent_of, verbose

_FEWEST_CHANGES = 3
_MOST_BLOCK_LINES = 200
_MOST_CONTEXT_LINES = 6
_FEWEST_ROWS = 10
_HEADER_WITHIN = 3  # lines
_SAMPLED_ROWS = 50
_REGULAR_SHARE = 0.9
_HEALTHY_SHARE = 0.5
_FEWEST_THREADS = 5

_CHANGE = Form(
    r"""
    \s* [#*~+-]* \s* (?P<name> [^\s.:/]*[.:/]\S*[^\s.,] ) \ (?:\(.*\)\ )?
    (?P<action> (?:is\ tainted,\ so\ )? (?:will|must|would)\ be\ (?P<verb>[a-z]+) [\w\ ,-]{0,30} ) $
    """,
    " be ",
)
_DESTRUCTIVE = ("destroyed", "replaced", "deleted", "removed", "dropped", "overwritten", "recreated")
_CHANGED_VALUE = verbose(r".* (?:\ ->\ |\#\ forces|\(because)")
_CELL_BREAK = verbose(r"\ {2,} | \t")
_FRACTION = Form(r"(\d+)/(\d+) $", "/")
_HEALTHY = (
    *("running", "ready", "active", "up", "ok", "healthy", "bound", "available", "online", "loaded"),
    *("completed", "succeeded", "success", "passed", "pass", "synced", "deployed", "unchanged"),
)
_THREAD = Form(
    r"""
      (?P<go> goroutine\ \d+ ) .*? \[ (?P<state>[^,\]]+) .* \]: $
    | "(?P<java>[^"]+)"\ .* \b(?:tid|prio)= | (?P<other> (?:Current\ t|T)hread\ (?:0x)?[\da-f]+ ) \ \( .* : $
    """,
    "goroutine ",
    " prio=",
    "hread ",
)


def planned_changes(lines: Lines) -> list[Finding]:
    """Lines such as `aws_db.main must be replaced`. What destroys something is the worst."""
    matches = list(lines.matching(_CHANGE))
    if len(matches) < _FEWEST_CHANGES:
        return []
    findings = []
    stops = [number for number, _ in matches[1:]] + [len(lines) + 1]
    for (number, match), stop in zip(matches, stops, strict=True):
        severity = WARNING if match["verb"] in _DESTRUCTIVE else NOTE
        finding = Finding(CHANGE, match["name"], number, severity=severity, cause=match["action"])
        last = number
        while last + 1 < min(stop, number + _MOST_BLOCK_LINES) and _continues(lines, last + 1):
            last += 1
        block = range(number, last + 1)
        changed = [line for line in block if _CHANGED_VALUE.match(lines[line])]
        finding.context = tuple(changed[:_MOST_CONTEXT_LINES])
        finding.blocks = (block,)
        findings.append(finding)
    return findings


def _continues(lines: Lines, number: int) -> bool:
    line = lines[number] or lines[number + 1]
    return indent_of(line) > 0 or line.startswith(("-", "+", "~"))


def unusual_rows(lines: Lines) -> list[Finding]:
    """In a table with a column that mostly says all is well, the rows where it does not."""
    if len(lines) < _FEWEST_ROWS:
        return []
    sample = [_cells(lines[number]) for number in range(2, len(lines) + 1, len(lines) // _SAMPLED_ROWS + 1)]
    width, count = Counter(map(len, sample)).most_common(1)[0]
    if width < 2 or count < _REGULAR_SHARE * len(sample):
        return []
    sample = [cells for cells in sample if len(cells) == width]
    columns = [
        column
        for column in range(1, width)
        if sum(_is_healthy(cells[column]) for cells in sample) > _HEALTHY_SHARE * len(sample)
    ]
    if not columns or len({cells[0] for cells in sample}) == 1:
        return []

    titles = (number for number in range(1, _HEADER_WITHIN + 1) if len(_cells(lines[number])) == width)
    heading = next(titles, 0)
    if heading and not all(_cells(lines[heading])[column].replace(" ", "").isalpha() for column in columns):
        heading = 0
    if heading and any(_is_healthy(cell) and not cell.isupper() for cell in _cells(lines[heading])[2:]):
        heading = 0
    names = _cells(lines[heading]) if heading else [""] * width
    name_column = next((column for column, name in enumerate(names) if name.upper() in ("NAME", "NAMES")), 0)
    findings = []
    for number in range(heading + 1, len(lines) + 1):
        cells = _cells(lines[number])
        if len(cells) != width or not any(map(str.isalnum, cells[0])):
            continue
        unusual = [column for column in columns if not _is_healthy(cells[column])]
        if unusual:
            state = ", ".join(f"{names[column]} {cells[column]}".strip() for column in unusual)
            is_done = any(cells[column].lower() in ("completed", "succeeded") for column in columns)
            severity = NOTE if is_done else WARNING
            findings.append(
                Finding(ROW, cells[name_column], number, severity=severity, cause=state, heading=heading)
            )
    return findings


def _cells(line: str) -> list[str]:
    return _CELL_BREAK.split(line.strip())


def _is_healthy(cell: str) -> bool:
    fraction = _FRACTION.match(cell)
    if fraction:
        return fraction[1] == fraction[2]
    return cell.partition(" ")[0].lower() in _HEALTHY and "unhealthy" not in cell


def threads(lines: Lines) -> list[Finding]:
    """The stacks of a dump. One that is in the user's own code is worse than one that idles in a library."""
    starts = dict(lines.matching(_THREAD))
    if len(starts) < _FEWEST_THREADS:
        return []
    findings = []
    for number, next_start in pairwise([*starts, len(lines) + 1]):
        stop = number + 1
        while stop < min(next_start, number + _MOST_BLOCK_LINES) and lines[stop]:
            stop += 1
        frames = range(number + 1, stop)
        own = [frame for frame in frames if place_in(lines[frame])]
        match = starts[number]
        name = match["go"] or match["java"] or match["other"]
        top = own[0] if own else number + 1
        if own and match["go"]:
            top -= 1  # a function stands above its file
        function = lines[top].strip().removeprefix("at ")
        cause = f"{match['state']} in {function.rpartition('(')[0]}" if match["go"] else function
        finding = Finding(THREAD, name, number, severity=ERROR if own else NOTE, cause=cause)
        if own:
            finding.place = place_in(lines[own[0]])
            finding.evidence = tuple(range(top, own[0] + 1))
            finding.context = tuple(own[1:_MOST_CONTEXT_LINES])
        finding.blocks = (range(number, stop),)
        findings.append(finding)
    return findings
