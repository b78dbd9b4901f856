"""What a shell command line does, as far as its words tell. Nothing here decides what may run."""

import re
import shlex
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePath

from ctxmode.text.regexes import lazy_regex

_LONGEST_COMMAND = 20_000  # characters read, here-documents aside
_LONGEST_LABEL = 40
_CACHED_COMMANDS = 4096  # a brief asks several things of each
_SUBCOMMAND_REACH = 3  # operands, as an option's value can come first: `git -C web diff`

_WRAPPERS = {"sudo", "time", "env", "exec", "command", "nice", "timeout", "npx"}
_KEYWORDS = {"then", "do", "else", "if", "while", "!", "{"}
_SETUP = {"", "cd", "export", "source", ".", "set", "echo", "pushd", "for", "done", "fi"}
_READERS = {"cat", "sed", "head", "tail", "nl", "bat", "less", "more", "awk", "tac", "type", "get-content"}
_RUNNERS = {"sh", "bash", "zsh", "powershell", "pwsh", "xargs", "find", "ssh", "docker", "podman", "kubectl"}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag"}
_FILTERS = _READERS | _SEARCHERS | {"cut", "tr", "expand", "fold"}
_LOOKUPS = _SEARCHERS | {"diff", "cmp", "test", "[", "which", "pgrep"}
_TAKE_A_SCRIPT_FIRST = _SEARCHERS | {"sed", "awk"}
_GIT_READS = {"diff", "show", "blame", "cat-file"}
_WITH_SUBCOMMANDS = {"git", "gh", "npm", "pnpm", "yarn", "bun", "cargo", "go", "docker", "kubectl"}
_WITH_SUBCOMMANDS |= {"uv", "pip", "make", "mvn", "gradle", "dotnet"}

