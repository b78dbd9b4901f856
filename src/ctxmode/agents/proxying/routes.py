"""Where a host sent its requests before, and the port of the proxy that it sends them to now.

Routes are kept beside the host's settings, so that the way back outlasts ctxmode's own folders.
"""

import os
import socket
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import msgspec

from ctxmode.agents.install.values import read_settings, value_at
from ctxmode.errors import BadInput, Unavailable

ROUTES_NAME = "ctxmode-history.json"
LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 30_000)  # below those that systems hand out to clients


class BaseUrl(NamedTuple):
    """The setting that names a host's provider."""

    file: Path
    keys: tuple[str, ...]
    candidates: tuple[str, ...]
    """The URLs that the host would use, strongest first. The last is its default, if it has one."""
    companions: tuple[tuple[str, str], ...] = ()
    """Settings to add beside it, so that the host behaves behind a proxy as it does now."""


class Route(msgspec.Struct, frozen=True):
    """One install's proxy. It is stored, so fields are only ever added."""

    port: int
    upstream: str
    file: str
    keys: tuple[str, ...]
    replaces: str = ""
    """What the setting held before, as it was spelt, with its quotes."""
    companions: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def address(self) -> str:
        """The base URL that the host is given."""
        return _address(self.port)

    @property
    def undo(self) -> str:
        """How to do without the proxy, even where ctxmode does not run."""
        return f"replace {self.address} with {self.upstream} in {self.file}"

    def is_in_use(self) -> bool:
        """Whether the host's settings still lead here."""
        return value_at(read_settings(Path(self.file)), self.keys) == self.address


def scope_of(project: Path | None) -> str:
    """An install's key among the routes."""
    return str(project) if project else "user"


def stored_routes(folder: Path) -> dict[str, Route]:
    """The routes in a host's folder, by scope."""
    routes = {}
    for scope, values in read_settings(folder / ROUTES_NAME).items():
        with suppress(msgspec.ValidationError):
            routes[scope] = msgspec.convert(values, Route)
    return routes


def route_in_use(folder: Path, project: Path | None) -> Route | None:
    """The route of the install for this project or, with None, for the user."""
    route = stored_routes(folder).get(scope_of(project))
    return route if route and route.is_in_use() else None


def route_on_port(folder: Path, port: int) -> Route | None:
    """The route that has this port, if any does."""
    return next((route for route in stored_routes(folder).values() if route.port == port), None)


def new_route(folder: Path, setting: BaseUrl, *, replaces: str) -> Route:
    """A route to where the host sends its requests now.

    Raises:
        BadInput: That is not a URL that the proxy can use.
        Unavailable: No port is free.
    """
    routes = stored_routes(folder).values()
    start = zlib.crc32(os.fsencode(setting.file)) % len(_PORTS)
    ports = [*_PORTS[start:], *_PORTS[:start]]

    # A shell that the host started has our address in its environment, even after an uninstall.
    ours = {_address(ports[0]): ""} | {route.address: route.upstream for route in routes}
    upstream = next(filter(None, (ours.get(url, url) for url in setting.candidates)), "")
    _check_upstream(upstream, setting)

    taken = {route.port for route in routes if route.file != str(setting.file)}
    for port in ports:
        if port not in taken and f":{port}" not in upstream and _is_free(port):
            return Route(
                port=port,
                upstream=upstream,
                file=str(setting.file),
                keys=setting.keys,
                replaces=replaces,
                companions=dict(setting.companions),
            )
    raise Unavailable(f"No port from {_PORTS[0]} to {_PORTS[-1]} is free on {LOOPBACK} for the proxy.")


def _address(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"


def _check_upstream(url: str, setting: BaseUrl) -> None:
    name = f"`{setting.keys[-1]}`"
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise BadInput(f"{name} is not an http:// or https:// URL. Mend it in {setting.file} or your shell.")
    if parts.username or parts.password or parts.query:
        raise BadInput(
            f"{name} holds a password or a query, which --history would show in the list of processes. "
            "Send it in a header, or leave out --history."
        )


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
