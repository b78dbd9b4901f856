"""Check the whole chain, from the settings and the store to each agent's hooks and MCP server.

It changes no settings. Each fault comes with its mend, and makes the exit code 1.
"""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from ctxmode.agents import hosts
from ctxmode.agents.hooks.entry import failure_file
from ctxmode.agents.hooks.slicing import AgentSettings
from ctxmode.agents.install.checks import Finding, check_hosts
from ctxmode.errors import CtxmodeError
from ctxmode.interfaces.cli import common
from ctxmode.settings import places
from ctxmode.settings.files import Settings
from ctxmode.store.records import Write


def check_settings() -> Iterator[Finding]:
    settings = Settings.load()
    agents = settings.section("agents", AgentSettings)
    place = f"project {settings.project}, context {places.current_context() or 'default'}"
    yield Finding("ok", f"{place}, budget {settings.budget}, in agents {agents.budget_under(settings)}")
    if hosts.is_off():
        yield Finding("fault", "CTXMODE_OFF is set, so nothing is sliced or recorded. Unset it.")


def check_store() -> Iterator[Finding]:
    with common.workspace() as workspace:
        workspace.store.sources.has("ctx:")
        workspace.store.records.put(Write("doctor", "probe", b"", expires=time.time()))
        workspace.search("probe")
        yield Finding("ok", f"{workspace.store.folder or 'the database'} can be written and searched")
        for fault in workspace.store.redis.durability_faults() if workspace.store.redis else ():
            yield Finding("fault", fault)


def check_hooks() -> Iterator[Finding]:
    file = Path(failure_file())
    if file.exists() and (changed := file.stat().st_mtime) > time.time() - 86400:
        when = time.strftime("%H:%M", time.localtime(changed))
        yield Finding("note", f"a hook failed at {when}, and the agent carried on: {file.read_text('utf-8')}")


CHECKS = {"settings": check_settings, "store": check_store, "agents": check_hosts, "hooks": check_hooks}


def configure(parser: ArgumentParser) -> None:
    common.add_json(parser)


def main(args: Namespace) -> int:
    found: list[dict[str, str]] = []
    for name, check in CHECKS.items():
        try:
            for finding in check():
                found.append({"check": name, **finding._asdict()})
        except (CtxmodeError, OSError) as error:
            found.append({"check": name, "state": "fault", "text": str(error)})
    if args.json:
        common.print_json(found)
    else:
        print(*(f"{one['state']:<6}{one['check']:<9}{one['text']}" for one in found), sep="\n")
    return int(any(one["state"] == "fault" for one in found))
