"""Run a command, keep all that it prints, and show what matters.

Output that fits the budget passes byte for byte, unless a mode has personal data to hide in it. The exit
code, standard input and signals are the command's own.
Output is shown when the command ends or is interrupted.

examples:
  ctxmode run -- pytest -x
  ctxmode run -q "which pods restarted?" -- kubectl get pods -A
"""

import os

from ctxmode.agents import hosts
from ctxmode.errors import BadInput, CtxmodeError, NotFound
from ctxmode.interfaces import cli
from ctxmode.interfaces.cli.child import Child, become, interleave, write
from ctxmode.masking.signs import may_need_redaction
from ctxmode.settings import places
from ctxmode.store import inbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

Pieces = list[tuple[int, bytes]]


def configure(parser: "ArgumentParser") -> None:
    parser.add_argument("-q", "--question", help="rank for this question")
    parser.add_argument("--budget", type=int, metavar="N", help="the most tokens to print (default: 1000)")
    parser.add_argument("command", nargs="...", metavar="-- COMMAND")


def main(args: "Namespace") -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        raise BadInput("Name a command: ctxmode run -- pytest")
    return run(command, args.question, args.budget)


def run(command: list[str], question: str | None = None, budget: int | None = None) -> int:
    try:
        if hosts.is_off():
            return become(command)
        child = Child(command)
    except OSError as error:
        write(2, os.fsencode(f"ctxmode: cannot run {command[0]}: {error.strerror}\n"))
        return 127 if isinstance(error, FileNotFoundError) else 126
    code = child.wait(until_signal=True)
    if child.is_passing_through:
        write(2, b"ctxmode: this output was over the 256 MB limit, so it was shown and not kept.\n")
    else:
        try:
            _show(child.take(), _spelt(command), code, question, budget)
        except OSError as error:
            write(2, os.fsencode(f"ctxmode: cannot print the output of {command[0]}: {error.strerror}\n"))
            return code or 1
    code = (child.wait() or 0) if code is None else code
    child.leave()
    return code


def _show(pieces: Pieces, command: str, code: int | None, question: str | None, budget: int | None) -> None:
    output, errors = interleave(pieces)
    try:
        if code is not None and _fits_unasked(output, budget) and not may_need_redaction(command, output):
            inbox.drop(places.workspace_folder(places.project_root()), os.getcwd(), command, code, output)
        elif (text := _sliced(output, errors, command, code, question, budget)) is not None:
            pieces = [(1, text.encode(_shown_as(), "replace") + b"\n")]
    except Exception as error:  # whatever goes wrong here, the output must reach its reader
        reason = error if isinstance(error, CtxmodeError | OSError) else repr(error)
        # A small output that could not be kept, as in a sandbox, has lost nothing.
        if len(output) > (budget or places.DEFAULT_BUDGET) or isinstance(error, BadInput | NotFound):
            pieces.append((2, os.fsencode(f"ctxmode: shown whole, as it could not be sliced: {reason}\n")))
    for piece in pieces:
        write(*piece)


def _shown_as() -> str:
    """A Windows console reads bytes in its own code page."""
    return (os.name == "nt" and os.device_encoding(1)) or "utf-8"


def _fits_unasked(output: bytes, budget: int | None) -> bool:
    """Whether the output is small for certain, without loading the settings or the tokenizer."""
    if len(output) > (budget or places.DEFAULT_BUDGET) or os.urandom(1)[0] == 0:
        return False  # now and then the long way is taken, which empties the inbox
    project_file = os.path.join(places.project_root(), places.PROJECT_FILE)
    for file in () if budget else (*places.user_settings_files(), project_file):
        if os.path.isfile(file):
            with open(file, "rb") as settings:
                if b"budget" in settings.read():
                    return len(output) <= 100
    return True


def _sliced(
    output: bytes,
    errors: list[tuple[int, int]],
    command: str,
    code: int | None,
    question: str | None,
    budget: int | None,
) -> str | None:
    """Keep the output, and return its slice; None when it fits as it is."""
    cli.one_thread()  # not before, as the command would inherit it
    from ctxmode.agents import commands, ledger
    from ctxmode.agents.hooks.failed_command import as_sent
    from ctxmode.interfaces.cli.common import workspace
    from ctxmode.sources.library import run_metadata
    from ctxmode.text.tokens import count_tokens, count_within

    with workspace() as opened:
        source = opened.capture(output, run_metadata(os.getcwd(), command, code, errors))
        tokens = count_within(output[: 1 << 22].decode("utf-8", "replace"), budget or opened.settings.budget)
        if tokens is not None and not source.metadata.is_redacted:
            return None
        cut = opened.slice(source, question, "digest", budget)
        # No host's hook tells what it would have sent, so assume the one that cuts hardest.
        whole = count_tokens(as_sent(output[: 1 << 17].decode("utf-8", "replace"), code))
        entry = ledger.Entry("run", commands.label(command), would_send=whole, sent=cut.tokens)
        ledger.record(opened, entry, cut.handle)
        return cut.text


def _spelt(command: list[str]) -> str:
    """As `shlex.join` writes it, without the import."""

    def is_plain(word: str) -> bool:
        return bool(word) and all(c.isalnum() or c in "@%+=:,./-_" for c in word)

    return " ".join(word if is_plain(word) else "'" + word.replace("'", "'\"'\"'") + "'" for word in command)
