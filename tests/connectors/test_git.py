import json
import os
import tracemalloc

import pytest

from ctxmode.connectors.access import Access
from ctxmode.connectors.git_changes import read_changes
from ctxmode.errors import CtxmodeError, Denied, NotFound
from tests.lacks import need_programs
from tests.modes.file_diff.repository import commit, git, write


def paths(made):
    return [file["path"] for file in made.data["files"]]


def as_model(workspace, **changes):
    return workspace.acting_for(Access(roots=changes.pop("roots", (workspace.settings.project,)), **changes))


def test_the_forms_of_a_revision(workspace, project):
    commit(project, {"a.txt": "1\n"})
    git(project, "branch", "start")
    commit(project, {"b.txt": "1\n"})
    git(project, "checkout", "-q", "start")
    commit(project, {"c.txt": "3\n"})
    write(project, {"d.txt": "1\n"})
    git(project, "add", "d.txt")
    write(project, {"a.txt": "2\n", "e.txt": "1\n"})
    for ref, expected in {
        "start..main": "bc",
        "start...main": "b",
        "git:main^!": "b",
        "git:staged": "d",
        "git:": "ad",
        "git:HEAD~1": "acd",
        "main..main": "",
    }.items():
        assert paths(workspace.slice(ref)) == [f"{name}.txt" for name in expected], ref
    assert "untracked, so not compared: 'e.txt'" in workspace.slice("HEAD", mode="file-diff").text
    assert "a.txt" in paths(workspace.slice("git:HEAD~1^!"))
    assert "-1\n+2" in workspace.slice("a.txt", before="git:HEAD:a.txt").text


def test_a_wrong_revision_or_a_missing_repository_is_named(workspace, project):
    need_programs("git")
    with pytest.raises(NotFound, match="not in a git repository"):
        workspace.slice("a..b")
    commit(project, {"a.txt": "1\n"})
    with pytest.raises(NotFound, match="no git commit nowhere"):
        workspace.slice("nowhere..HEAD")
    with pytest.raises(NotFound, match=r"No file b\.txt in HEAD"):
        workspace.slice("git:HEAD:b.txt")


@pytest.mark.parametrize("ref", ["git:--output=made", "git:HEAD..--output=made", "git:--output=made:a.txt"])
def test_a_revision_is_never_an_option(workspace, project, ref):
    commit(project, {"a.txt": "1\n"})
    with pytest.raises(NotFound):
        workspace.slice(ref)
    assert not list(project.glob("made*"))


@pytest.mark.skipif(os.name != "posix", reason="the configured program is a shell script")
def test_no_program_that_the_repository_configures_is_run(workspace, project, tmp_path):
    commit(project, {"a.txt": "1\n", "same.txt": "1\n", ".gitattributes": "* diff=own filter=own\n"})
    commit(project, {"a.txt": "2\n"})
    program = project / ".git" / "hooks" / "post-index-change"
    write(project, {program: f"#!/bin/sh\ntouch {tmp_path}/ran\n", "a.txt": "3\n", "same.txt": "1\n"})
    program.chmod(0o755)
    for key in [
        "diff.external",
        "diff.own.command",
        "diff.own.textconv",
        "filter.own.clean",
        "filter.own.process",
    ]:
        git(project, "config", key, str(program))
    for key, value in {
        "core.fsmonitor": program,
        "core.pager": program,
        "filter.own.required": "true",
    }.items():
        git(project, "config", key, str(value))
    assert "+3" in workspace.slice("git:").text and "+2" in workspace.slice("HEAD~1..HEAD").text
    assert workspace.slice("git:HEAD:a.txt").text == "2\n"
    assert not (tmp_path / "ran").exists()


