import pytest

from ctxmode.readers.documents import extract

# In Courier at 10 points, each character is 6 points wide.
FONT = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>"
TERMS = "BT /F 10 Tf 100 700 Td (Pay in 30 60 days) Tj ET "
THIRTY = "[142 697 154 709]"


def read(drawn, annotations="", form=""):
    resources = f"/Resources<<{FONT}/XObject<</X 5 0 R>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{resources}/Annots[{annotations}]>>",
        f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        f"<</Subtype/Form/BBox[0 0 600 800]{resources}/Length {len(form)}>>\nstream\n{form}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    text, _ = extract(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode())
    return text.removeprefix("## Page 1").strip()


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("142 703 m 154 703 l S", "Pay in ~~30~~ 60 days"),
        ("100 702.5 54 0.6 re f", "~~Pay in 30~~ 60 days"),
        ("142 698.5 m 154 698.5 l S", "Pay in 30 60 days"),
        ("0 703 m 300 703 l S", "Pay in 30 60 days"),
    ],
    ids=["stroked", "filled", "underline", "grid"],
)
def test_a_line_through_text_strikes_it(line, text):
    assert read(TERMS + line) == text


def test_a_line_inside_a_moved_form_strikes_its_text():
    assert read("1 0 0 1 50 -200 cm /X Do", form=TERMS + "142 703 m 154 703 l S") == "Pay in ~~30~~ 60 days"


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        ("/StrikeOut/QuadPoints[142 709 154 709 142 697 154 697]", "Pay in ~~30~~ 60 days"),
        ("/Link/A<</S/URI/URI(https://a.test)>>", "Pay in [30](https://a.test) 60 days"),
        ("/Link/Dest[3 0 R/Fit]", "Pay in 30 60 days"),
        ("/Text/Contents<FEFF592A957F>", "Pay in 30 60 days\nComment: 太长"),
        ("/Text/F 2/Contents(hidden)", "Pay in 30 60 days"),
    ],
)
def test_annotations_are_read(annotation, text):
    assert read(TERMS, f"<</Subtype{annotation}/Rect{THIRTY}>>") == text


@pytest.mark.parametrize(
    ("before", "script", "rise", "after", "text"),
    [
        ("take 10", "3", 4, " units", "take 10^3 units"),
        ("10", "-12", 5.5, ".", "10^(-12)."),
        ("H", "2", -2, "O", "H_(2)O"),
        ("2", "n", 4, " ways", "2^n ways"),
        ("on the 1", "st", 4, " day", "on the 1st day"),
        ("$10", "99", 0, "", "$1099"),
    ],
)
def test_small_text_off_the_baseline_is_a_script(before, script, rise, after, text):
    raised = f"/F 6 Tf {rise} Ts ({script}) Tj /F 10 Tf 0 Ts"
    assert read(f"BT /F 10 Tf 100 700 Td ({before}) Tj {raised} ({after}) Tj ET") == text


@pytest.mark.parametrize("ink", ["3 Tr", "1 g"])
def test_invisible_text_is_read_only_over_a_graphic(ink):
    text = f"BT /F 10 Tf {ink} 100 600 Td (unseen) Tj ET"
    scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q "
    assert read(TERMS + text) == "Pay in 30 60 days"
    assert read(TERMS + "1 g 0 0 600 650 re f " + text) == "Pay in 30 60 days"
    assert read("0 g 90 590 200 30 re f " + text) == "unseen"
    assert read(scan + text) == "unseen"
