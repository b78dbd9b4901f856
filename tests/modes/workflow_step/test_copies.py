"""An approval's personal data in tables, logs and their diffs."""

import io
import random
import subprocess
import sys

import pytest

from ctxmode.masking.signs import may_need_redaction
from ctxmode.sources.library import run_metadata
from tests.modes.file_diff.repository import commit, git
from tests.modes.workflow_step.approvals import CARD, PHONE, encoded, export, step

IDENTITY = "11010519491231002X"  # the standard's own example
ROWS = [["申请人", "手机", "银行卡号", "护照"], ["张三", PHONE, CARD, "E12345678"]]
OTHER_PHONE = "13900139111"
CONTACTS = f"姓名,手机\n张三,{PHONE}\n李四,{OTHER_PHONE}\n"


def shown(workspace, source):
    return workspace.slice(source, mode="full", budget=9000).text


def leaks(text):
    return [number for number in (PHONE, CARD, IDENTITY, "12345678") if number in text]


@pytest.mark.parametrize("separator", [",", ";", "\t", " | ", "    "])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("gbk", "\r")])
def test_personal_columns_are_masked_however_the_table_is_saved(workspace, project, separator, encoding, end):
    lines = ["第二季度的差旅费用明细", "", *(separator.join(row) for row in ROWS)]
    (project / "copy.csv").write_bytes(end.join(lines).encode(encoding))
    text = shown(workspace, "copy.csv")
    assert "张三" in text and not leaks(text)


def test_a_spreadsheet_is_masked(workspace, project):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    (project / "copy.xlsx").write_bytes(saved.getvalue())
    text = shown(workspace, "copy.xlsx")
    assert "张三" in text and not leaks(text)


@pytest.mark.parametrize(
    "copy",
    [
        f'id,state,operator,comment\ns1,approved,ann,"fine,\ncall {PHONE}"\ns2,approved,bo,pay {CARD}\n',
        f"张三,{IDENTITY},{PHONE},{CARD}\n",
        f"字段,值\n联系电话,{PHONE}\n审批人,李四\n",
        f"姓名,身份证,手机\n张三,{IDENTITY},\n李四,,{PHONE}\n",
        f"id,state,operator,comment\ns1,returned,ann,no phone given\ns2,returned,bo,{PHONE}\n",
        f"step operator=ann state=returned comment=call {PHONE}\n",
        f"10:02 INFO 审批通过 手机={PHONE}\n",
    ],
)
def test_a_copy_is_known_by_its_own_signs(workspace, copy):
    assert not leaks(shown(workspace, copy.encode()))
    assert may_need_redaction("python report.py", copy.encode())


def test_a_stored_exports_numbers_are_masked_anywhere_until_it_is_removed(workspace, project):
    (project / "a.json").write_bytes(encoded(export([step("s1")], form={"手机": PHONE})))
    mask = workspace.slice("a.json").data["form"]["手机"]
    assert mask in shown(workspace, f"sent to {PHONE}\n".encode())
    workspace.remove("a.json")
    assert PHONE in shown(workspace, f"run {PHONE}\n".encode())
    workspace.slice("a.json")
    assert mask in shown(workspace, f"sent again to {PHONE}\n".encode())


def test_rows_cut_from_a_table_are_masked_by_its_header(workspace, project):
    (project / "copy.csv").write_text("\n".join(map(",".join, ROWS)), "utf-8")
    source = workspace.capture(",".join(ROWS[1]), run_metadata(".", "tail -1 copy.csv", 0))
    assert not leaks(shown(workspace, source.handle))


def test_a_tables_diff_is_withheld(workspace, project):
    top = "applicant,phone\n" + "nobody,\n" * 9
    commit(project, {"copy.csv": top})
    commit(project, {"copy.csv": f"{top}Ann,{PHONE}\n"})
    for source in ("HEAD~1..HEAD", git(project, "show")):
        text = shown(workspace, source)
        assert "a table of personal data" in text and not leaks(text)


@pytest.mark.parametrize(
    "text",
    [
        CONTACTS,
        f"branch,address,phone\nWest Lake,1 Lake Road,{PHONE}\nAirport,Terminal 2,0571-88889999\n",
        f"| 分店 | 电话 |\n|---|---|\n| 西湖店 | {PHONE} |\n",
        f"字段,值\n联系电话,{PHONE}\n",
        f"phone\n{PHONE}\n",
        f"退款审核有问题，请拨打电话：{PHONE}\n",
        f"Once your refund is approved, we write to you\nIf not, phone {PHONE}\n",
        f"10:02 INFO sms sent phone={PHONE}\n",
    ],
)
def test_an_ordinary_list_of_phones_is_shown(workspace, project, text):
    (project / "a.json").write_bytes(encoded(export([step("s1")], form={"手机": "13700137222"})))
    workspace.slice("a.json")
    (project / "list.csv").write_text(text, "utf-8")
    assert workspace.capture(text).text == text
    assert workspace.capture(text, run_metadata(".", "cat list.csv", 0)).text == text


def test_an_ordinary_tables_diff_is_shown(workspace, project):
    commit(project, {"contacts.csv": "姓名,手机\n"})
    commit(project, {"contacts.csv": CONTACTS})
    for source in ("HEAD~1..HEAD", git(project, "show")):
        assert f"+张三,{PHONE}" in shown(workspace, source)


def test_a_table_with_a_stored_exports_value_is_a_copy_even_in_part(workspace, project):
    (project / "a.json").write_bytes(encoded(export([step("s1")], form={"手机": PHONE})))
    (project / "copy.csv").write_text(CONTACTS, "utf-8")
    workspace.slice("a.json")
    assert OTHER_PHONE not in shown(workspace, "copy.csv")
    row = workspace.capture(f"李四,{OTHER_PHONE}\n", run_metadata(".", "tail -1 copy.csv", 0))
    assert OTHER_PHONE not in row.text


def test_ordinary_text_loads_nothing_that_masks(project):
    program = (
        "import ctxmode, sys; ctxmode.Workspace().capture('phone: built at 1712345678901');"
        "assert 'ctxmode.modes.workflow_step.excerpts' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_other_numbers_are_left_alone(workspace):
    numbers = random.Random(1)
    orders = "".join(f"{numbers.randrange(10**17, 10**18)},{PHONE},ok\n" for _ in range(50))
    for text in (f"order,run,state\n{orders}", f"门店,客服电话\n西湖,{PHONE}\n", f"run {PHONE} approved\n"):
        assert workspace.capture(text).text == text
    assert not may_need_redaction("make", b"2026-04-12 11:30:00 built in 1712345678901 ns\n")


@pytest.mark.parametrize(
    "copy", [f"checked {IDENTITY} today\n", f"申请人,手机\n张三,{PHONE}\n"], ids=["line", "table"]
)
def test_a_copy_is_masked_megabytes_into_a_log(workspace, copy):
    before = "nothing happened\n" * 150_000
    source = workspace.open(f"{before}\n{copy}".encode())
    assert source.text.startswith(before)
    assert not leaks(source.text)
