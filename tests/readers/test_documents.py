import random
import re
import sys
from contextlib import suppress
from datetime import date
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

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


def pdf(pages, letters=""):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    mapping = f"/ToUnicode {3 + 2 * len(pages)} 0 R" * bool(letters)
    font = f"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica{mapping}>>>>>>"
    for lines in pages:
        drawn = "BT /F 12 Tf 50 750 Td 20 TL " + " ".join(f"({line}) '" for line in lines) + " ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R{font}>>"
        )
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
    pairs = " ".join(f"<{97 + n:x}> <{one.encode('utf-16-be').hex()}>" for n, one in enumerate(letters))
    table = f"begincmap {len(letters)} beginbfchar {pairs} endbfchar endcmap"
    objects.append(f"<</Length {len(table)}>>\nstream\n{table}\nendstream")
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


def test_chinese_in_a_pdf_has_its_usual_characters_and_whole_words():
    lines = ["abcd", "e" * 20 + "fg", "hi"]
    text = extract(b"\xef\xbb\xbf" + pdf([lines], "第⼀章⻓字，运费𠮷"))[0]
    assert text == "## Page 1\n\n第一章长\n" + "字" * 20 + "，运费𠮷\n\n"


def test_bookmarks_name_the_sections_of_a_pdf(workspace, project):
    pages = [["Chapter 2: Returns . . . 2"], ["2 Returns", "The seller pays for postage."]]
    outline = b"/Outlines<</First<</Title(Returns)/Dest[5 0 R/Fit]>>>>/Pages 2"
    (project / "manual.pdf").write_bytes(pdf(pages).replace(b"/Pages 2", outline))
    workspace.add(project / "manual.pdf")
    assert "2 Returns" in (title := workspace.search("postage")[0].title) and "Chapter" not in title


def test_a_scan_says_that_it_was_not_read(workspace):
    assert "No text on 2 of 2 pages" in workspace.slice(pdf([[], []])).text
    assert "## Page 10\n\n[No text on this page." in extract(pdf([["a"]] * 9 + [[]]))[0]


def word(body, **parts):
    parts = {"document2": body, **parts}
    return zipped({f"word/{name}.xml": f"<root>{xml}</root>" for name, xml in parts.items()})


def test_word_numbers_are_written_out():
    levels = [
        ("chineseCounting", "第%1章", ""),
        ("decimal", "%1.%2", "<isLgl/>"),
        ("lowerLetter", "(%3)", ""),
    ]
    numbering = "".join(
        f'<lvl ilvl="{at}"><numFmt val="{format}"/><lvlText val="{text}"/>{more}</lvl>'
        for at, (format, text, more) in enumerate(levels)
    )
    numbering = f'<abstractNum abstractNumId="7">{numbering}</abstractNum>'
    numbering += '<num numId="1"><abstractNumId val="7"/></num>'
    styles = '<style styleId="1"><pPr><outlineLvl val="0"/><numPr><numId val="1"/></numPr></pPr></style>'
    styles += '<style styleId="own"><basedOn val="1"/></style>'
    chapter = '<p><pPr><pStyle val="own"/></pPr><r><t>退货</t></r></p>'
    item = '<p><pPr><numPr><ilvl val="{}"/><numId val="1"/></numPr></pPr><r><t>x</t></r></p>'.format
    body = chapter * 11 + item(1) + item(2) * 2 + item(1) + item(2)
    blocks = extract(word(body, numbering=numbering, styles=styles))[0].strip().split("\n\n")
    assert blocks[10:] == ["# 第十一章 退货", "11.1 x", "(a) x", "(b) x", "11.2 x", "(a) x"]


def test_a_word_file_reads_as_it_prints():
    def text(words, format=""):
        return f"<r><rPr>{format}</rPr><t>{words}</t></r>"

    def cell(words, format=""):
        return f"<tc><tcPr>{format}</tcPr><p>{text(words)}</p></tc>"

    box = f"<txbxContent><p>{text('Box')}</p></txbxContent>"
    body = f"<p><ins>{text('New')}</ins><del>{text('Old')}</del>{text('Draft', '<vanish/>')}"
    body += f'<r><footnoteReference id="2"/>{box}<Fallback>{box}</Fallback></r></p>'
    body += (
        f"<tbl><tr>{cell('华东') + cell('上海')}</tr><tr>{cell('', '<vMerge/>') + cell('杭州')}</tr></tbl>"
    )
    note, head = f'<footnote id="2"><p>{text("Note")}</p></footnote>', f"<p>{text('Contract 7')}</p>"
    assert extract(word(body, footnotes=note, header1=head, header2=head))[0] == (
        "New[^2]\nBox\n\n| 华东 | 上海 |\n|-|-|\n| 华东 | 杭州 |\n\n[^2]: Note\n\nContract 7\n"
    )


