"""Memories, for scripts."""

from typing import Literal

from ctxmode.sessions import memory
from ctxmode.sessions.memory import Memory
from ctxmode.toolsets.functions import tool
from ctxmode.toolsets.tool import Tool
from ctxmode.workspace import Workspace


def memory_tools(workspace: Workspace) -> list[Tool]:
    def remember(
        text: str, type: Literal["fact", "decision"] = "fact", pin: bool = False, supersedes: str = ""
    ) -> Memory:
        """Keep a decision or fact for later sessions, optionally in place of the memory with that id."""
        if supersedes:
            return memory.supersede(workspace, supersedes, text, pin or None)
        return memory.keep(workspace, text, type, pin)

    def memories(superseded: bool = False) -> list[Memory]:
        """List this project's memories. Search finds them, and earlier sessions, as kind=memory."""
        return memory.memories(workspace, superseded)

    def forget(id: str) -> Memory:
        """Delete a memory."""
        return memory.forget(workspace, id)

    return [tool(remember), tool(memories, read_only=True), tool(forget)]
