"""Checks that the whole chain really works: it writes the store, runs each hook and starts the MCP server."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Literal, NamedTuple

from ctxmode.agents import hook, hosts
from ctxmode.agents.hosts.host import Host
from ctxmode.agents.install.installer import Installation, receipts
from ctxmode.agents.install.plan import CTXMODE_COMMAND, Plan
from ctxmode.agents.install.values import value_at
from ctxmode.agents.proxying import keeper
from ctxmode.agents.proxying.routes import route_in_use, stored_routes
from ctxmode.agents.slicing import AgentSettings
from ctxmode.errors import CtxmodeError
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.settings.programs import find_program
from ctxmode.store.records import Write
from ctxmode.text.times import SECONDS_A_DAY

_PATIENCE_SECONDS = 30
_MCP_INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    },
}


class Finding(NamedTuple):
    """What a check found. A fault's text says how to mend it."""

    state: Literal["ok", "note", "fault"]
    text: str


def examine() -> Iterator[tuple[str, Finding]]:
    """Run every check, and change no settings. Each finding comes after its check's name."""
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "settings": _check_settings,
        "store": _check_store,
        "agents": _check_agents,
        "hooks": _check_last_hook_failure,
    }
    for name, check in checks.items():
        try:
            for finding in check():
                yield name, finding
        except (CtxmodeError, OSError) as error:
            yield name, Finding("fault", str(error))


def _check_settings() -> Iterator[Finding]:
    settings = Settings.load()
    agent_budget = settings.section("agents", AgentSettings).budget_under(settings)
    place = f"project {settings.project}, context {places.current_context() or 'default'}"
    yield Finding("ok", f"{place}, budget {settings.budget}, in agents {agent_budget}")
    if hosts.is_off():
        yield Finding("fault", "CTXMODE_OFF is set, so nothing is sliced or recorded. Unset it.")


def _check_store() -> Iterator[Finding]:
    with hosts.open_shell_workspace() as workspace:
        store = workspace.store
        store.sources.has("ctx:")
        store.records.put(Write("doctor", "probe", b"", expires=time.time()))
        workspace.search("probe")
        yield Finding("ok", f"{store.folder or 'the database'} can be written and searched")
        for handle in store.sources.damaged():
            yield Finding("fault", str(store.sources.damage_error(handle)))
        if store.redis:
            for fault in store.redis.durability_faults():
                yield Finding("fault", fault)


def _check_agents() -> Iterator[Finding]:
    project = Path(places.project_root())
    installs = [receipt for receipt in receipts() if receipt.project in ("", str(project))]
    for name in hosts.NAMES:
        host = hosts.load(name)
        scopes = [receipt.project for receipt in installs if receipt.host == name]
        for scope in scopes:
            for state, text in _check_install(host, project, is_for_project=bool(scope)):
                yield Finding(state, f"{name}: {text}")
        if len(scopes) > 1:
            twice = f"{name} is installed twice here, so its hooks may run and count twice."
            yield Finding("note", f"{twice} Run: ctxmode uninstall {name} --project")
        elif not scopes:
            yield from _check_not_installed(host)
    if not installs:
        yield Finding("note", f"no agent is set up. `ctxmode install` takes {', '.join(hosts.NAMES)}.")
    yield _check_server()


def _check_install(host: Host, project: Path, *, is_for_project: bool) -> list[Finding]:
    try:
        plan = host.plan(project if is_for_project else None)
        installation = Installation(plan)
        installation.install()
    except CtxmodeError as error:
        return [Finding("fault", str(error))]
    mend = f"Run: {plan.command}"
    outdated = [str(document.file) for document in installation.changed()]
    faults = []
    if _is_launcher_stale(plan):
        faults.append(f"{_describe_stale(plan)} {mend}")
    elif outdated:
        faults.append(f"missing or out of date in {', '.join(outdated)}. {mend}")
    elif not _hook_runs(host, plan):
        faults.append(f"its hook, {plan.launcher}, does not run. {mend}")
    faults += host.problems(project)
    findings = [Finding("fault", text) for text in faults]
    findings += [Finding("note", text) for text in plan.limits]
    findings = findings or [Finding("ok", f"installed for {plan.project or 'this user'}, and its hook runs")]
    if plan.has_history:
        findings.append(_check_window() if plan.is_plugin else _check_proxy(host, plan, project))
    return findings


