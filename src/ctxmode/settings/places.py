"""Where settings and data live. On a wrapped command's hot path, so it imports almost nothing."""

import os
import sys
import zlib

from ctxmode.errors import BadInput

DEFAULT_BUDGET = 1000
PROJECT_FILE = "ctxmode.toml"
_LONGEST_NAME = 48
_LONGEST_PROJECT_NAME = 40
_OWNER_READS_AND_WRITES = 0o600
_OWNER_ENTERS = 0o700


def _user_folder(xdg_variable: str, xdg_default: str) -> str:
    """Where platformdirs would say, but importing that takes as long as all the rest of a wrapped command."""
    home = os.environ.get("CTXMODE_HOME")
    if home:
        return os.path.abspath(os.path.expanduser(home))
    base = {
        "win32": os.environ.get("LOCALAPPDATA") or "~/AppData/Local",
        "darwin": "~/Library/Application Support",
    }.get(sys.platform, os.environ.get(xdg_variable) or xdg_default)
    return os.path.join(os.path.expanduser(base), "ctxmode")


def settings_folder() -> str:
    return _user_folder("XDG_CONFIG_HOME", "~/.config")


def data_folder() -> str:
    return _user_folder("XDG_DATA_HOME", "~/.local/share")


def project_root(start: str | None = None) -> str:
    """The nearest folder with a ctxmode.toml or a .git, else the folder itself."""
    start = os.path.realpath(start or os.environ.get("CTXMODE_PROJECT") or os.getcwd())
    folder = start
    home = os.path.realpath(os.path.expanduser("~"))
    # A repository of dotfiles does not make the whole home folder one project.
    while folder != home and folder != os.path.dirname(folder):
        if is_project(folder):
            return folder
        folder = os.path.dirname(folder)
    return start


def is_project(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in (PROJECT_FILE, ".git"))


def checked_name(name: str, what: str) -> str:
    """Return a name that is safe as a folder's or a schema's."""
    plain = name.replace("-", "").replace("_", "")
    if not (plain.isascii() and plain.isalnum() and len(name) <= _LONGEST_NAME):
        raise BadInput(
            f"{name!r} cannot name a {what}. Use up to {_LONGEST_NAME} letters, digits, '-' and '_'."
        )
    return name


def current_context_file() -> str:
    return os.path.join(settings_folder(), "current-context")


def current_context() -> str:
    """The named context in use, or "" for the project's own."""
    name = os.environ.get("CTXMODE_CONTEXT", "")
    if not name and os.path.exists(current_context_file()):
        with open(current_context_file(), encoding="utf-8") as file:
            name = file.read().strip()
    return "" if name in ("", "default") else checked_name(name, "context")


def context_file(name: str) -> str:
    return os.path.join(settings_folder(), "contexts", f"{name}.toml")


def user_settings_files() -> list[str]:
    """The user's own settings, weakest first."""
    files = [os.path.join(settings_folder(), "config.toml")]
    context = current_context()
    if context:
        files.append(context_file(context))
    return files


def workspace_folder(project: str) -> str:
    """Where a project's data is, or the named context's while one is in use."""
    context = current_context()
    if context:
        return os.path.join(data_folder(), "contexts", context)
    return os.path.join(data_folder(), "projects", _folder_name(project))


def tree_folder(project: str) -> str:
    """Where the index of a project's own files is. Every named context shares it."""
    return os.path.join(data_folder(), "trees", _folder_name(project))


def _folder_name(project: str) -> str:
    name = os.path.basename(project)[:_LONGEST_PROJECT_NAME]
    path = os.fsencode(project)
    return f"{name}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}"


def make_private_folder(folder: str) -> None:
    """Make a folder that only its owner can enter, and any that are missing above it likewise."""
    parent = os.path.dirname(folder)
    if parent and parent != folder and not os.path.isdir(parent):
        make_private_folder(parent)
    os.makedirs(folder, _OWNER_ENTERS, exist_ok=True)


def open_private(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open`: a file that it makes can be read by its owner alone."""
    return os.open(path, flags, _OWNER_READS_AND_WRITES)
