"""Finds the parts of Claude Code's first request, by the headings that it writes."""

import re
from collections.abc import Iterable

from ctxmode.agents.audit.parts import Json, Part, list_items, plain, texts_of, tokens_of, tool_prefix
from ctxmode.text.tokens import count_tokens

_DEFERRED = "The following deferred tools are now available"
_AGENTS = "Available agent types"
_SERVER_INSTRUCTIONS = "# MCP Server Instructions"
_SKILLS = "The following skills are available"
_HEADINGS = (_DEFERRED, _AGENTS, _SERVER_INSTRUCTIONS, _SKILLS, "Today's date is", "</system-reminder>")
_SECTION_START = re.compile(f"^(?={'|'.join(map(re.escape, _HEADINGS))})", re.MULTILINE)
_INSTRUCTION_FILE = re.compile(r"^Contents of (?P<path>.+?) \([^()\n]*\):$", re.MULTILINE)


class Prompt:
    """A request of the Messages API."""

    def __init__(self, request: Json) -> None:
        self._texts = texts_of(request.get("system"))
        for message in request["messages"]:
            self._texts += texts_of(message["content"])
        # The provider keeps a deferred definition from the model.
        definitions = [tool for tool in request.get("tools", ()) if not tool.get("defer_loading")]
        self._loaded = {tool["name"]: tokens_of(tool) for tool in definitions}
        names = self._section(_DEFERRED).partition("\n\n")[0].splitlines()[1:]
        self._deferred = {name: count_tokens(f"{name}\n") for name in names}
        self.tokens = sum(map(count_tokens, self._texts)) + sum(self._loaded.values())

    def tools(self, groups: Iterable[tuple[str, ...]]) -> list[Part]:
        """The built-in tools. Those of a group are one part, which has them as its members."""
        names = [name for name in self._deferred | self._loaded if not name.startswith("mcp__")]
        parts = []
        for group in groups:
            members = [name for name in group if name in names]
            if members:
                part = Part("tool", ", ".join(members), 0, members=tuple(members))
                parts.append(self._with_tools(part, members))
                names = [name for name in names if name not in members]
        return parts + [self._with_tools(Part("tool", name, 0), [name]) for name in names]

    def server(self, name: str) -> Part:
        """A server's tools and instructions."""
        prefix = tool_prefix(name)
        tools = [tool for tool in self._deferred | self._loaded if plain(tool).startswith(prefix)]
        _, _, from_heading = self._section(_SERVER_INSTRUCTIONS).partition(f"\n## {name}\n")
        instructions = from_heading.partition("\n\n## ")[0]
        return self._with_tools(Part("server", name, count_tokens(instructions)), tools)

    def skills(self) -> dict[str, str]:
        return list_items(self._section(_SKILLS))

    def agents(self) -> dict[str, str]:
        return list_items(self._section(_AGENTS))

    def instructions(self) -> list[Part]:
        parts = []
        for text in self._texts:
            _, *paths_and_contents = _INSTRUCTION_FILE.split(text)
            for path, content in zip(paths_and_contents[::2], paths_and_contents[1::2], strict=True):
                parts.append(
                    Part("instructions", path, count_tokens(content.partition("</system-reminder>")[0]))
                )
        return parts

    def _with_tools(self, part: Part, tools: list[str]) -> Part:
        sent = self._deferred | self._loaded
        part.tokens = (part.tokens or 0) + sum(sent[tool] for tool in tools)
        part.is_deferred = not any(tool in self._loaded for tool in tools)
        return part

    def _section(self, heading: str) -> str:
        for text in self._texts:
            if _INSTRUCTION_FILE.search(text):
                continue  # the user's own words, whatever they look like
            for section in _SECTION_START.split(text):
                if section.startswith(heading):
                    return section
        return ""
