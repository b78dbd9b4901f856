"""The tools that every script has, as far as its access goes."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal

from ctxmode.codemode.tools.code import Code
from ctxmode.codemode.tools.files import Files
from ctxmode.codemode.tools.functions import tool
from ctxmode.codemode.tools.models import model_tools
from ctxmode.codemode.tools.shell import Shell
from ctxmode.codemode.tools.sources import Sources
from ctxmode.codemode.tools.tool import Tool
from ctxmode.workspace import Workspace

BashGrant = Literal["confined", "unconfined", "off"]


def builtin_tools(workspace: Workspace, bash: BashGrant, closing: ExitStack) -> list[Tool]:
    access, files, sources = workspace.access, Files(workspace), Sources(workspace)
    code = Code(files)
    readers: list[Callable[..., Any]] = [sources.fetch, sources.slice, sources.search, sources.memories]
    if access.roots:
        readers = [files.read, files.find, files.grep, code.symbols, code.references, code.match, *readers]
    tools = [tool(one, read_only=True) for one in readers]
    tools += [tool(sources.remember), tool(sources.forget)]
    if access.roots and access.live and bash != "off":
        shell = Shell(workspace, is_confined=bash == "confined")
        closing.enter_context(shell.closing)
        tools.append(tool(shell.bash, read_only=bash == "confined"))
    return tools + (model_tools(workspace.settings) if access.live else [])
