"""What enters a history, as sized and named blocks. No text is kept.

Sizes come from lengths, not from a tokeniser: the providers' own are not public, and `steps` scales the sizes
to the usage that they reported.
"""

import re
from enum import StrEnum

from msgspec import Struct

from ctxmode.agents import commands
from ctxmode.agents.transcripts import Call
from ctxmode.masking.secrets import mask_secrets
from ctxmode.text.decoding import valid

# A Chinese character is three bytes and about one token, so one figure serves both languages.
_BYTES_A_TOKEN = 3.3
_FRAME_TOKENS = 40  # around a tool call, and around its result
_LINE_NUMBER_TOKENS = 1.5  # more than its bytes suggest
_LINE_NUMBER = re.compile(r" *\d+[→\t]")


class Part(StrEnum):
    """What money is spent on."""

    STANDING = "standing_prompt"
    READS = "reads"
    COMMANDS = "commands"
    SEARCH = "search"
    EDITS = "edits"
    OTHER_TOOLS = "other_tools"
    CONVERSATION = "conversation"
    OUTPUT = "output"
    EXPIRED_CACHE = "expired_cache"
    MISSED_CACHE = "missed_cache"


_SHELL_TOOLS = {"bash", "powershell", "shell", "local_shell", "shell_command", "exec_command", "exec"}
_TOOLS = {
    Part.READS: {"read", "read_file", "notebookread", "view_image"},
    Part.SEARCH: {"grep", "grep_files", "glob", "find", "ls", "list_dir", "lsp"},
    Part.EDITS: {"edit", "multiedit", "write", "notebookedit", "apply_patch"},
    Part.COMMANDS: {"bashoutput", "write_stdin", "wait"},
}
_PROGRAMS = {
    Part.READS: {"cat", "sed", "head", "tail", "nl", "bat", "type", "get-content"},
    Part.SEARCH: {"grep", "egrep", "rg", "ag", "git grep", "find", "fd", "ls", "tree", "select-string"},
    Part.EDITS: {"apply_patch"},
}
_PATH_ARGUMENTS = ("file_path", "path", "notebook_path")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_SCRIPTED_COMMAND = re.compile(r"""\bcmd"?: ?"((?>(?:[^"\\]|\\.)*))""")  # exec_command({cmd: "ls"})
_FILE_NAME = re.compile(r"(?!-)[\w./~@+-]*\.\w+")
_LONGEST_PATH = 1000


class Block(Struct):
    """A message, a tool call's arguments, or its result."""

    part: Part
    tokens: float
    files: tuple[str, ...] = ()
    """That it reads or edits."""
    command: str = ""
    """A shell command's program and subcommand, or an MCP tool's name."""
    command_line: str = ""
    is_result: bool = False
    line_numbers: int = 0


def estimate_tokens(text: str) -> float:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size / _BYTES_A_TOKEN


def text_block(texts: list[str]) -> Block:
    return Block(Part.CONVERSATION, sum(map(estimate_tokens, texts)))


def call_blocks(call: Call) -> tuple[Block, Block]:
    """A call's arguments, and its result."""
    arguments = _describe(call)
    arguments.tokens = _FRAME_TOKENS + sum([estimate_tokens(str(value)) for value in call.input.values()])
    line_numbers = call.result.count("\n") if _LINE_NUMBER.match(call.result) else 0
    result = Block(
        part=arguments.part,
        tokens=_FRAME_TOKENS + estimate_tokens(call.result) + line_numbers * _LINE_NUMBER_TOKENS,
        files=arguments.files,
        command=arguments.command,
        command_line=arguments.command_line,
        is_result=True,
        line_numbers=line_numbers,
    )
    return arguments, result


def _describe(call: Call) -> Block:
    name = call.name.lower()
    if name in _SHELL_TOOLS:
        return _describe_command(_command_line(call))
    if name.startswith("mcp__"):
        return Block(Part.OTHER_TOOLS, 0, command=call.name)
    part = _part_of(name, _TOOLS) or Part.OTHER_TOOLS
    if part not in (Part.READS, Part.EDITS):
        return Block(part, 0)
    files = [str(call.input[key]) for key in _PATH_ARGUMENTS if key in call.input]
    return Block(part, 0, files=tuple(files or _PATCHED_FILE.findall(str(call.input.get("input")))))


def _describe_command(line: str) -> Block:
    """A command that reads, searches or edits counts as the tool that it stands in for."""
    line = mask_secrets(valid(line))  # before a label's lower case hides a key from the masker
    label = commands.label(line)
    part = _part_of(label, _PROGRAMS) or Part.COMMANDS
    files = []
    if part is Part.EDITS:
        files = _PATCHED_FILE.findall(line)
    elif part is Part.READS:
        files = commands.files_written(line)
        if files:
            part = Part.EDITS
        else:
            words = commands.normalised(line).split()
            files = [word for word in words if len(word) < _LONGEST_PATH and _FILE_NAME.fullmatch(word)]
    return Block(part, 0, files=tuple(files), command=label, command_line=line)


def _command_line(call: Call) -> str:
    command = call.input.get("command") or call.input.get("cmd")
    if isinstance(command, list):
        words = list(map(str, command))
        is_wrapped = words[-2:-1] in (["-c"], ["-lc"], ["-Command"])
        return words[-1] if is_wrapped else " ".join(words)
    if command:
        return str(command)
    scripted = _SCRIPTED_COMMAND.findall(str(call.input.get("input")))
    return "; ".join(scripted).replace('\\"', '"').replace("\\n", "\n")


def _part_of(name: str, table: dict[Part, set[str]]) -> Part | None:
    for part, names in table.items():
        if name in names:
            return part
    return None