_HERE_DOCUMENT = lazy_regex(
    r"""
    <<-?\ ? (?P<quote>['"]?) (?P<end>\w+) (?P=quote)
    (?P<rest_of_line>[^\n]*) \n
    .*? (?: ^\s*(?P=end)$ | \Z )
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_QUOTED_OR_COMMENT = lazy_regex(
    r"""
      (?P<quoted> '[^']*' | "(?>(?:[^"\\]++|\\.)*)" | \\. )
    | (?<!\S) \#[^\n]*
    """,
    re.DOTALL | re.VERBOSE,
)
_ASSIGNMENT_DURATION_OR_OPTION = lazy_regex(r"\w+=.*|\d+[smh]?|-.*")
_LOG_FILE = lazy_regex(r"\.(?:log(?:[.-][\d-]+)?|out|err|output|jsonl|ndjson)$|^/var/log/")
_VERBOSITY_FLAG = lazy_regex(r"-[qvxs]+|--verbose|--tb=\w+")
_CONTEXT_FLAG = lazy_regex(r"-[a-zA-Z]*[ABC]\d*$|--(?:after-|before-)?context|-\d+$")
_IN_PLACE_FLAG = lazy_regex(r"-[a-zA-Z]?i|--in-place")
_SUBCOMMAND = lazy_regex(r"[a-z][a-z_.:-]{0,30}")


class _Stage:
    """One program of a pipeline."""

    def __init__(self, words: list[str]) -> None:
        self.redirects_to = [word for mark, word in pairwise(words) if mark in (">", ">>", ">|")]
        words = _without_wrappers(words)
        self.program = PurePath(words[0]).name.lower().removesuffix(".exe") if words else ""
        self.arguments = _before_redirection(words)[1:]
        self.operands = [word for word in self.arguments if _is_operand(word)]
        if self.arguments[:2] in (["-m", "ctxmode"], ["run", "ctxmode"]):
            self.program = "ctxmode"
            self.arguments = self.arguments[2:]

    @property
    def edits_in_place(self) -> bool:
        return self.program in ("sed", "perl") and any(map(_IN_PLACE_FLAG.match, self.arguments))

    @property
    def input_files(self) -> list[str]:
        return self.operands[1:] if self.program in _TAKE_A_SCRIPT_FIRST else self.operands


_Pipeline = list[_Stage]


def is_verbatim_read(command: str, *, throughout: bool = False) -> bool:
    """Whether a part, or with `throughout` all of it, prints a file's own text, which an edit must quote."""
    for pipeline in _parse(command):
        for stage in pipeline:
            if stage.program == "ctxmode" and stage.arguments[:1] != ["run"]:
                return True  # it has a budget of its own
    reads = [_is_read(pipeline, throughout) for pipeline in _without_setup(command)]
    if throughout and not all(reads):
        return False
    return any(reads)


def files_written(command: str, *, failed: bool = False) -> list[str]:
    """Of a command that failed, the last pipeline is taken to be what failed, and to have written nothing."""
    pipelines = _parse(command)
    if failed:
        pipelines = pipelines[:-1]
    files = []
    for pipeline in pipelines:
        files += _files_written_by(pipeline)
    return files


def normalised(command: str) -> str:
    """What it runs, without the edits and installs before that, or what only changes how much it prints."""
    if "<<" in command:
        return command.strip()
    *earlier, last = _parse(command)
    kept = [pipeline for pipeline in earlier if not _is_edit_or_install(pipeline)]
    words = []
    for pipeline in [*kept, last]:
        stages = pipeline[:1] if _is_filtered(pipeline) else pipeline
        for stage in stages:
            words += [stage.program, *stage.arguments, *stage.redirects_to]
    return " ".join(word for word in words if not _VERBOSITY_FLAG.fullmatch(word))


def hides_exit_code(command: str) -> bool:
    """Whether it ends by piping a program into a filter, as `pytest | tail` does."""
    pipelines = _without_setup(command)
    return bool(pipelines) and _is_filtered(pipelines[-1])


def is_lookup(command: str) -> bool:
    """Whether its exit code is an answer, such as "no match", rather than a failure."""
    last_pipeline = _parse(command)[-1]
    return last_pipeline[-1].program in _LOOKUPS


def label(command: str) -> str:
    """Its main program and subcommand, such as `git log` or `pytest`."""
    pipelines = _without_setup(command) or _parse(command)
    main = pipelines[0][0]
    if main.operands and _SUBCOMMAND.fullmatch(main.operands[0]):
        if main.program.startswith("python") and main.arguments[0] == "-m":
            return main.operands[0]
        if main.program in _WITH_SUBCOMMANDS:
            return f"{main.program} {main.operands[0]}"
    return main.program[:_LONGEST_LABEL]


@lru_cache(_CACHED_COMMANDS)
def _parse(command: str) -> list[_Pipeline]:
    """Its pipelines: at least one, and each with at least one stage."""
    pipelines: list[list[list[str]]] = [[[]]]
    for word in _split(command):
        if word.strip() in ("|", "|&"):
            pipelines[-1].append([])
        elif word and not word.strip("();&|\n"):
            pipelines.append([[]])
        else:
            pipelines[-1][-1].append(word)
    parsed = [list(map(_Stage, pipeline)) for pipeline in pipelines if pipeline[0]]
    return parsed or [[_Stage([])]]


def _split(command: str) -> list[str]:
    """Its words and operators, without here-documents and comments."""
    command = _HERE_DOCUMENT.sub(r"\g<rest_of_line>", command)
    command = _QUOTED_OR_COMMENT.sub(r"\g<quoted>", command[:_LONGEST_COMMAND])
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError:  # a quote is never closed
        return command.split()


def _without_wrappers(words: list[str]) -> list[str]:
    """The words from the real program on, as `cat a` of `sudo -u www cat a`."""
    while words:
        word = words[0]
        if word == "-u":
            words = words[2:]
        elif word in _WRAPPERS or word in _KEYWORDS or _ASSIGNMENT_DURATION_OR_OPTION.fullmatch(word):
            words = words[1:]
        else:
            break
    return words


def _before_redirection(words: list[str]) -> list[str]:
    for position, word in enumerate(words):
        if word.startswith((">", "&>")):
            before = words[:position]
            return before[:-1] if before[-1:] == ["2"] else before  # as in 2>&1
    return words


def _is_operand(word: str) -> bool:
    return not word.startswith(("-", "<")) and not word.isdigit()


def _without_setup(command: str) -> list[_Pipeline]:
    return [pipeline for pipeline in _parse(command) if pipeline[0].program not in _SETUP]


def _is_read(pipeline: _Pipeline, throughout: bool) -> bool:
    first = pipeline[0]
    last = pipeline[-1]
    for stage in (first, last):
        if stage.program in _RUNNERS and is_verbatim_read(_inner_command(stage), throughout=throughout):
            return True
    if first.input_files and all(map(_LOG_FILE.search, first.input_files)):
        return False
    if any(stage.program not in _FILTERS for stage in pipeline[1:]):
        return False
    subcommands = first.operands[:_SUBCOMMAND_REACH]
    if first.program in _SEARCHERS or (first.program == "git" and "grep" in subcommands):
        matches_every_line = "" in first.arguments or "^" in first.arguments
        return matches_every_line or any(map(_CONTEXT_FLAG.match, first.arguments))
    if first.program in ("git", "gh"):
        return not _GIT_READS.isdisjoint(subcommands)
    if first.edits_in_place or any(file != "/dev/null" for file in last.redirects_to):
        return False
    return first.program in _READERS or first.program == "diff"


def _inner_command(runner: _Stage) -> str:
    """What a program such as `ssh` or `xargs` runs: from the first reader on, or else its last argument."""
    for position, word in enumerate(runner.arguments):
        if word in _READERS:
            return " ".join(runner.arguments[position:])
    return runner.arguments[-1] if runner.arguments else ""


def _files_written_by(pipeline: _Pipeline) -> list[str]:
    files = []
    for stage in pipeline:
        files += stage.redirects_to
        if stage.program in ("tee", "touch", "rm", "mv"):
            files += stage.operands
        elif stage.edits_in_place or stage.program == "cp":
            files += stage.operands[-1:]
    return [file for file in files if not file.startswith("/dev/")]


def _is_edit_or_install(pipeline: _Pipeline) -> bool:
    return bool(_files_written_by(pipeline)) or "install" in pipeline[0].operands[:2]


def _is_filtered(pipeline: _Pipeline) -> bool:
    """Whether a program's output goes through filters, and nothing else."""
    first, *rest = pipeline
    if not rest or first.program in _FILTERS or first.program == "git":
        return False
    return all(stage.program in _FILTERS or stage.program == "tee" for stage in rest)
