"""A damaged, replaced or restored store never gives a wrong answer, and one bad source stops nothing."""

import shutil

import pytest

from ctxmode import Workspace
from ctxmode.errors import Damaged


def add(folder, **texts):
    with Workspace(folder) as workspace:
        workspace.add_texts({"id": name, "text": f"{text}\n\n" * 400} for name, text in texts.items())
        workspace.search("anything")


def found(folder, word):
    with Workspace(folder) as workspace:
        return {hit.id for hit in workspace.search(word)}


def test_an_index_is_rebuilt_for_a_new_store(project):
    add("ws", first="kumquat", second="walrus")
    (project / "ws/sources.db").unlink()
    add("ws", first="zebra", second="walrus")
    assert found("ws", "zebra") == {"first"}
    assert found("ws", "kumquat") == set()


@pytest.mark.parametrize("part", ["sources.db", "index.db"])
def test_an_index_is_rebuilt_when_one_file_is_restored(project, part):
    add("ws", old="walrus")
    shutil.copy(project / "ws" / part, "backup")
    add("ws", old="kumquat")
    add("ws", lost="kumquat")
    shutil.copy("backup", project / "ws" / part)
    add("ws", new="zebra")
    assert found("ws", "zebra") == {"new"}
    is_older_store = part == "sources.db"
    assert found("ws", "kumquat") == (set() if is_older_store else {"old", "lost"})
    assert found("ws", "walrus") == ({"old"} if is_older_store else set())


def test_a_damaged_source_is_named_and_set_aside_until_it_is_stored_again(location, caplog):
    with Workspace(location) as workspace:
        texts = [{"id": "bad", "text": "kumquat rot"}, {"id": "good", "text": "kumquat policy"}]
        bad, _ = workspace.add_texts(texts)
        sql = "UPDATE blobs SET data = ? WHERE digest = (SELECT original FROM sources WHERE handle = ?)"
        workspace.store.sources.database.execute_many(sql, [(b"rubbish", bad)])

        assert workspace.export("all.ctx").sources == 1
        assert bad in caplog.text
        assert [hit.id for hit in workspace.search("kumquat")] == ["good"]
        workspace.gc()
        assert workspace.store.sources.damaged() == [bad]
        for read in (workspace.slice, workspace.cat):
            with pytest.raises(Damaged, match=bad):
                read(bad)

        workspace.add_texts(texts)
        assert workspace.cat(bad) == b"kumquat rot"
        assert {hit.id for hit in workspace.search("kumquat")} == {"bad", "good"}
        assert workspace.store.sources.damaged() == []


def test_a_damaged_index_is_built_again(workspace):
    workspace.add_texts([{"id": "a", "text": "kumquat"}])
    workspace.search("kumquat")
    workspace.store.part("index").execute_many("UPDATE pages SET data = ?", [(b"rubbish",)])
    assert [hit.id for hit in workspace.search("kumquat")] == ["a"]
