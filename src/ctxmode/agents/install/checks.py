"""Whether each install is whole, and really works: its hook is run, and the MCP server is started."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ctxmode.agents import hosts
from ctxmode.agents.install.installer import Installation, Receipt, receipts
from ctxmode.agents.install.plan import PYTHON, Plan
from ctxmode.errors import CtxmodeError
from ctxmode.settings import places

_PATIENCE_SECONDS = 30


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]
    text: str


def check_hosts() -> Iterator[Finding]:
    project = Path(places.project_root())
    here = [receipt for receipt in receipts() if receipt.project in ("", str(project))]
    for name in hosts.NAMES:
        own = [receipt for receipt in here if receipt.host == name]
        for receipt in own:
            yield from (Finding(state, f"{name}: {text}") for state, text in _check_install(receipt, project))
        if len(own) > 1:
            twice = f"{name} is installed twice here, so its hooks may run and count twice."
            yield Finding("note", f"{twice} Run: ctxmode uninstall {name} --project")
        elif not own and shutil.which(hosts.load(name).program):
            yield Finding("note", f"{name} is on PATH, and not set up. Run: ctxmode install {name}")
    if not here:
        yield Finding("note", f"no agent is set up. `ctxmode install` takes {', '.join(hosts.NAMES)}.")
    yield _check_server()


def _check_install(receipt: Receipt, project: Path) -> list[Finding]:
    try:
        installation = Installation(receipt.host, project if receipt.project else None)
        installation.install()
    except CtxmodeError as error:
        return [Finding("fault", str(error))]
    plan, faults = installation.plan, hosts.load(receipt.host).problems(project)
    mend = f"Run: ctxmode install {receipt.host}{' --project' if receipt.project else ''}"
    if changed := ", ".join(str(document.file) for document in installation.changed()):
        faults.insert(0, f"missing or out of date in {changed}. {mend}")
    elif not _hook_runs(plan):
        faults.insert(0, f"its hook, {plan.launcher}, does not run. {mend}")
    found = [Finding("fault", text) for text in faults] + [Finding("note", text) for text in plan.limits]
    return found or [Finding("ok", f"installed for {receipt.project or 'this user'}, and its hook runs")]


def _hook_runs(plan: Plan) -> bool:
    """Send a request through the installed command, and look for it in a throwaway project's journal."""
    with tempfile.TemporaryDirectory() as made:
        project = os.path.realpath(made)
        Path(project, places.PROJECT_FILE).touch()
        event = {"session_id": "doctor", "conversation_id": "doctor", "prompt": "probe", "text": "probe"}
        event |= {"hook_event_name": hosts.load(plan.host).request_event, "project": project, "cwd": project}
        is_plugin = plan.launcher.suffix == ".js"
        subprocess.run(
            [*PYTHON, "hook", plan.host] if is_plugin else plan.command(),
            shell=not is_plugin,
            input=json.dumps(event).encode(),
            cwd=project,
            env=os.environ | {"CTXMODE_CONTEXT": "default", "CTXMODE_OFF": "0"},
            capture_output=True,
        )
        folders = list(Path(places.data_folder(), "projects").glob(f"{os.path.basename(project)}-*"))
    for folder in folders:
        shutil.rmtree(folder)
    return bool(folders)


def _check_server() -> Finding:
    client = {"name": "doctor", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}) + "\n"
    try:
        done = subprocess.run(
            [*PYTHON, "mcp"], input=request.encode(), capture_output=True, timeout=_PATIENCE_SECONDS
        )
        if b'"serverInfo"' in done.stdout:
            return Finding("ok", "the MCP server starts and answers")
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it said nothing"
    except subprocess.TimeoutExpired:
        reason = f"no answer in {_PATIENCE_SECONDS} s"
    return Finding("fault", f"the MCP server does not start ({reason}). Mend that, or reinstall the package.")
