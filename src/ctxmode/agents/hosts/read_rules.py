"""Turns a host's rules on reading files into globs for the access check. Where in doubt, they cover more."""

import os
import posixpath
import re
from collections.abc import Iterable
from glob import escape
from pathlib import Path

from ctxmode.agents.install.values import list_at
from ctxmode.text.decoding import decode

_READ_RULE = re.compile(r"Read(?:\((?P<pattern>.*)\))?")
_EVERY_FILE = "//**"
_DRIVE = re.compile(r"^/*(?P<letter>[A-Za-z]):?/")  # written /c/ or C:/
_BACKSLASH_ESCAPE = re.compile(r"\\(.)")
_BRACKET_ESCAPE = re.compile(r"\[(.)\]")
_FROM_FIRST_WILDCARD_PART = re.compile(r"/[^/]*[*?].*")


def read_patterns(values: object, *lists: str) -> list[str]:
    """The patterns of rules such as `Read(./secrets/**)` in these lists. A bare `Read` covers every file."""
    patterns = []
    for path in lists:
        for rule in list_at(values, path):
            match = _READ_RULE.fullmatch(str(rule).strip())
            if match:
                patterns.append(match["pattern"] or _EVERY_FILE)
    return patterns


def project_folders(project: Path) -> list[Path]:
    """Where a host looks for a project's settings: from the folder that it started in, up to the root."""
    cwd = Path.cwd()
    below_project = [folder for folder in (cwd, *cwd.parents) if project in folder.parents]
    return [project, *below_project]


def anchored_globs(pattern: str, base: Path | str) -> list[str]:
    """A pattern in the style of .gitignore, as absolute globs."""
    if pattern == "~" or pattern.startswith("~/"):
        base = Path.home()
        pattern = pattern.removeprefix("~")
    root = escape(Path(base).as_posix())
    if os.name == "nt" and base == "/":
        root = ""
        pattern = _DRIVE.sub(r"/\g<letter>:/", pattern.replace("\\", "/"))
    relative = pattern.replace("[^", "[!").lstrip("/")
    relative = _BACKSLASH_ESCAPE.sub(lambda match: escape(match[1]), relative)
    globs = [posixpath.normpath(posixpath.join(root, relative))]
    if relative and _is_bare_name(pattern):
        globs.append(f"{root.rstrip('/')}/**/{posixpath.normpath(relative)}")
    resolved = [_with_links_resolved(glob) for glob in globs]
    return list(dict.fromkeys(globs + resolved))


def path_globs(patterns: Iterable[object], base: Path) -> list[str]:
    """`anchored_globs`, for patterns in which a leading slash is the file system's root."""
    globs = []
    for pattern in patterns:
        for spelling in _spellings(str(pattern)):
            globs += anchored_globs(spelling, "/" if os.path.isabs(spelling) else base)
    return globs


def ignore_file_globs(project: Path, name: str) -> list[str]:
    """The globs of ignore files. Exceptions (`!`) are not followed, so what they name stays denied."""
    globs = []
    for folder in project_folders(project):
        if not (folder / name).is_file():
            continue
        text, _ = decode((folder / name).read_bytes())
        for line in map(str.strip, text.splitlines()):
            if line and not line.startswith(("#", "!")):
                globs += anchored_globs(line, folder)
    return globs


def without_folders_around(globs: list[str], project: Path) -> list[str]:
    """A sandbox's rules, without those that hide a folder around the project, which it then lets back in."""
    return [glob for glob in globs if Path(glob.removesuffix("/**") or "/") not in project.parents]


def _is_bare_name(pattern: str) -> bool:
    """Whether it names no folder to start from, and so matches at any depth."""
    name = pattern.removeprefix("./").rstrip("*").rstrip("/")
    return not pattern.startswith("/") and "/" not in name


def _spellings(pattern: str) -> list[str]:
    """`*.{a,b}` as it stands, and as `*.a` and `*.b`, which is how Codex reads it."""
    if "{" not in pattern:
        return [pattern]
    import bracex

    return [pattern, *bracex.expand(pattern, keep_escapes=True, limit=0)]


def _with_links_resolved(glob: str) -> str:
    """A rule that names a link holds where the link leads too."""
    literal_start = _FROM_FIRST_WILDCARD_PART.sub("", glob)
    if not os.path.isabs(literal_start):
        return glob
    real_start = os.path.realpath(_BRACKET_ESCAPE.sub(r"\1", literal_start))
    return escape(Path(real_start).as_posix()) + glob.removeprefix(literal_start)
