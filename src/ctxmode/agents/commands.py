"""What a shell command line does, as far as its words tell. Nothing here decides what may run."""

import re
import shlex
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePath

_LONGEST = 20_000  # characters read of a command, here-documents aside
_HERE_DOCUMENT = re.compile(r"<<-? ?(['\"]?)(\w+)\1([^\n]*)\n.*?(?:^\s*\2$|\Z)", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"""('[^']*'|"(?>(?:[^"\\]++|\\.)*)"|\\.)|(?<!\S)#[^\n]*""", re.DOTALL)
_LEADERS = {"sudo", "time", "env", "exec", "command", "nice", "timeout", "npx"}
_LEADERS |= {"then", "do", "else", "if", "while", "!", "{"}
_SETUP = {"", "cd", "export", "source", ".", "set", "echo", "pushd", "for", "done", "fi"}
_READERS = {"cat", "sed", "head", "tail", "nl", "bat", "less", "more", "awk", "tac", "type", "get-content"}
_CARRIERS = {"sh", "bash", "zsh", "powershell", "pwsh", "xargs", "find", "ssh", "docker", "podman", "kubectl"}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag"}
_FILTERS = _READERS | _SEARCHERS | {"cut", "tr", "expand", "fold"}
_WITH_SUBCOMMANDS = {"git", "gh", "npm", "pnpm", "yarn", "bun", "cargo", "go", "docker", "kubectl"}
_WITH_SUBCOMMANDS |= {"uv", "pip", "make", "mvn", "gradle", "dotnet"}
_LOG = re.compile(r"\.(?:log(?:[.-][\d-]+)?|out|err|output|jsonl|ndjson)$|^/var/log/")
_LOUDNESS = re.compile(r"-[qvxs]+|--verbose|--tb=\w+")
_CONTEXT_FLAG = re.compile(r"-[a-zA-Z]*[ABC]\d*$|--(?:after-|before-)?context|-\d+$")


class Stage:
    """One program of a pipeline."""

    def __init__(self, words: list[str]) -> None:
        self.writes = [word for mark, word in pairwise(words) if mark in (">", ">>", ">|")]
        while words and (words[0] in _LEADERS or re.fullmatch(r"\w+=.*|\d+[smh]?|-.*", words[0])):
            words = words[2 if words[0] == "-u" else 1 :]
        self.program = PurePath(words[0]).name.lower().removesuffix(".exe") if words else ""
        end = next((at for at, word in enumerate(words) if word.startswith((">", "&>"))), len(words))
        self.arguments = words[1 : end - (0 < end < len(words) and words[end - 1] == "2")]  # as in 2>&1
        self.operands = [
            word for word in self.arguments if not word.startswith(("-", "<")) and not word.isdigit()
        ]
        if self.arguments[:2] in (["-m", "ctxmode"], ["run", "ctxmode"]):
            self.program, self.arguments = "ctxmode", self.arguments[2:]
        self.edits_in_place = self.program in ("sed", "perl") and any(
            re.match(r"-[a-zA-Z]?i|--in-place", word) for word in self.arguments
        )


@lru_cache(4096)  # a brief asks several things of each command
def pipelines(command: str) -> list[list[Stage]]:
    command = _COMMENT.sub(r"\1", _HERE_DOCUMENT.sub(r"\3", command)[:_LONGEST])
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    found: list[list[list[str]]] = [[[]]]
    for word in words:
        if word.strip() in ("|", "|&"):
            found[-1].append([])
        elif word and not word.strip("();&|\n"):
            found.append([[]])
        else:
            found[-1][-1].append(word)
    return [[Stage(stage) for stage in pipeline] for pipeline in found if pipeline[0]] or [[Stage([])]]


def _work(command: str) -> list[list[Stage]]:
    """Its pipelines, without those that only prepare."""
    return [pipeline for pipeline in pipelines(command) if pipeline[0].program not in _SETUP]


