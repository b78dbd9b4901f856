"""Reads a host's settings, and turns its rules on reading files into globs for the access check."""

import os
import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from ctxmode.errors import BadInput
from ctxmode.interfaces.hosts import jsonc
from ctxmode.text.decoding import decode

Kind = TypeVar("Kind", dict[str, Any], list[Any])


def parse(file: Path, text: str) -> dict[str, Any]:
    try:
        values = (tomllib.loads if file.suffix == ".toml" else jsonc.loads)(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} cannot be read ({error}). Mend it, and try again.") from None
    if not isinstance(values, dict):
        raise BadInput(f"{file} does not hold an object of settings. Mend it, and try again.")
    return values


def read_settings(file: Path) -> dict[str, Any]:
    """A file's values. One that is missing or broken has none, as for its host."""
    try:
        return _parsed(file, file.read_bytes())
    except (OSError, BadInput):
        return {}


@lru_cache(32)
def _parsed(file: Path, content: bytes) -> dict[str, Any]:
    return parse(file, decode(content)[0])


def nested(values: object, path: str, empty: Kind) -> Kind:
    """The table or list at a dotted path, or `empty` where the settings hold anything else."""
    for key in path.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, type(empty)) else empty


def read_rules(rules: Iterable[object]) -> list[str]:
    """The patterns of rules such as `Read(./secrets/**)`. A bare `Read` covers every file."""
    found = (re.fullmatch(r"Read(?:\((.*)\))?", str(rule).strip()) for rule in rules)
    return [rule[1] or "//**" for rule in found if rule]


def anchored(pattern: str, base: Path | str) -> list[str]:
    """A pattern in the style of .gitignore, as absolute globs. Where hosts differ, it covers more."""
    if pattern == "~" or pattern.startswith("~/"):
        base, pattern = Path.home(), pattern[1:]
    is_anywhere = not pattern.startswith("/") and "/" not in pattern.removeprefix("./").rstrip("*").rstrip(
        "/"
    )
    rest = os.path.normpath(pattern.lstrip("/") or ".").replace(os.sep, "/")
    globs = []
    for root in dict.fromkeys((str(base), os.path.realpath(base))):
        start = Path(root).as_posix().rstrip("/").replace("[", "[[]")
        whole = os.path.normpath(f"{start}/{rest}").replace(os.sep, "/")
        globs += [whole, *([f"{start}/**/{rest}"] if is_anywhere and rest != "." else [])]
    return globs


def ignored(file: Path) -> list[str]:
    """The globs of an ignore file. Exceptions (`!`) are not followed, so what they name stays denied."""
    lines = map(str.strip, decode(file.read_bytes())[0].splitlines()) if file.is_file() else ()
    return [glob for line in lines if line and line[0] not in "#!" for glob in anchored(line, file.parent)]
