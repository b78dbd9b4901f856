"""Which lines of a failure's report say why it failed, and whether two causes are the same."""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from ctxmode.readers.findings.scanning import Form, Lines, verbose
from ctxmode.readers.findings.totals import failed_tests_on

UNEXPLAINED = 0
GUESSED = 1
"""The report starts with some words, which are taken for its message."""
STATED = 2
"""It has an exception, a located message, or an expected value."""

_MOST_LINES = 400  # of one report
_MOST_ERRORS = 3
_MOST_VALUES = 6
_MOST_MESSAGE_LINES = 4
_MOST_OWN_FRAMES = 3
_LONGEST_CAUSE = 400  # characters
_COMPARED_CHARACTERS = 160
_REMEMBERED = 1024  # lines and causes: where many tests fail, their reports share most of them
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")

# What a line of a report is.
_ENDS = "ends"
_SAYS_NOTHING = "nothing"
_MARKED = "marked"
_STATES_ERROR = "error"
_GIVES_VALUE = "value"
_IN_STACK = "stack"
_STATEMENT = "statement"
_PLAIN = "plain"

_END = verbose(
    r"""
    # Another test starts, or has passed.
      [✓✔√▶]\  | ok\ +\S | (?:---\ )? (?:PASS|SKIP) \b | ===\ [A-Z] | \[\ +(?:OK|RUN|PASSED)\ +\]
    | .* (?: \.\.\.\ ok | \ PASSED\b.* ) $ | \#\ Subtest: | \d+\.\.\d+ $ | \(pass\) | Start\ +\d+:
    # Another section starts.
    | ={3,}\ .*\ ={3,} $ | -{3,}\ \w.*\ -{3,} $ | \[[-=]{5,}\] | ⎯{3} | ●\  | std(?:out|err)\ \|
    | (?: failures | Failed\ examples | Results\ ? | Pending ) : $
    # The run ends.
    | FAIL $ | Finished\ in\  | Ran\ \d+\ test | \#\ Looks\ like | \#\#\[ | The\ command\ " | \$\ \w
    """
)
_NOISE = verbose(
    r"""
      \W* $ | \?\  | @@ | \.\.\.\ \d+\ (?:more|lines)
    # What introduces a stack.
    | Traceback\ \( | stack\ backtrace | goroutine\ \d | During\ handling | The\ above\ exception
    # What the test logged.
    | \[? (?:\d{4}[-/]\d\d[-/]\d\d[T\ ])? \d\d:\d\d:\d\d
    | \[? (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR) \]? [\ :]
    # A diff's legend, a record's bookkeeping, and stock advice.
    | [-+]\ (?i:expected|received|actual) (?: $ | \ +[-+] ) | (?:---|\+\+\+)\ \w+ $
    | (?:duration_ms|failureType|type|code|name|operator|generatedMessage|severity|diff):\ [^\ ]
    | (?: \w+ | Error\ Message | Stack\ Trace ) : (?:\ [|>]-?)? $
    | Use\ -v | Omitting\ \d | Full\ diff | note:\ (?:run\ with|Some\ details)
    """
)
_EXCERPT = verbose(r"(?P<pointer>[>❯›]\ *)? \d+ \ * [|│:] (?:\ |$) | \| | (?P<statement> >\ {3} )")
_POSITION = Form(
    r"""
      File\ "(?P<script>[^"]+)",\ line\ (?P<script_line>\d+)
    | (?<![^\s('"\[]) (?:file://)? (?P<file> (?:[A-Z]:)? [^\s:('"\[]+ \.[A-Za-z]\w{0,5} )
      (?: : | :?\ ?line\ ) (?P<line>\d+)
    """,
    ":",
    "line ",
)
_LINE_NUMBER = verbose(r"(?: : | line\ ) \d")  # every position has one, and it is found far sooner
_FRAME = verbose(
    r"""
      at\ \S | \d+:\ +\S+ $ | from\ \S+:\d | created\ by[ ]
    | [\w/-]+ \. [\w./*()-]+ \( (?: \{?0x.* | \.\.\. )? \) $  # a function of Go's, with its arguments
    """
)
_MESSAGE_AFTER_POSITION = verbose(r"(?::\d+)? :\ + (?! in\ | \w+(?:Error|Exception)$ ) (?=\S)")
_ERROR = verbose(
    r"""
    # An exception, by its name or by its package.
      (?:Caused\ by:\ |Uncaught\ )? [\w.$:\\/]* (?:Error|Exception|Failure|Exit|Interrupt|Timeout)
      (?:\ \[\w+\])? (?: \ ?: | $ )
    | (?:[a-z_]\w*\.)+ [A-Z]\w+ :\ \S
    # A labelled message.
    | (?i: panic | fatal(?:\ error)? | error(?:\[\w+\])? | message ) :\ +[^|>\s]
    | assert(?:ion)?\ (?=.*fail) | 错误
    """
)
_VALUE = verbose(
    r"""
      [-+] \ * [^-+\s]   # a line of a diff
    | .* \ !==? [ ]
    | \$? (?i: expect(?:ed)? | received | actual | got | want(?:ed)? | left | right | but\ was | which\ is )
      \b (?!\()
    """
)
_DIFF_CONTEXT = verbose(r".* [,{\[(] $ | \w+\ =\ ")
_LIBRARY = verbose(
    r"""
      node_modules | \bnode: | -packages[/\\] | /lib/(?:python|ruby) | <frozen | /gems/ | /vendor/
    | /usr/share/ | /rustc/ | \.cargo/ | /go[\w.-]*/src/ | /pkg/mod/
    | \bat\ (?: java | jdk | sun | scala | kotlin | junit | System | org\.(?:junit|opentest4j|gradle) ) \.
    """
)
_VARYING = verbose(
    r"""
      (?P<quoted> (?<!\w) (?: '[^']*' | "[^"]*" ) | `[^`]*[`'] | ‘[^’]*’ | “[^”]*” )
    | (?P<number> (?<![\w-]) (?: [^\W\d_]+- | [A-Za-z_]* ) \d [\w.-]* )              # or an id
    | \b (?! \w*(?:Error|Exception)\b ) [A-Za-z]+ (?: _ | (?<=[a-z])[A-Z] | / ) [\w/]*  # a name in the code
    """
)
_LETTERS = verbose(r"[^\W\d]+")
_DIGITS = verbose(r"\d+")


