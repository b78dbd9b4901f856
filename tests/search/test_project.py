import os
import threading

import pytest

from ctxmode import Workspace
from ctxmode.search import project as project_search
from ctxmode.search.tree import WorkingTree
from ctxmode.settings.files import Settings


@pytest.fixture
def searching(workspace):
    return workspace.with_project()


def write(project, **files):
    for name, text in files.items():
        path = project / name.replace("__", "/").replace("_py", ".py").replace("_md", ".md")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def found(workspace, query):
    workspace.catch_up()
    return sorted(hit.id for hit in workspace.search(query, 10))


def test_the_project_is_searched_with_no_set_up_and_follows_every_change(searching, project):
    write(project, a_py="def walrus(): pass\n")
    assert found(searching, "walrus") == ["a.py"]
    hit = searching.search("walrus")[0]
    assert "def walrus" in searching.slice(hit.handle, lines=hit.lines).text
    write(project, a_py="def narwhal(): pass\n", new__b_py="def walrus(): pass\n")
    assert (found(searching, "walrus"), found(searching, "narwhal")) == (["new/b.py"], ["a.py"])
    (project / ".ignore").write_text("")
    assert found(searching, "walrus") == ["new/b.py"]
    (project / ".ignore").write_text("new/\n")
    (project / "a.py").unlink()
    assert found(searching, "walrus narwhal") == []


def test_it_honours_the_access_check_and_masking(project):
    write(project, ok_md="walrus password=Tr0ub4dor-3xq9\n", private__pay_md="walrus\n")
    (project / ".env").write_text("walrus")
    (project / "walrus.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    os.link(project / ".env", project / "notes.txt")
    (project / "link.md").symlink_to(project / "private/pay.md")
    with Workspace(settings=Settings({"access": {"deny": ["private"]}})).with_project() as workspace:
        assert found(workspace, "walrus") == ["ok.md"]
        assert "Tr0ub4dor" not in workspace.search("walrus")[0].text
    with Workspace().with_project() as workspace:
        assert found(workspace, "walrus") == ["ok.md", "private/pay.md"]


def test_an_app_and_an_export_never_see_it(workspace, searching, project):
    write(project, a_md="walrus\n")
    assert found(searching, "walrus") == ["a.md"]
    assert workspace.search("walrus") == searching.retrieve("walrus").hits == []
    assert workspace.export(project.parent / "all.ctx").sources == 0


def test_nothing_is_indexed_outside_a_project(project, home):
    (project / "ctxmode.toml").unlink()
    write(project, a_md="walrus\n")
    with Workspace().with_project() as workspace:
        assert found(workspace, "walrus") == []
    assert not (home / "trees").exists()


def test_added_and_sliced_files_are_found_once_and_never_stale(searching, project, tmp_path):
    outside = tmp_path / "outside.md"
    write(project, docs__a_md="walrus\n", docs__gone_md="walrus\n", named_md="walrus\n", sliced_md="walrus\n")
    outside.write_text("walrus\n")
    searching.add("docs", "named.md", outside)
    searching.slice("sliced.md")
    assert len(found(searching, "walrus")) == 5
    write(project, docs__a_md="narwhal\n", sliced_md="narwhal\n")
    outside.write_text("narwhal\n")
    (project / "docs/gone.md").unlink()
    (project / "named.md").unlink()
    assert found(searching, "walrus") == ["named.md"]
    assert found(searching, "narwhal") == [outside.as_posix(), "docs/a.md", "sliced.md"]


def test_a_link_in_an_added_files_place_is_not_followed(searching, project, tmp_path):
    write(project, a_md="walrus\n")
    searching.add("a.md")
    (tmp_path / "private.md").write_text("narwhal\n")
    (project / "a.md").unlink()
    (project / "a.md").symlink_to(tmp_path / "private.md")
    assert found(searching, "narwhal walrus") == []


def test_earlier_outputs_do_not_crowd_files_out(searching, project):
    write(project, a_py="def walrus():\n    return 1\n", b_py="import a\n\nprint(a.walrus(), 2)\n")
    for number in range(8):
        searching.capture(f"walrus walrus {number}")
    searching.catch_up()
    assert {"a.py", "b.py"} <= {hit.id for hit in searching.search("walrus", 4)}


def test_a_slow_tree_answers_from_what_is_ready_and_says_so(searching, project, monkeypatch):
    write(project, a_md="walrus\n", b_md="walrus\n")
    searching.catch_up()
    release = threading.Event()
    monkeypatch.setattr(WorkingTree, "_catch_up", lambda _: release.wait())
    write(project, b_md="narwhal\n")
    cut = searching.list_hits("walrus")
    release.set()
    assert [hit.id for hit in cut.hits] == ["a.md"]
    assert project_search.STILL_INDEXING in cut.text


def test_remove_reaches_the_projects_index(searching, project):
    write(project, a_md="zanzibarquux\n")
    searching.add("a.md")
    searching.catch_up()
    (project / "a.md").unlink()
    searching.remove("a.md")
    assert searching.tree.store.sources.handles(f"file:{project.as_posix()}/a.md") == []
