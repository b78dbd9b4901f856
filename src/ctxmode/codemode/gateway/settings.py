"""A [servers.NAME] table."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ctxmode.codemode.tools.tool import Rules
from ctxmode.errors import BadInput

_Seconds = Annotated[float, msgspec.Meta(gt=0)]
_VARIABLE = re.compile(
    r"""
    \$\{ (?:env:)? (?P<name> \w+ | / )
    (?: :- (?P<default> [^}]* ) )? \}
    """,
    re.VERBOSE,
)


class ServerSettings(Rules, frozen=True, omit_defaults=True):
    """How to start or reach one server, and the rules for its tools."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = msgspec.field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    description: str = ""
    """What the model is told of this server before it looks."""
    timeout: _Seconds = 30
    start_timeout: _Seconds = 30
    enabled: bool = True
    issuer: str = ""
    """With `client_id`, for an OAuth server that does not register clients itself."""
    client_id: str = ""
    client_secret: str = ""
    scopes: tuple[str, ...] = ()


def read_server(name: str, table: Any, project: Path) -> ServerSettings:
    """Check a table, and fill in each `${VARIABLE}` and `${VARIABLE:-default}`.

    Raises:
        BadInput: A key is wrong or missing, or a variable is not set.
    """
    variables = {
        **os.environ,
        # Editors add these.
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
        "/": os.sep,
        "workspaceFolder": str(project),
        "workspaceFolderBasename": project.name,
    }

    def value_of(found: re.Match[str]) -> str:
        variable = found["name"]
        if variable not in variables and found["default"] is None:
            raise BadInput(f"[servers.{name}] needs the environment variable {variable}, which is not set.")
        return variables.get(variable) or found["default"] or ""

    def expand(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [expand(item) for item in value]
        if isinstance(value, str):
            return _VARIABLE.sub(value_of, value)
        return value

    try:
        settings = msgspec.convert(expand(table), ServerSettings)
    except msgspec.ValidationError as error:
        raise BadInput(f"The setting `servers.{name}` is wrong: {error}.") from None
    if bool(settings.command) == bool(settings.url):
        raise BadInput(f"[servers.{name}] needs either `command` or `url`.")
    if bool(settings.client_id) != bool(settings.issuer):
        raise BadInput(f"[servers.{name}] needs `client_id` and `issuer` together.")
    folder = project / os.path.expanduser(settings.cwd)
    return msgspec.structs.replace(settings, cwd=str(folder))
