import json

import pytest

from ctxmode.agents import hosts
from tests.agents.samples import CAUSE, failing_run


@pytest.mark.parametrize("code", [3, -1, -1073741819])
def test_a_slice_has_the_commands_exit_code(hook, code):
    report = f"Output: {failing_run(400, 200)}\nExit Code: {code}\nProcess Group PGID: 7"
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "pytest"}}
    reason = hook("gemini-cli", "AfterTool", tool_response={"llmContent": report}, **call)["reason"]
    assert f"exit {code} " in reason and CAUSE in reason


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({}, False),
        ({".": "TRUST_FOLDER"}, True),
        ({"..": "TRUST_FOLDER"}, True),
        ({"../other": "TRUST_PARENT"}, True),
        ({"../other": "TRUST_FOLDER"}, False),
        ({"..": "TRUST_FOLDER", ".": "DO_NOT_TRUST"}, False),
    ],
)
def test_an_untrusted_folder_is_a_problem(user, project, rules, is_trusted):
    absolute = {str((project / path).resolve()): level for path, level in rules.items()}
    (user / ".gemini").mkdir()
    (user / ".gemini/trustedFolders.json").write_text(json.dumps(absolute))
    gemini = hosts.load("gemini-cli")
    assert ("does not trust" in str(gemini.problems(project))) != is_trusted
    (user / ".gemini/settings.json").write_text('{"security": {"folderTrust": {"enabled": false}}}')
    assert gemini.problems(project) == []