def test_a_sheet_keeps_errors_long_numbers_and_merged_cells():
    book = openpyxl.Workbook()
    for row in (["area", "value"], ["华东", "#DIV/0!"], [None, 6222021234567890]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active["XFD9000"].number_format = "0%"
    book.create_sheet("Old").sheet_state = "hidden"
    assert extract(saved(book))[0].endswith(
        "| 华东 | #DIV/0! |\n| 华东 | 6222021234567890 |\n\n## Old (hidden)\n"
    )


def test_a_number_whose_format_changes_its_meaning_is_shown_in_it():
    cases = [
        (0.07, "0%", "7%"),
        (-0.12345, "0.0%;[Red]-0.0%", "-12.345%"),
        (15, '0"%"', "15%"),
        (123, "000000", "000123"),
        ("n/a", "0%", "n/a"),
        (1234.5, '"¥"#,##0.00', "¥1234.5"),
        (46391, 'm"月"d"日"', "2027-01-04"),
    ]
    book = openpyxl.Workbook()
    for column, (value, format, _) in enumerate(cases, 1):
        book.active.cell(1, column, value).number_format = format
    assert "| " + " | ".join(shown for *_, shown in cases) + " |" in extract(saved(book))[0]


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


def one_string_everywhere():
    strings, cells = f"<sst><si><t>{'a' * 30_000}</t></si></sst>", '<c t="s"><v>0</v></c>' * 20_000
    return zipped({"xl/workbook.xml": "", "xl/sharedStrings.xml": strings, "xl/worksheets/sheet1.xml": cells})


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
        (one_string_everywhere, TooLarge, "MB of text"),
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), Unreadable, "password"),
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
    with pytest.raises(MissingExtra, match=r"\.\[documents\]"):
        extract(pdf([["a"]]))


def test_word_formatting_that_changes_meaning_is_marked():
    body = "<p><r><rPr><strike/></rPr><t>30</t></r><r><t>60 days, </t></r>"
    body += "<fldSimple instr='HYPERLINK \"https://a.test\"'><r><t>here</t></r></fldSimple></p>"
    body += "<p><oMath><f><num><r><t>1</t></r></num><den><r><t>a+b</t></r></den></f></oMath></p>"
    assert extract(word(body))[0] == "~~30~~60 days, [here](https://a.test)\n\n1/(a+b)\n"


def test_a_sheet_marks_struck_linked_commented_and_hidden_cells():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["item", "price"], ["tea", 30], ["rice", 5]):
        sheet.append(row)
    sheet["B2"].font = openpyxl.styles.Font(strike=True)
    sheet["A2"].hyperlink = "https://a.test"
    sheet["B3"].comment = openpyxl.comments.Comment("a kilo", "Ann")
    sheet.row_dimensions[3].hidden = True
    assert extract(saved(book))[0].endswith(
        "| [tea](https://a.test) | ~~30~~ |\n| rice (hidden row) | 5[^B3] |\n\n[^B3]: a kilo\n"
    )


def test_slides_are_read_in_their_order_with_tables_and_notes():
    def shape(text, kind="body"):
        return f'<sp><nvSpPr><nvPr><ph type="{kind}"/></nvPr></nvSpPr><p><r><t>{text}</t></r></p></sp>'

    def related(kind, *names):
        links = (f'<Relationship Id="{name}" Type="x/{kind}" Target="{name}.xml"/>' for name in names)
        return f"<root>{''.join(links)}</root>"

    cell = "<tc><p><r><t>x</t></r></p></tc>"
    order = '<sldIdLst><sldId r:id="b"/><sldId r:id="a"/></sldIdLst>'
    members = {
        "ppt/presentation.xml": f'<root xmlns:r="x/relationships">{order}</root>',
        "ppt/_rels/presentation.xml.rels": related("slide", "a", "b"),
        "ppt/a.xml": f'<sld show="0"><graphicFrame><tbl><tr>{cell * 2}</tr></tbl></graphicFrame></sld>',
        "ppt/b.xml": f"<sld>{shape('七天')}{shape('退货', 'title')}</sld>",
        "ppt/_rels/b.xml.rels": related("notesSlide", "notes"),
        "ppt/notes.xml": f"<notes>{shape('Smile')}</notes>",
    }
    assert extract(zipped(members)) == (
        "## Slide 1: 退货\n\n七天\n\nNotes: Smile\n\n## Slide 2 (hidden)\n\n| x | x |\n|-|-|\n",
        "pptx",
    )


