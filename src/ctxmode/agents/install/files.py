"""Replaces a settings file at once, so that nobody ever reads half of one."""

import os
import tempfile
from pathlib import Path

from ctxmode.errors import Unavailable

PRIVATE = 0o600


def replace_file(file: Path, text: str, *, mode: int = PRIVATE) -> None:
    """Write a draft beside the file, and rename it.

    Raises:
        Unavailable: The file cannot be replaced, as on Windows while another program has it open.
    """
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".ctxmode-", delete=False) as draft:
        draft.write(text.encode())
    try:
        os.chmod(draft.name, mode)
        os.replace(draft.name, file)
    except OSError as error:
        os.unlink(draft.name)  # it may hold the user's keys
        advice = "If a program has it open, close that, and try again."
        raise Unavailable(f"Cannot replace {file}: {error.strerror}. {advice}") from None
