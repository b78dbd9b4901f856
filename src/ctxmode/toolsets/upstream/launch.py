"""The command line of a stdio server, such that none of its processes outlives it, or us."""

import os
import shutil
import sys

from ctxmode.toolsets.upstream.settings import ServerSettings

# The SDK makes this shell a process group's leader. The group ends when the server exits, or soon after its
# input closes, which happens even when we are killed.
_GUARD = """trap : TERM; cat=$1 sleep=$2; shift 2
{ "$cat"; "$sleep" 3; kill -s KILL -- -$$; } | { trap : TERM; "$@"; kill -s KILL -- -$$; }"""


def command_line(server: ServerSettings) -> list[str]:
    command = os.path.expanduser(server.command)
    program = os.path.join(server.cwd, command) if os.sep in command else command
    cat, sleep = shutil.which("cat"), shutil.which("sleep")
    # Without the shell, a missing program is a plain error, and no oddly named variable is dropped.
    is_plain = shutil.which(program, path=server.env.get("PATH")) and all(map(str.isidentifier, server.env))
    if sys.platform != "win32" and cat and sleep and is_plain:
        return ["/bin/sh", "-c", _GUARD, "sh", cat, sleep, command, *server.args]
    return [command, *server.args]
