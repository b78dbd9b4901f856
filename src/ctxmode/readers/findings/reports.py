"""JSON, JSON Lines and XML reports: JUnit, SARIF, Checkstyle, and each tool's own.

There is no schema for each. A record is a failed test if it has a name and a failed status, and a diagnostic
if it has a message, a line, and a rule or a column. Records inherit the file that is named above them.
"""

import json
from collections.abc import Iterator
from typing import Any

from ctxmode.readers.findings.causes import explain
from ctxmode.readers.findings.diagnostics import severity_of_rule
from ctxmode.readers.findings.finding import DIAGNOSTIC, ERROR, NOTE, TEST, WARNING, Finding, severity_of
from ctxmode.readers.findings.scanning import Form, verbose
from ctxmode.text.decoding import visible

Record = dict[str, Any]

_SAMPLE = 30_000  # characters at each end
_MOST_STARTS = 3  # lines at which a report is looked for, among what else the tool printed
_DEEPEST_FIELD = 5
_TEXT = "#text"

# The names that reports give to each field, in lower case without `_`, the best first.
_NAME = ("title", "description", "name", "nodeid", "testname", "test", "fullname", "fulltitle")
_SCOPE = ("classname", "ancestortitles", "suite")
_STATUS = ("status", "outcome", "state", "result")
_FAILURE = (
    *("failure", "error", "err", "failuremessages", "failures", "errors", "exception", "longrepr"),
    "call",
)
_FAILURE_TEXT = ("class", "message", "longrepr", "failure", _TEXT, "stack", "stacktrace", "backtrace")
_FILE = ("file", "filename", "filepath", "sourcepath", "path", "uri", "source")
_LINE = ("line", "startline", "row", "linenumber", "linestart", "lineno", "beginline")
_COLUMN = ("column", "col", "startcolumn", "columnnumber", "columnstart", "character")
_RULE = (
    *("ruleid", "rule", "code", "checkid", "checkname", "messageid", "testid", "copname", "fromlinter"),
    "category",
)
_MESSAGE = ("message", "text", "issuetext", "description", "msg")
_SEVERITY = ("severity", "level", "issueseverity", "type")
_PLACE = (
    *("location", "locations", "physicallocation", "artifactlocation", "region", "range", "start"),
    *("spans", "positions", "begin", "pos"),
)
_SIGNS_OF_A_RUN = ("duration", "time", "fulltitle", _TEXT)
_FAILED = ("failed", "fail", "failure", "error", "errored", "broken", "timedout")
_NUMBERED_SEVERITIES = {0: NOTE, 1: WARNING, 2: ERROR}

_START = verbose(r"""(?m) ^ (?: <(?:\?xml|testsuite|checkstyle) | \[?\s*\{\s*" | \[" ) | (?<=[.F]) \{" """)
_SERVICE_MESSAGE = verbose(
    r"(?m) ^ \#\# \w+ \[ (?P<verb>[\w.]+) \ (?P<attributes> .*? [;'] ) \] (?P<text>.*)"
)
_ATTRIBUTE = verbose(r"\b (\w+) = (?: ' ( (?:\|.|[^'|])* ) ' | ([^;]*) )")
_FILE_NAME = Form(r"\S+ \. [a-z]{1,4} $", ".")
_KEY_OR_TAG = verbose(r'" [\w-]++ " \s* : | < \w+')
_LINE_FIELD = Form(r'(?: line[\w-]* | row ) (?: " \s* : | \s* = )', "line", "row")
_ABOUT_TESTS = verbose(
    r'(?i) <test | " (?: \w* (?:test|suite|spec|example) s? (?:results)? | fullTitle ) " \s* :'
)
_ABOUT_RULES = verbose(
    r"""(?i) <checkstyle | " (?:rule\w*|check\w*|col\w*|startLine|character|message-?id) " \s* :"""
)


