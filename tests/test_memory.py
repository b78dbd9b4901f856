import json

import pytest

from ctxmode import Workspace, memory
from ctxmode.errors import BadInput, Conflict, NotFound


def found(workspace, query):
    return [hit.text for hit in workspace.search(query, where={"kind": "memory"})]


def test_keep_supersede_and_forget(workspace, tmp_path):
    old = memory.keep(workspace, "价格用浮点数", "decision", pinned=True)
    assert memory.keep(workspace, "价格用浮点数", "decision").id == old.id
    new = memory.supersede(workspace, old.id, "价格用整数")
    assert memory.memories(workspace) == [new] and new.pinned and new.type == "decision"
    assert [one.superseded_by for one in memory.memories(workspace, superseded=True)] == [new.id, ""]
    assert found(workspace, "价格") == ["价格用整数"] and new.date in workspace.search("价格")[0].title
    with Workspace(tmp_path / "other") as other:
        assert not memory.memories(other)
    with pytest.raises(Conflict, match=new.id):
        memory.supersede(workspace, old.id, "again")
    memory.forget(workspace, new.id)
    assert not found(workspace, "价格") and not memory.memories(workspace, superseded=True)


def test_secrets_are_masked_whatever_the_settings_say(home, project):
    (home / "config.toml").write_text("[masking]\nsecrets = false")
    with Workspace() as workspace:
        memory.keep(workspace, "Staging is postgres://app:hunter22@db/app")
        assert found(workspace, "staging") == ["Staging is postgres://app:[masked]@db/app"]


def test_bad_memories_are_refused(workspace):
    for text in (" ", "x" * 10_001):
        with pytest.raises(BadInput):
            memory.keep(workspace, text)
    with pytest.raises(NotFound, match="memory list"):
        memory.forget(workspace, "m\0")


def test_the_command_and_scripts_share_memories(cli):
    kept = json.loads(cli("memory", "keep", "Deploys happen on Fridays", "--json").out)
    script = f"return await tools.remember({{text: 'Deploys happen on Mondays', supersedes: '{kept['id']}'}})"
    assert cli("script", "-", input=script.encode()).returncode == 0
    assert "Mondays" in (shown := cli("memory", "search", "deploys").out) and "Fridays" not in shown
    assert "superseded by" in cli("memory", "list", "--all").out
