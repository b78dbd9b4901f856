"""The `slice` and `search` tools. Every word of their schemas is paid for in every request."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec
from anyio import to_thread
from mcp.server import ServerRequestContext
from mcp.types import CallToolResult, TextContent, Tool, ToolAnnotations

from ctxmode.errors import BadInput
from ctxmode.workspace import Workspace

RECALL = 'more: slice(source="HANDLE", lines="A-B")'
_READ_ONLY = ToolAnnotations(read_only_hint=True)
_TEXT, _NUMBER, _OBJECT = {"type": "string"}, {"type": "integer"}, {"type": "object"}


class Offered(NamedTuple):
    tool: Tool
    call: Callable[[ServerRequestContext[Any], dict[str, Any]], Awaitable[CallToolResult]]


class SliceArguments(msgspec.Struct, forbid_unknown_fields=True):
    source: str
    question: str | None = None
    mode: str | None = None
    params: dict[str, Any] | None = None
    lines: str | int | None = None
    budget: int | None = None


class SearchArguments(msgspec.Struct, forbid_unknown_fields=True):
    query: str
    limit: int = 5
    where: dict[str, Any] | None = None
    budget: int | None = None


SLICE = Tool(
    name="slice",
    description=(
        "Read only what matters of a large file, log, URL, git range or ctx: handle, within `budget` tokens "
        "(default 1000). `question` ranks for it; without one you get failures or an outline. Gaps are marked "
        '[… A-B]; lines="A-B" reads one. Modes, chosen automatically, with params: digest (pointer), full, '
        "selection (node), workflow-step (step, depth), file-diff (before), debug-context."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "source": _TEXT,
            "question": _TEXT,
            "mode": _TEXT,
            "params": _OBJECT,
            "lines": _TEXT,
            "budget": _NUMBER,
        },
        "required": ["source"],
    },
    annotations=_READ_ONLY,
)
SEARCH = Tool(
    name="search",
    description=(
        'Search added documents and earlier outputs, in Chinese, English or code. Takes "exact phrases" and '
        "field=value filters, such as kind=code|docs|outputs|memory or path=src."
    ),
    input_schema={
        "type": "object",
        "properties": {"query": _TEXT, "limit": _NUMBER, "where": _OBJECT, "budget": _NUMBER},
        "required": ["query"],
    },
    annotations=_READ_ONLY,
)


def text_result(text: str, *, is_error: bool = False) -> CallToolResult:
    """Text only: hosts hide `content` from the model when there is structured content too."""
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=is_error)


def reading_tools(workspace_for: Callable[[ServerRequestContext[Any]], Workspace]) -> list[Offered]:
    """`workspace_for` gives the workspace as that call's sender may use it."""

    async def slice_(context: ServerRequestContext[Any], arguments: dict[str, Any]) -> CallToolResult:
        asked, workspace = _checked(arguments, SliceArguments), workspace_for(context)
        lines = None if asked.lines in (None, "") else str(asked.lines)
        cut = await to_thread.run_sync(
            lambda: workspace.slice(
                asked.source,
                asked.question,
                asked.mode or "auto",
                asked.budget,
                lines=lines,
                params=asked.params,
            )
        )
        return text_result(cut.text)

    async def search(context: ServerRequestContext[Any], arguments: dict[str, Any]) -> CallToolResult:
        asked, workspace = _checked(arguments, SearchArguments), workspace_for(context)
        found = await to_thread.run_sync(
            workspace.list_hits, asked.query, asked.limit, asked.where, asked.budget
        )
        return text_result(found.text)

    return [Offered(SLICE, slice_), Offered(SEARCH, search)]


def _checked(arguments: dict[str, Any], shape: Any) -> Any:
    try:
        return msgspec.convert(arguments, shape, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"The arguments are wrong: {error}.") from None
