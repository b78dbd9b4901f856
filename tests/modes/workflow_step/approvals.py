"""Exports and attachments for tests and benchmarks."""

import base64
import json

PHONE, IDENTITY, CARD = "13800138000", "11010519491231002X", "6222021234567890123"


def pdf(*pages, padding=b""):
    """A PDF with a line of text on each page. `padding` stands for its pictures."""
    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        b"<</Length %d>>stream\n%s\nendstream" % (len(padding), padding),
    ]
    for n, text in enumerate(pages):
        drawing = f"BT /F1 9 Tf 20 700 Td ({text}) Tj ET".encode()
        page = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 3000 792]/Contents {6 + 2 * n} 0 R"
        page += "/Resources<</Font<</F1 3 0 R>>>>>>"
        objects += [page.encode(), b"<</Length %d>>stream\n%s\nendstream" % (len(drawing), drawing)]
    body, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, one in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, one)
    size = len(objects) + 1
    return body + b"xref\n0 %d\n%strailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (
        size,
        table,
        size,
        len(body),
    )


def attached(name, content, **more):
    return {"name": name, "content": base64.b64encode(content).decode(), **more}


def step(key, state="approved", operator=None, comment=None, **more):
    who, said = operator or f"user-{key}", comment or f"note on {key}"
    return {
        "id": key,
        "state": state,
        "operator": who,
        "timestamp": "2026-04-12T09:00:00Z",
        "comment": said,
        **more,
    }


def export(steps=(), **more):
    return {
        "id": "p1",
        "form": {"amount": 1200},
        "steps": list(steps) or [step("s1")],
        "attachments": [],
        **more,
    }


def encoded(value, **options):
    return json.dumps(value, **{"ensure_ascii": False, **options}).encode()
