"""What `--history` adds to the plan of a host that is sent through the proxy."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from ctxmode.agents.install.documents import Document
from ctxmode.agents.install.plan import Plan
from ctxmode.agents.proxying.keeper import START_SECONDS
from ctxmode.agents.proxying.routes import LOOPBACK, ROUTES_NAME, BaseUrl, Route, new_route, scope_of

WEB_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
BYPASS_VARIABLES = ("NO_PROXY", "no_proxy")
_HOOK_SECONDS = START_SECONDS + 15


def route_for(folder: Path, setting: BaseUrl) -> Route:
    """A new route, for a host with this folder.

    Raises:
        BadInput: The setting cannot be replaced, or the proxy cannot use it.
        Unavailable: No port is free.
    """
    return new_route(folder, setting, replaces=Document(setting.file).spelling(setting.keys))


def add_route(plan: Plan, route: Route, *, hooks: Path, environment: Mapping[str, object]) -> None:
    """Point the host at the proxy, and have it started before each thing that the user asks for.

    Args:
        plan: The host's.
        route: Its proxy.
        hooks: The file that holds the host's hooks.
        environment: The variables that the host runs with.
    """
    stored = msgspec.to_builtins(route) | {"keys": list(route.keys)}
    plan.set(plan.launcher.with_name(ROUTES_NAME), (scope_of(plan.project),), stored)
    plan.set(Path(route.file), route.keys, route.address, replaces=route.replaces)
    for name, value in route.companions.items():
        plan.set(Path(route.file), (*route.keys[:-1], name), value)
    command = plan.hook_command("history", str(route.port), route.upstream, route.file)
    for event in ("SessionStart", "UserPromptSubmit", "PreCompact"):
        plan.hook(hooks, event, command=command, timeout=_HOOK_SECONDS)
    plan.notes.append(
        f"Requests now go through ctxmode's proxy, which starts when needed, to {route.upstream}.\n"
        f"To undo that, run `{plan.command} --no-history`, or {route.undo}."
    )
    has_web_proxy = any(environment.get(name) for name in WEB_PROXY_VARIABLES)
    if has_web_proxy and not any(LOOPBACK in str(environment.get(name)) for name in BYPASS_VARIABLES):
        plan.limits.append(f"You use a web proxy, which cannot reach ctxmode's. Add {LOOPBACK} to NO_PROXY.")
