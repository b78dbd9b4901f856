"""Files and folders. Each function writes one from an `Inputs`, and returns its path."""

import json
from pathlib import Path

from tests.modes.selection.drawing import figma, fill, node
from tests.modes.workflow_step import approvals

_EXAMPLES = Path(__file__).parents[2] / "examples"
_MODULES_A_PACKAGE = 10
_METHODS_A_MODULE = 8
_MODULE_HEAD = '''\
"""{about}"""

from shop.cart import Cart
from {imported} import {helper}


class {name}:'''
_METHOD = '''\
    def {name}(self, cart: Cart, helper: {helper}):
        """{about}"""
        if cart.total() > {limit}:
            return helper.{called}(cart, self)
        return None
'''


def one_line(inputs):
    return inputs.save("line.txt", [inputs.said(16 * inputs.size)])


def json_document(inputs):
    return inputs.save("orders.json", [_as_json({"orders": inputs.records()})])


def json_lines(inputs):
    return inputs.save("orders.jsonl", map(_as_json, inputs.records()))


def yaml(inputs):
    entry = "- id: {id}\n  state: {state}\n  total: {total}\n  note: {note}"
    return inputs.save("orders.yaml", ["orders:", *map(entry.format_map, inputs.records())])


def xml(inputs):
    element = '  <order id="{id}" state="{state}"><total>{total}</total><note>{note}</note></order>'
    elements = map(element.format_map, inputs.records())
    return inputs.save("orders.xml", ['<?xml version="1.0"?>', "<orders>", *elements, "</orders>"])


def csv(inputs):
    row = "{id},{state},{total},{note}"
    return inputs.save("orders.csv", ["id,state,total,note", *map(row.format_map, inputs.records())])


def html(inputs):
    part = '<div class="part"><h2>{}</h2><p>{} <a href="/a">{}</a> {}.</p><ul><li>{}</li></ul></div>'
    parts = [part.format(*map(inputs.said, (3, 20, 2, 20, 8))) for _ in range(inputs.size // 4)]
    return inputs.save("page.html", ["<!doctype html><html><body><main>", *parts, "</main></body></html>"])


def markdown(inputs):
    return inputs.save("guide.md", [_section(inputs) for _ in range(inputs.size // 4)])


def code(inputs):
    function = 'def step_{id}(order):\n    """{note}"""\n    return order.total * {total}\n\n'
    return inputs.save("steps.py", map(function.format_map, inputs.records()))


def notebook(inputs):
    cells = []
    for number in range(inputs.size // 8):
        printed = {"output_type": "stream", "name": "stdout", "text": [inputs.said(20)]}
        source = [f"{inputs.name()} = load({number})\n", f"print({inputs.name()}.describe())"]
        cells.append({"cell_type": "markdown", "metadata": {}, "source": [_section(inputs)]})
        cells.append({"cell_type": "code", "execution_count": number, "source": source, "outputs": [printed]})
    document = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return inputs.save("study.ipynb", [json.dumps(document, ensure_ascii=False, indent=1)])


def pdf(inputs):
    pages = [inputs.said(300).encode("ascii", "ignore").decode() for _ in range(inputs.size // 50 + 1)]
    path = inputs.folder / "guide.pdf"
    path.write_bytes(approvals.pdf(*pages))
    return path


def docx(inputs):
    from docx import Document

    document = Document()
    for _ in range(inputs.size // 4):
        document.add_paragraph(inputs.said(60))
    return _save_office(document, inputs.folder / "guide.docx")


def xlsx(inputs):
    from openpyxl import Workbook

    book = Workbook()
    records = inputs.records()
    book.active.append(list(records[0]))
    for record in records:
        book.active.append(list(record.values()))
    return _save_office(book, inputs.folder / "orders.xlsx")


def pptx(inputs):
    from pptx import Presentation

    deck = Presentation()
    title_and_content = deck.slide_layouts[1]
    for _ in range(inputs.size // 20):
        title, content = deck.slides.add_slide(title_and_content).placeholders
        title.text = inputs.said(4)
        content.text = "\n".join(inputs.said(30) for _ in range(8))
    return _save_office(deck, inputs.folder / "talk.pptx")


def design(inputs):
    cards = []
    for number in range(inputs.size // 4):
        label = node(f"2:{number}", "Label", "TEXT", characters=inputs.said())
        box = (0, 50 * number, 100, 40)
        cards.append(node(f"1:{number}", f"Card {number}", box=box, children=[label], fills=fill("#1677ff")))
    return inputs.save("design.json", [json.dumps(figma(node("9:9", "Page", children=cards)))])


def approval(inputs):
    steps = [
        {"id": f"s{number}", "state": "approved", "operator": f"user{number % 23}", "comment": inputs.said()}
        for number in range(inputs.size)
    ]
    return inputs.save("approval.json", [json.dumps({"id": "PO-1", "form": {"a": 1}, "steps": steps})])


def patch(inputs):
    change = "--- a/f{0}.py\n+++ b/f{0}.py\n@@ -1,3 +1,3 @@\n {1}\n-{2}\n+{3}\n {4}"
    changes = []
    for number in range(inputs.size // 4):
        lines = [inputs.said(12) for _ in range(4)]
        changes.append(change.format(number, *lines))
    return inputs.save("change.patch", changes)


def stops(inputs):
    example = json.loads((_EXAMPLES / "debug" / "stop.json").read_bytes())
    lines = []
    for number in range(inputs.size // 30 + 1):
        registers = example["registers"] | {"eax": hex(inputs.chance.getrandbits(32))}
        lines.append(json.dumps(example | {"stop": number, "registers": registers}))
    return inputs.save("stops.jsonl", lines)


def documents(inputs):
    for number in range(inputs.size // 20):
        inputs.save(f"docs/{number}.md", [_section(inputs) for _ in range(5)])
    return inputs.folder / "docs"


def questions(inputs):
    """For `ctxmode eval`, about the `documents` that are already written. Every fifth is out of scope."""
    rows = ["question,answer"]
    for number in range(inputs.size // 50):
        document = inputs.folder / "docs" / f"{number}.md"
        last_words = document.read_text(encoding="utf-8").split()[-8:]
        if number % 5:
            rows.append(f"{' '.join(last_words)},{document.name}")
        else:
            rows.append(f"{inputs.said()},")
    return inputs.save("questions.csv", rows)


def project(inputs):
    """Python modules. Each calls `Cart.total`, and the methods of an earlier module."""
    inputs.save("code/shop/cart.py", ["class Cart:", "    def total(self):", "        return 0"])
    classes = [("shop.cart", "Cart", ["total"])]
    for number in range(inputs.size // 20):
        imported, helper, helpers_methods = inputs.chance.choice(classes)
        module = f"shop.part{number // _MODULES_A_PACKAGE}.{inputs.name()}{number}"
        name = f"{inputs.name().title()}{number}"
        methods = [f"{inputs.name()}_{inputs.name()}" for _ in range(_METHODS_A_MODULE)]
        parts = [_MODULE_HEAD.format(about=inputs.said(), imported=imported, helper=helper, name=name)]
        for method in methods:
            called = inputs.chance.choice(helpers_methods)
            parts.append(
                _METHOD.format(name=method, helper=helper, about=inputs.said(), limit=number, called=called)
            )
        inputs.save(f"code/{module.replace('.', '/')}.py", parts)
        classes.append((module, name, methods))
    return inputs.folder / "code"


def _section(inputs):
    return f"## {inputs.said(3)}\n\n{inputs.said(60)}.\n"


def _as_json(value):
    return json.dumps(value, ensure_ascii=False)


def _save_office(document, path):
    document.save(path)
    return path
