"""The selection mode beside Framelink, on six nodes of real Figma files.

Install the peer first: npm install --prefix .tools/framelink figma-developer-mcp@0.13.2
It is given each node as Figma's /nodes endpoint would give it, and never uses the network.
"""

import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import median_ms, milliseconds, p95, parser, report

import ctxmode
from ctxmode.text.tokens import count_tokens

NODES = {
    "button": ("sds-desktop-shop.nodes.json.gz", "I175:7425;18:9402;18:9048"),
    "header": ("sds-desktop-shop.nodes.json.gz", "175:7425"),
    "screen": ("sds-desktop-shop.nodes.json.gz", "175:7790"),
    "set": ("code-connect-variants.file.json", "140:14"),
    "figmagic": ("figmagic.file.json.gz", "4066:1387"),
    "page": ("radix-icons.file.json.gz", "0:1"),
}
# `l` is the function behind Framelink's get_figma_data tool; `tree` is its default and leanest format.
PEER = """
import fs from "node:fs";
const { l: getFigmaData } = await import(process.argv[1]);
const start = performance.now();
const data = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
const service = { getRawNode: async () => ({ data, rawSize: 0 }) };
const { formatted } = await getFigmaData(service, { fileKey: "x", nodeId: process.argv[3] }, "tree");
console.log(JSON.stringify({ formatted, ms: performance.now() - start }));
"""
NUMBERS = ("itemSpacing", "cornerRadius", "opacity", "minWidth", "maxWidth", "counterAxisSpacing")
FONT = ("fontFamily", "fontSize", "fontWeight", "lineHeightPx", "letterSpacing")


def walk(node, is_wanted=lambda node: True):
    if is_wanted(node):
        yield node
        for child in node.get("children", ()):
            yield from walk(child, is_wanted)


def reply_for(file, id):
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    whole = json.loads(content)
    entries = whole["nodes"].values() if "nodes" in whole else [whole]
    entry, node = next((e, node) for e in entries for node in walk(e["document"]) if node["id"] == id)
    used = {inner.get("componentId", inner["id"]) for inner in walk(node)}
    components = {key: own for key, own in entry["components"].items() if key in used}
    used = {own.get("componentSetId") for own in components.values()}
    sets = {key: own for key, own in entry.get("componentSets", {}).items() if key in used}
    own = {"document": node, "components": components, "componentSets": sets, "styles": entry["styles"]}
    return {"name": whole["name"], "nodes": {id: own}}


def values_of(root):
    """What the text must hold, read from Figma's JSON alone. A boolean shape's operands are its geometry."""
    operands = {c["id"] for n in walk(root) if n["type"] == "BOOLEAN_OPERATION" for c in n["children"]}
    for node in walk(root, lambda node: node.get("visible", True) and node["id"] not in operands):
        yield json.dumps(node.get("characters", ""), ensure_ascii=False)[1:-1]
        for paint in (*node.get("fills", ()), *node.get("strokes", ()), *node.get("effects", ())):
            if paint.get("visible", True) and "color" in paint:
                yield "#" + bytes(round(paint["color"][channel] * 255) for channel in "rgb").hex()
        own = [node.get(name) for name in NUMBERS] + [node.get("style", {}).get(name) for name in FONT]
        yield from (
            f":{value}" if isinstance(value, str) else f":{round(value, 2):g}" for value in own if value
        )
        if (box := node.get("absoluteBoundingBox")) and not any(n.get("rotation") for n in walk(node)):
            yield f"{round(box['width'], 2):g}x{round(box['height'], 2):g}"


def framelink(folder, reply, id, scratch):
    (file := scratch / "reply.json").write_text(json.dumps(reply), encoding="utf-8")
    module = (folder / "node_modules/figma-developer-mcp/dist/chunk-BMERTI2I.js").resolve().as_uri()
    command = ["node", "--input-type=module", "-e", PEER, module, file, id]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def sizes(workspace, args, scratch):
    figures, missing, checked = {}, [], 0
    for name, (file, id) in NODES.items():
        file = args.data / "figma" / file
        cut, reply = workspace.slice(file, node=id, budget=100_000), reply_for(file, id)
        values = list(values_of(reply["nodes"][id]["document"]))
        missing += [value for value in values if value not in cut.text] + cut.omitted
        checked += len(values)
        peer = framelink(args.framelink, reply, id, scratch)
        figures |= {f"{name}_tokens": cut.tokens, f"{name}_framelink": count_tokens(peer["formatted"])}
    ours, theirs = (sum(figures[f"{name}_{who}"] for name in NODES) for who in ("tokens", "framelink"))
    return figures | {
        "total_ratio": ours / theirs,
        "screen_ratio": figures["screen_tokens"] / figures["screen_framelink"],
        "values_checked": checked,
        "values_missing": missing,
        "whole_page_framelink_ms": peer["ms"],
    }


def timings(workspace, args, scratch):
    content = gzip.decompress((args.data / "figma" / NODES["page"][0]).read_bytes())
    (file := scratch / "radix.json").write_bytes(content)
    os.utime(file, (0, 0))
    ids = random.Random(1).sample([node["id"] for node in walk(json.loads(content)["document"])], 300)
    command = [sys.executable, "-m", "ctxmode", "slice", file, "-p", f"node={ids[0]}"]
    figures = {"cli_first_read_ms": milliseconds(subprocess.run, command, capture_output=True, check=True)}
    figures["cli_stored_ms"] = median_ms(lambda: subprocess.run(command, capture_output=True, check=True), 3)
    figures["first_read_ms"] = milliseconds(workspace.slice, file, node=ids[0])
    handle = workspace.open(file).handle
    times = [milliseconds(workspace.slice, handle, node=id) for id in ids]
    return figures | {
        "node_p50_ms": statistics.median(times),
        "node_p95_ms": p95(times),
        "node_by_path_ms": median_ms(lambda: workspace.slice(file, node=ids[1])),
        "page_first_ms": milliseconds(workspace.slice, handle, node="0:1"),
        "page_ms": median_ms(lambda: workspace.slice(handle, node="0:1")),
        "whole_page_ms": median_ms(lambda: workspace.slice(handle, node="0:1", budget=100_000), 3),
    }


def main():
    options = parser(__doc__)
    options.add_argument("--framelink", type=Path, default=Path(__file__).parents[1] / ".tools" / "framelink")
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["CTXMODE_HOME"] = str(scratch / "home")
        with ctxmode.Workspace(scratch / "timed") as timed, ctxmode.Workspace(scratch / "sized") as sized:
            report(timings(timed, args, scratch) | sizes(sized, args, scratch))


if __name__ == "__main__":
    main()
