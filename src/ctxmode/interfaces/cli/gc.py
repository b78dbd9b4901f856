"""Delete captured output that is past its retention, and give back the space of all that was deleted.

Captures last 30 days, up to 1,024 MB a workspace; [retention] `days` and `max_mb` change that.
What was added never expires. With an [archive] table, what is long unused moves to the archive.
"""

from argparse import ArgumentParser, Namespace

from ctxmode.agents import history
from ctxmode.interfaces.cli import common
from ctxmode.settings import places
from ctxmode.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    pass


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        history.catch_up(workspace, places.workspace_folder(str(workspace.settings.project)))
        done = [workspace.gc()]
        for name in workspace.store.tenants():
            with Workspace(tenant=name) as tenant:
                done.append(tenant.gc())
    print(f"{sum(one.expired for one in done)} expired, {sum(one.archived for one in done)} archived")
