"""Small Figma and Sketch documents, for the tests."""

import io
import json
import zipfile


def rgb(hexadecimal):
    return dict(zip("rgb", (channel / 255 for channel in bytes.fromhex(hexadecimal[1:])), strict=True)) | {
        "a": 1
    }


def fill(hexadecimal):
    return [{"type": "SOLID", "color": rgb(hexadecimal)}]


def alias(id):
    return {"type": "VARIABLE_ALIAS", "id": id}


def node(id, name, type="FRAME", box=(0, 0, 100, 40), children=(), **fields):
    bounds = dict(zip(("x", "y", "width", "height"), box, strict=True))
    return {
        "id": id,
        "name": name,
        "type": type,
        "absoluteBoundingBox": bounds,
        "children": list(children),
        **fields,
    }


def figma(*nodes, **fields):
    page = {"id": "0:1", "name": "Page", "type": "CANVAS", "children": list(nodes)}
    return {
        "name": "Shop",
        "document": {"id": "0:0", "name": "Document", "type": "DOCUMENT", "children": [page]},
        **fields,
    }


def save(path, document):
    path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    return path


def tint(hexadecimal, **fields):
    return dict(zip(("red", "green", "blue", "alpha"), rgb(hexadecimal).values(), strict=True)) | fields


def layer(id, name, kind="group", box=(0, 0, 100, 40), layers=(), **fields):
    frame = dict(zip(("x", "y", "width", "height"), box, strict=True))
    return {"_class": kind, "do_objectID": id, "name": name, "frame": frame, "layers": list(layers), **fields}


def sketch(*layers, **fields):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("document.json", json.dumps({"pages": [{"_ref": "pages/P"}], **fields}))
        archive.writestr("pages/P.json", json.dumps(layer("P", "Page", "page", layers=layers)))
    return content.getvalue()


def walk(element):
    yield element
    for child in element.get("children", ()):
        yield from walk(child)


def state(element, name):
    """A state's differences, as what each property becomes."""
    return {
        (one["element"] + "." if "element" in one else "") + one["property"]: one.get("after")
        for one in element["states"][name]
    }
