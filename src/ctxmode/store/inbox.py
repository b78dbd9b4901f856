"""Small outputs wait here as plain files, which a wrapped command can write without loading the store.

A file's fields are separated by NUL: the working folder, the command, the exit code, and last the output.
In a `.run` file the command is one field. In an `.argv` file it is a count, and then so many words, which
are joined only when they are read, as `shlex` is slow to import.
"""

import os
import time

from ctxmode.settings.places import make_private_folder

WaitingRun = tuple[str, str, str, int, bytes]
"""The file, and its working folder, command line, exit code and output."""

_LINE_SUFFIX = ".run"
_WORDS_SUFFIX = ".argv"


def drop(workspace_folder: str, *, cwd: str, command: str | list[str], exit_code: int, output: bytes) -> None:
    """Leave a command's output for the workspace. `command` is a command line, or its words."""
    if isinstance(command, str):
        suffix = _LINE_SUFFIX
        texts = [cwd, command, str(exit_code)]
    else:
        suffix = _WORDS_SUFFIX
        texts = [cwd, str(len(command)), *command, str(exit_code)]
    content = b"\0".join([*map(os.fsencode, texts), output])

    folder = _folder(workspace_folder)
    make_private_folder(folder)
    stem = os.path.join(folder, f"{time.time_ns():020}-{os.getpid()}")
    partial = stem + ".part"
    try:
        with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(content)
        os.replace(partial, stem + suffix)
    except OSError:
        os.unlink(partial)
        raise


def waiting(workspace_folder: str) -> list[WaitingRun]:
    """What is in the inbox, oldest first."""
    folder = _folder(workspace_folder)
    if not os.path.isdir(folder):
        return []
    runs = []
    for name in sorted(os.listdir(folder)):
        if not name.endswith((_LINE_SUFFIX, _WORDS_SUFFIX)):
            continue
        try:
            runs.append(_read(os.path.join(folder, name)))
        except (FileNotFoundError, ValueError):
            continue  # another process took it, or a power cut tore it
    return runs


def is_from_run(path: str) -> bool:
    """Only `ctxmode run` has a command's words. A hook has its line."""
    return path.endswith(_WORDS_SUFFIX)


def _read(path: str) -> WaitingRun:
    with open(path, "rb") as file:
        cwd, command, rest = file.read().split(b"\0", 2)
    command_line = command.decode(errors="replace")
    if path.endswith(_WORDS_SUFFIX):
        import shlex

        *words, rest = rest.split(b"\0", int(command))
        command_line = shlex.join(word.decode(errors="replace") for word in words)
    exit_code, output = rest.split(b"\0", 1)
    return path, cwd.decode(errors="replace"), command_line, int(exit_code), output


def _folder(workspace_folder: str) -> str:
    return os.path.join(workspace_folder, "inbox")
