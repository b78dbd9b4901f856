"""What grep, jq and tail print of an export."""

import pytest

from ctxmode import Workspace
from ctxmode.sources.library import run_metadata
from ctxmode.types import Metadata
from tests.modes.workflow_step.approvals import CARD, IDENTITY, PHONE, attached, encoded, export, step

EXPORT = export(
    [step("s1", comment=f"请联系{PHONE}"), step("s2", comment=f"打款到 {CARD}")],
    form={"手机": PHONE, "F2": IDENTITY, "pay": 32000, "grade": "B", "F5": "绩效不达标"},
    labels={"pay": "月薪"},
    hidden=["grade", "F5"],
    attachments=[attached("note.txt", f"{IDENTITY} 1".encode() * 9)],
)
LINES = encoded(EXPORT, indent=2).decode().split("\n")
PRIVATE = (PHONE, IDENTITY, CARD, "32000", '"B"', "绩效", EXPORT["attachments"][0]["content"][:30])


@pytest.fixture
def workspace(project, home):
    (home / "config.toml").write_text('[masking]\nfields = ["月薪"]', "utf-8")
    (project / "data").mkdir()
    (project / "data/报销 1.json").write_text("\n".join(LINES), "utf-8")
    with Workspace() as opened:
        yield opened


def grep(*words, lead=""):
    return "".join(f"{lead}{line}\n" for line in LINES if any(word in line for word in words))


def shown(workspace, output, command=""):
    source = workspace.capture(output, run_metadata(".", command, 0) if command else Metadata())
    assert workspace.cat(source.handle) == output.encode()
    return workspace.slice(source.handle, budget=9000).text


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("grep -E 'F|pay|grade|content' 'data/报销 1.json'", grep("F", "pay", "grade", "content")),
        ("grep -rn . .", grep(*PRIVATE, lead="./data/报销 1.json:7:")),
        ("rg --heading .", "data/报销 1.json\n" + grep(*PRIVATE, lead="7:")),
        ("sh -c 'jq -r .form[] data/*.json'", f"{PHONE}\n{IDENTITY}\n32000\n绩效不达标\n"),
        ("git log -p --graph", "* commit 1\n| +++ b/data/报销 1.json\n" + grep(*PRIVATE, lead="| +")),
    ],
)
def test_an_export_that_is_named_gives_all_its_masks(workspace, command, output):
    text = shown(workspace, output, command)
    assert not [one for one in PRIVATE if one in text]
    assert workspace.slice("data/报销 1.json").data["form"]["F2"] in text


@pytest.mark.parametrize(
    "output",
    [
        grep("手机"),
        grep("F2", lead="elsewhere.json:4:"),
        grep("comment", lead="12-").replace("0013", "\x1b[31m0013\x1b[m"),
        encoded(EXPORT["steps"], ensure_ascii=True).decode(),
        "\n".join(LINES[next(at for at, line in enumerate(LINES) if '"s1"' in line) :]),
        '"月薪": 32000,\n',
        f'  "label": "手机",\n  "value": "{PHONE}"\n',
        f'  "comment": "Tel.{PHONE}",\n',
        encoded({"text": encoded(EXPORT["steps"]).decode()}).decode(),
        f"Here it is:\n```json\n{encoded(EXPORT['steps']).decode()}\n```\n",
    ],
)
def test_a_part_from_anywhere_is_known_by_its_shape(workspace, output):
    text = shown(workspace, output)
    assert not [one for one in (PHONE, IDENTITY, CARD, "32000") if one in text]


@pytest.mark.parametrize(
    "output",
    [
        f'runs.json:3:  "id": {PHONE},\n',
        f'{{"phone": "{PHONE}"}}\n',
        f'INFO sent {{"to": "{PHONE}"}}\n',
        f'  "agent": "Mobile Safari",\n  "comment": "fast",\n  "orders": ["{PHONE}", "{CARD}"]\n',
        f'  "card": "9c2e{PHONE}d8",\n  "cell": 2703.{PHONE},\n  "ratio": 0.{IDENTITY[:-1]}1\n',
    ],
)
def test_other_output_is_left_alone(workspace, output):
    assert PHONE in shown(workspace, output, "cat runs.json")


def test_an_upload_cannot_ask_about_the_projects_exports(workspace):
    assert "绩效不达标" in shown(workspace, 'data/报销 1.json:1: "F5": "绩效不达标"\n')