def is_verbatim_read(command: str, *, throughout: bool = False) -> bool:
    """Whether a part, or with `throughout` all of it, prints a file's own text, which an edit must quote."""
    stages = (stage for pipeline in pipelines(command) for stage in pipeline)
    if any(stage.program == "ctxmode" and stage.arguments[:1] != ["run"] for stage in stages):
        return True  # it has a budget of its own
    reads = [_reads(pipeline, throughout) for pipeline in _work(command)]
    return any(reads) and (all(reads) or not throughout)


def _reads(pipeline: list[Stage], throughout: bool) -> bool:
    first, last = pipeline[0], pipeline[-1]
    for carrier in (stage.arguments for stage in (first, last) if stage.program in _CARRIERS):
        start = next((at for at, word in enumerate(carrier) if word in _READERS), -1)
        if is_verbatim_read(" ".join(carrier[start:]), throughout=throughout):
            return True
    # The first operand of some is a pattern or a script.
    files = first.operands[first.program in (*_SEARCHERS, "sed", "awk") :]
    is_log = bool(files) and all(map(_LOG.search, files))
    if is_log or any(stage.program not in _FILTERS for stage in pipeline[1:]):
        return False
    if first.program in _SEARCHERS or (first.program == "git" and "grep" in first.operands[:3]):
        return any(_CONTEXT_FLAG.match(word) or word in ("", "^") for word in first.arguments)
    if first.program in ("git", "gh"):
        return not {"diff", "show", "blame", "cat-file"}.isdisjoint(first.operands[:3])
    is_written_away = any(file != "/dev/null" for file in last.writes)
    return first.program in (*_READERS, "diff") and not (first.edits_in_place or is_written_away)


def files_written(command: str, *, failed: bool = False) -> list[str]:
    """Of a command that failed, the last pipeline is taken to be what failed, and to have written nothing."""
    return _written(pipelines(command)[: -1 if failed else None])


def _written(found: list[list[Stage]]) -> list[str]:
    files = []
    for stage in (stage for pipeline in found for stage in pipeline):
        files += stage.writes
        if stage.program in ("tee", "touch", "rm", "mv"):
            files += stage.operands
        elif stage.edits_in_place or stage.program == "cp":
            files += stage.operands[-1:]
    return [file for file in files if not file.startswith("/dev/")]


def essence(command: str) -> str:
    """What it runs, without the edits and installs before that, or what only changes how much it prints."""
    if "<<" in command:
        return command.strip()
    *before, last = pipelines(command)
    kept = [*(one for one in before if not (_written([one]) or "install" in one[0].operands[:2])), last]
    stages = (stage for one in kept for stage in (one[:1] if _is_filtered(one) else one))
    words = (word for stage in stages for word in (stage.program, *stage.arguments, *stage.writes))
    return " ".join(word for word in words if not _LOUDNESS.fullmatch(word))


def hides_exit_code(command: str) -> bool:
    """Whether it ends by piping a program into a filter, as `pytest | tail` does."""
    return any(map(_is_filtered, _work(command)[-1:]))


def _is_filtered(pipeline: list[Stage]) -> bool:
    first, *rest = (stage.program for stage in pipeline)
    return bool(rest) and first not in (*_FILTERS, "git") and set(rest) <= {*_FILTERS, "tee"}


def is_lookup(command: str) -> bool:
    """Whether its exit code is an answer, such as "no match", rather than a failure."""
    last = pipelines(command)[-1][-1]
    return last.program in (*_SEARCHERS, "diff", "cmp", "test", "[", "which", "pgrep")


def label(command: str) -> str:
    """Its main program and subcommand, such as `git log` or `pytest`."""
    main = (_work(command) or pipelines(command))[0][0]
    word = "".join(main.operands[:1])
    if not re.fullmatch(r"[a-z][a-z_.:-]{0,30}", word):
        return main.program[:40]
    if main.arguments[:1] == ["-m"] and main.program.startswith("python"):
        return word
    return f"{main.program} {word}" if main.program in _WITH_SUBCOMMANDS else main.program[:40]