class Explanation:
    """What a report says of its failure. It reads from `first` to before `stop`, or to the report's end."""

    place = ""
    cause = ""
    strength = UNEXPLAINED
    evidence: tuple[int, ...] = ()
    """The lines that say why, in order."""
    context: tuple[int, ...] = ()
    """The lines that say where, the most useful first."""

    def __init__(self, lines: Lines, first: int, stop: int) -> None:
        self.stop = min(stop, first + _MOST_LINES)
        """The first line after the report."""
        if first >= stop:
            return
        self._read(lines, first)
        self.evidence = tuple(self._evidence())
        self.cause = " ".join(" ".join(map(self._texts.__getitem__, self.evidence)).split())[:_LONGEST_CAUSE]
        if self._marked or self._errors or self._values:
            self.strength = STATED
        elif self.evidence:
            self.strength = GUESSED
        frames = list(self._own_frames)
        if self._is_innermost_last or self._marked:
            frames.reverse()
        if frames:
            self.place = self._own_frames[frames[0]]
        self.context = (*frames[:1], *self._statements[-1:], *frames[1:_MOST_OWN_FRAMES])

    def _read(self, lines: Lines, first: int) -> None:
        self._texts: dict[int, str] = {}
        self._own_frames: dict[int, str] = {}
        self._is_innermost_last = False
        by_role = defaultdict[str, list[int]](list)
        above = ""
        for number in range(first, self.stop):
            role, text, place = _role_of(lines[number])
            if role == _ENDS:
                self.stop = number
                break
            if role == _PLAIN and above.startswith('File "'):  # Python quotes a frame's source
                role = _STATEMENT if number - 1 in self._own_frames else _IN_STACK
            elif role == _SAYS_NOTHING and text.startswith("Traceback ("):
                self._is_innermost_last = True
            if place:
                self._own_frames[number] = place
            by_role[role].append(number)
            self._texts[number] = above = text
        self._marked = by_role[_MARKED]
        self._errors = by_role[_STATES_ERROR]
        self._values = by_role[_GIVES_VALUE]
        self._plain = by_role[_PLAIN]
        self._statements = by_role[_STATEMENT]
        self._frames = sorted(by_role[_IN_STACK] + self._statements)

    def _evidence(self) -> list[int]:
        if self._marked:
            marked = _last_run(self._marked, self._texts)
            return self._distinct(marked + [line for line in self._values if line > marked[-1]], _MOST_VALUES)
        errors = self._errors[-1:] if self._is_innermost_last else self._distinct(self._errors, _MOST_ERRORS)
        openers = errors[:1] or sorted(self._plain[:1] + self._values[:1])[:1]
        if not openers:
            return []
        start = openers[0]
        stop = next((number for number in self._frames if number > start), self.stop)
        message = [number for number in self._plain if start <= number < stop]
        message = [
            number for number in message if number == start or not _DIFF_CONTEXT.match(self._texts[number])
        ]
        values = [number for number in self._values if number >= start or not self._is_innermost_last]
        values = self._distinct(values, _MOST_VALUES)
        return sorted({*errors, *message[:_MOST_MESSAGE_LINES], *values, *self._differences(values)})

    def _differences(self, values: list[int]) -> list[int]:
        """Where two values are each printed over many lines, the lines that only one of them has."""
        openers = [number for number in values if self._texts[number].endswith(("{", "[", "("))]
        if len(openers) < 2:
            return []
        inside = [number for number in self._plain if number > openers[0]]
        counts = Counter(self._texts[number] for number in inside)
        return [number for number in inside if counts[self._texts[number]] == 1][:_MOST_MESSAGE_LINES]

    def _distinct(self, numbers: list[int], most: int) -> list[int]:
        """The first few lines, less any that repeats an earlier one in other punctuation."""
        if len(numbers) < 2:
            return numbers
        firsts: dict[str, int] = {}
        for number in numbers:
            firsts.setdefault("".join(filter(str.isalnum, self._texts[number])), number)
            if len(firsts) == most:
                break
        return list(firsts.values())


