"""What stands in for Claude Code's shell prefix on Windows: an exit trap in the shell of its Bash tool.

There a prefix would also have to start each MCP server, through cmd.exe, which cannot run a bash script. So
the hook that starts a session adds a trap to the lines that Claude Code runs before each command. Once a
command has failed, the trap calls `ctxmode hook claude-code failed`, as the prefix does. Whatever goes wrong
in it, the command has run, and keeps its exit code and its output.
"""

import os
import shlex
import sys

# The output is held from the start, as the command may point its own at a file of the user's. The braces keep
# `set -x` from tracing us, and MSYS2_ARG_CONV_EXCL keeps Git Bash from rewriting the paths in the script.
_TRAP = """
exec {ctxmode_output}>&1
ctxmode_python=@PYTHON@
trap '{
  ctxmode_code=$?
  ((ctxmode_code == 0)) || MSYS2_ARG_CONV_EXCL=* /usr/bin/timeout 10 "$ctxmode_python" -EP -m ctxmode \\
    hook claude-code failed "${BASH_EXECUTION_STRING-}" "$ctxmode_code" </dev/null >&"$ctxmode_output" || :
} 2>/dev/null' EXIT
"""


def set_trap() -> None:
    """As a session starts or resumes, add the trap to the file that Claude Code offers for such lines."""
    file_name = os.environ.get("CLAUDE_ENV_FILE")
    if not file_name:
        return
    python = sys.executable.replace(os.sep, "/")
    trap = _TRAP.replace("@PYTHON@", shlex.quote(python)).encode()
    with open(file_name, "a+b") as file:
        file.seek(0)
        if trap not in file.read():
            file.write(trap)
