from ctxmode.search import index


def test_a_large_capture_is_indexed_only_for_a_search_that_may_be_for_it(workspace, project, monkeypatch):
    monkeypatch.setattr(index, "LARGE_CAPTURE_BYTES", 100)
    workspace.add_texts([{"id": "note", "text": "kumquat policy"}])
    for name, line in (("a.log", "Refunded order 退款成功"), ("b.log", "walrus sighted")):
        (project / name).write_text(f"{line}\n" * 20, encoding="utf-8")
        workspace.slice(name)

    def deferred():
        return len(workspace.index.hot.segments.state().deferred)

    assert ([hit.id for hit in workspace.search("kumquat")], deferred()) == (["note"], 2)
    assert ([hit.id for hit in workspace.search("which refunds?")], deferred()) == (["a.log"], 1)
    workspace.add("b.log")
    assert ([hit.id for hit in workspace.search("退款")], deferred()) == (["a.log"], 0)
