"""Records a host's first request. The run can reach no provider and use no key, for each of these reasons:

1. The host gets a scratch home and project. Settings and variables are copied there only from lists of
   those that shape the prompt, so it has no credential, endpoint, helper, hook or server of the user's.
2. Its command line, which outranks its settings, names the recorder and a dummy key.
3. Its proxy for every other address is the recorder too, which forwards nothing.
4. Where there is a sandbox, it has no network, and can write only the scratch folder.

What these cannot cover is refused: an administrator's settings, and without a sandbox, a wrapper script.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from ctxmode.agents.audit import recorder
from ctxmode.agents.audit.adapter import Adapter, Launch, only
from ctxmode.agents.audit.catalogues import Catalogues
from ctxmode.agents.audit.parts import OUR_SERVER, Json, Measurement, Part
from ctxmode.agents.audit.replica import Replica
from ctxmode.agents.audit.sandbox import sandbox_prefix
from ctxmode.errors import Denied, NotFound, Unavailable
from ctxmode.masking.secrets import mask_secrets
from ctxmode.settings.programs import find_program

_INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "SHELL", "SYSTEMROOT", "COMSPEC", "PATHEXT", "PROGRAMDATA")
_HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_SCRIPT_SUFFIXES = (".cmd", ".bat", ".ps1")
_VERSION = re.compile(r"/(\d+(?:\.\d+)+)")
_LONGEST_QUOTE = 600


def measure(adapter: Adapter, catalogues: Catalogues) -> Measurement:
    """Start the host as it is set up now, and split its first request into parts.

    Raises:
        NotFound: The host is not on PATH.
        Denied: The run could not be kept from providers.
        Unavailable: The host sent no request.
    """
    adapter.check_managed_settings()
    with tempfile.TemporaryDirectory(prefix="ctxmode-audit-", ignore_cleanup_errors=True) as scratch:
        replica = Replica(Path(scratch).resolve())
        sandbox = sandbox_prefix(replica.root)
        program = _program(adapter, is_sandboxed=bool(sandbox))
        servers = adapter.servers()
        catalogues.fill(servers)
        listed = [server for server in servers if server.catalogue]
        replica.mark_repository(adapter.project)
        launch = adapter.stage(replica, listed)
        recording = _record(program, launch, replica, sandbox)

    request = json.loads(replica.with_real_paths(recording["body"]))
    tokens, parts = adapter.split(request, listed)
    rest = tokens - sum(part.tokens or 0 for part in parts)
    parts.append(Part("system", "the host's own prompt", rest))
    for server in servers:
        if not server.catalogue:
            parts.append(Part("server", server.name, None, note=f"not measured: {server.problem}"))
    servers_by_name = {server.name: server for server in servers}
    for part in parts:
        if part.kind == "server":
            part.project = servers_by_name[part.name].project
            if part.name == OUR_SERVER:
                part.kind = "ctxmode"
    version = _VERSION.search(recording["user_agent"])
    return Measurement(
        version=version[1] if version else "",
        model=request.get("model", ""),
        tokens=tokens,
        is_sandboxed=bool(sandbox),
        parts=parts,
        servers=servers_by_name,
    )


def _program(adapter: Adapter, *, is_sandboxed: bool) -> str:
    name = adapter.host.program
    program = find_program(name)
    if not program:
        raise NotFound(f"`{name}` is not on PATH. Install {adapter.host.name}, or add its folder to PATH.")
    real = Path(program).resolve()
    with real.open("rb") as file:
        is_script = file.read(2) == b"#!" or real.suffix.lower() in _SCRIPT_SUFFIXES
    is_the_makers = f"/node_modules/{adapter.package}/" in real.as_posix()
    if is_script and not (is_the_makers or is_sandboxed):
        raise Denied(
            f"{program} was not started: it is a script, which could set a key or a provider, and there is "
            f"no sandbox here. Put the folder of the real `{name}` first on PATH, or install bubblewrap."
        )
    return program


def _record(program: str, launch: Launch, replica: Replica, sandbox: list[str]) -> Json:
    inherited = only(dict(os.environ), _INHERITED)
    environment = {
        **inherited,
        **launch.environment,
        **dict.fromkeys(_HOME_VARIABLES, str(replica.folder(Path.home()))),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(replica.root)),
        **dict.fromkeys(_PROXY_VARIABLES, recorder.ADDRESS),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    }
    job = {"command": [program, *launch.arguments], "environment": environment}
    # A file and no pipe, which a process that the host left behind could hold open.
    with tempfile.TemporaryFile("w+", dir=replica.root, encoding="utf-8", errors="replace") as log:
        done = subprocess.run(
            [*sandbox, sys.executable, "-IS", recorder.__file__],
            input=json.dumps(job).encode(),
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=replica.folder(Path.cwd()),
            env=inherited,
        )
        log.seek(0)
        last_words = mask_secrets(log.read()).strip()[-_LONGEST_QUOTE:]
    if not done.stdout.strip():
        raise Unavailable(
            f"{program} ended, or took over {recorder.SECONDS} s, without sending a request. "
            f"Check that it starts, and is up to date. It said: {last_words or 'nothing'}"
        )
    recording: Json = json.loads(done.stdout)
    return recording