def test_a_model_sees_no_secret_denied_or_outside_file(workspace, project):
    kept = "".join(f"line {n}\n" for n in range(9))
    commit(project, {"app/.env": kept, "app/a.txt": "1\n"})
    files = {
        "app/.env": None,
        "app/moved.txt": kept + "hush\n",
        "app/id_rsa": "hush\n",
        "app/a.txt": "open\n",
    }
    commit(project, files | {"app/private/b.txt": "hush\n", "other/hush.txt": "hush\n"})
    model = as_model(workspace, roots=(project,), deny=(f"{project.as_posix()}/app/private", "*/other/*"))
    made = model.slice("HEAD~1..HEAD")
    assert paths(made) == ["app/a.txt"] and made.text.count("withheld:") == 4
    assert b"+hush" not in workspace.cat(made.handle)
    for ref in ("git:HEAD:app/id_rsa", "git:HEAD~1:app/.env", "git:HEAD:app/private/b.txt", "git:HEAD:../a"):
        with pytest.raises(Denied):
            model.slice(ref)
    blob = git(project, "rev-parse", "HEAD:app/id_rsa").decode().strip()
    for ref in (f"git:{blob}", "git:HEAD:app", "HEAD:app/private..HEAD~1:app", f"git:{blob}..{blob}"):
        with pytest.raises(CtxmodeError):
            model.slice(ref, mode="file-diff")
    assert "+hush" in workspace.slice("HEAD~1..HEAD").text
    assert not [hit for hit in model.search("hush") if "+hush" in hit.text]


def test_a_model_sees_only_its_part_of_a_larger_repository(workspace, project):
    commit(project.parent, {"project/a.txt": "1\n"})
    commit(project.parent, {"project/a.txt": "2\n", "beside.txt": "1\n"})
    made = as_model(workspace).slice("HEAD~1..HEAD")
    assert paths(made) == ["project/a.txt"] and "beside" not in made.text
    with pytest.raises(Denied):
        workspace.acting_for(Access()).slice("HEAD~1..HEAD")


def test_an_approval_export_is_withheld_from_a_diff(workspace, project):
    for phone in ("13800138000", "13900139000"):
        steps = [{"id": "s", "state": "approved", "operator": "Ann", "timestamp": 1, "comment": phone}]
        commit(project, {"leave.json": json.dumps({"id": "p", "form": {}, "steps": steps}, indent=1)})
    for ref in ("HEAD~1..HEAD", git(project, "diff", "HEAD~1")):
        made = workspace.slice(ref)
        assert "approval export" in made.text and "13900139000" not in made.text + made.data["patch"]


def test_an_export_that_git_takes_for_binary_is_withheld(workspace, project):
    for phone in ("13800138000", "13900139000"):
        export = {"id": "p", "form": {"phone": phone}, "steps": []}
        commit(project, {"leave.json": json.dumps(export).encode("utf-16")})
    made = workspace.slice("HEAD~1..HEAD")
    assert "approval export" in made.text and "GIT binary patch" not in made.data["patch"]


def test_a_touched_lfs_file_is_not_called_changed(workspace, project):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2\n"
    commit(project, {"big.bin": pointer, "a.txt": "1\n", ".gitattributes": "*.bin filter=lfs\n"})
    git(project, "config", "filter.lfs.clean", "git-lfs clean -- %f")
    write(project, {"big.bin": b"\0\1", "a.txt": "2\n"})
    made = workspace.slice("git:")
    assert paths(made) == ["a.txt"] and "not compared: 'big.bin'" in made.text


def test_the_index_and_a_users_order_file(workspace, project):
    commit(project, {"a.txt": "1\n"})
    write(project, {"a.txt": "2\n"})
    git(project, "add", "a.txt")
    git(project, "config", "diff.orderFile", "missing")
    assert workspace.slice("git::a.txt").text == "2\n" and paths(workspace.slice("git:staged")) == ["a.txt"]


def test_a_range_with_files_in_two_encodings(workspace, project):
    commit(project, {"a.txt": "1\n"})
    commit(project, {"旧.c": "// 中文注释，这是一个订单\n".encode("gbk"), "新.py": "# 退款流程\n"})
    text = workspace.slice("HEAD~1..HEAD").text
    assert all(part in text for part in ("A 旧.c", "+// 中文注释，这是一个订单", "+# 退款流程"))


