"""Reads a host's settings, and turns its rules on reading files into globs for the access check."""

import os
import posixpath
import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from glob import escape
from pathlib import Path
from typing import Any, TypeVar

from ctxmode.agents.install import jsonc
from ctxmode.errors import BadInput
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


def read_rules(values: object, *lists: str) -> list[str]:
    """The patterns of rules such as `Read(./secrets/**)` in these lists. A bare `Read` covers every file."""
    rules = (str(rule).strip() for path in lists for rule in nested(values, path, []))
    found = (re.fullmatch(r"Read(?:\((.*)\))?", rule) for rule in rules)
    return [rule[1] or "//**" for rule in found if rule]


def project_folders(project: Path) -> list[Path]:
    """Where a host looks for a project's settings: from the folder that it started in, up to the root."""
    here = Path.cwd()
    return [project, *(folder for folder in (here, *here.parents) if project in folder.parents)]


def anchored(pattern: str, base: Path | str) -> list[str]:
    """A pattern in the style of .gitignore, as absolute globs. Where hosts differ, it covers more."""
    if pattern == "~" or pattern.startswith("~/"):
        base, pattern = Path.home(), pattern[1:]
    start = escape(Path(base).as_posix())
    if os.name == "nt" and base == "/":  # a drive is written /c/ or C:\
        start, pattern = "", re.sub(r"^/*([A-Za-z]):?/", r"/\1:/", pattern.replace("\\", "/"))
    rest = re.sub(r"\\(.)", lambda escaped: escape(escaped[1]), pattern.replace("[^", "[!").lstrip("/"))
    globs = [posixpath.normpath(posixpath.join(start, rest))]
    if rest and pattern[0] != "/" and "/" not in pattern.removeprefix("./").rstrip("*").rstrip("/"):
        globs.append(f"{start.rstrip('/')}/**/{posixpath.normpath(rest)}")  # a bare name, at any depth
    return list(dict.fromkeys([*globs, *map(_through_links, globs)]))


def path_globs(paths: Iterable[object], base: Path) -> list[str]:
    """`anchored`, for patterns in which a leading slash is the file system's root."""
    spelt = (one for path in paths for one in sorted(_choices(str(path))))
    return [glob for path in spelt for glob in anchored(path, "/" if os.path.isabs(path) else base)]


def _choices(pattern: str) -> set[str]:
    """`*.{a,b}` as it stands, and as `*.a` and `*.b`, which is how Codex reads it."""
    if not (found := re.search(r"\{([^{}]*)\}", pattern)):
        return {pattern}
    before, after = pattern[: found.start()], pattern[found.end() :]
    return {pattern}.union(*(_choices(before + choice + after) for choice in found[1].split(",")))


def _through_links(glob: str) -> str:
    """A rule that names a link holds where the link leads too."""
    plain = re.sub(r"/[^/]*[*?].*", "", glob)
    real = os.path.realpath(re.sub(r"\[(.)\]", r"\1", plain)) if os.path.isabs(plain) else ""
    return escape(Path(real).as_posix()) + glob[len(plain) :] if real else glob


def within(globs: list[str], project: Path) -> list[str]:
    """A sandbox's rules, without those that hide a folder around the project, which it then lets back in."""
    return [glob for glob in globs if Path(glob.removesuffix("/**") or "/") not in project.parents]


def ignored(project: Path, name: str) -> list[str]:
    """The globs of ignore files. Exceptions (`!`) are not followed, so what they name stays denied."""
    return [
        glob
        for folder in project_folders(project)
        if (folder / name).is_file()
        for line in map(str.strip, decode((folder / name).read_bytes())[0].splitlines())
        if line and line[0] not in "#!"
        for glob in anchored(line, folder)
    ]
