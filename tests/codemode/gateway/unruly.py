"""An MCP server that misbehaves on request, lists its tools in pages, and notes each start in a file."""

import json
import os
import sys
import time

NAMES = ["a-b", "a_b", "a.b", "查询", "pid", "write", "crash", "hang", "ignore", "grow", "refuse", "shape"]


def answer(asked, notify=lambda _: None):
    method, params = asked["method"], asked.get("params", {})
    if method == "initialize":
        about = {"name": "unruly", "version": "1"}
        return {
            "result": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": about,
            }
        }
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        tools = [
            {
                "name": name,
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": name != "write"},
            }
            for name in NAMES[start : start + 2]
        ]
        return {
            "result": {"tools": tools} | ({"nextCursor": str(start + 2)} if start + 2 < len(NAMES) else {})
        }
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    name = params["name"]
    if name == "crash":
        sys.exit("the disk is on fire")
    if name == "hang":
        time.sleep(600)
    if name == "ignore":
        return None
    if name == "grow":
        NAMES.append("grown")
        notify({"method": "notifications/tools/list_changed"})
    content = [{"type": "text", "text": str(os.getpid()) if name == "pid" else name}]
    return {
        "result": {"content": content, "isError": name == "refuse"}
        | ({"structuredContent": {"n": 1}} if name == "shape" else {})
    }


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


if __name__ == "__main__":
    with open(sys.argv[1], "a") as starts:
        starts.write("+")
    for line in sys.stdin.buffer:
        if "id" in (request := json.loads(line)) and (reply := answer(request, send)):
            send({"id": request["id"], **reply})
