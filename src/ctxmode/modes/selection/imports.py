"""Definitions in the project's other files, for Python's `from` imports and JavaScript's relative ones."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.shapes import Definition
from ctxmode.modes.selection.uses import Import, code_of
from ctxmode.text.source import Source

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.tsx", "/index.js")
_MOST_FILES = 12


def imported_definitions(source: Source, request: Request[Any], imports: list[Import]) -> list[Definition]:
    found = []
    for statement, names in imports[:_MOST_FILES] if source.about.origin.startswith("file:") else ():
        originals = {alias: name for name, alias in re.findall(r"(\w+)\s+as\s+(\w+)", statement.signature)}
        wanted = {originals.get(name, name) for name in names}
        folder = posixpath.dirname(source.about.origin.removeprefix("file:"))
        for path in _candidates(statement.signature, folder, request.settings.project.as_posix()):
            with suppress(CtxmodeError):
                code = (other := request.open(posixpath.normpath(path))).derive(code_of)
                for symbol in (one for one in code.symbols if one.path in wanted):
                    found.append(definition := code.definition(symbol))
                    definition.source = other.name
                break
    return found


def _candidates(statement: str, folder: str, project: str) -> Iterator[str]:
    if script := re.search(r"""["'](\.\.?/[^"']+?)(?:\.[cm]?[jt]sx?)?["']""", statement):
        yield from (f"{folder}/{script[1]}{ending}" for ending in _SCRIPT_ENDINGS)
    elif python := re.match(r"from\s+(\.*)([\w.]*)", statement):
        starts = [folder + "/.." * (len(python[1]) - 1)] if python[1] else [project, f"{project}/src", folder]
        for start in starts:
            module = f"{start}/{python[2].replace('.', '/')}"
            yield from (f"{module}.py", f"{module}/__init__.py")
