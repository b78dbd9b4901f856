"""Whether and why a command failed. A hook asks on every call, so it cannot afford the digest's readers."""

import re

from ctxmode.masking.secrets import mask_secrets
from ctxmode.text.decoding import visible

_CAUSES = (
    (
        *("Error: ", "Exception: ", "E   ", "error: ", "error[", "error TS", "panic", "fatal: ", "错误"),
        *("Expected: ", "expected: ", ", want "),
    ),
    ("FAILED", "FAIL", "ERROR", "✕", "失败"),
    ("rror", "ailed", "not found", "No such", "denied", "refused"),
)
_VERDICT = (
    r"(?m)\b[1-9]\d* (?:failed|failing|errors?)\b|BUILD FAIL"
    r"|^(?:FAIL|[\w.]*(?:Error|Exception): |error: |make: \*\*\*|test result: FAILED)"
    r"|^(?:\[ERROR\]|npm (?:ERR!|error)|.*\berror TS\d)"
)


def fails_behind_a_pipe(command: str, output: bytes) -> bool:
    """`pytest | tail` exits 0 whatever the tests do, so its last lines decide."""
    end = output[-2000:].decode("utf-8", "replace")
    if "|" not in command or not any(sign in end.lower() for sign in ("fail", "err", "exception")):
        return False  # as most do, without compiling a pattern or loading the parser
    from ctxmode.agents.commands import hides_exit_code

    return bool(re.search(_VERDICT, "\n".join(end.rstrip().split("\n")[-4:]))) and hides_exit_code(command)


def cause_of(output: str) -> str:
    """The line or two of a failure's output that best say why."""
    stripped = filter(None, map(str.strip, visible(output).split("\n")))
    lines = [line for line in stripped if " · more: " not in line and not line.startswith(("[… ", "raise "))]
    # A traceback ends with its cause, while a compiler or a test runner starts with it.
    ordered = lines[::-1] if "Traceback (most recent call last):" in lines else lines
    found = [next((line for line in ordered if any(s in line for s in signs)), "") for signs in _CAUSES]
    best = list(dict.fromkeys(filter(None, found[:2]))) or list(filter(None, found)) or lines[-1:]
    return " | ".join(mask_secrets(line)[:200] for line in best)
