"""A [servers.NAME] table."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ctxmode.codemode.tools.tool import Rules
from ctxmode.errors import BadInput

_Seconds = Annotated[float, msgspec.Meta(gt=0)]
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+|/)(?::-([^}]*))?\}")


class ServerSettings(Rules, frozen=True, omit_defaults=True):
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
    """Check a table, and fill in each `${VARIABLE}` and `${VARIABLE:-default}`."""
    # Editors add these to the environment's.
    variables = {**os.environ, "userHome": os.path.expanduser("~"), "pathSeparator": os.sep, "/": os.sep}
    variables |= {"workspaceFolder": str(project), "workspaceFolderBasename": project.name}

    def value_of(found: re.Match[str]) -> str:
        if found[1] not in variables and found[2] is None:
            raise BadInput(f"[servers.{name}] needs the environment variable {found[1]}, which is not set.")
        return variables.get(found[1]) or found[2] or ""

    def expanded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expanded(one) for key, one in value.items()}
        if isinstance(value, list | tuple):
            return [expanded(one) for one in value]
        return _VARIABLE.sub(value_of, value) if isinstance(value, str) else value

    try:
        server = msgspec.convert(expanded(table), ServerSettings)
    except msgspec.ValidationError as error:
        raise BadInput(f"The setting `servers.{name}` is wrong: {error}.") from None
    if bool(server.command) == bool(server.url):
        raise BadInput(f"[servers.{name}] needs either `command` or `url`.")
    if bool(server.client_id) != bool(server.issuer):
        raise BadInput(f"[servers.{name}] needs `client_id` and `issuer` together.")
    return msgspec.structs.replace(server, cwd=str(project / os.path.expanduser(server.cwd)))
