"""Small outputs wait here as plain files, which a wrapped command can write without loading the store."""

import os
import time

from ctxmode.settings.places import make_private_folder


def drop(workspace_folder: str, folder: str, command: str, exit_code: int, output: bytes) -> None:
    inbox = os.path.join(workspace_folder, "inbox")
    make_private_folder(inbox)
    file = os.path.join(inbox, f"{time.time_ns():020}-{os.getpid()}")
    try:
        with open(file + ".part", "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as note:
            note.write(b"\0".join([os.fsencode(folder), os.fsencode(command), b"%d" % exit_code, output]))
        os.replace(file + ".part", file + ".run")
    except OSError:
        os.unlink(file + ".part")
        raise


def waiting(workspace_folder: str) -> list[tuple[str, str, str, int, bytes]]:
    """Each waiting file, oldest first, with its folder, command, exit code and output."""
    inbox = os.path.join(workspace_folder, "inbox")
    found = []
    for name in sorted(os.listdir(inbox)) if os.path.isdir(inbox) else ():
        if name.endswith(".run"):
            try:
                with open(os.path.join(inbox, name), "rb") as note:
                    folder, command, exit_code, output = note.read().split(b"\0", 3)
                texts = folder.decode(errors="replace"), command.decode(errors="replace")
                found.append((note.name, *texts, int(exit_code), output))
            except (FileNotFoundError, ValueError):
                continue  # another process took it, or a power cut tore it
    return found
