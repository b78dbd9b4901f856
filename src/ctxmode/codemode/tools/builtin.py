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
    """The tools that the workspace's caller may have. What they leave behind is deleted with `closing`."""
    access = workspace.access
    readers: list[Callable[..., Any]] = []
    if access.roots:
        files = Files(workspace)
        code = Code(files)
        readers += [files.read, files.find, files.grep, code.symbols, code.references, code.match]
    sources = Sources(workspace)
    readers += [sources.fetch, sources.slice, sources.search, sources.memories]

    tools = [tool(reader, read_only=True) for reader in readers]
    tools += [tool(sources.remember), tool(sources.forget)]
    if access.roots and access.live and bash != "off":
        is_confined = bash == "confined"
        shell = Shell(workspace, is_confined=is_confined)
        closing.callback(shell.close)
        tools.append(tool(shell.bash, read_only=is_confined))
    if access.live:
        tools += model_tools(workspace.settings)
    return tools
