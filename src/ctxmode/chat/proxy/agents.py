"""What the `agent` mode needs of a coding agent's requests: whose they are, and how it can read back."""

from collections.abc import Mapping
from functools import cached_property

from ctxmode.chat.agent.archive import Archive
from ctxmode.chat.agent.tools import SHELLS
from ctxmode.chat.formats.messages import leaves
from ctxmode.chat.log.journal import checked_name
from ctxmode.chat.proxy.calls import Call
from ctxmode.chat.timeline import Timeline
from ctxmode.errors import BadInput, MissingExtra, TooLarge
from ctxmode.types import Metadata
from ctxmode.workspace import Workspace

NO_BUDGET = 100_000_000
"""A host keeps its own history inside its model's limit."""

# Claude Code's, and Codex's.
_SESSION_HEADERS = ("x-claude-code-session-id", "session-id", "session_id")
_AGENT_HEADERS = ("x-claude-code-agent-id", "thread-id", "thread_id")
_SHELL_RECALL = "ctxmode slice HANDLE --lines A-B"
_LONGEST_NAME = 200


class Project:
    """The project that the agent works in. Its workspace is opened on first use.

    Args:
        lifetime: Seconds for which requests' times are kept. None is for ever.
        workspace: By default, that of the working folder.
    """

    def __init__(self, lifetime: float | None, workspace: Workspace | None = None) -> None:
        self._lifetime = lifetime
        self._given = workspace

    @cached_property
    def workspace(self) -> Workspace:
        """The one that the agent's `slice` reads."""
        return self._given or Workspace()

    @cached_property
    def salt(self) -> bytes:
        """For naming users alike after a restart."""
        return self.workspace.store.key("proxy")

    @property
    def timeline(self) -> Timeline:
        """Its requests' times."""
        return Timeline(self.workspace.store.records, self._lifetime)

    def archive(self, recall: str) -> Archive | None:
        """The workspace, for a model that reads it with this call; None without a call."""
        return Archive(recall, self._capture) if recall else None

    def _capture(self, text: str, name: str) -> str:
        metadata = Metadata(name.partition("\n")[0][:_LONGEST_NAME])
        try:
            return self.workspace.capture(text, metadata, searchable=False).handle
        except (BadInput, MissingExtra, TooLarge):  # such as a PDF that a command printed
            return ""


def recall_for(call: Call) -> str:
    """The call with which this request's model can read a handle; "" if it has no tool for that."""
    names = tool_names(call)
    for name in names:
        if "ctxmode" in name and name.endswith("slice"):
            return f'{name}(source="HANDLE", lines="A-B")'
    if any(name.lower() in (*SHELLS, "local_shell") for name in names):
        return _SHELL_RECALL
    return ""


def tool_names(call: Call) -> list[str]:
    """Those of the tools that a request offers. A provider's own tool may have only a type."""
    listings = [call.fields.get("tools")]
    if call.format == "responses":  # Codex lists its tools in an item among its system messages
        listings += [item for item in (*call.system, *call.history) if item.get("type") == "additional_tools"]
    return [text for key, text in leaves(listings) if key in ("name", "type")]


def host_session(headers: Mapping[str, str]) -> tuple[str, str]:
    """The host's id for its session, and a name for the conversation in it: each subagent has its own.

    Raises:
        BadInput: They are too long, or not printable.
    """
    session = next(filter(None, map(headers.get, _SESSION_HEADERS)), "")
    if not session:
        return "", ""
    agent = next(filter(None, map(headers.get, _AGENT_HEADERS)), session)
    return session, checked_name("session", session if agent == session else f"{session}/{agent}")
