"""What `ctxmode audit --apply` saves of the real hosts' first request. Needs .ci/setup/hosts.sh.

Each set-up gets ten transcripts of one scripted session. `bare` uses nothing. `loaded` has five public
servers' catalogues and twenty skills, and uses one server and two skills.
"""

import json
import sys
import tempfile
from pathlib import Path

from common import parser

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.agents.audit.setups import audit, configure, server, use, work
from tests.agents.hosts.rig import Rig

SERVERS = ("github", "playwright", "notion", "chrome-devtools", "memory")
SUBJECTS = (
    *("pdf", "spreadsheet", "slide", "invoice", "release", "migration", "incident", "changelog", "schema"),
    *("dashboard", "contract", "translation", "benchmark", "onboarding", "roadmap", "survey", "newsletter"),
    *("backup", "diagram", "budget"),
)
DESCRIPTION = (
    "Creates, checks and updates a {0} in the way that this team does it, with its templates and review "
    "steps. Use when the user mentions a {0}, asks to draft or fix one, or shares a file that holds one."
)
NOT_DEFERRED = {"claude-code": {"env": {"ENABLE_TOOL_SEARCH": "false"}}, "codex": {"model": "mock"}}


def run(host, catalogues, settings):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder).resolve())
        servers = {name: server(rig, name, tools) for name, tools in catalogues.items()}
        skills = {}
        steps = []
        if servers:
            skills = {subject: DESCRIPTION.format(subject) for subject in SUBJECTS}
            steps = [use(host, skill=subject) for subject in SUBJECTS[:2]]
            steps.append(use(host, server="github", tool="list_issues"))
        configure(rig, host, servers, skills, **settings)
        work(rig, host, steps)
        report = audit(rig, host, "--apply")
    assert all(part["tokens"] is not None for part in report["parts"]), report
    after = report["after"] or report["before"]
    return {"before": report["before"], "after": after, "saved": round(1 - after / report["before"], 3)}


def main():
    folder = parser(__doc__).parse_args().data / "mcp-catalogs"
    catalogues = {}
    for name in SERVERS:
        listed = json.loads((folder / f"{name}.json").read_bytes())
        catalogues[name] = listed["tools"] if isinstance(listed, dict) else listed
    figures = {}
    for host, settings in NOT_DEFERRED.items():
        figures[host] = {
            "bare": run(host, {}, {}),
            "loaded": run(host, catalogues, {}),
            "loaded, not deferred": run(host, catalogues, settings),
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