def test_word_scripts_are_marked_and_hidden_text_is_left_out():
    document = docx.Document()
    document.styles.add_style("Draft", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraph = document.add_paragraph("10")
    paragraph.add_run("3").font.superscript = True
    paragraph.add_run(" litres of H")
    paragraph.add_run("2").font.subscript = True
    paragraph.add_run("O by the 1")
    paragraph.add_run("st").font.superscript = True
    paragraph.add_run(" or never").font.hidden = True
    paragraph.add_run(" or later", "Draft")
    paragraph.add_run(" of May", "Draft").font.hidden = False
    assert extract(saved(document))[0] == "10^3 litres of H_(2)O by the 1st of May\n"


def test_a_deck_keeps_its_formatting_merged_cells_chart_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "退货"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for text, settings in [("30", {"strike": "sngStrike"}), ("60 m", {}), ("2", {"baseline": "30000"})]:
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(settings)
    link = paragraph.add_run()
    link.text = " terms"
    link.hyperlink.address = "https://a.test"

    place = (0, 0, 100, 100)
    draft = slide.shapes.add_textbox(*place)
    draft.text = "Draft"
    draft._element.nvSpPr.cNvPr.set("hidden", "1")
    table = slide.shapes.add_table(2, 2, *place).table
    for cell, text in zip(table.iter_cells(), ["华东", "上海", "", "杭州"], strict=True):
        cell.text = text
    table.cell(0, 0).merge(table.cell(1, 0))
    sales = CategoryChartData()
    sales.categories = ["Q1", "Q2"]
    sales.add_series("Sales", [5, 7.5])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, *place, sales)
    slide.notes_slide.notes_text_frame.text = "Smile"

    assert extract(saved(deck))[0].split("\n\n") == [
        "## Slide 1: 退货",
        "~~30~~60 m^2 [terms](https://a.test)",
        "| 华东 | 上海 |\n|-|-|\n| 华东 | 杭州 |",
        "Chart",
        "| Series | Q1 | Q2 |\n|-|-|-|\n| Sales | 5 | 7.5 |",
        "Notes: Smile\n",
    ]


def rich_documents():
    book = openpyxl.Workbook()
    book.active.append(["area", 0.5, "=B1*2"])
    book.active["B1"].number_format = "0%"
    book.active.merge_cells("A1:A3")
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = "Returns"
    cell = '<tc><tcPr><gridSpan val="2"/></tcPr><p><r><t>a</t></r></p></tc>'
    for content in (saved(book), saved(deck), word(f"<tbl><tr>{cell * 2}</tr></tbl>")):
        with ZipFile(BytesIO(content)) as archive:
            names = [name for name in archive.namelist() if "slideLayout" not in name]
            yield {name: archive.read(name) for name in names}


def test_a_damaged_office_file_is_read_or_refused_with_a_cause():
    chance = random.Random(7)
    for members in rich_documents():
        for _ in range(60):
            name = chance.choice([name for name in members if re.search(r"(sheet|slide|document)\d", name)])
            value = chance.choice([b'"-1"', b'"XFD9999999"', b'""', b'"rId99"'])
            xml = re.sub(
                rb'"[^"]{1,8}"', lambda old, new=value: chance.choice([old[0]] * 9 + [new]), members[name]
            )
            content = bytearray(zipped(members | {name: xml}))
            content[-chance.randrange(1, 120)] = chance.randrange(256)  # in the archive's directory
            with suppress(TooLarge, Unreadable):
                document = extract(bytes(content))
                assert document is None or len(document[0]) < 1000


def test_deep_nesting_and_a_missing_part_are_named():
    with pytest.raises(Unreadable, match="nested too deeply"):
        extract(word("<sdt>" * 3000 + "</sdt>" * 3000))
    with pytest.raises(Unreadable, match="the part that it calls 'rId7' is missing"):
        extract(
            zipped(
                {"xl/workbook.xml": '<b xmlns:r="/relationships"><sheets><sheet r:id="rId7"/></sheets></b>'}
            )
        )


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("office._LARGEST_PART", word("<p><r><t>many words</t></r></p>" * 9)),
        ("pdf._MOST_TEXT", pdf([["many words"]] * 9)),
    ],
    ids=["docx", "pdf"],
)
def test_a_document_that_expands_too_far_is_refused(monkeypatch, limit, content):
    monkeypatch.setattr(f"ctxmode.readers.documents.{limit}", 50)
    with pytest.raises(TooLarge, match="Split"):
        extract(content)
