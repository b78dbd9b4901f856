"""How often searchTools puts a right tool in its first five.

- tasks: LiveMCPBench's, asked whole. One usually needs several tools: `hit` counts it when any of them is
  found, and `recall` is the share found. The ranking was chosen on these, so they flatter it.
- steps: each step that its annotators wrote for a task, against that task's tools. Some steps need no tool.
- english, chinese: the short model-labelled queries of tool_queries.tsv, over eight real catalogues.
  The ranking was developed on the odd rows, and only the even ones are counted.
"""

import json
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path

import common

from ctxmode import Workspace
from ctxmode.codemode.tools.lookup import Lookup
from ctxmode.codemode.tools.tool import Tool
from ctxmode.settings.files import Settings


def as_tool(server, name, description, schema):
    return Tool(f"mcp__{server}__{name}", description or "", print, schema, namespace=server)


def livemcpbench(folder):
    """The tools by id, and sets of queries, each with the ids that answer it."""
    tools = {
        row["_id"]: as_tool(row["server"], row["title"], row["text"], row["input_schema"])
        for row in common.read_jsonl(folder / "corpus.jsonl.gz")
    }
    tasks = common.read_retrieval_set(folder)[1]
    written = {row["text"]: row["steps"] for row in common.read_jsonl(folder / "queries.jsonl")}
    steps = [
        (step, right) for task, right in tasks for step in re.findall(r"(?m)^\d+\.\s*(.+)", written[task])
    ]
    return tools, {"tasks": tasks, "steps": steps}


def catalogues(folder, first_row=1):
    tools = {
        one["name"]: as_tool(file.stem, one["name"], one.get("description"), one["inputSchema"])
        for file in sorted(folder.glob("*.json"))
        for one in json.loads(file.read_text(encoding="utf-8"))["tools"]
    }
    lines = Path(__file__).with_name("tool_queries.tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines[first_row::2]]
    return tools, {
        language: [(row[column], set(row[2].split())) for row in rows]
        for column, language in enumerate(("english", "chinese"))
    }


def measure(tools, sets, values):
    ids, figures = {id(tool): key for key, tool in tools.items()}, {}
    with tempfile.TemporaryDirectory() as folder, Workspace(folder, settings=Settings(values)) as workspace:
        lookup = Lookup(list(tools.values()), workspace)
        for name, queries in sets.items():
            found = [({ids[id(tool)] for tool in lookup.search(query, 5)}, right) for query, right in queries]
            figures[f"{name}_hit_at_5"] = 100 * statistics.mean(bool(top & right) for top, right in found)
            if name == "tasks":
                figures["recall_at_5"] = 100 * statistics.mean(len(a & b) / len(b) for a, b in found)
                figures["ms"] = common.median_ms(partial(lookup.search, queries[0][0], 5))
    return figures


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--model", help="the embedding model's repository or folder, in place of the default")
    args = parser.parse_args()
    semantic = {"search": {"semantic": True}, "embeddings": {"model": args.model} if args.model else {}}
    figures = {}
    for tools, sets in (livemcpbench(args.data / "livemcpbench"), catalogues(args.data / "mcp-catalogs")):
        figures |= {name: len(queries) for name, queries in sets.items()}
        for name, values in (("words", {}), ("semantic", semantic)):
            figures |= {f"{name}_{key}": value for key, value in measure(tools, sets, values).items()}
    common.report(figures)


if __name__ == "__main__":
    main()
