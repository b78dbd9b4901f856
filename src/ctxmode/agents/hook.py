"""`ctxmode hook HOST`: a host's event on standard input, and our answer on standard output.

It exits 0 whatever goes wrong, and then says nothing, so that the host carries on as it would without us.
Installed launchers call this command, so its arguments are public and never change their meaning.
"""

import json
import os
import sys

from ctxmode.agents import hosts
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings import places

_LONGEST_REASON = 500


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in hosts.NAMES:
        print(f"usage: ctxmode hook {{{','.join(hosts.NAMES)}}} < EVENT.json", file=sys.stderr)
        return 1
    if hosts.is_off():
        return 0
    try:
        host = hosts.load(arguments[0])
        if arguments[1:2] == ["failed"]:
            script, code = arguments[2:]
            host.replace_failed_output(script, int(code))
            return 0
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        answer = host.handle(event, host.session(event))
        if answer:
            print(json.dumps(answer))
    except Exception as error:
        _note_failure(error)
    return 0


def failure_file() -> str:
    """Where the reason for the last failure is left for `ctxmode doctor`."""
    return os.path.join(places.data_folder(), "last-hook-failure")


def _note_failure(error: Exception) -> None:
    reason = mask_secrets(f"{type(error).__name__}: {error}")
    try:
        places.make_private_folder(places.data_folder())
        with open(failure_file(), "w", encoding="utf-8", errors="replace") as file:
            file.write(reason[:_LONGEST_REASON])
    except OSError:
        return  # as in a sandbox