def read_report(text: str) -> list[Finding]:
    """The findings of a report, or none if the text is not one."""
    sample = text[:_SAMPLE] + text[-_SAMPLE:]
    if "##teamcity[" in sample or "##vso[" in sample:
        return list(_walk(_service_messages(text), file="", has_tests=True))
    if '":' not in sample and "<testsuite" not in sample and "<checkstyle" not in sample:
        return []
    names = " ".join(set(_KEY_OR_TAG.findall(sample)))
    is_about_tests = bool(_ABOUT_TESTS.search(names))
    if not is_about_tests and not (_ABOUT_RULES.search(names) and _LINE_FIELD.search(text.lower())):
        return []
    try:
        findings = list(_walk(_parse(text), file="", has_tests=is_about_tests))
    except RecursionError:
        return []
    distinct = {(item.scope, item.name, item.place, item.rule, item.cause): item for item in findings}
    return list(distinct.values()) if is_about_tests else findings


def streamed_output(text: str) -> str:
    """What a stream of JSON events, such as `go test -json`, says was printed, a test's lines together."""
    if '"Action":' not in text[:_SAMPLE]:
        return ""
    outputs: dict[tuple[str, str], list[str]] = {}
    for event in _json_lines(text):
        if isinstance(event, dict) and isinstance(event.get("Output"), str):
            test = str(event.get("Test", "")).partition("/")[0]
            outputs.setdefault((str(event.get("Package")), test), []).append(event["Output"])
    return "".join(map("".join, outputs.values()))


def _parse(text: str) -> Any:
    for attempt, start in enumerate(_START.finditer(text)):
        if attempt == _MOST_STARTS:
            break
        if start[0].startswith("<"):
            return _parse_xml(text[start.start() :])
        try:
            value, end = json.JSONDecoder().raw_decode(text, start.start())
        except ValueError:
            continue
        is_one_of_many = text[end : end + 1] == "\n" and "\n" not in text[start.start() : end]
        return list(_json_lines(text)) if is_one_of_many else value
    return None


def _json_lines(text: str) -> Iterator[Any]:
    for line in text.split("\n"):
        if line.startswith(("{", "[")):
            try:
                yield json.loads(line)
            except ValueError:
                continue


def _service_messages(text: str) -> list[Record]:
    """Lines for a CI system, such as `##teamcity[testFailed name='adds']`, as records."""
    records = []
    for match in _SERVICE_MESSAGE.finditer(text):
        record = {"message": match["text"]}
        for key, quoted, bare in _ATTRIBUTE.findall(match["attributes"]):
            record[key] = (quoted or bare).replace("|n", "\n").replace("|'", "'")
        if match["verb"] == "testFailed":
            values = [f"{key}: {record[key]}" for key in ("expected", "actual") if key in record]
            record["failure"] = "\n".join([record["message"], *values, record.get("details", "")])
            record["status"] = "failed"
        records.append(record)
    return records


def _parse_xml(text: str) -> Record:
    """Elements as records of their attributes, children and text. A damaged document gives its start."""
    from xml.parsers import expat

    open_elements: list[Record] = [{}]
    texts: list[list[str]] = [[]]

    def start(tag: str, attributes: Record) -> None:
        parent = open_elements[-1]
        if not isinstance(parent.get(tag), list):
            parent[tag] = []
        parent[tag].append(attributes)
        open_elements.append(attributes)
        texts.append([])

    def end(tag: str) -> None:
        open_elements.pop()[_TEXT] = "".join(texts.pop())

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = lambda data: texts[-1].append(data)
    if "<!ENTITY" not in text:  # no report declares any, and they can expand without end
        try:
            parser.Parse(text, True)
        except (expat.ExpatError, ValueError):
            return open_elements[0]
    return open_elements[0]


