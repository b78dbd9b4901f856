"""How often searchTools puts a right tool in its first five, on LiveMCPBench's tasks.

A task is asked whole, and usually needs several tools: `hit` counts a task when any of them is found, and
`recall` is the share of them found. The ranking was chosen on these same tasks, so they flatter it.
"""

import statistics
import tempfile

import common

from ctxmode import Workspace
from ctxmode.settings.files import Settings
from ctxmode.toolsets.lookup import Lookup
from ctxmode.toolsets.tool import Tool


def measure(tools, ids, tasks, values):
    with tempfile.TemporaryDirectory() as folder, Workspace(folder, settings=Settings(values)) as workspace:
        lookup = Lookup(tools, workspace)
        found = [({ids[id(tool)] for tool in lookup.search(task, 5)}, right) for task, right in tasks]
        return {
            "hit_at_5": 100 * statistics.mean(bool(first & right) for first, right in found),
            "recall_at_5": 100 * statistics.mean(len(first & right) / len(right) for first, right in found),
            "ms": common.median_ms(lambda: lookup.search(tasks[0][0], 5)),
        }


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--model", help="the embedding model's repository or folder, in place of the default")
    args = parser.parse_args()
    folder = args.data / "livemcpbench"
    rows, (_, tasks) = common.read_jsonl(folder / "corpus.jsonl.gz"), common.read_retrieval_set(folder)
    tools = [
        Tool(
            f"mcp__{row['server']}__{row['title']}",
            row["text"] or "",
            print,
            row["input_schema"],
            namespace=row["server"],
        )
        for row in rows
    ]
    ids = {id(tool): row["_id"] for tool, row in zip(tools, rows, strict=True)}
    semantic = {"search": {"semantic": True}, "embeddings": {"model": args.model} if args.model else {}}
    figures = {"tools": len(tools), "tasks": len(tasks)}
    for name, values in (("words", {}), ("semantic", semantic)):
        figures |= {f"{name}_{key}": value for key, value in measure(tools, ids, tasks, values).items()}
    common.report(figures)


if __name__ == "__main__":
    main()
