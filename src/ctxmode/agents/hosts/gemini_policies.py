"""Gemini CLI's policy rules on reading, as globs. A rule is a regular expression over a call's JSON."""

import re
from collections.abc import Iterable, Iterator
from glob import escape
from itertools import product
from pathlib import Path
from typing import Any

from ctxmode.agents.hosts.read_rules import path_globs
from ctxmode.agents.install.values import list_at, read_settings

_READ_TOOLS = {"*", "read_file", "read_many_files"}
_OTHER_CALLS = ("mcpName", "subagent", "commandPrefix", "commandRegex")
_EVERY_FILE = "*"
_MOST_GLOBS = 256

_ANY = "\ue000"  # stands for any text, until the rest has been escaped
_REGEX_TOKEN = re.compile(
    r"""
      (?P<nothing>    \(\?[a-zA-Z]+\) | [$^] | \\[bBAz] | \\x00 )
    | (?P<opening>    \( (?: \?[a-zA-Z-]*: | \?P?<\w+> )? )
    | (?P<optional>   \?\?? )
    | (?P<repeat>     (?: [*+] | \{[\d,]+\} ) \?? )
    | (?P<set>        \[ \^? \]? (?: \[:\w+:\] | \\. | [^\]] )* \] )
    | (?P<wildcard>   \. | \\[xpP]\{\w+\} | \\x\w\w | \\[pP]\w | \\[a-zA-Z] )
    | \\? (?P<literal> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_PLAIN_SET = re.compile(r"\[(?!\^)(?:\\\W|[^\\\[-])+\]")
_ARGUMENT = re.compile(rf'(?P<name>\w+)"{_ANY}*:[{_ANY} \[]*(?P<quote>"?)')
_PATH_NAME = re.compile(rf'(?:file_path|absolute_path|"path|"include)["{_ANY}:]+')
_PATH_ARGUMENTS = ("path", "paths", "file_path", "absolute_path", "dir_path", "include")


def denied_globs(tiers: Iterable[list[Path]], project: Path) -> list[str]:
    """What the rules in these policy files or folders, weakest tier first, deny or ask about."""
    globs = []
    blanket_rules = []
    for tier, places in enumerate(tiers):
        for rule in _read_rules(places):
            is_restriction = rule.get("decision") in ("deny", "ask_user")
            if not rule.get("argsPattern"):
                is_conditional = "modes" in rule or "interactive" in rule
                priority = rule.get("priority")
                if isinstance(priority, int) and (is_restriction or not is_conditional):
                    blanket_rules.append((tier, priority, is_restriction))
            elif is_restriction:
                globs += _globs(str(rule["argsPattern"]), project)
    if blanket_rules:
        _, _, is_restriction = max(blanket_rules)
        if is_restriction:
            globs.append(_EVERY_FILE)
    return globs


def _read_rules(places: list[Path]) -> Iterator[dict[str, Any]]:
    """The rules that bear on reading a file."""
    for place in places:
        for file in sorted(place.glob("*.toml")) if place.is_dir() else [place]:
            for rule in list_at(read_settings(file), "rule"):
                if not isinstance(rule, dict) or any(key in rule for key in _OTHER_CALLS):
                    continue
                tools = list_at(rule, "toolName") or [rule.get("toolName", "*")]
                if _READ_TOOLS.intersection(map(str, tools)):
                    yield rule


def _globs(pattern: str, project: Path) -> list[str]:
    """Globs that cover every path for which a call's arguments could match."""
    globs = []
    for text in _expand(_REGEX_TOKEN.finditer(pattern)):
        argument = _ARGUMENT.search(text)
        if argument and argument["name"] not in _PATH_ARGUMENTS:
            continue
        if argument and argument["quote"]:
            path = text[argument.end() :]
        else:
            name = argument or _PATH_NAME.search(text)
            path = _ANY + (text[name.end() :] if name else text).lstrip('"')
        path, closing_quote, _ = path.partition('"')
        path = re.sub(r"\\+", "/", path) + ("" if closing_quote else _ANY)
        glob = re.sub(f"{_ANY}+", "*", escape(path))
        globs += [glob] if glob.startswith("*") else path_globs([glob], project)
    return globs


def _expand(tokens: Iterator[re.Match[str]]) -> list[str]:
    """The texts that a regular expression matches, up to its group's end, with `_ANY` for what varies."""
    texts = []
    steps: list[list[str]] = []
    for token in tokens:
        if token[0] == ")":
            break
        if token[0] == "|":
            texts += _joined(steps)
            steps = []
        elif token["opening"]:
            steps.append(_expand(tokens))
        elif token["optional"] and steps:
            steps[-1].append("")
        elif token["repeat"] and steps:
            steps[-1] = [_ANY]
        elif token["set"] and _PLAIN_SET.fullmatch(token[0]):
            steps.append(re.findall(r"\\?(.)", token[0][1:-1]))
        elif not token["nothing"]:
            steps.append([token["literal"] or _ANY])
    return texts + _joined(steps)


def _joined(steps: list[list[str]]) -> list[str]:
    """Each way to take one choice from every step. Past a limit, a step stands for any text."""
    texts = [""]
    for choices in steps:
        if len(choices) > 1 and len(texts) * len(choices) > _MOST_GLOBS:
            choices = [_ANY]
        texts = [start + choice for start, choice in product(texts, choices)]
    return texts
