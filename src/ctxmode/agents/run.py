"""`ctxmode run`: runs a command, keeps all that it prints, and shows it whole or as a slice."""

import os

from ctxmode.agents import hosts
from ctxmode.agents.child import MOST_HELD_MB, STDERR, STDOUT, Child, Chunk, interleave, run_unwrapped, write
from ctxmode.errors import BadInput, CtxmodeError, NotFound
from ctxmode.masking.signs import may_need_redaction
from ctxmode.settings import places
from ctxmode.store import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ctxmode.text.source import Source
    from ctxmode.types import Slice
    from ctxmode.workspace import Workspace

# A shell's exit codes.
_CANNOT_EXECUTE = 126
_NOT_FOUND = 127

_MOST_HELD_TWICE = 1 << 20  # bytes: up to here, output that passes keeps the order of its unfinished lines
_FITS_ANY_BUDGET = 100  # bytes
_COUNTED_BYTES = 1 << 17  # more than any host would send


def run(
    command: list[str],
    *,
    question: str | None = None,
    budget: int | None = None,
    on_start: "Callable[[], None]",
) -> int:
    """Run a command, print what matters of its output, and return its exit code.

    Args:
        command: The program and its arguments.
        question: What to rank for.
        budget: The most tokens to print. By default, the `budget` setting.
        on_start: Called once the command has started, and so inherits no change to the environment.
    """
    try:
        if hosts.is_off():
            return run_unwrapped(command)
        child = Child(command)
    except OSError as error:
        write(*_notice(f"cannot run {command[0]}: {error.strerror}"))
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_EXECUTE
    on_start()
    code = child.wait(until_signal=True)
    try:
        if child.is_passing_through:
            write(
                *_notice(f"this output was over the {MOST_HELD_MB} MB limit, so it was shown and not kept.")
            )
        else:
            for stream, data in _Output(command, code, child.take()).to_show(question, budget):
                write(stream, data)
            child.pass_through()
    except OSError as error:
        write(*_notice(f"cannot print the output of {command[0]}: {error.strerror}"))
        return code or 1
    if code is None:
        code = child.wait() or 0
    child.detach()
    return code


class _Output:
    """What a command printed. `code` is None if it was interrupted, and has not ended yet."""

    def __init__(self, command: list[str], code: int | None, chunks: list[Chunk]) -> None:
        self._command = command
        self._code = code
        self._content, self._stderr_ranges, views = interleave(chunks)
        self._chunks = views if len(self._content) > _MOST_HELD_TWICE else chunks

    def to_show(self, question: str | None, budget: int | None) -> list[Chunk]:
        """Keep the output, and return what to print: itself if it fits, and otherwise its slice."""
        try:
            if self._leave_in_inbox(budget):
                return self._chunks
            text = self._store_and_slice(question, budget)
        except Exception as error:  # whatever goes wrong here, the output must reach its reader
            is_small = len(self._content) <= (budget or places.DEFAULT_BUDGET)
            if is_small and not isinstance(error, BadInput | NotFound):
                return self._chunks  # it could not be kept, as in a sandbox, and nothing is lost
            reason = error if isinstance(error, CtxmodeError | OSError) else repr(error)
            return [*self._chunks, _notice(f"shown whole, as it could not be sliced: {reason}")]
        if text is None:
            return self._chunks
        return [(STDOUT, text.encode(_stdout_encoding(), "replace") + b"\n")]

    def _leave_in_inbox(self, budget: int | None) -> bool:
        """The short way, which loads neither the settings nor the tokenizer. Returns whether it was taken."""
        if self._code is None or not _fits_for_certain(self._content, budget):
            return False
        if may_need_redaction(" ".join(self._command), self._content):
            return False
        if os.urandom(1)[0] == 0:
            return False  # now and then the long way is taken, which empties the inbox
        inbox.drop(
            places.workspace_folder(places.project_root()),
            cwd=os.getcwd(),
            command=self._command,
            exit_code=self._code,
            output=self._content,
        )
        return True

    def _store_and_slice(self, question: str | None, budget: int | None) -> str | None:
        """Returns None when the output can pass as it is."""
        import shlex

        from ctxmode.agents import commands, ledger, slicing
        from ctxmode.agents.results import as_claude_code_sends
        from ctxmode.sources.library import run_metadata
        from ctxmode.sources.sent import Query
        from ctxmode.text.tokens import count_tokens

        command_line = shlex.join(self._command)
        metadata = run_metadata(os.getcwd(), command_line, self._code, self._stderr_ranges)
        with hosts.open_shell_workspace().unrecorded() as workspace:
            source = workspace.capture(self._content, metadata)
            budget = workspace.settings.budget if budget is None else budget
            fits = slicing.fits(self._content, budget)
            if fits and not source.metadata.is_redacted:
                workspace.library.sent.record_whole("run", source, budget)
                return None
            cut = self._slice(workspace, source, question, budget, fits=fits)
            workspace.library.sent.record("run", cut, Query(question or "", budget), source)
            # No host's hook tells what it would have sent, so assume the one that cuts hardest.
            start = self._content[:_COUNTED_BYTES].decode("utf-8", "replace")
            entry = ledger.Entry(
                tool="run",
                command=commands.label(command_line),
                would_send=count_tokens(as_claude_code_sends(start, self._code)),
                sent=count_tokens(cut.text),
            )
            ledger.record(workspace, entry, source.handle)
        return cut.text

    def _slice(
        self, workspace: "Workspace", source: "Source", question: str | None, budget: int, *, fits: bool
    ) -> "Slice":
        """A slice that marks all that it drops. Overwritten text has no range, so it gets a last line."""
        from ctxmode.agents.slicing import with_handle
        from ctxmode.text.decoding import has_overwritten_text
        from ctxmode.text.tokens import count_tokens

        mark = ""
        if has_overwritten_text(self._content):
            mark = f"\n[… overwritten progress: ctxmode cat {source.handle}]"
        budget -= count_tokens(mark)
        cut = workspace.slice(source, question, mode="digest", budget=budget)
        if not fits:
            cut = with_handle(workspace, source, cut, budget)
        if mark:
            cut.text = cut.text.removesuffix("\n") + mark
            cut.tokens = count_tokens(cut.text)
        return cut


def _fits_for_certain(output: bytes, budget: int | None) -> bool:
    """A token is at least a byte."""
    if len(output) > (budget or places.DEFAULT_BUDGET):
        return False
    if budget or len(output) <= _FITS_ANY_BUDGET:
        return True
    return not _may_have_budget_setting()


def _may_have_budget_setting() -> bool:
    project_file = os.path.join(places.project_root(), places.PROJECT_FILE)
    for path in (*places.user_settings_files(), project_file):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                if b"budget" in file.read():
                    return True
    return False


def _stdout_encoding() -> str:
    """A Windows console reads bytes in its own code page."""
    if os.name == "nt":
        return os.device_encoding(STDOUT) or "utf-8"
    return "utf-8"


def _notice(message: str) -> Chunk:
    return STDERR, os.fsencode(f"ctxmode: {message}\n")
