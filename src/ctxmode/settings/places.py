"""Where settings and data live. On a wrapped command's hot path, so it imports almost nothing."""

import os
import sys
import zlib

from ctxmode.errors import BadInput

DEFAULT_BUDGET = 1000
PROJECT_FILE = "ctxmode.toml"


def _user_folder(xdg_variable: str, xdg_default: str) -> str:
    if home := os.environ.get("CTXMODE_HOME"):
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
    folder = start = os.path.realpath(start or os.environ.get("CTXMODE_PROJECT") or os.getcwd())
    home = os.path.realpath(os.path.expanduser("~"))
    # A repository of dotfiles does not make the whole home folder one project.
    while folder != home and (parent := os.path.dirname(folder)) != folder:
        if any(os.path.exists(os.path.join(folder, mark)) for mark in (PROJECT_FILE, ".git")):
            return folder
        folder = parent
    return start


def checked_name(name: str, what: str) -> str:
    """Return a name that is safe as a folder's or a schema's."""
    plain = name.replace("-", "").replace("_", "")
    if not (plain.isascii() and plain.isalnum() and len(name) <= 48):
        raise BadInput(f"{name!r} cannot name a {what}. Use up to 48 letters, digits, '-' and '_'.")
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
    context = current_context()
    return [os.path.join(settings_folder(), "config.toml"), *([context_file(context)] if context else [])]


def workspace_folder(project: str) -> str:
    if context := current_context():
        return os.path.join(data_folder(), "contexts", context)
    path = os.fsencode(project)
    name = f"{os.path.basename(project)[:40]}-{zlib.crc32(path):08x}{zlib.adler32(path):08x}"
    return os.path.join(data_folder(), "projects", name)


def make_private_folder(folder: str) -> None:
    parent = os.path.dirname(folder)
    if parent and parent != folder and not os.path.isdir(parent):
        make_private_folder(parent)
    os.makedirs(folder, 0o700, exist_ok=True)
