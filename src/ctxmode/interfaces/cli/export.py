"""Back a workspace up to one file, while it is in use.

The file holds the unmasked originals and the signing and masking keys: guard it like the workspace.
"""

from argparse import ArgumentParser, Namespace

from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--workspace", metavar="FOLDER|URL", help="left out: this project's")


def main(args: Namespace) -> None:
    with Workspace(args.workspace) as workspace:
        done = workspace.export(args.file)
    print(f"{done.sources} sources and {done.records} records exported to {args.file}")
