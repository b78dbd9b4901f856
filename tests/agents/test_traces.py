import re
import shutil

import pytest

from ctxmode import Workspace, memory
from ctxmode.agents import ledger

CAUSE = "ValueError: patient Zanzibarquux | not insured"
NOISE = "".join(f"step {n} went well enough\n" for n in range(900))


@pytest.fixture
def fail(hook):
    def run(command, output):
        response = {"output": output, "metadata": {"exit": 1}}
        hook("opencode", "tool", tool="bash", input={"command": command}, output=response)

    return run


def files_with(folder, word):
    return [file for file in folder.rglob("*") if file.is_file() and word.encode() in file.read_bytes()]


def output_handle(workspace):
    return workspace.search("Zanzibarquux", where={"kind": "outputs"})[0].handle


@pytest.mark.parametrize("noise", ["", NOISE], ids=["small", "sliced"])
@pytest.mark.parametrize("has_journal", [True, False])
def test_a_removed_output_leaves_its_session(hook, fail, workspace, home, noise, has_journal):
    hook("opencode", "request", text="Mend the walrus job")
    fail("quuxbilling --all", noise + CAUSE)
    hook("opencode", "finish")
    fail("make lint", "error: line too long")
    hook("opencode", "finish")
    if not has_journal:
        shutil.rmtree(workspace.store.folder / "sessions")
    saved = ledger.totals(ledger.entries(workspace))

    assert workspace.remove(output_handle(workspace)) == 1

    for word in ("Zanzibarquux", "quuxbilling"):
        assert not workspace.search(word) and not files_with(home, word)
    assert ledger.totals(ledger.entries(workspace)) == saved
    assert "line too long" in " ".join(hit.text for hit in workspace.search("walrus"))
    if has_journal:
        brief = hook("opencode", "start")["text"]
        assert "walrus" in brief and "line too long" in brief and "``" not in brief


def test_the_same_output_does_not_come_back_from_the_inbox(fail, workspace, home):
    fail("job", CAUSE)
    handle = output_handle(workspace)
    fail("job", CAUSE)
    workspace.erase([handle])
    assert not files_with(home, "Zanzibarquux") and not workspace.search("Zanzibarquux")


def test_a_workspace_opened_by_its_folder_scrubs_its_journals(fail, workspace, home, tmp_path, monkeypatch):
    fail("job", CAUSE)
    handle = output_handle(workspace)
    monkeypatch.chdir(tmp_path)
    with Workspace(workspace.store.folder) as elsewhere:
        elsewhere.remove(handle)
    assert not files_with(home, "Zanzibarquux")


def test_a_removed_file_leaves_the_notes_of_its_edits(hook, workspace, project, home):
    (project / "names.py").write_text("    patient = 'Zanzibarquux'\n")
    workspace.add("names.py")
    edit = {"filePath": "names.py", "oldString": "a", "newString": "patient = 'Zanzibarquux'"}
    hook("opencode", "tool", tool="edit", input=edit, output={})
    hook("opencode", "finish")
    workspace.remove("names.py")
    assert not workspace.search("Zanzibarquux") and not files_with(home, "Zanzibarquux")
    assert "names.py" in hook("opencode", "start")["text"]


def test_a_removed_turn_leaves_the_journal_and_the_others_stay(hook, workspace, home):
    for text in ("About Zanzibarquux", "About the walrus"):
        hook("opencode", "request", text=text)
        hook("opencode", "finish")
    workspace.remove(workspace.search("Zanzibarquux")[0].handle)
    hook("opencode", "request", text="About the narwhal")
    hook("opencode", "finish")
    assert not files_with(home, "Zanzibarquux") and not workspace.search("Zanzibarquux")
    assert sorted(hit.id for hit in workspace.search("walrus narwhal")) == ["session:s:2", "session:s:3"]
    assert re.search("narwhal.*walrus", hook("opencode", "start")["text"], re.DOTALL)


def test_a_removed_memory_is_forgotten(workspace, home):
    old = memory.keep(workspace, "Zanzibarquux pays", pinned=True)
    new = memory.supersede(workspace, old.id, "Zanzibarquux does not pay")
    workspace.remove(f"memory:{new.id}")
    assert not memory.memories(workspace, superseded=True) and not files_with(home, "Zanzibarquux")
