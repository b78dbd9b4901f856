"""Which lines of a failure's report say why it failed, and whether two causes are the same."""

import re
from collections import Counter

from ctxmode.readers.findings.scanning import Form, Lines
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

_END = Form(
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
_NOISE = Form(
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
_EXCERPT = Form(r"(?P<pointer>[>❯›]\ *)? \d+ \ * [|│:] (?:\ |$) | \| | (?P<statement> >\ {3} )")
_POSITION = Form(
    r"""
      File\ "(?P<script>[^"]+)",\ line\ (?P<script_line>\d+)
    | (?<![^\s('"\[]) (?:file://)? (?P<file> (?:[A-Z]:)? [^\s:('"\[]+ \.[A-Za-z]\w{0,5} )
      (?: : | :?\ ?line\ ) (?P<line>\d+)
    """,
    ":",
    "line ",
)
_LINE_NUMBER = Form(r"(?: : | line\ ) \d")  # every position has one, and it is found far sooner
_FRAME = Form(
    r"""
      at\ \S | \d+:\ +\S+ $ | from\ \S+:\d | created\ by[ ]
    | [\w/-]+ \. [\w./*()-]+ \( (?: \{?0x.* | \.\.\. )? \) $  # a function of Go's, with its arguments
    """
)
_MESSAGE_AFTER_POSITION = Form(r"(?::\d+)? :\ + (?! in\ | \w+(?:Error|Exception)$ ) (?=\S)")
_ERROR = Form(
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
_VALUE = Form(
    r"""
      [-+] \ * [^-+\s]   # a line of a diff
    | .* \ !==? [ ]
    | \$? (?i: expect(?:ed)? | received | actual | got | want(?:ed)? | left | right | but\ was | which\ is )
      \b (?!\()
    """
)
_DIFF_CONTEXT = Form(r".* [,{\[(] $ | \w+\ =\ ")
_LIBRARY = Form(
    r"""
      node_modules | \bnode: | -packages[/\\] | /lib/(?:python|ruby) | <frozen | /gems/ | /vendor/
    | /usr/share/ | /rustc/ | \.cargo/ | /go[\w.-]*/src/ | /pkg/mod/
    | \bat\ (?: java | jdk | sun | scala | kotlin | junit | System | org\.(?:junit|opentest4j|gradle) ) \.
    """
)
_VARYING = Form(
    r"""
      (?P<quoted> (?<!\w) (?: '[^']*' | "[^"]*" ) | `[^`]*[`'] | ‘[^’]*’ | “[^”]*” )
    | (?P<number> (?<![\w-]) (?: [^\W\d_]+- | [A-Za-z_]* ) \d [\w.-]* )              # or an id
    | \b (?! \w*(?:Error|Exception)\b ) [A-Za-z]+ (?: _ | (?<=[a-z])[A-Z] | / ) [\w/]*  # a name in the code
    """
)
_LETTERS = Form(r"[^\W\d]+")
_DIGITS = Form(r"\d+")


class Explanation:
    """What a report says of its failure. It reads from `first` to before `stop`, or to the report's end."""

    def __init__(self, lines: Lines, first: int, stop: int) -> None:
        self.place = ""
        self.stop = min(stop, first + _MOST_LINES)
        """The first line after the report."""
        self._texts: dict[int, str] = {}
        self._errors: list[int] = []
        self._values: list[int] = []
        self._plain: list[int] = []
        self._marked: list[int] = []
        self._frames: list[int] = []
        self._own_frames: dict[int, str] = {}
        self._statements: list[int] = []
        self._is_innermost_last = False
        for number in range(first, self.stop):
            text = lines[number].strip()
            if text and _is_end(text):
                self.stop = number
                break
            self._read(number, text)

        self.evidence = self._evidence()
        """The lines that say why, in order."""
        self.cause = " ".join(" ".join(map(self._texts.__getitem__, self.evidence)).split())[:_LONGEST_CAUSE]
        self.strength = GUESSED if self.evidence else UNEXPLAINED
        if self._marked or self._errors or self._values:
            self.strength = STATED
        frames = list(self._own_frames)
        if self._is_innermost_last or self._marked:
            frames.reverse()
        if frames:
            self.place = self._own_frames[frames[0]]
        self.context = frames[:1] + self._statements[-1:] + frames[1:_MOST_OWN_FRAMES]
        """The lines that say where, the most useful first."""

    def _read(self, number: int, text: str) -> None:
        is_marked = text.startswith("E  ") or text == "E"  # as pytest marks the lines of an exception
        text = text[1:].lstrip() if is_marked else text.removeprefix("# ").lstrip("│ ")
        self._texts[number] = text
        self._is_innermost_last |= text.startswith("Traceback (")
        if not text or (_NOISE.match(text) and not text.endswith("Error:")):
            return
        if is_marked:
            self._marked.append(number)
            return
        excerpt = _EXCERPT.match(text)
        if excerpt and not _FRAME.match(text):
            self._frames.append(number)
            if excerpt["pointer"] or excerpt["statement"]:
                self._statements.append(number)
        elif _ERROR.match(text):
            self._errors.append(number)
        elif _VALUE.match(text):
            self._values.append(number)
        elif not self._read_frame(number, text):
            self._plain.append(number)

    def _read_frame(self, number: int, text: str) -> bool:
        """Take a line that has a position or is part of a stack. Returns whether it is one."""
        position = _position_in(text)
        if not position:
            is_source = self._texts.get(number - 1, "").startswith('File "')
            if is_source and number - 1 in self._own_frames:
                self._statements.append(number)
            if is_source or _FRAME.match(text):
                self._frames.append(number)
                return True
            return False
        if not _LIBRARY.search(text):
            self._own_frames[number] = _place(position)
        message = _MESSAGE_AFTER_POSITION.regex.match(text, position.end())
        if message and position.start() == 0:
            self._texts[number] = text[message.end() :]
            self._errors.append(number)
        else:
            self._frames.append(number)
        return True

    def _evidence(self) -> list[int]:
        if not self._texts:
            return []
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
        firsts: dict[str, int] = {}
        for number in numbers:
            firsts.setdefault("".join(filter(str.isalnum, self._texts[number])), number)
            if len(firsts) == most:
                break
        return list(firsts.values())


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

    def blanked(match: re.Match[str]) -> str:
        quoted = match["quoted"]
        if not quoted:
            return "#" if match["number"] else "a"
        if not keeps_sentences:
            return "'a'" if any(map(str.isalnum, quoted)) else quoted
        quoted = without_numbers(quoted)
        return quoted if quoted.count(" ") > 1 else _LETTERS.regex.sub("a", quoted)

    return _VARYING.regex.sub(blanked, cause)[:_COMPARED_CHARACTERS]


def without_numbers(text: str) -> str:
    return _DIGITS.regex.sub("#", text)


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
