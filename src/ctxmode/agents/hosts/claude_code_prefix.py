"""Slices a command that failed in Claude Code, whose hooks cannot replace such a result.

Our launcher is Claude Code's shell prefix. The command writes straight to Claude Code's own output file, as
it does without us. Once it has failed, `replace_output` swaps that file's content for a slice. On
Windows, `claude_code_trap.py` and a hook take the launcher's place.

The launcher notes each call as it starts, and the hook that ends the call deletes the note. A command that
went to the background has no note when it ends, and is left alone. A sliced failure's cause is added to its
note, so that the hook need not open the workspace.
"""

import json
import os
import sys
import time

from ctxmode.agents.hosts.host import Json
from ctxmode.agents.results import (
    CLAUDE_CODE_READS,
    SMALL_BYTES,
    ToolResult,
    as_claude_code_sends,
    describe_failure,
    handle_in_header,
)
from ctxmode.agents.session import AgentSession
from ctxmode.settings import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctxmode.workspace import Workspace

_STALE_SECONDS = 24 * 60 * 60
_LONGEST_CHARACTER = 4  # bytes
_LONGEST_CODE_LINE = 8
_LONGEST_MACOS_PATH = 1024
_LONGEST_WINDOWS_PATH = 32768
_STDOUT = 1


class Call:
    """A command that has started, from the launcher's note: a temporary folder, the project and the event."""

    def __init__(self, note_file: str, started_at: float) -> None:
        with open(note_file, "rb") as note:
            temporary_folder, project, event, *failures = map(os.fsdecode, note.read().split(b"\0"))
        self._failures = failures
        self.note_file = note_file
        self.started_at = started_at
        self.event: Json = {**json.loads(event), "project": project}
        self.spool_file = f"{temporary_folder}/ctxmode-{os.path.basename(note_file)}"
        """Where its exit code and output wait, when a sandbox keeps them from the store."""

    @property
    def command(self) -> str:
        return str(self.event["tool_input"]["command"])

    def result(self, output: bytes, code: int) -> ToolResult:
        from ctxmode.agents.commands import is_lookup

        is_answer = code == 1 and is_lookup(self.command)  # such as grep's "no match", sent as a success
        start = output[: CLAUDE_CODE_READS * _LONGEST_CHARACTER].decode("utf-8", "replace")
        return ToolResult(
            self.command,
            output,
            code=code,
            description=self.event["tool_input"].get("description", ""),
            as_sent=as_claude_code_sends(start, 0 if is_answer else code),
        )

    def note_failure(self, handle: str, description: dict[str, str]) -> None:
        try:
            with open(self.note_file, "ab", buffering=0, opener=_open_existing) as note:
                note.write(f"\0{handle} {json.dumps(description)}".encode())
        except OSError:
            return  # the call has ended, or a sandbox guards the note

    def noted_failure(self, handle: str) -> dict[str, str]:
        """What was noted for this handle, if anything. Parallel calls of one command may share a note."""
        for noted in self._failures:
            if noted.startswith(handle):
                return dict(json.loads(noted.removeprefix(handle)))
        return {}


def calls_folder() -> str:
    return os.path.join(places.data_folder(), "calls")


def open_call(event: Json) -> None:
    """Note a command that is about to run, where there is no launcher to do it."""
    places.make_private_folder(calls_folder())
    name = f"{os.environ.get('CLAUDE_CODE_SESSION_ID', '')}.{os.getpid()}.{time.time_ns()}"
    fields = (places.data_folder(), os.environ.get("CLAUDE_PROJECT_DIR", ""), json.dumps(event))
    with open(os.path.join(calls_folder(), name), "xb") as note:
        note.write(os.fsencode("\0".join(fields)))


def find_call(script: str) -> Call | None:
    """The foreground call whose command Claude Code wrapped in this script."""
    bare_script = _unquoted(script)
    matching = [call for call in _open_calls() if _unquoted(f"{call.command} && pwd -P") in bare_script]
    if not matching:
        return None
    call = max(matching, key=lambda call: (len(call.command), call.started_at))
    return None if call.event["tool_input"].get("run_in_background") else call


def replace_output(call: Call, session: AgentSession, code: int) -> None:
    """Slice the file that is our standard output, and as the very last step, put the slice in its place."""
    import signal

    if os.fstat(_STDOUT).st_size <= SMALL_BYTES:
        return
    result = call.result(_read_own_output(), code)
    if os.access(session.workspace_folder, os.W_OK):
        with session.open_workspace() as workspace:
            sliced = session.slicer(workspace).slice(result, session.journal)
            if sliced:
                handle = handle_in_header(sliced)
                call.note_failure(handle, _describe_stored(workspace, handle))
    else:
        sliced = _slice_in_sandbox(call, session, result)
    if sliced and os.path.exists(call.note_file):
        if sys.platform != "win32":
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # the launcher's time limit
        os.ftruncate(_STDOUT, 0)
        os.lseek(_STDOUT, 0, os.SEEK_SET)
        os.write(_STDOUT, sliced.encode())


