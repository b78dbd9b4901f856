"""What a coding agent's calls and results mean, whichever host made them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec

from ctxmode.chat.formats.messages import Part, as_text, leaves

Kind = Literal["read", "search", "command", "other", "written", "replaced"]
"""What a long text is: four kinds of result, and the new and the old text of an edit."""

SHELLS = ("bash", "shell", "powershell", "exec", "exec_command", "shell_command", "run_shell_command")
PLAIN_CALLS = ("", "function", "custom", "tool_use", "function_call", "custom_tool_call")
"""The other types are a provider's own tools, whose arguments have no place for a handle."""
_READERS = ("read", "read_file", "view", "read_back", "slice")
_SEARCHERS = ("grep", "glob", "find", "ls", "search", "grep_search", "list_directory")
_EDITOR = re.compile(r"edit|write(?!_stdin)|patch|replace|create_file")
# These carry the user's answers, instructions that hold for the whole task, or the agent's own plan.
_LASTING = re.compile(r"ask_?user|question|user_input|skill|plan(?:_?mode)?$|todo")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
_COMMAND_KEYS = ("command", "cmd")
_PRINTS_FILE = re.compile(r"(?:cd \S+ && )?(?:cat|sed -n|nl|head|tail) [^<>]*$")
_SEARCHES = re.compile(r"(?:cd \S+ && )?(?:rg|grep|git grep|find|ls) ")

_REMINDER = re.compile(r"\n*^<system-reminder>\n", re.MULTILINE)
_REMINDER_END = "</system-reminder>"
_FROM_USER = re.compile(r"\s*(?:The user|User)\b|.{0,200}\buser (?:sent|said)\b", re.DOTALL)
_NO_NEED_TO_READ = re.compile(r" ?\([^()\n]{0,80}no need to read[^()\n]{0,40}\)", re.IGNORECASE)
_UNCHANGED = re.compile(r".{0,40}\bfile unchanged since (?:your )?last read", re.IGNORECASE)
_EXIT_CODE = re.compile(r"^[\w ]{0,20}exit(?:ed with)? code:? -?\d+$", re.IGNORECASE | re.MULTILINE)


class Call(NamedTuple):
    """A tool call, as far as it can be understood."""

    tool: str = ""
    """Its tool's name in lower case, without an MCP server's."""
    arguments: str = ""
    texts: tuple[tuple[str, str], ...] = ()
    """Each text among the arguments, after its key. Arguments that are no JSON are one text with no key."""
    path: str = ""
    command: str = ""

    @property
    def subject(self) -> str:
        """What it is about. Two calls of one tool with the same subject may repeat each other."""
        return self.path or self.command or self.arguments

    @property
    def gist(self) -> str:
        """The argument that says most in a few words."""
        if self.command:
            return self.command
        pattern = next((text for key, text in self.texts if key == "pattern"), "")
        return pattern or file_name(self.path) or next((text for _, text in self.texts if text), "")

    @property
    def is_edit(self) -> bool:
        """Whether it changes a file."""
        return bool(_EDITOR.search(self.tool))

    @property
    def is_lasting(self) -> bool:
        """Whether it and its result must stay as they are."""
        return bool(_LASTING.search(self.tool))

    @property
    def result_kind(self) -> Kind:
        """What its result is."""
        if self.tool in _READERS or _PRINTS_FILE.match(self.command):
            return "read"
        if self.tool in _SEARCHERS or _SEARCHES.match(self.command):
            return "search"
        return "command" if self.tool in SHELLS else "other"

    def as_lines(self) -> str:
        """Its arguments, with each text as it would be in a file."""
        if not any(key and "\n" in text for key, text in self.texts):
            return self.arguments
        return "\n".join(_field_lines("", msgspec.json.decode(self.arguments)))


def _field_lines(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _field_lines(name, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _field_lines(key, inner)
    else:
        yield f"{key}:\n{as_text(value)}"


def file_name(path: str) -> str:
    """A path's last part, on any system."""
    return path.replace("\\", "/").rpartition("/")[2]


def read_call(part: Part) -> Call:
    """Understand a call."""
    try:
        texts = tuple(leaves(msgspec.json.decode(part.text, type=dict)))
    except (msgspec.DecodeError, RecursionError):
        texts = (("", part.text),)
    return Call(
        tool=part.name.rpartition("__")[2].lower(),
        arguments=part.text,
        texts=texts,
        path=next((text for key, text in texts if key in _PATH_KEYS), ""),
        command=" ".join(text for key, text in texts if key in _COMMAND_KEYS),
    )


def argument_kind(key: str) -> Kind:
    """What the long argument under this key is."""
    return "replaced" if key.lower().startswith("old") else "written"


def split_reminders(result: str) -> tuple[str, list[str]]:
    """A tool's own output, and the notes that the host put after it. Joined, they are the result again."""
    if not result.rstrip().endswith(_REMINDER_END):
        return result, []
    reminders: list[str] = []
    end = len(result)
    for start in reversed([opening.start() for opening in _REMINDER.finditer(result)]):
        if not result[start:end].rstrip().endswith(_REMINDER_END):
            break
        reminders.append(result[start:end])
        end = start
    return result[:end], reminders[::-1]


def quotes_user(text: str) -> bool:
    """Whether a host is passing on the user's words, as when they refuse a call and say why."""
    return bool(_FROM_USER.match(text))


def without_promise(result: str) -> str:
    """After an edit, Claude Code says that the file need not be read. It must be, once it is retired."""
    return _NO_NEED_TO_READ.sub("", result)


def points_to_earlier_read(result: str) -> bool:
    """Whether the host, in place of a file, says that an earlier result still holds."""
    return bool(_UNCHANGED.match(result))


def exit_line(result: str) -> str:
    """The line in which a host gives a command's exit code, or ""."""
    found = _EXIT_CODE.search(result)
    return found[0] if found else ""
