"""Finds a program by its name. On a wrapped command's hot path, so it imports almost nothing."""

import os
import sys

_WINDOWS_EXTENSIONS = ".COM;.EXE;.BAT;.CMD"


def find_program(name: str, search_path: str | None = None) -> str | None:
    """Its absolute path. Only a name with a folder in it leaves the PATH's absolute folders.

    `shutil.which` also looks in the working folder: on Windows by default, and elsewhere for an empty or
    relative entry. That folder may be a stranger's repository, with a `git.exe` of its own.
    """
    for place in _places(name, search_path):
        for extension in _extensions(name):
            path = place + extension
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def _places(name: str, search_path: str | None) -> list[str]:
    if os.path.isabs(name):
        return [name]
    if os.path.dirname(name):
        return [os.path.join(os.getcwd(), name)]
    if search_path is None:
        search_path = os.environ.get("PATH", os.defpath)
    folders = [folder.strip('"') for folder in search_path.split(os.pathsep)]  # Windows allows quotes
    return [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]


def _extensions(name: str) -> list[str]:
    """What may follow the name. On Windows npm is npm.cmd, and the bare `npm` beside it is for Git Bash."""
    if sys.platform != "win32":
        return [""]
    listed = os.environ.get("PATHEXT") or _WINDOWS_EXTENSIONS
    extensions = [extension for extension in listed.lower().split(";") if extension]
    if os.path.splitext(name)[1]:
        return ["", *extensions]
    return extensions
