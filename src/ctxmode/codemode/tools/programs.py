"""Finds a program by its name."""

import os
import sys


def find_program(name: str, search_path: str | None = None) -> str | None:
    """Its path in one of the PATH's absolute folders.

    `shutil.which` also looks in the working folder: always on Windows, and elsewhere for an empty or
    relative entry. That folder may be a stranger's repository.
    """
    if search_path is None:
        search_path = os.environ.get("PATH", os.defpath)
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        for file_name in _file_names(name):
            path = os.path.join(folder, file_name)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def _file_names(name: str) -> list[str]:
    if sys.platform != "win32":
        return [name]
    extensions = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    if os.path.splitext(name)[1].lower() in filter(None, extensions):
        return [name]
    return [name + extension for extension in extensions if extension]
