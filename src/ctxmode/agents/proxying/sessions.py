"""The project that each session works in. Its hook knows that, and its requests do not say."""

import hashlib
import os
import time
from pathlib import Path

from ctxmode.agents.proxying.keeper import state_folder
from ctxmode.text.times import SECONDS_A_DAY

KEEP_DAYS = 30


def enrol(session: str, project: str) -> None:
    """Have the proxy retire a session's history to this project's workspace."""
    file = _file(session)
    new = file.with_suffix(f".{os.getpid()}")
    new.write_bytes(os.fsencode(project))
    new.replace(file)  # at once, as a subagent's request may be on its way


def withdraw(session: str) -> None:
    """Have the proxy pass a session's requests on unchanged."""
    _file(session).unlink(missing_ok=True)


def project_of(session: str) -> Path | None:
    """None for a session that is not enrolled."""
    try:
        return Path(os.fsdecode(_file(session).read_bytes()))
    except FileNotFoundError:
        return None


def forget_old() -> None:
    """A session that is resumed enrols again."""
    oldest = time.time() - KEEP_DAYS * SECONDS_A_DAY
    for file in state_folder().glob("session-*"):
        if not file.suffix and file.stat().st_mtime < oldest:
            file.unlink(missing_ok=True)


def _file(session: str) -> Path:
    return state_folder() / f"session-{hashlib.sha256(session.encode()).hexdigest()}"
