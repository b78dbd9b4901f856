"""Named contexts: each is a workspace with a settings file of its own."""

import os
from pathlib import Path

import tomlkit

from ctxmode.errors import BadInput, Conflict, NotFound
from ctxmode.settings import places

DEFAULT = "default"
"""Stands for each project's own workspace."""
_HEADING = (
    "# This context's settings, over config.toml and the project's: budget, [servers.NAME] and so on.\n"
)


def names() -> list[str]:
    folder = Path(places.context_file(DEFAULT)).parent
    return [DEFAULT, *sorted(file.stem for file in folder.glob("*.toml"))]


def current() -> str:
    return places.current_context() or DEFAULT


def check_exists(name: str) -> None:
    """Raises NotFound, unless there is such a context."""
    if name not in names():
        raise NotFound(f"No context named {name}. The contexts are: {', '.join(names())}.")


def use(name: str) -> None:
    """Make a context the current one, for every later command.

    Raises:
        NotFound: There is no such context.
    """
    check_exists(name)
    places.make_private_folder(places.settings_folder())
    Path(places.current_context_file()).write_text(name + "\n", encoding="utf-8")


def create(name: str, *, budget: int | None = None, workspace: str | None = None) -> Path:
    """Create a context, and return its settings file.

    Args:
        name: Up to 48 letters, digits, `-` and `_`.
        budget: Its slices' budget, in tokens.
        workspace: A folder or a PostgreSQL URL. By default, a folder of its own.

    Raises:
        BadInput: The name or the budget cannot be used.
        Conflict: The name is taken.
    """
    places.checked_name(name, "context")
    if name.lower() in map(str.lower, names()):
        raise Conflict(f"A context named {name} exists. Use it: ctxmode context use {name}")
    values: dict[str, object] = {}
    if budget is not None:
        if budget < 1:
            raise BadInput(f"A budget is a whole number of tokens above 0, not {budget}.")
        values["budget"] = budget
    if workspace:
        is_url = "://" in workspace
        values["workspace"] = workspace if is_url else os.path.abspath(os.path.expanduser(workspace))
    file = Path(places.context_file(name))
    places.make_private_folder(str(file.parent))
    file.touch(0o600)
    file.write_text(_HEADING + tomlkit.dumps(values), encoding="utf-8")
    return file
