"""`ctxmode hook HOST`: a host's event on standard input, and our answer on standard output.

It exits 0 whatever goes wrong, and then says nothing, so that the host carries on as it would without us.
The one exception is `hook HOST history PORT`: if the proxy cannot start, it says why and exits 2.
Installed launchers call this command, so its arguments are public and never change their meaning.
"""

import json
import os
import sys

from ctxmode.agents import hosts
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places

_LONGEST_REASON = 500
_STOP_THE_PROMPT = 2  # the exit code on which a host shows what we printed, and sends nothing


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in hosts.NAMES:
        print(f"usage: ctxmode hook {{{','.join(hosts.NAMES)}}} < EVENT.json", file=sys.stderr)
        return 1
    if arguments[1:2] == ["history"]:
        return _before_requests(arguments[0], port=int(arguments[2]))
    if hosts.is_off():
        return 0
    try:
        host = hosts.load(arguments[0])
        if arguments[1:2] == ["failed"]:
            script, code = arguments[2:]
            host.replace_failed_output(script, int(code))
            return 0
        event = _read_event()
        answer = host.handle(event, host.session(event))
        if answer:
            print(json.dumps(answer))
    except Exception as error:
        _note_failure(error)
    return 0


def failure_file() -> str:
    """Where the reason for the last failure is left for `ctxmode doctor`."""
    return os.path.join(places.data_folder(), "last-hook-failure")


def _read_event() -> dict[str, object]:
    event: dict[str, object] = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    return event


def _before_requests(name: str, *, port: int) -> int:
    """Start the proxy, which the host needs even when ctxmode is off."""
    from ctxmode.agents.proxying import keeper, routes
    from ctxmode.errors import Unavailable

    host = hosts.load(name)
    try:
        event = _read_event()
        if "cursor_version" in event:
            return 0  # Cursor also runs Claude Code's hooks
        _enrol(*host.locate(event))
    except Exception as error:
        _note_failure(error)
    route = routes.route_on_port(host.folder(), port)
    if not route:
        return 1  # the launcher knows the way back
    try:
        if route.is_in_use():
            keeper.ensure_running(host.folder(), route)
    except Unavailable as error:
        advice = f"To work without it, {route.undo}, and restart the agent."
        print(f"ctxmode's proxy did not start: {error}.\n{advice}", file=sys.stderr)
        return _STOP_THE_PROMPT
    return 0


def _enrol(session: str, start_folder: str) -> None:
    from ctxmode.agents.proxying import sessions

    # The proxy cannot see this variable, so it would keep text where the session could not read it.
    if hosts.is_off() or os.environ.get("CTXMODE_CONTEXT"):
        sessions.withdraw(session)
    elif session:
        sessions.enrol(session, places.project_root(start_folder or None))


def _note_failure(error: Exception) -> None:
    reason = mask_secrets(f"{type(error).__name__}: {error}")
    try:
        places.make_private_folder(places.data_folder())
        with open(failure_file(), "w", encoding="utf-8", errors="replace") as file:
            file.write(reason[:_LONGEST_REASON])
    except OSError:
        return  # as in a sandbox
