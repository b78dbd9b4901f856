"""Approve this project's ctxmode.toml as it now stands. Any later change needs approving again.

Until then it can set budgets and rankings, but cannot start programs, load handlers, name endpoints
or widen access.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ctxmode.errors import NotFound
from ctxmode.settings import places, trust
from ctxmode.text.decoding import decode


def configure(parser: ArgumentParser) -> None:
    pass


def main(args: Namespace) -> None:
    file = Path(places.project_root(), places.PROJECT_FILE)
    if not file.is_file():
        raise NotFound(f"There is no {file} to approve.")
    content = file.read_bytes()
    trust.approve(file, content)
    print(f"Approved {file}:\n\n{decode(content)[0]}")