@lru_cache(_REMEMBERED)
def _role_of(line: str) -> tuple[str, str, str]:
    """What a line of a report is, its text without marks, and the place in the user's code that it names."""
    text = line.strip()
    if text and _is_end(text):
        return _ENDS, text, ""
    is_marked = text.startswith("E  ") or text == "E"  # as pytest marks the lines of an exception
    text = text[1:].lstrip() if is_marked else text.removeprefix("# ").lstrip("│ ")
    if not text or (_NOISE.match(text) and not text.endswith("Error:")):
        return _SAYS_NOTHING, text, ""
    if is_marked:
        return _MARKED, text, ""
    excerpt = _EXCERPT.match(text)
    if excerpt and not _FRAME.match(text):
        return _STATEMENT if excerpt["pointer"] or excerpt["statement"] else _IN_STACK, text, ""
    if _ERROR.match(text):
        return _STATES_ERROR, text, ""
    if _VALUE.match(text):
        return _GIVES_VALUE, text, ""

    position = _position_in(text)
    if not position:
        return _IN_STACK if _FRAME.match(text) else _PLAIN, text, ""
    place = "" if _LIBRARY.search(text) else _place(position)
    message = _MESSAGE_AFTER_POSITION.match(text, position.end())
    if message and position.start() == 0:
        return _STATES_ERROR, text[message.end() :], place
    return _IN_STACK, text, place


def explain(text: str) -> Explanation:
    """The same for a message that a JSON or XML report holds."""
    lines = Lines(text)
    return Explanation(lines, 1, len(lines) + 1)


def is_error(line: str) -> bool:
    """Whether a line states an exception or an error."""
    return bool(_ERROR.match(line.removeprefix("E ").strip()))


def place_in(line: str) -> str:
    """The `file:line` that a line names, unless it is in a runtime, a test runner or an installed package."""
    position = _position_in(line)
    return _place(position) if position and not _LIBRARY.search(line) else ""


def shape_of(cause: str, *, keeps_sentences: bool = False) -> str:
    """A cause without its names and numbers, so that it is equal for failures of one kind.

    Args:
        cause: A finding's.
        keeps_sentences: Whether quoted text may be the message itself, as it can be in a test's failure.
    """
    # Causes that differ only in their digits are then worked out once.
    zeroed = cause.encode("utf-8", "replace").translate(_DIGITS_TO_ZERO).decode()
    return _shape_of(zeroed, keeps_sentences)


@lru_cache(_REMEMBERED)
def _shape_of(cause: str, keeps_sentences: bool) -> str:
    def blanked(match: re.Match[str]) -> str:
        quoted = match["quoted"]
        if not quoted:
            return "#" if match["number"] else "a"
        if not keeps_sentences:
            return "'a'" if any(map(str.isalnum, quoted)) else quoted
        quoted = without_numbers(quoted)
        return quoted if quoted.count(" ") > 1 else _LETTERS.sub("a", quoted)

    return _VARYING.sub(blanked, cause)[:_COMPARED_CHARACTERS]


def without_numbers(text: str) -> str:
    return _DIGITS.sub("#", text)


def _position_in(line: str) -> re.Match[str] | None:
    return _POSITION.search(line) if _LINE_NUMBER.search(line) else None


def _place(position: re.Match[str]) -> str:
    return f"{position['file'] or position['script']}:{position['line'] or position['script_line']}"


def _is_end(text: str) -> bool:
    return bool(_END.match(text)) or ("ail" in text and failed_tests_on(text) is not None)


def _last_run(marked: list[int], texts: dict[int, str]) -> list[int]:
    """Of chained exceptions, the last. Source code stands between one and the next."""
    start = len(marked) - 1
    while start > 0:
        between = range(marked[start - 1] + 1, marked[start])
        if any(texts[number] and not _NOISE.match(texts[number]) for number in between):
            break
        start -= 1
    return marked[start:]
