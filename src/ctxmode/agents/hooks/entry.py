"""`ctxmode hook HOST`: a host's event on standard input, our answer on standard output.

It always exits 0, and says nothing unless it succeeds, so that the host carries on as it would without us.
"""

import json
import os
import sys

from ctxmode.agents import hosts
from ctxmode.agents.hooks.session import Session
from ctxmode.interfaces import cli
from ctxmode.settings import places


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in hosts.NAMES:
        print(f"usage: ctxmode hook {{{','.join(hosts.NAMES)}}} < EVENT.json", file=sys.stderr)
        return 1
    if hosts.is_off():
        return 0
    try:
        if arguments[1:2] == ["failed"]:
            from ctxmode.agents.hooks.failed_command import replace_output

            replace_output(*arguments[2:])
        elif answer := _answer(arguments[0], sys.stdin.buffer.read()):
            print(answer)
    except Exception as error:
        _note_failure(error)
    return 0


def launched() -> None:
    """What an installed launcher calls. It runs after every tool call, so it does not tear Python down."""
    sys.argv.insert(1, "hook")
    cli.launch()
    sys.stdout.flush()
    os._exit(0)


def _answer(name: str, given: bytes) -> str:
    host, event = hosts.load(name), json.loads(given.decode("utf-8-sig", "replace"))
    answer = host.handle(event, Session(host, event))
    return json.dumps(answer) if answer else ""


def failure_file() -> str:
    return os.path.join(places.data_folder(), "last-hook-failure")


def _note_failure(error: Exception) -> None:
    """Leave the reason for `ctxmode doctor`."""
    from contextlib import suppress

    from ctxmode.masking.secrets import mask_secrets

    with suppress(OSError):
        places.make_private_folder(places.data_folder())
        with open(failure_file(), "w", encoding="utf-8", errors="replace") as file:
            file.write(mask_secrets(f"{type(error).__name__}: {error}")[:500])
