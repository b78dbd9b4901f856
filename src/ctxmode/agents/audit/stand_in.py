"""A program: an MCP server on stdio that lists the tools in a catalogue file, and can run none."""

import json
import sys
from pathlib import Path

_METHOD_NOT_FOUND = -32601


def main(catalogue_file: str) -> None:
    catalogue = json.loads(Path(catalogue_file).read_bytes())
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "stand-in", "version": "1"},
            "instructions": catalogue["instructions"] or None,
        },
        "tools/list": {"tools": catalogue["tools"]},
    }
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        if request.get("method") in results:
            fields = results[request["method"]].items()
            reply["result"] = {key: value for key, value in fields if value is not None}
        else:
            reply["error"] = {"code": _METHOD_NOT_FOUND, "message": "Method not found"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
