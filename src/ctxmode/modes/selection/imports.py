"""Definitions in the project's other files, for Python's imports and JavaScript's relative ones."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.schema import Definition
from ctxmode.modes.selection.uses import Code, Import
from ctxmode.text.source import Source

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.tsx", "/index.js")
_MOST_FILES = 12


def imported_definitions(source: Source, request: Request[Any], imports: list[Import]) -> list[Definition]:
    found: list[Definition] = []
    folder = posixpath.dirname(source.metadata.origin.removeprefix("file:"))
    for one in imports[:_MOST_FILES] if source.metadata.origin.startswith("file:") else ():
        for paths, wanted in _modules(one, folder, request.settings.project.as_posix()):
            for path in paths if wanted else ():
                with suppress(CtxmodeError):
                    code = (other := request.open(posixpath.normpath(path))).derive(Code)
                    found += [code.definition(own, other.name) for own in code.symbols if own.path in wanted]
                    break
    return found


def _modules(imported: Import, folder: str, project: str) -> Iterator[tuple[list[str], set[str]]]:
    """The files that each module may be, and the names that are used from it."""
    statement = imported.symbol.signature
    originals = {alias: name for name, alias in re.findall(r"([\w.]+)\s+as\s+(\w+)", statement)}
    names = {originals.get(name, name): members for name, members in imported.names.items()}
    if script := re.search(r"""["'](\.\.?/[^"']+?)(?:\.[cm]?[jt]sx?)?["']""", statement):
        is_whole = "{" not in statement  # `import * as cart`, or `cart = require(…)`
        members = set[str]().union(*names.values()) if is_whole else set()
        yield [f"{folder}/{script[1]}{end}" for end in _SCRIPT_ENDINGS], names.keys() | members
    elif python := re.match(r"from\s+(\.*)([\w.]*)|import [\w., ]+$", statement):
        dots, package = python[1] or "", python[2] or ""
        starts = [folder + "/.." * (len(dots) - 1)] if dots else [project, f"{project}/src", folder]
        # Each name may be a definition in the package, or a module whose members are used.
        for name, wanted in ({"": set(names)} | names if dots or package else names).items():
            module = f"{package}.{name}".strip(".").replace(".", "/")
            yield [f"{start}/{module}{end}" for start in starts for end in (".py", "/__init__.py")], wanted