def _check_proxy(host: Host, plan: Plan, project: Path) -> Finding:
    """Start the proxy, as a prompt would. Nothing is sent to the provider."""
    route = route_in_use(host.folder(), plan.project)
    assert route
    undo = f"To do without it, run: {plan.command} --no-history"
    try:
        if host.base_url(plan.project).keys != route.keys:
            return Finding("fault", f"its new provider bypasses the proxy. Run: {plan.command} --history")
        keeper.ensure_running(host.folder(), route)
    except CtxmodeError as error:
        return Finding("fault", f"its proxy cannot be used: {str(error).rstrip('.')}. {undo}")
    ours = [None, *(known.address for known in stored_routes(host.folder()).values())]
    settings = list(host.settings(project).items())
    for file, values in dropwhile(lambda layer: str(layer[0]) != route.file, settings):
        if value_at(values, route.keys) not in ours:
            return Finding("note", f"{file} sets its own {route.keys[-1]}, which may bypass the proxy.")
    complaint = keeper.last_complaint(route, start="ctxmode:")
    if complaint:
        return Finding("note", f"its proxy answers, but has reported: {complaint}")
    return Finding("ok", f"its proxy answers at {route.address}, for {route.upstream}")


def _check_window() -> Finding:
    line = {"format": "openai", "request": {"messages": [{"role": "user", "content": "probe"}]}}
    window = subprocess.run(
        [*CTXMODE_COMMAND, "window"], input=json.dumps(line).encode(), capture_output=True
    )
    if b'"request"' in window.stdout:
        return Finding("ok", "`ctxmode window` answers, so its history is retired")
    return Finding("fault", "`ctxmode window` does not answer, so no history is retired. Reinstall ctxmode.")


def _check_not_installed(host: Host) -> Iterator[Finding]:
    """With no receipt here, a launcher can still be in use: by another project, or if that was lost."""
    mend = f"Run: ctxmode install {host.name}"
    plan = host.plan(None)
    if _is_launcher_stale(plan):
        yield Finding("fault", f"{host.name}: {_describe_stale(plan)} {mend}")
    elif find_program(host.program):
        yield Finding("note", f"{host.name} is on PATH, and not set up. {mend}")


def _is_launcher_stale(plan: Plan) -> bool:
    if not plan.launcher.is_file():
        return False
    wanted = plan.launcher_text()
    return wanted is not None and plan.launcher.read_bytes() != wanted.encode()


def _describe_stale(plan: Plan) -> str:
    return (
        f"its launcher, {plan.launcher}, is stale: it is out of date, or from another copy of ctxmode, "
        "so its hooks may silently do nothing."
    )


def _hook_runs(host: Host, plan: Plan) -> bool:
    """Send a request through the installed command, and look for it in a throwaway project's journal."""
    command = [*CTXMODE_COMMAND, "hook", host.name] if plan.is_plugin else plan.hook_command()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch).resolve()
        (project / places.PROJECT_FILE).touch()
        event = {  # with each field under every host's name for it
            "hook_event_name": host.request_event,
            "session_id": "doctor",
            "conversation_id": "doctor",
            "prompt": "probe",
            "text": "probe",
            "project": str(project),
            "cwd": str(project),
        }
        subprocess.run(
            command,
            shell=isinstance(command, str),
            input=json.dumps(event).encode(),
            cwd=project,
            env=os.environ | {"CTXMODE_CONTEXT": "default", "CTXMODE_OFF": "0"},
            capture_output=True,
        )
    workspace_folders = list(Path(places.data_folder(), "projects").glob(f"{project.name}-*"))
    for folder in workspace_folders:
        shutil.rmtree(folder)
    return bool(workspace_folders)


def _check_server() -> Finding:
    request = json.dumps(_MCP_INITIALIZE) + "\n"
    try:
        server = subprocess.run(
            [*CTXMODE_COMMAND, "mcp"], input=request.encode(), capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        reason = f"no answer in {_PATIENCE_SECONDS} s"
    else:
        if b'"serverInfo"' in server.stdout:
            return Finding("ok", "the MCP server starts and answers")
        last_error_line = server.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        reason = last_error_line or "it said nothing"
    return Finding("fault", f"the MCP server does not start ({reason}). Mend that, or reinstall the package.")


def _check_last_hook_failure() -> Iterator[Finding]:
    file = Path(hook.failure_file())
    if not file.exists():
        return
    failed_at = file.stat().st_mtime
    if failed_at > time.time() - SECONDS_A_DAY:
        when = time.strftime("%H:%M", time.localtime(failed_at))
        yield Finding("note", f"a hook failed at {when}, and the agent carried on: {file.read_text('utf-8')}")
