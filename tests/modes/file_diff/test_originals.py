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
def test_the_patch_from_gits_output_applies_in_its_encoding(workspace, project, encoding):
    for text in (OLD, NEW):
        (project / "a.txt").write_bytes(text.encode(encoding))
        commit(project, {})
    data = workspace.slice(git(project, "diff", "HEAD~1")).data
    (project / "change").write_bytes(data["patch"].encode(data["patch_encoding"]))
    git(project, "apply", "-R", "change")
    assert (project / "a.txt").read_bytes() == OLD.encode(encoding)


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
