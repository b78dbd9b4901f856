"""How many of the symbols that semble's queries ask for are named in a 1,000-token map, asked no question.

FOLDER/NAME is each of semble's repositories, at its commit. Each is mapped whole, and from its source folder.
"""

import re
import tempfile
from contextlib import chdir
from pathlib import Path

from common import parser, read_json, report

from ctxmode import Workspace

BUDGET = 1000


def unnamed(symbols, folder):
    with tempfile.TemporaryDirectory() as store, chdir(folder), Workspace(store) as workspace:
        words = set(re.findall(r"\w+", workspace.slice(".", mode="map", budget=BUDGET).text))
    return [symbol for symbol in symbols if symbol.rpartition("::")[2] not in words]


def main():
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    args = options.parse_args()
    figures = {"symbols": 0, "unnamed_in_whole": [], "unnamed_in_source": []}
    for name, repository in read_json(args.data / "semble" / "queries.json").items():
        symbols = [query["query"] for query in repository["queries"] if query["category"] == "symbol"]
        figures["symbols"] += len(symbols)
        figures["unnamed_in_whole"] += unnamed(symbols, args.folder / name)
        figures["unnamed_in_source"] += unnamed(symbols, args.folder / name / repository["root"])
    report(figures)


if __name__ == "__main__":
    main()
