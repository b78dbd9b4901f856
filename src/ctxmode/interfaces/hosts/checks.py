"""Whether each install is whole, and really works: its hook is run, and the MCP server is started."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ctxmode.errors import CtxmodeError
from ctxmode.interfaces import hosts
from ctxmode.interfaces.hosts.installing import Installation, receipts
from ctxmode.interfaces.hosts.plan import PYTHON, Plan, server
from ctxmode.settings import places

_PATIENCE_SECONDS = 30


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]
    text: str


def check_hosts() -> Iterator[Finding]:
    project = Path(places.project_root())
    here = [receipt for receipt in receipts() if receipt.project in ("", str(project))]
    for receipt in here:
        try:
            faults = list(_faults(receipt.host, project, bool(receipt.project)))
        except CtxmodeError as error:
            faults = [Finding("fault", str(error))]
        for state, text in faults or [
            Finding("ok", f"installed for {receipt.project or 'this user'}, and its hook runs")
        ]:
            yield Finding(state, f"{receipt.host}: {text}")
    for name in (name for name in hosts.NAMES if sum(receipt.host == name for receipt in here) > 1):
        mend = f"Run: ctxmode uninstall {name} --project"
        yield Finding("note", f"{name} is installed twice here, so its hooks may run and count twice. {mend}")
    for name in (name for name in hosts.NAMES if all(receipt.host != name for receipt in here)):
        if shutil.which(hosts.load(name).program):
            yield Finding("note", f"{name} is on PATH, and not set up. Run: ctxmode install {name}")
    if not here:
        yield Finding(
            "note", f"no agent is set up. Run `ctxmode install` with one of: {', '.join(hosts.NAMES)}"
        )
    yield _check_server()


def _faults(host: str, project: Path, is_local: bool) -> Iterator[Finding]:
    mend = f"Run: ctxmode install {host}{' --project' * is_local}"
    installation = Installation(host, project if is_local else None)
    installation.install()
    if changed := installation.changed():
        yield Finding(
            "fault", f"missing or out of date in {', '.join(str(one.file) for one in changed)}. {mend}"
        )
    elif not _hook_runs(installation.plan):
        yield Finding("fault", f"its hook, {installation.plan.launcher}, does not run. {mend}")
    yield from (Finding("note", text) for text in installation.plan.limits)
    yield from (Finding("fault", text) for text in hosts.load(host).problems(project))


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
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    command, pipe = [server()["command"], *server()["args"]], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, errors="replace"
    ) as process:
        assert process.stdin and process.stdout
        timer = threading.Timer(_PATIENCE_SECONDS, process.kill)
        timer.start()
        print(json.dumps(request), file=process.stdin, flush=True)
        answer, (_, errors) = process.stdout.readline(), process.communicate()
        timer.cancel()
    if '"serverInfo"' in answer:
        return Finding("ok", "the MCP server starts and answers")
    reason = errors.strip().rpartition("\n")[2] or f"no answer in {_PATIENCE_SECONDS} s"
    return Finding("fault", f"the MCP server does not start ({reason}). Mend that, or reinstall the package.")
