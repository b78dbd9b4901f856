"""Keep files, folders and URLs for search. They never expire.

A folder's .gitignore is honoured, and binaries, links and secret files are left out. Run it again to
pick up what changed and drop what was deleted.
"""

import sys
from argparse import ArgumentParser, Namespace

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="PATH|URL")
    common.add_json(parser)


def main(args: Namespace) -> None:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with common.workspace() as workspace, bar:
        task = bar.add_task("Reading", total=None)
        report = workspace.add(
            *args.sources, progress=lambda done, of, _: bar.update(task, completed=done, total=of)
        )
        bar.update(task, visible=False)
        bar.add_task("Indexing", total=None)
        workspace.index.catch_up()
    common.print_added(report, args.json)