def _walk(value: Any, *, file: str, has_tests: bool) -> Iterator[Finding]:
    """The innermost records that are findings: a suite fails too when one of its tests does."""
    if isinstance(value, list):
        for item in value:
            yield from _walk(item, file=file, has_tests=has_tests)
    if not isinstance(value, dict):
        return
    record = _normalised(value)
    name = _string(record, ("name",))
    file = _string(record, _FILE[:-1]) or (name if _FILE_NAME.match(name) else file)
    if "warnings" in record:
        file = _string(record, _FILE) or file
    diagnostic = _diagnostic(record, file)
    if diagnostic:
        yield diagnostic
        return
    inner: list[Finding] = []
    for key, child in record.items():
        is_its_failure = has_tests and key in _FAILURE[:3]
        if isinstance(child, list | dict) and not is_its_failure:
            inner += _walk(child, file=file, has_tests=has_tests)
    if inner:
        yield from inner
    elif has_tests and _has_failed(record):
        yield _test(record, file)


def _normalised(record: Record) -> Record:
    return {key.lower().replace("_", "").replace("-", ""): value for key, value in record.items()}


def _string(record: Record, keys: tuple[str, ...]) -> str:
    for key in keys:
        value = record.get(key)
        if isinstance(value, dict):  # as SARIF's `message.text`, and rustc's `code.code`
            value = value.get("text") or value.get(key)
        if isinstance(value, str) and value.strip():
            return value
    return ""


def _nested(record: Record, keys: tuple[str, ...], depth: int = 0) -> Any:
    """A field of a record, or of the place that it holds."""
    for key in keys:
        if isinstance(record.get(key), str | int):
            return record[key]
    for key in _PLACE if depth < _DEEPEST_FIELD else ():
        place = record.get(key)
        if place and isinstance(place, list):
            place = place[0]
        value = _nested(_normalised(place), keys, depth + 1) if isinstance(place, dict) else None
        if value is not None:
            return value
    return None


def _diagnostic(record: Record, file: str) -> Finding | None:
    message = _string(record, _MESSAGE)
    if not message or any(key in record for key in _STATUS):
        return None
    line = _nested(record, _LINE)
    rule = _string(record, _RULE) or str(record.get("code") or "")
    file = file or str(_nested(record, _FILE) or "")
    if line is None or not file or not (rule or _nested(record, _COLUMN) is not None):
        return None
    if isinstance(line, int) and "range" in record and _nested(record, ("character",)) is not None:
        line += 1  # the Language Server Protocol counts from 0
    rule = " ".join(filter(None, [rule or _string(record, ("source",)), _string(record, ("symbol",))]))
    number = record.get("severity")
    if isinstance(number, int):
        severity = _NUMBERED_SEVERITIES.get(number, ERROR)
    else:
        severity = severity_of(_string(record, _SEVERITY), severity_of_rule(rule))
    file = file.removeprefix("file://")
    cause = " ".join(message.split())
    return Finding(DIAGNOSTIC, file, 0, severity=severity, place=f"{file}:{line}", rule=rule, cause=cause)


def _has_failed(record: Record) -> bool:
    if not _string(record, _NAME):
        return False
    status = _string(record, _STATUS).lower()
    if status in _FAILED:
        return True
    has_run = status in ("", "run", "completed") and any(key in record for key in _SIGNS_OF_A_RUN)
    failures = (record.get(key) for key in _FAILURE[:3])
    return has_run and any(isinstance(item, list | dict | str) and item for item in failures)


def _test(record: Record, file: str) -> Finding:
    texts = [text for key in (*_FAILURE, "message") for text in _texts(record.get(key))]
    explanation = explain(visible("\n".join(texts)))
    cause = explanation.cause or " ".join(" ".join(texts[:1]).split())
    name = _string(record, _NAME)
    if "column" in record and "line" in record:  # a linter, in a test runner's format
        return Finding(DIAGNOSTIC, file, 0, place=f"{file}:{record['line']}", rule=name, cause=cause)
    scopes = [text for key in _SCOPE for text in _texts(record.get(key))]
    scope = file if file != name else ""
    return Finding(TEST, name, 0, scope=scope or " › ".join(scopes), place=explanation.place, cause=cause)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        record = _normalised(value)
        for key in _FAILURE_TEXT:
            yield from _texts(record.get(key))
