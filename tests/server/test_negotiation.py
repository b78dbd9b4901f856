import json

from ctxmode.server.negotiation import SliceRequest, negotiated_slice


def test_a_figma_link_still_names_its_node(workspace):
    frames = [{"id": f"1:{n}", "name": f"Screen {n}", "type": "FRAME", "children": []} for n in (1, 2)]
    page = {"id": "0:1", "name": "Page", "type": "CANVAS", "children": frames}
    document = {"id": "0:0", "name": "Document", "type": "DOCUMENT", "children": [page]}
    source = workspace.capture(json.dumps({"name": "Shop", "schemaVersion": 0, "document": document}))
    linked = negotiated_slice(workspace, SliceRequest("figma:KEY?node-id=1-2"), "selection", source=source)
    assert linked == workspace.slice(source, mode="selection", node="1:2") != workspace.slice(source)
