"""Failed tests. A runner names one up to three times, so its mentions are joined, and the fullest is kept."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from ctxmode.readers.findings import mentions as forms
from ctxmode.readers.findings.causes import STATED, UNEXPLAINED, Explanation, is_error, place_in
from ctxmode.readers.findings.finding import TEST, Finding
from ctxmode.readers.findings.mentions import Mention, find_mentions, mentions_by_count
from ctxmode.readers.findings.scanning import Form, Lines, indent_of, verbose

_MOST_SEARCHED_LINES = 50_000
_MOST_CANDIDATES = 1000  # lines that end with the same word as a name
_MOST_ECHOES = 4
_SUITE_WITHIN = 2000  # lines above a failed test, in which its suite's name is looked for
_TREE_MARKS = ("▶", "# Subtest", "ok ", "not ok ", "✔", "✖")
_WORD = verbose(r"[^\W_]+")
_FILE_OR_PACKAGE = Form(r"(?: \S+\.[a-z]{1,4} | [\w.-]+\.[a-z]+/\S+ ) (?:\ +[(\[].*)? $", ".")
_NAME_THEN_SCOPE = Form(
    r"(?P<name>\w+(?:\[.*\])?) \ ? \( (?P<scope>[\w.$]+?) (?:\.(?P=name))? \) (?P<case>\ .*)? $", "("
)
_PATH_THEN_NAME = Form(r"(?P<scope> .+ ) \ [>›»] \ (?P<name> .+ )", " > ", " › ", " » ")
_SCOPE_THEN_NAME = Form(
    r"""
    (?P<scope> [^\s\[(]+ ) (?: :: | \# | \.(?=[A-Za-z_]\w{4}) )
    (?P<name> \w+ (?: [\[(/].* | \ with\ data.* )? ) $
    """,
    *("::", "#", "."),
)


class _Test:
    """One test's mentions. The first has its fullest name."""

    __slots__ = ("echoes", "mentions", "name", "scope")

    def __init__(self, mention: Mention, scope: str, name: str) -> None:
        self.mentions = [mention]
        self.echoes: tuple[Mention, ...] = ()
        self.scope = scope
        self.name = name


class _Endings:
    """Finds lines by how they end, as quickly when thousands of names have the same last word.

    Args:
        lines: The output.
        numbers: The lines to find among.
        words: Those that a title may end with.
    """

    def __init__(self, lines: Lines, numbers: Iterable[int], words: set[str]) -> None:
        self._by_last_word = defaultdict[str, list[tuple[str, int]]](list)
        for number in numbers:
            line = lines[number]
            word = line.rpartition(" ")[2]
            if word in words and len(self._by_last_word[word]) < _MOST_CANDIDATES:
                self._by_last_word[word].append((line[::-1], number))
        for alike in self._by_last_word.values():
            alike.sort()  # spelt backwards, lines that end alike stand together

    def __bool__(self) -> bool:
        return bool(self._by_last_word)

    def ending_with(self, title: str) -> list[int]:
        """The numbers of those lines, in order."""
        alike = self._by_last_word.get(title.rpartition(" ")[2], [])
        backwards = title[::-1]
        position = bisect_left(alike, (backwards, 0))
        numbers = []
        while position < len(alike) and alike[position][0].startswith(backwards):
            numbers.append(alike[position][1])
            position += 1
        return sorted(numbers)


def failed_tests(lines: Lines, totals: dict[int, int]) -> list[Finding]:
    """The tests that an output says have failed. `totals` has the count on each of its summary lines."""
    counted = max(totals.values(), default=0)
    mentions = find_mentions(lines, has_totals=counted > 0) or mentions_by_count(lines, counted)
    if not mentions:
        return []
    stops = sorted({*(mention.line for mention in mentions), *totals, len(lines) + 1})
    suites = _suites(lines, mentions)
    unscoped = [mention for mention in mentions if "::" not in mention.name]
    files = [mention for mention in unscoped if _FILE_OR_PACKAGE.match(mention.name)]
    containers = suites | {mention.line for mention in files}
    tests = _join([mention for mention in mentions if mention.line not in containers])
    findings = [_finding(lines, test, stops) for test in tests]
    if not all(_is_explained(lines, finding) for finding in findings):
        _find_echoes(lines, tests)
    if any(test.echoes for test in tests):
        stops = sorted({*stops, *(echo.line for test in tests for echo in test.echoes)})
        findings = [_finding(lines, test, stops) for test in tests]

    _put_under_files(lines, findings, files)
    for test in _join([mention for mention in files if mention.line not in suites]):
        finding = _finding(lines, test, stops)
        if _is_explained(lines, finding) or (test.mentions[0].form is forms.TAP and not tests):
            findings.append(finding)  # the file itself is what failed
    return sorted(findings, key=lambda finding: finding.line)


def split_name(title: str) -> tuple[str, str]:
    """A test's full name, as its scope and its own name."""
    match = _NAME_THEN_SCOPE.match(title)
    if match:
        return match["scope"], match["name"] + (match["case"] or "")
    match = _PATH_THEN_NAME.match(title) or _SCOPE_THEN_NAME.match(title)
    if match:
        return match["scope"], match["name"]
    return "", title


def _is_explained(lines: Lines, finding: Finding) -> bool:
    return any(is_error(lines[number]) for number in finding.evidence)


def _suites(lines: Lines, mentions: list[Mention]) -> set[int]:
    """The lines that say a suite has failed, which it did only because a test nested in it did."""
    suites = set()
    for series in _by_series(mentions):
        for above, below in pairwise(series):
            depth = above.indent
            depth_below = below.indent
            if depth < depth_below:
                between = (lines[number] for number in range(above.line + 1, below.line))
                if all(indent_of(line) > depth for line in between if line):
                    suites.add(above.line)
            elif depth > depth_below and _was_opened(lines, below, above.line):
                suites.add(below.line)
    return suites


def _was_opened(lines: Lines, suite: Mention, inner: int) -> bool:
    """Whether the nearest line above `inner` at a suite's own depth names that suite."""
    depth = suite.indent
    for number in range(inner - 1, max(inner - _SUITE_WITHIN, 0), -1):
        line = lines[number]
        if line and indent_of(line) == depth and line.endswith(suite.name):
            return True
        if indent_of(line) <= depth and line.lstrip().startswith(_TREE_MARKS):
            return False
    return False


def _by_series(mentions: list[Mention]) -> list[list[Mention]]:
    series = defaultdict(list)
    for mention in mentions:
        series[mention.form, mention.series].append(mention)
    return list(series.values())


def _join(mentions: list[Mention]) -> list[_Test]:
    """Two mentions are of one test when one name ends the other, as `test_a` ends `cart.py::test_a`."""

    def fullest_first(series: list[Mention]) -> tuple[bool, float]:
        return _is_echo(series[0]), -sum(len(mention.name) for mention in series) / len(series)

    tests: list[_Test] = []
    by_ending: dict[tuple[str, ...], list[_Test]] = defaultdict(list)
    all_series = sorted(_by_series(mentions), key=fullest_first)
    for series in all_series:
        turns: dict[tuple[str, ...], int] = defaultdict(int)
        added: dict[str, _Test] = {}
        for mention in series:
            scope, name = split_name(mention.name)
            words = _words(scope, name) if by_ending else ()
            known = by_ending.get(words)
            if known:  # tests of one name are listed in the same order each time
                known[turns[words] % len(known)].mentions.append(mention)
                turns[words] += 1
            elif mention.name in added and mention.form is not forms.BANNER:
                added[mention.name].mentions.append(mention)
            elif not _is_echo(mention):
                added[mention.name] = _Test(mention, scope, name)
                tests.append(added[mention.name])
        if series is all_series[-1]:
            break  # no mention is left to look these up
        for test in added.values():
            words = _words(test.scope, test.name)
            for start in range(len(words)):
                by_ending[words[start:]].append(test)
    return tests


def _is_echo(mention: Mention) -> bool:
    return mention.form is forms.ECHO


def _words(scope: str, name: str) -> tuple[str, ...]:
    """An identifier stays whole, so that `test_add` is not taken for the end of `test_bulk_test_add`."""
    spelt = f"{scope} {name}".replace("_", "0")
    return tuple(_WORD.findall(spelt))


def _finding(lines: Lines, test: _Test, stops: list[int]) -> Finding:
    """A test under the mention that explains it best."""
    reports = [(mention, _report_under(lines, mention, stops)) for mention in test.mentions]
    reports.sort(key=lambda pair: pair[0].line)
    first_line = reports[0][0].line
    for echo in test.echoes:
        report = _report_under(lines, echo, stops)
        if report.evidence and any(mention.line == report.stop for mention in test.mentions):
            report.strength = STATED  # all that it printed between its start and its verdict
        if report.strength == STATED:
            reports.append((echo, report))
    best, report = _best_of(reports)

    cause = report.cause or best.message
    place = report.place or place_in(lines[best.line])
    finding = Finding(TEST, test.name, best.line, scope=test.scope, place=place, cause=cause)
    finding.evidence = (*range(best.line + 1, best.last + 1), *report.evidence)
    finding.context = report.context
    finding.blocks = tuple([range(each.line, max(under.stop, each.last + 1)) for each, under in reports])
    if best.line < first_line:  # its verdict follows its report
        finding.context = (first_line, *report.context)
    return finding


def _best_of(reports: list[tuple[Mention, Explanation]]) -> tuple[Mention, Explanation]:
    """The strongest, and the later of two that are as strong. If none explains, the longest message."""
    if len(reports) == 1:
        return reports[0]
    best = max(reversed(reports), key=lambda pair: pair[1].strength)
    if best[1].strength == UNEXPLAINED:
        return max(reports, key=lambda pair: len(pair[0].message))
    return best


def _report_under(lines: Lines, mention: Mention, stops: list[int]) -> Explanation:
    first = mention.last + 1
    stop = stops[min(bisect_right(stops, mention.last), len(stops) - 1)]
    line = lines[mention.line]
    if line.startswith("(fail)"):  # this verdict follows a report that nothing opens
        return _report_above(lines, mention.line, stops)
    if stop > first and _ends_its_test(mention, line):
        below = lines[lines.nearest(mention.last, 1)]
        if indent_of(below) <= mention.indent and not is_error(below):
            stop = first  # what follows is the next test's output
    report = Explanation(lines, first, max(stop, first))
    if report.evidence and " panicked at " in line:
        report.strength = STATED
    return report


def _ends_its_test(mention: Mention, line: str) -> bool:
    if mention.form is forms.VERDICT_FIRST:
        return line.lstrip().startswith(("--- ", "[", "FAILED "))
    return mention.form is forms.VERDICT_LAST and "***" not in line


def _report_above(lines: Lines, verdict: int, stops: list[int]) -> Explanation:
    position = bisect_left(stops, verdict)
    report = Explanation(lines, stops[position - 1] + 1 if position else 1, verdict)
    while report.stop < verdict:
        report = Explanation(lines, report.stop + 1, verdict)
    return report


def _find_echoes(lines: Lines, tests: list[_Test]) -> None:
    """Look for other lines that end with a test's name: where it started to run, or a title with no verdict.

    A verdict's line may go on after the name. Then a line that is the start of it tells where the name ends.
    """
    if not tests or len(lines) > _MOST_SEARCHED_LINES:
        return
    names = " ".join(test.mentions[0].name for test in tests)
    mentioning = {mention.line for test in tests for mention in test.mentions}
    others = (number for number in range(1, len(lines) + 1) if number not in mentioning)
    endings = _Endings(lines, others, set(names.split(" ")))
    for test in tests if endings else ():
        first_line = min(mention.line for mention in test.mentions)
        whole = test.mentions[0].name
        title = whole
        while title == whole or " " in split_name(title)[1]:
            candidates = endings.ending_with(title)
            if title == whole:
                numbers = [number for number in candidates if f" {lines[number]}".endswith(f" {title}")]
            else:
                numbers = [number for number in candidates if lines[number].strip() == title]
            if numbers:
                numbers.sort(key=lambda number: -abs(number - first_line))
                test.echoes = tuple(
                    Mention(forms.ECHO, title, lines, number) for number in numbers[-_MOST_ECHOES:]
                )
                test.scope, test.name = split_name(title)
                break
            title = title.rpartition(" ")[0]


def _put_under_files(lines: Lines, findings: list[Finding], files: list[Mention]) -> None:
    """A test that is indented below a failed file's name is in that file."""
    starts = [file.line for file in files]
    for finding in findings if files else ():
        position = bisect_right(starts, finding.line)
        if position and indent_of(lines[finding.line]) > indent_of(lines[starts[position - 1]]):
            file = files[position - 1]
            if "\t" not in lines[file.line]:  # Go names a package after its tests
                finding.heading = file.line
                finding.scope = " › ".join(filter(None, [file.name, finding.scope]))
