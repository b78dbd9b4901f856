"""Someone else's MCP server, with a result as large as is asked for."""

import json
import sys

ORDERS = {
    "name": "orders",
    "description": "List orders.",
    "inputSchema": {
        "type": "object",
        "properties": {"count": {"type": "integer"}, "shape": {"type": "string"}},
    },
    "annotations": {"readOnlyHint": True},
}


def orders(count):
    listed = [{"id": n, "state": "refunded" if n == 177 else "paid", "total": n * 3} for n in range(count)]
    return json.dumps({"orders": listed})


def answer(method, params):
    if method == "initialize":
        about = {"name": "shop", "version": "1"}
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": about,
        }
    if method == "tools/call":
        text, shape = orders(params["arguments"]["count"]), params["arguments"].get("shape")
        note = {"type": "text", "text": "Here they are."}
        return {
            "structured": {"content": [note], "structuredContent": json.loads(text)},
            "blocks": {
                "content": [note, {"type": "resource", "resource": {"uri": "shop:all", "text": text}}]
            },
        }.get(shape, {"content": [{"type": "text", "text": text}]})
    return {"tools": [ORDERS]} if method == "tools/list" else None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            result = answer(message["method"], message.get("params"))
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
