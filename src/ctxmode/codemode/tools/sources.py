"""`fetch`, `slice`, `search` and memories: the workspace, as a script sees it."""

from typing import Any, Literal

from msgspec import Struct

from ctxmode import memory
from ctxmode.codemode.tools.files import text_or_image
from ctxmode.errors import BadInput
from ctxmode.memory import Memory
from ctxmode.types import Hit
from ctxmode.workspace import Workspace


class Cut(Struct, omit_defaults=True):
    text: str
    handle: str
    data: Any = None


class Sources:
    """The workspace's tools. Their docstrings are what a model is told of them."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace.acting_for(workspace.access, caller="script")

    def fetch(self, url: str) -> str:
        """Download a web page or file as text, from a host that the user allows. It is kept for search."""
        if not url.lower().startswith(("http://", "https://")):
            raise BadInput(f"{url!r:.80} is not an http or https URL.")
        return text_or_image(self._workspace.open(url))

    def slice(
        self,
        source: str = "",
        question: str | None = None,
        mode: str = "auto",
        params: dict[str, Any] | None = None,
        lines: str | None = None,
        budget: int | None = None,
        text: str | None = None,
        data: bool = False,
        terms: list[str] | None = None,
        grep: str | None = None,
    ) -> Cut:
        """Cut what answers a question, within a token budget, from a large `source` or `text`.

        A source is a path, URL, git range or handle. `terms` are words that the answer may hold.
        `data` adds the slice as data.
        """
        if bool(source) == (text is not None):
            raise BadInput("slice takes either `source` or `text`.")
        subject = source if text is None else text.encode()
        cut = self._workspace.slice(
            subject, question, mode=mode, budget=budget, terms=terms, lines=lines, grep=grep, params=params
        )
        return Cut(cut.text, cut.handle, cut.data if data else None)

    def search(
        self,
        query: str,
        kind: Literal["code", "docs", "outputs", "memory"] | None = None,
        limit: int = 5,
        where: dict[str, Any] | None = None,
        terms: list[str] | None = None,
    ) -> list[Hit]:
        """Search added documents and code, earlier outputs and memory, best first."""
        filters = dict(where or {})
        if kind:
            filters["kind"] = kind
        return self._workspace.search(query, limit, filters, terms=terms)

    def remember(
        self, text: str, type: Literal["fact", "decision"] = "fact", pin: bool = False, supersedes: str = ""
    ) -> Memory:
        """Keep a decision or fact for later sessions, optionally in place of the memory with that id."""
        if supersedes:
            return memory.supersede(self._workspace, supersedes, text, pin or None)
        return memory.keep(self._workspace, text, type, pin)

    def memories(self, superseded: bool = False) -> list[Memory]:
        """List this project's memories. Search finds them, and earlier sessions, as kind=memory."""
        return memory.memories(self._workspace, superseded)

    def forget(self, id: str) -> Memory:
        """Delete a memory."""
        return memory.forget(self._workspace, id)
