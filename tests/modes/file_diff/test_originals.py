"""What decoding and masking would hide of a change."""

import json

import pytest

from tests.modes.file_diff.repository import commit, git, write

OLD = "订单的总价在这里计算，包含运费和税。\n数量：1\n"
NEW = OLD.replace("1", "2")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_the_patch_of_two_files_applies_in_any_encoding(workspace, project, encoding):
    (project / "old.txt").write_bytes(OLD.encode(encoding))
    (project / "a.txt").write_bytes(NEW.encode(encoding))
    cut = workspace.slice("a.txt", before="old.txt")
    assert "+数量：2" in cut.text
    (project / "a.txt").write_bytes(OLD.encode(encoding))
    (project / "change").write_bytes(cut.data["patch"].encode())
    git(project, "apply", "change")
    assert (project / "a.txt").read_bytes() == NEW.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
@pytest.mark.parametrize("is_range", [True, False])
def test_gits_patch_applies_in_its_encoding(workspace, project, encoding, is_range):
    for text in (OLD, NEW):
        (project / "a.txt").write_bytes(text.encode(encoding))
        commit(project, {})
    data = workspace.slice("HEAD~1..HEAD" if is_range else git(project, "diff", "HEAD~1")).data
    assert "+数量：2" in data["patch"]
    (project / "change").write_bytes(data["patch"].encode(data["patch_encoding"]))
    git(project, "apply", "-R", "change")
    assert (project / "a.txt").read_bytes() == OLD.encode(encoding)


@pytest.mark.parametrize("quotes_paths", ["true", "false"])
def test_the_patch_of_a_range_in_two_encodings_applies(workspace, project, quotes_paths):
    encodings = {"旧.txt": "gbk", "新.txt": "utf-8"}
    for text in (OLD, NEW):
        commit(project, {name: text.encode(encoding) for name, encoding in encodings.items()})
    git(project, "config", "core.quotePath", quotes_paths)
    data = workspace.slice("HEAD~1..HEAD").data
    (project / "change").write_bytes(data["patch"].encode(data["patch_encoding"]))
    git(project, "apply", "-R", "change")
    for name, encoding in encodings.items():
        assert (project / name).read_bytes() == OLD.encode(encoding)
    assert workspace.slice("HEAD~1..HEAD", path="新.txt").data["patch_encoding"] == "utf-8"


def test_a_range_gives_no_patch_that_would_write_other_bytes(workspace, project):
    commit(project, {"a.txt": OLD})
    commit(project, {"a.txt": NEW.encode() + b"\xff\n"})
    assert workspace.slice("HEAD~1..HEAD").data["patch"] is None


def test_a_secret_never_travels_in_a_binary_patch(workspace, project):
    for name, text in (("old.txt", OLD), ("a.txt", NEW + 'password = "hunter22x"\n')):
        (project / name).write_bytes(text.encode("utf-16"))
    assert workspace.slice("a.txt", before="old.txt").data["patch"] is None


def test_a_changed_secret_is_named_by_its_line_and_an_unchanged_one_is_not(workspace, project):
    old = {"port": 1, "password": "hunter22x", "api_key": "Zq81hfT0aa7x"}
    versions = {"old": old, "port": old | {"port": 2}, "key": old | {"port": 2, "api_key": "Lm55pcW3bb9y"}}
    write(project, {f"{name}.json": json.dumps(value, indent=1) for name, value in versions.items()})
    assert "secret" not in workspace.slice("port.json", before="old.json").text
    cut = workspace.slice("key.json", before="old.json")
    assert "secret changed at line 4 ·" in cut.text and "Lm55" not in repr(cut)
