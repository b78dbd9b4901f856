"""Slices a command that failed in Claude Code, whose hooks cannot replace such a result.

The command writes straight to Claude Code's own output file, as it does without us. Once it has failed, the
launcher calls `replace_output`, which swaps that file's content for a slice as its very last step.

The launcher notes each call as it starts, and the hook that ends the call deletes the note. A command that
went to the background has no note when it ends, and is left alone.
"""

import json
import os
import sys
import time

from ctxmode.agents import hosts
from ctxmode.agents.hooks.session import Result, Session, handle_in
from ctxmode.agents.hosts.host import Json, ends_of
from ctxmode.settings import places

_MOST_READ, _MOST_SENT, _PREVIEW = 30_000, 10_000, 2_000
_STALE_SECONDS = 86400


def as_sent(output: str, code: int | None, saved_to: str = "") -> str:
    """What Claude Code sends of a command's output."""
    if code:
        return ends_of(output[:_MOST_READ], _MOST_SENT // 2, _MOST_SENT // 2)
    if not saved_to and len(output) <= _MOST_READ:
        return output
    notice = f"Output too large. Full output saved to: {saved_to}\n\nPreview (first 2KB):"
    return f"<persisted-output>\n{notice}\n{output[:_PREVIEW]}\n...\n</persisted-output>"


def calls_folder() -> str:
    return os.path.join(places.data_folder(), "calls")


def replace_output(script: str, code: str) -> None:
    import signal
    import tempfile

    from ctxmode.agents.hooks import slicing

    bare = _bare(script)
    calls = [call for call in _calls() if _bare(call["tool_input"]["command"] + "&&pwd-P") in bare]
    call = max(calls, key=lambda one: (len(one["tool_input"]["command"]), one["noted"]), default=None)
    if not call or call["tool_input"].get("run_in_background"):
        return
    session, result = Session(hosts.load("claude-code"), call), _result(call, _own_output(), int(code))
    if os.access(session.folder, os.W_OK):
        with session.workspace() as workspace:
            cut = slicing.cut(workspace, session, result)
    else:
        # A sandbox. The same output gets the same handle anywhere, and `close_call` stores it from outside.
        with tempfile.TemporaryDirectory() as scratch, session.workspace(scratch) as workspace:
            cut = slicing.cut(workspace, session, result)
        if cut:
            with open(call["spool"], "xb", opener=_no_link) as spool:
                spool.write(b"%d\n" % int(code) + result.output)
    if cut and os.path.exists(call["file"]) and sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # the launcher's time limit
        os.ftruncate(1, 0)
        os.lseek(1, 0, os.SEEK_SET)
        os.write(1, cut.encode())


def close_call(event: Json, session: Session, shown: str) -> bool:
    """End a call. Returns whether its output had been sliced, in which case it is now stored and recorded."""
    call = next((call for call in _calls() if call["tool_use_id"] == event.get("tool_use_id")), None)
    if not call:
        return False
    os.unlink(call["file"])
    # The note has the folder that the command started in, which is part of its handle.
    session.cwd = call.get("cwd") or session.cwd
    if os.path.isfile(call["spool"]):
        from ctxmode.agents.hooks import slicing

        with open(call["spool"], "rb", opener=_no_link) as spool:
            code = int(spool.readline(8))
            result = _result(call, spool.read(), code)
        with session.workspace() as workspace:
            slicing.keep(workspace, session, result)
            slicing.credit(workspace, session, result, shown)
        os.unlink(call["spool"])
    if not handle_in(shown) or not event.get("error"):
        return False
    code = int(event["error"].partition("\n")[0].removeprefix("Exit code "))
    session.note(_result(call, b"", code), shown)
    return True


def close_refused() -> None:
    """Delete the notes left at a turn's end, which are of refused calls. A subagent's may still run."""
    for call in _calls():
        if "agent_id" not in call:
            os.unlink(call["file"])


def _result(call: Json, output: bytes, code: int) -> Result:
    from ctxmode.agents.commands import is_lookup

    command, description = call["tool_input"]["command"], call["tool_input"].get("description", "")
    is_answer = code == 1 and is_lookup(command)  # such as grep's "no match", which is sent as a success
    sent = as_sent(output[: _MOST_READ * 4].decode("utf-8", "replace"), 0 if is_answer else code)
    return Result(command, output, code=code, description=description, as_sent=sent)


def _calls() -> list[Json]:
    """This session's open calls. Notes that a crash left behind are deleted after a day."""
    calls = []
    for entry in os.scandir(calls_folder()) if os.path.isdir(calls_folder()) else ():
        try:
            if (noted := entry.stat().st_mtime) < time.time() - _STALE_SECONDS:
                os.unlink(entry.path)
            elif entry.name.startswith(os.environ.get("CLAUDE_CODE_SESSION_ID", "") + "."):
                with open(entry.path, "rb") as note:
                    spool, project, event = map(os.fsdecode, note.read().split(b"\0"))
                details = {"file": entry.path, "project": project, "noted": noted}
                calls.append(json.loads(event) | details | {"spool": f"{spool}/ctxmode-{entry.name}"})
        except (OSError, ValueError):
            continue  # it is being written, or has just ended
    return calls


def _no_link(path: str, flags: int) -> int:
    """A sandboxed command can write the spool's folder too."""
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _bare(script: str) -> str:
    """A script without the quoting and the redirection that Claude Code adds."""
    return "".join(script.translate(dict.fromkeys(b"'\"\\")).split()).replace("</dev/null", "")


def _own_output() -> bytes:
    from ctxmode.connectors.context import MAX_SOURCE_BYTES

    path: str | bytes = "/dev/fd/1"
    if sys.platform == "darwin":
        import fcntl

        path = fcntl.fcntl(1, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
    with open(path, "rb") as output:
        return output.read(MAX_SOURCE_BYTES + 1)
