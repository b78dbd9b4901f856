"""Definitions in the project's other files, for Python's imports and JavaScript's relative ones."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ctxmode.errors import CtxmodeError
from ctxmode.modes.mode import Request
from ctxmode.modes.selection.cursor.uses import Code, Import
from ctxmode.modes.selection.schema import Definition
from ctxmode.text.source import Source

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.tsx", "/index.js")
_MOST_IMPORTS = 12
_ALIAS = re.compile(r"([\w.]+)\s+as\s+(\w+)")
_RELATIVE_SCRIPT = re.compile(
    r"""
    ["']
    (?P<path> \.\.?/ [^"']+? )
    (?: \.[cm]?[jt]sx? )?  # TypeScript imports a .ts file as .js
    ["']
    """,
    re.VERBOSE,
)
_PYTHON_IMPORT = re.compile(r"from\s+(?P<dots>\.*)(?P<package>[\w.]*)|import [\w., ]+$")


class Module(NamedTuple):
    """The files that a module may be, and the names that are used from it."""

    paths: list[str]
    names: set[str]


def imported_definitions(source: Source, request: Request[Any], imports: list[Import]) -> list[Definition]:
    origin = source.metadata.origin
    if not origin.startswith("file:"):
        return []
    folder = posixpath.dirname(origin.removeprefix("file:"))
    definitions = []
    for imported in imports[:_MOST_IMPORTS]:
        for module in _modules(imported, folder, request.settings.project.as_posix()):
            if module.names:
                definitions += _definitions_in(module, request)
    return definitions


def _definitions_in(module: Module, request: Request[Any]) -> list[Definition]:
    for path in module.paths:
        with suppress(CtxmodeError):
            source = request.open(posixpath.normpath(path))
            code = source.derive(Code)
            return [
                code.definition(symbol, source.name) for symbol in code.symbols if symbol.path in module.names
            ]
    return []


def _modules(imported: Import, folder: str, project: str) -> Iterator[Module]:
    statement = imported.symbol.signature
    originals = {alias: name for name, alias in _ALIAS.findall(statement)}
    members = {originals.get(name, name): used for name, used in imported.names.items()}

    script = _RELATIVE_SCRIPT.search(statement)
    if script:
        names = set(members)
        if "{" not in statement:  # `import * as cart`, or `cart = require(…)`
            names.update(*members.values())
        yield Module([f"{folder}/{script['path']}{ending}" for ending in _SCRIPT_ENDINGS], names)
        return

    python = _PYTHON_IMPORT.match(statement)
    if not python:
        return
    dots = python["dots"] or ""
    package = python["package"] or ""
    roots = [project, f"{project}/src", folder]
    if dots:
        roots = [folder + "/.." * (len(dots) - 1)]
    # Each name may be a definition in the package, or a module whose members are used.
    if dots or package:
        yield Module(_python_paths(roots, package), set(members))
    for name, used in members.items():
        yield Module(_python_paths(roots, f"{package}.{name}"), used)


def _python_paths(roots: list[str], module: str) -> list[str]:
    path = module.strip(".").replace(".", "/")
    paths = []
    for root in roots:
        paths += [f"{root}/{path}.py", f"{root}/{path}/__init__.py"]
    return paths
