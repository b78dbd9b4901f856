"""Load an export into a workspace on any backend, with its handles intact."""

from argparse import ArgumentParser, Namespace

from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--workspace", metavar="FOLDER|URL", help="left out: this project's")
    parser.add_argument(
        "--replace", action="store_true", help="overwrite keys, records and documents that differ"
    )


def main(args: Namespace) -> None:
    with Workspace(args.workspace) as workspace:
        done = workspace.import_(args.file, replace=args.replace)
    print(f"{done.sources} sources and {done.records} records imported")
