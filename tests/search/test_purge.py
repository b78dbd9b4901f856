from ctxmode import Workspace
from ctxmode.ranking.pages import whole


def stored_terms(workspace):
    segments = workspace.index.hot.segments
    pages = [segments.page_run(segment, 0, 1000) for segment in segments.removals()]
    return {key for run in pages for key in whole(run).keys.tolist()}


def test_remove_takes_every_versions_terms_out_at_once(location):
    with Workspace(location) as workspace:
        workspace.add_texts({"id": number, "text": f"ordinary text {number}"} for number in range(50))
        workspace.search("text")
        before = stored_terms(workspace)
        for text in ("张伟确诊乙肝", "张伟已经康复"):
            workspace.add_texts([{"id": "patient", "text": text}])
            assert workspace.search("张伟")
        workspace.remove("patient")
        assert stored_terms(workspace) == before
