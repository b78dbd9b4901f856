"""A tool's result in one form for every host, and what hosts do to a large one."""

import json
import re

SMALL_BYTES = 4000
"""A result of up to this size passes whatever the settings say."""
CLAUDE_CODE_READS = 30_000
"""The characters of a command's output that Claude Code looks at."""

_CLAUDE_CODE_FAILURE = 10_000  # characters sent
_CLAUDE_CODE_PREVIEW = 2_000
_LONGEST_ARGUMENTS = 500
_VERDICT_BYTES = 2000
_VERDICT_LINES = 4
_CAUSE_BYTES = 300_000  # at the end of an output, in which its cause is looked for
_LONGEST_CAUSE = 200  # characters of each line


class ToolResult:
    """What a shell command or an MCP tool returned.

    Args:
        name: The command line, or the tool's name.
        output: All of it, as far as the host lets us see.
        is_shell: False for an MCP tool.
        code: The exit code, if the host tells it.
        failed: For a failure that has no exit code.
        description: What the model said that the call was for.
        as_sent: What the host would send after its own cuts. None if it does not let us replace the result.
    """

    def __init__(
        self,
        name: str,
        output: str | bytes,
        *,
        is_shell: bool = True,
        code: int | None = None,
        failed: bool = False,
        description: str = "",
        as_sent: str | None = None,
    ) -> None:
        self.name = name
        self.output = output.encode("utf-8", "replace") if isinstance(output, str) else output
        self.is_shell = is_shell
        self.code = code
        self.failed = failed or bool(code)
        self.description = description
        self.as_sent = as_sent

    def fails_behind_a_pipe(self) -> bool:
        """`pytest | tail` exits 0 whatever the tests do, so its last lines decide."""
        end = self.output[-_VERDICT_BYTES:].decode("utf-8", "replace")
        if "|" not in self.name or not any(sign in end.lower() for sign in ("fail", "err", "exception")):
            return False  # as most do, without loading a parser
        from ctxmode.agents.commands import hides_exit_code

        if not hides_exit_code(self.name):
            return False
        from ctxmode.readers.findings.summary import reports_failure

        return reports_failure("\n".join(end.rstrip().split("\n")[-_VERDICT_LINES:]))


def describe_failure(output: bytes) -> dict[str, str]:
    """For the journal: its `cause`, and the names of what is `failing`.

    The cause is whole lines, by which it is found again when its output is deleted.
    """
    from ctxmode.masking.secrets import mask_secrets
    from ctxmode.readers.findings.summary import summarise
    from ctxmode.text.decoding import visible

    text = visible(output[-_CAUSE_BYTES:].decode("utf-8", "replace"))
    lines, names = summarise(text)
    return {"cause": " | ".join(mask_secrets(line)[:_LONGEST_CAUSE] for line in lines), "failing": names}


def mcp_result(
    tool: str, arguments: object, output: str | bytes, *, failed: bool, as_sent: str | None
) -> ToolResult:
    """An MCP tool's result. Its arguments stand in for a description."""
    description = json.dumps(arguments, ensure_ascii=False)[:_LONGEST_ARGUMENTS]
    return ToolResult(tool, output, is_shell=False, failed=failed, description=description, as_sent=as_sent)


def text_of(blocks: object) -> str:
    """An MCP result's text, or "" if it holds anything else: an image cannot be sliced."""
    if isinstance(blocks, str):
        return blocks
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        return ""
    texts = [(block.get("resource") or block).get("text") for block in blocks]
    if not all(isinstance(text, str) for text in texts):
        return ""
    return "\n".join(texts)


def parse_exit_code(text: str) -> int | None:
    """The number in a host's report of an exit code. On Windows, or after a signal, it can be negative."""
    return int(text) if text.removeprefix("-").isdecimal() else None


def head_and_tail(text: str, head: int, tail: int) -> str:
    """A text as most hosts cut it: so many of its first and last characters."""
    if len(text) <= head + tail:
        return text
    return f"{text[:head]}\n…\n{text[-tail:]}"


def as_claude_code_sends(output: str, code: int | None, saved_to: str = "") -> str:
    """What is left of a command's output in Claude Code, the host that cuts hardest."""
    if code:
        half = _CLAUDE_CODE_FAILURE // 2
        return head_and_tail(output[:CLAUDE_CODE_READS], half, half)
    if not saved_to and len(output) <= CLAUDE_CODE_READS:
        return output
    notice = f"Output too large. Full output saved to: {saved_to}\n\nPreview (first 2KB):"
    return f"<persisted-output>\n{notice}\n{output[:_CLAUDE_CODE_PREVIEW]}\n...\n</persisted-output>"


def handle_in_header(text: str) -> str:
    """The handle that a slice's first line names, or "" if the text does not start as a slice does."""
    first_line = text.partition("\n")[0]
    if not (first_line.startswith("[") and first_line.endswith("]")):
        return ""
    handles: list[str] = re.findall(r"ctx:[a-z0-9]{11}", first_line)
    return handles[-1] if handles else ""
