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
WHOLE_BUDGET = 100_000
SAMPLED_NODES = 300
SLOW_RUNS = 3
NUMBERS = ("itemSpacing", "cornerRadius", "opacity", "minWidth", "maxWidth", "counterAxisSpacing")
FONT = ("fontFamily", "fontSize", "fontWeight", "lineHeightPx", "letterSpacing")


def walk(node, is_wanted=lambda node: True):
    if is_wanted(node):
        yield node
        for child in node.get("children", ()):
            yield from walk(child, is_wanted)


def read_file(file):
    content = file.read_bytes()
    return gzip.decompress(content) if file.suffix == ".gz" else content


def find_node(whole, id):
    """The node, and the entry of the file that holds it."""
    entries = whole["nodes"].values() if "nodes" in whole else [whole]
    for entry in entries:
        for node in walk(entry["document"]):
            if node["id"] == id:
                return node, entry
    raise LookupError(id)


def reply_for(file, id):
    """What Figma's /nodes endpoint would send for one node."""
    whole = json.loads(read_file(file))
    node, entry = find_node(whole, id)
    component_ids = {inner.get("componentId", inner["id"]) for inner in walk(node)}
    components = {key: value for key, value in entry["components"].items() if key in component_ids}
    set_ids = {component.get("componentSetId") for component in components.values()}
    sets = {key: value for key, value in entry.get("componentSets", {}).items() if key in set_ids}
    reply = {"document": node, "components": components, "componentSets": sets, "styles": entry["styles"]}
    return {"name": whole["name"], "nodes": {id: reply}}


def shown_nodes(root):
    """Those that are visible, less a boolean shape's operands, which are its geometry."""
    operands = set()
    for node in walk(root):
        if node["type"] == "BOOLEAN_OPERATION":
            operands.update(child["id"] for child in node["children"])
    return walk(root, lambda node: node.get("visible", True) and node["id"] not in operands)


def number(value):
    return f"{round(value, 2):g}"


def values_of(node):
    """What the text must hold of a node, read from Figma's JSON alone."""
    yield json.dumps(node.get("characters", ""), ensure_ascii=False)[1:-1]
    for paint in (*node.get("fills", ()), *node.get("strokes", ()), *node.get("effects", ())):
        if paint.get("visible", True) and "color" in paint:
            yield "#" + bytes(round(paint["color"][channel] * 255) for channel in "rgb").hex()
    values = [node.get(name) for name in NUMBERS]
    values += [node.get("style", {}).get(name) for name in FONT]
    for value in filter(None, values):
        yield f":{value}" if isinstance(value, str) else f":{number(value)}"
    box = node.get("absoluteBoundingBox")
    if box and not any(inner.get("rotation") for inner in walk(node)):
        yield f"{number(box['width'])}x{number(box['height'])}"


def framelink(folder, reply, id, scratch):
    file = scratch / "reply.json"
    file.write_text(json.dumps(reply), encoding="utf-8")
    module = (folder / "node_modules/figma-developer-mcp/dist/chunk-BMERTI2I.js").resolve().as_uri()
    command = ["node", "--input-type=module", "-e", PEER, module, file, id]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def sizes(workspace, args, scratch):
    figures = {}
    missing = []
    checked = 0
    for name, (file_name, id) in NODES.items():
        file = args.data / "figma" / file_name
        cut = workspace.slice(file, node=id, budget=WHOLE_BUDGET)
        reply = reply_for(file, id)
        for node in shown_nodes(reply["nodes"][id]["document"]):
            values = list(values_of(node))
            missing += [value for value in values if value not in cut.text]
            checked += len(values)
        missing += cut.omitted
        peer = framelink(args.framelink, reply, id, scratch)
        figures[f"{name}_tokens"] = cut.tokens
        figures[f"{name}_framelink"] = count_tokens(peer["formatted"])
    ours = sum(figures[f"{name}_tokens"] for name in NODES)
    theirs = sum(figures[f"{name}_framelink"] for name in NODES)
    return figures | {
        "total_ratio": ours / theirs,
        "screen_ratio": figures["screen_tokens"] / figures["screen_framelink"],
        "values_checked": checked,
        "values_missing": missing,
        "whole_page_framelink_ms": peer["ms"],
    }


def timings(workspace, args, scratch):
    file_name, page = NODES["page"]
    content = read_file(args.data / "figma" / file_name)
    file = scratch / "radix.json"
    file.write_bytes(content)
    os.utime(file, (0, 0))
    all_ids = [node["id"] for node in walk(json.loads(content)["document"])]
    ids = random.Random(1).sample(all_ids, SAMPLED_NODES)

    def run_cli():
        command = [sys.executable, "-m", "ctxmode", "slice", file, "-p", f"node={ids[0]}"]
        subprocess.run(command, capture_output=True, check=True)

    figures = {
        "cli_first_read_ms": milliseconds(run_cli),
        "cli_stored_ms": median_ms(run_cli, SLOW_RUNS),
        "first_read_ms": milliseconds(workspace.slice, file, node=ids[0]),
    }
    handle = workspace.open(file).handle
    times = [milliseconds(workspace.slice, handle, node=id) for id in ids]
    return figures | {
        "node_p50_ms": statistics.median(times),
        "node_p95_ms": p95(times),
        "node_by_path_ms": median_ms(lambda: workspace.slice(file, node=ids[1])),
        "page_first_ms": milliseconds(workspace.slice, handle, node=page),
        "page_ms": median_ms(lambda: workspace.slice(handle, node=page)),
        "whole_page_ms": median_ms(
            lambda: workspace.slice(handle, node=page, budget=WHOLE_BUDGET), SLOW_RUNS
        ),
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
