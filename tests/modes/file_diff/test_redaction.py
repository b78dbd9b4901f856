import json
from contextlib import suppress

import pytest

from ctxmode.errors import Unreadable
from tests.modes.file_diff.repository import commit, git


def export(phone, comment="fine"):
    form = {f"field{n}": n for n in range(8)} | {"phone": phone} | {f"more{n}": n for n in range(8)}
    steps = [{"id": "s", "state": "approved", "operator": "Ann", "timestamp": 1, "comment": comment}]
    return json.dumps({"id": "p", "form": form, "steps": steps}, indent=1)


@pytest.fixture(autouse=True)
def history(project):
    commit(project, {"请假.json": export("13800138000")})
    commit(project, {"请假.json": export("13900139000"), "z.py": "kept = 1\n"})


def shown(workspace, source):
    with suppress(Unreadable):
        workspace.slice(source)
    return workspace.slice(source, mode="full", budget=9000).text + repr(workspace.search("phone"))


@pytest.mark.parametrize(
    "command",
    ["diff HEAD~1", "log -p", "log -p -1 --oneline", "log -p --color", "format-patch --root --stdout"],
)
@pytest.mark.parametrize("lead", [b"", b"On branch main\n"])
def test_an_export_is_withheld_from_any_output_with_its_diff(workspace, project, command, lead):
    text = shown(workspace, lead + git(project, *command.split()))
    assert "0013" not in text
    assert "请假.json', an approval export" in text and "+kept = 1" in text.replace("\x1b[m\x1b[32m", "")


def test_a_word_diff_of_an_export_is_withheld(workspace, project):
    assert "0013" not in shown(workspace, git(project, "diff", "--word-diff", "-U99", "HEAD~1"))


def test_a_patch_that_is_cut_short_is_withheld_too(workspace, project):
    patch = git(project, "diff", "HEAD~1")
    assert "0013" not in shown(workspace, patch[: patch.index(b"more1")])


def test_a_comment_gives_an_export_away_without_its_file(workspace, project):
    commit(project, {"请假.json": export("13900139000", "call 13700137000")})
    (project / "请假.json").unlink()
    assert "0013" not in shown(workspace, git(project, "show", "-U0"))


def test_an_old_version_of_an_export_is_masked(workspace):
    assert workspace.slice("git:HEAD~1:请假.json").data["form"]["phone"].startswith("[phone:")
    changes = workspace.slice("请假.json", before="git:HEAD~1:请假.json").data["changes"]
    assert len(changes) == 1 and "0013" not in changes[0]


def test_other_json_keeps_its_diff(workspace, project):
    commit(project, {"shop.json": '{"phone": "13700137000"}\n'})
    assert "13700137000" in workspace.slice(git(project, "show")).data["patch"]


def test_what_is_withheld_is_not_called_no_change(workspace, project):
    commit(project, {"请假.json": export("13700137000")})
    head = workspace.slice("HEAD~1..HEAD").text.partition("\n")[0]
    assert "1 withheld" in head and "no changes" not in head


def test_output_around_a_broken_diff_still_shows_its_error(workspace, project):
    output = git(project, "diff", "HEAD~1") + b"--- a/b\n+++ b/b\n@@ -1,9 +1,9 @@\n-x\nerror: boom\n"
    text = workspace.slice(output).text
    assert "error: boom" in text and "0013" not in text


def test_fractions_and_digests_are_no_sign_of_an_export(workspace):
    added = '+"comment": "grey", "r": 0.5019607843137255, "key": "9c2e13800138000d8"'
    patch = f"--- a/tokens.json\n+++ b/tokens.json\n@@ -5,0 +6 @@\n{added}\n"
    assert added in workspace.slice(patch.encode()).text
