from datetime import datetime

import pytest

from ctxmode import Workspace
from ctxmode.connectors.access import Access
from ctxmode.errors import Denied, NotFound, Unavailable, Unreadable
from tests.modes.workflow_step.approvals import PHONE, step


class Engine:
    def __init__(self, size=5):
        self.steps = [
            step(f"s{n}", comment=f"call {PHONE}", timestamp=datetime(2026, 4, n + 1)) for n in range(size)
        ]

    def get_context_slice(self, step_id, depth):
        at = {one["id"]: n for n, one in enumerate(self.steps)}[step_id] if step_id else len(self.steps) - 1
        return {
            "current_step": self.steps[at],
            "previous_steps": self.steps[max(at - depth, 0) : at],
            "form": {"amount": 5},
            "attachments": [{"name": "note.txt", "content": f"note {PHONE}".encode()}],
        }


def test_an_object_with_the_one_method_is_a_source(workspace):
    cut = workspace.slice(Engine(), step="s3", depth=1)
    assert [one["id"] for one in (*cut.data["previous_steps"], cut.data["current_step"])] == ["s2", "s3"]
    assert cut.data["current_step"]["timestamp"] == "2026-04-04T00:00:00"
    assert cut.data["attachments"][0]["ocr_text"].startswith("note [phone:")
    assert PHONE not in workspace.slice(cut.handle, mode="full").text


def test_a_configured_adapter(project, home):
    (home / "config.toml").write_text(
        '[workflows.oa]\nadapter = "tests.modes.workflow_step.test_engines:Engine"\noptions.size = 9'
    )
    with Workspace() as workspace:
        assert workspace.slice("workflow:oa").data["current_step"]["id"] == "s8"
        with pytest.raises(NotFound, match="No workflow engine named hr"):
            workspace.slice("workflow:hr")
        with pytest.raises(Denied):
            workspace.acting_for(Access()).slice("workflow:oa")


def test_an_adapters_failures_are_named_and_masked(workspace):
    def down(*_):
        raise ConnectionError(f"no route for {PHONE}")

    engine = Engine()
    with pytest.raises(NotFound, match="s9"):
        workspace.slice(engine, step="s9")
    engine.get_context_slice = down
    with pytest.raises(Unavailable, match=r"ConnectionError: no route for \[phone:"):
        workspace.slice(engine)
    engine.get_context_slice = lambda *_: None
    with pytest.raises(Unreadable, match="current_step"):
        workspace.slice(engine)
