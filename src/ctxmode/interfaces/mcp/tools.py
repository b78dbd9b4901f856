"""The `slice` and `search` tools. Every word of their schemas is paid for in every request."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

import msgspec
from mcp.server import ServerRequestContext
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool, ToolAnnotations

from ctxmode.errors import BadInput
from ctxmode.server.negotiation import SliceRequest, Terms
from ctxmode.types import Slice
from ctxmode.workspace import Workspace

T = TypeVar("T")
ToolResult = CallToolResult | InputRequiredResult
Context = ServerRequestContext[Any]
RECALL = 'more: slice(source="HANDLE", lines="A-B")'
MODE_KEY = "dev.ctxmode/context-mode"
"""Names our extension, and in `_meta` the modes that a client wants or the one that was used."""
_READ_ONLY = ToolAnnotations(read_only_hint=True)
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_NUMBER = {"type": "integer"}
_OBJECT = {"type": "object"}


class Offered(NamedTuple):
    """A tool's definition, and what answers its calls."""

    tool: Tool
    call: Callable[[Context, dict[str, Any]], Awaitable[ToolResult]]


class SearchArguments(msgspec.Struct, forbid_unknown_fields=True):
    """A call of the `search` tool."""

    query: str
    limit: int = 5
    where: dict[str, Any] | None = None
    budget: int | None = None
    terms: Terms = None

    def run(self, workspace: Workspace) -> Slice:
        return workspace.list_hits(
            self.query, limit=self.limit, where=self.where, budget=self.budget, terms=self.terms
        )


SLICE = Tool(
    name="slice",
    description=(
        "Read what matters of a large file, log, URL, git range or ctx: handle, in `budget` tokens "
        "(default 1000): failures, an outline, or what answers `question`. With one, always give "
        "`terms`: 5-10 guesses at the answer's exact words, in the source's language. "
        'lines="A-B,C-D" reads gaps; `grep` is a regex. Modes (params): '
        "digest (pointer), full, selection (node), workflow-step (step, depth), file-diff (before), "
        'debug-context. Before reading whole files: source "." maps code; add '
        'params {"name":"Cart.total"} for exact text, callers and callees.'
    ),
    input_schema={
        "type": "object",
        "properties": {
            "source": _TEXT,
            "question": _TEXT,
            "terms": _TEXTS,
            "grep": _TEXT,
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
        'Find project code, documents and earlier outputs. Takes "exact phrases" and '
        "filters such as kind=code|docs|outputs|memory or path=src. Give `terms` as for slice."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "query": _TEXT,
            "terms": _TEXTS,
            "limit": _NUMBER,
            "where": _OBJECT,
            "budget": _NUMBER,
        },
        "required": ["query"],
    },
    annotations=_READ_ONLY,
)


def text_result(text: str, *, is_error: bool = False) -> CallToolResult:
    """Text only: hosts hide `content` from the model when there is structured content too."""
    return CallToolResult(content=[TextContent(type="text", text=text)], is_error=is_error)


def slice_tool(cut: Callable[[Context, SliceRequest, str], Awaitable[Slice]]) -> Offered:
    """The `slice` tool. `cut` is also given the modes that the client prefers, comma-separated."""

    async def call(context: Context, arguments: dict[str, Any]) -> CallToolResult:
        answer = await cut(context, _parse(arguments, SliceRequest), _preferred_modes(context))
        result = text_result(answer.text)
        result.meta = {MODE_KEY: answer.mode}
        return result

    return Offered(SLICE, call)


def search_tool(find: Callable[[Context, SearchArguments], Awaitable[Slice]]) -> Offered:
    """The `search` tool."""

    async def call(context: Context, arguments: dict[str, Any]) -> CallToolResult:
        answer = await find(context, _parse(arguments, SearchArguments))
        return text_result(answer.text)

    return Offered(SEARCH, call)


def _preferred_modes(context: Context) -> str:
    meta: dict[str, Any] = {key.lower(): value for key, value in (context.meta or {}).items()}
    modes = meta.get(MODE_KEY) or meta.get("x-mcp-context-mode") or ""
    if isinstance(modes, list):
        return ",".join(map(str, modes))
    return str(modes)


def _parse(arguments: dict[str, Any], schema: type[T]) -> T:
    present = {name: value for name, value in arguments.items() if value is not None}  # null is "left out"
    try:
        return msgspec.convert(present, schema, strict=False)
    except msgspec.ValidationError as error:
        advice = ""
        if schema is SliceRequest and not present.keys() <= set(SliceRequest.__struct_fields__):
            advice = " A mode's parameters go in `params`."
        raise BadInput(f"The arguments are wrong: {error}.{advice}") from None
