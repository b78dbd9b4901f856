"""The command line of a stdio server, such that none of its processes outlives it, or us."""

import os
import shutil
import sys

from ctxmode.toolsets.upstream.settings import ServerSettings

# The SDK makes this shell a process group's leader. The group ends when the server exits, or we are gone.
_GUARD = """trap : TERM; sleep=$1; shift
{ while kill -0 $PPID; do "$sleep" 2; done; kill -s KILL -- -$$; } >/dev/null 2>&1 &
"$@"; kill -s KILL -- -$$"""


def command_line(server: ServerSettings) -> list[str]:
    command = os.path.expanduser(server.command)
    program = os.path.join(server.cwd, command) if os.sep in command else command
    sleep = shutil.which("sleep")
    # Without the shell, a missing program is a plain error, and no oddly named variable is dropped.
    is_plain = shutil.which(program, path=server.env.get("PATH")) and all(map(str.isidentifier, server.env))
    if sys.platform != "win32" and sleep and is_plain:
        return ["/bin/sh", "-c", _GUARD, "sh", sleep, command, *server.args]
    return [command, *server.args]