def close_call(event: Json, session: AgentSession, shown: str) -> bool:
    """End a call. Returns whether its output had been sliced, in which case it is now stored and recorded."""
    calls = [call for call in _open_calls() if call.event["tool_use_id"] == event.get("tool_use_id")]
    if not calls:
        return False
    call = calls[0]
    os.unlink(call.note_file)
    # The note has the folder that the command started in, which is part of its handle.
    session.cwd = call.event.get("cwd") or session.cwd
    handle = handle_in_header(shown)
    is_sliced_failure = bool(handle and event.get("error"))
    description = call.noted_failure(handle) if is_sliced_failure else {}
    is_spooled = os.path.isfile(call.spool_file)
    if is_spooled or (is_sliced_failure and not description):  # the latter after `ctxmode run`
        with session.open_workspace() as workspace:
            if is_spooled:
                _store_spooled(call, session, workspace, shown)
            description = _describe_stored(workspace, handle)
    if is_sliced_failure:
        status = event["error"].partition("\n")[0]
        session.record_failure(call.command, int(status.removeprefix("Exit code ")), handle, description)
    return is_sliced_failure


def _describe_stored(workspace: "Workspace", handle: str) -> dict[str, str]:
    """The journal's cause and count of failures must be those of the whole output, not of its slice."""
    source = workspace.store.sources.get([handle]).get(handle)
    return describe_failure(source.content if source else b"")


def close_refused_calls() -> None:
    """Delete the notes left at a turn's end, which are of refused calls. A subagent's may still run."""
    for call in _open_calls():
        if "agent_id" not in call.event:
            os.unlink(call.note_file)


def _slice_in_sandbox(call: Call, session: AgentSession, result: ToolResult) -> str | None:
    """The same output gets the same handle in any workspace, and `close_call` stores it from outside."""
    import tempfile

    with tempfile.TemporaryDirectory() as scratch, session.open_workspace(scratch) as workspace:
        sliced = session.slicer(workspace).slice(result, session.journal)
    if sliced:
        with open(call.spool_file, "xb", opener=_open_without_links) as spool:
            spool.write(f"{result.code}\n".encode() + result.output)
    return sliced


def _store_spooled(call: Call, session: AgentSession, workspace: "Workspace", sliced: str) -> None:
    with open(call.spool_file, "rb", opener=_open_without_links) as spool:
        code = int(spool.readline(_LONGEST_CODE_LINE))
        result = call.result(spool.read(), code)
    session.slicer(workspace).adopt(result, session.journal, sliced)
    os.unlink(call.spool_file)


def _open_calls() -> list[Call]:
    """This session's. Notes that a crash left behind are deleted after a day."""
    if not os.path.isdir(calls_folder()):
        return []
    name_start = os.environ.get("CLAUDE_CODE_SESSION_ID", "") + "."
    calls = []
    for entry in os.scandir(calls_folder()):
        try:
            started_at = entry.stat().st_mtime
            if started_at < time.time() - _STALE_SECONDS:
                os.unlink(entry.path)
            elif entry.name.startswith(name_start):
                calls.append(Call(entry.path, started_at))
        except (OSError, ValueError):
            continue  # it is being written, or has just ended
    return calls


def _open_existing(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def _open_without_links(path: str, flags: int) -> int:
    """A sandboxed command can write the spool's folder too. Windows has neither sandbox nor flag."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0), 0o600)


def _unquoted(script: str) -> str:
    """A script without spaces, and without the quoting and the redirection that Claude Code adds."""
    without_quotes = script.translate(str.maketrans("", "", "'\"\\"))
    return "".join(without_quotes.split()).replace("</dev/null", "")


def _read_own_output() -> bytes:
    from ctxmode.connectors.context import MAX_SOURCE_BYTES

    with open(_own_output_path(), "rb") as output:
        return output.read(MAX_SOURCE_BYTES + 1)


def _own_output_path() -> str | bytes:
    """To open it anew, as the descriptor that we have is for writing only."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(_STDOUT))
        path = ctypes.create_unicode_buffer(_LONGEST_WINDOWS_PATH)
        ctypes.windll.kernel32.GetFinalPathNameByHandleW(handle, path, len(path), 0)
        return path.value
    if sys.platform == "darwin":  # where /dev/fd shares the descriptor
        import fcntl

        return fcntl.fcntl(_STDOUT, fcntl.F_GETPATH, bytes(_LONGEST_MACOS_PATH)).rstrip(b"\0")
    return f"/dev/fd/{_STDOUT}"