def test_the_size_limit_is_on_the_diff_and_not_on_the_files_that_it_touches(workspace, project, monkeypatch):
    limit = 20_000
    monkeypatch.setattr("ctxmode.connectors.context.MAX_SOURCE_BYTES", limit)
    monkeypatch.setattr("ctxmode.connectors.git.MAX_SOURCE_BYTES", limit)
    monkeypatch.setattr("ctxmode.connectors.git_repository.MAX_SOURCE_BYTES", limit)
    rows = '{"id": 1}\n' * 1500
    files = {"a.jsonl": rows, "b.jsonl": rows * 2, "c.jsonl": rows, "d.py": "x = 1\n" * 2500}
    commit(project, files)
    write(project, {name: content + "{}\n" for name, content in files.items()})
    in_work_tree = workspace.slice("git:")
    commit(project, {})
    for made in (in_work_tree, workspace.slice("HEAD~1..HEAD")):
        assert paths(made) == ["a.jsonl", "c.jsonl", "d.py"]
        assert "withheld: 'b.jsonl', too large to be checked" in made.text


def test_a_diff_of_short_lines_takes_memory_by_its_size():
    lines = 200_000
    header = b"diff --git a/a b/a\nnew file mode 100644\nindex 00..11\n--- /dev/null\n+++ b/a\n"
    output = header + b"@@ -0,0 +1,%d @@\n" % lines + "+订单\n".encode() * lines
    tracemalloc.start()
    try:
        (change,) = read_changes(output)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert change.text + b"\n" == output
    assert peak < 5 * len(output)


def test_a_files_lines_that_look_like_headers_stay_its_own(workspace, project):
    commit(project, {"a.txt": "1\n"})
    lookalike = "diff --git a/b.txt b/b.txt\n-- a/b.txt\n++ b/b.txt\n@@ -1 +1 @@\n* Unmerged path b.txt\n"
    commit(project, {".env": lookalike + "hidden words\n", "a b.txt": lookalike})
    made = as_model(workspace).slice("HEAD~1..HEAD")
    assert paths(made) == ["a b.txt"]
    assert "hidden words" not in workspace.slice(made.handle, grep="words").text


def test_an_unmerged_path_is_named_beside_a_withheld_file(workspace, project):
    commit(project, {"a.txt": "1\n"})
    write(project, {".env": "A=1\n", "b.txt": "1\n"})
    git(project, "add", "-A")
    blob = git(project, "rev-parse", "HEAD:a.txt").decode().strip()
    conflict = f"0 {'0' * len(blob)}\ta.txt\n100644 {blob} 2\ta.txt\n100644 {blob} 3\ta.txt\n"
    git(project, "update-index", "--index-info", input=conflict.encode())
    made = as_model(workspace).slice("git:staged")
    assert paths(made) == ["b.txt"]
    assert "* Unmerged path a.txt" in made.text


def test_an_export_far_into_a_file_of_too_many_values_is_withheld(workspace, project):
    rows = (json.dumps({"id": 1, "zeros": [0] * 1000}, separators=(",", ":")) + "\n") * 3100
    for name in ("Ann Lee", "Bob Wu"):
        form = {f"field{number}": "x" for number in range(20)} | {"field10": name}
        steps = [{"id": "s", "state": "approved", "operator": "Cy", "timestamp": 1}]
        export = json.dumps({"id": "p", "form": form, "steps": steps}, indent=1)
        commit(project, {"mixed.jsonl": rows + export, "plain.jsonl": rows + json.dumps({"city": name[0]})})
    made = workspace.slice("HEAD~1..HEAD", budget=20_000)
    assert paths(made) == ["plain.jsonl"]
    assert "withheld: 'mixed.jsonl'" in made.text
    assert "Bob Wu" not in made.text + made.data["patch"]
