"""Delete captured output that is past its retention, and give back the space of all that was deleted.

Captures last 30 days, up to 1,024 MB a workspace; [retention] `days` and `max_mb` change that.
What was added never expires.
"""

from argparse import ArgumentParser, Namespace

from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    pass


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        print(f"{workspace.gc()} expired")
