import sys
from datetime import date
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pytest

from ctxmode.errors import MissingExtra, TooLarge, Unreadable
from ctxmode.readers.documents import extract
from tests.readers.reading import sliced


def saved(document):
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def zipped(members):
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def pdf(pages):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for lines in pages:
        drawn = "BT /F 12 Tf 50 750 Td 20 TL " + " ".join(f"({line}) '" for line in lines) + " ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R{font}>>"
        )
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
    body = "".join(f"{n} 0 obj\n{one}\nendobj\n" for n, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def test_a_pdf_is_sliced_by_page_without_its_running_heads(workspace):
    pages = [
        ["Shop manual", "One line.", "Another line.", f"Rule {n * 111} holds.", str(n)] for n in range(1, 31)
    ]
    pages[16][3] = "The seller pays for postage."
    assert extract(pdf(pages))[0].count("Shop manual") == 1
    text = sliced(workspace, "manual.pdf", pdf(pages), "who pays for postage?", 150)
    assert "## Page 17" in text and "The seller pays" in text


def test_a_word_file_keeps_headings_lists_and_tables(workspace):
    document = docx.Document()
    document.add_heading("第三章 退货", 1)
    document.add_paragraph("运费由").add_run("卖家").bold = True
    document.add_paragraph("Keep the box", "List Bullet")
    for cell, text in zip(document.add_table(2, 2)._cells, ["Zone", "Fee", "a|b", "900"], strict=True):
        cell.text = text
    expected = "# 第三章 退货\n\n运费由卖家\n\n- Keep the box\n\n| Zone | Fee |\n|-|-|\n| a\\|b | 900 |\n"
    assert sliced(workspace, "manual.docx", saved(document)) == expected


def test_a_sheet_keeps_its_header_under_a_title(workspace):
    book = openpyxl.Workbook()
    book.active.title = "订单"
    for row in [
        ["Orders"],
        [],
        ["id", "who", "day"],
        *([n, f"客户{n}", date(2027, 1, 4)] for n in range(300)),
    ]:
        book.active.append(row)
    text = sliced(workspace, "orders.xlsx", saved(book), "客户277", 200)
    assert "## 订单" in text and "| id | who | day |" in text and "| 277 | 客户277 | 2027-01-04 |" in text


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return saved(book)


@pytest.mark.parametrize(
    "make, error, cause",
    [
        (lambda: zipped({"word/document.xml": b" " * (20 << 20)}), TooLarge, "zip bomb"),
        (
            lambda: zipped({"word/document.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}),
            Unreadable,
            "entities",
        ),
        (lambda: zipped({"word/document.xml": "<a><p>"}), Unreadable, "damaged"),
        (lambda: zipped({"word/document.xml": "<a>" * 5000 + "</a>" * 5000}), Unreadable, "damaged"),
        (lambda: saved(docx.Document())[:-200], Unreadable, "cut short"),
        (lambda: zipped({"xl/workbook.xml": "?"}), Unreadable, "damaged"),
        (far_corner, TooLarge, "cells"),
        (lambda: b"%PDF-1.4\n\xff", Unreadable, "damaged"),
    ],
)
def test_a_bad_document_is_refused_with_its_cause(workspace, make, error, cause):
    with pytest.raises(error, match=cause):
        workspace.slice(make())


def test_other_archives_are_not_documents():
    assert extract(zipped({"a.txt": "a"})) is None
    assert extract(zipped({"old/word/document.xml": "a"})) is None


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(MissingExtra, match=r"ctxmode\[documents\]"):
        extract(pdf([["a"]]))
