"""The small subcommands that put sources into a workspace, and take them out."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ctxmode.agents import ledger
from ctxmode.errors import BadInput, NotFound, warn
from ctxmode.interfaces.cli import common
from ctxmode.search.adding import Added
from ctxmode.workspace import Workspace


class Cat:
    """Print a source's bytes exactly as they were captured, with nothing masked."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("handle", metavar="HANDLE")

    def main(self, args: Namespace) -> None:
        with common.workspace() as workspace:
            content = workspace.cat(args.handle)
            ledger.read_back(workspace, args.handle, content)
        sys.stdout.buffer.write(content)


class Add:
    """Keep files, folders and URLs for search. They never expire.

    A folder's .gitignore is honoured, and binaries, links and secret files are left out. Run it again to
    pick up what changed and drop what was deleted.
    """

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("sources", nargs="+", metavar="PATH|URL")
        parser.add_argument(
            "--mask",
            action=BooleanOptionalAction,
            help="--no-mask shows what looks like a secret in these documents, and in their later versions",
        )
        common.add_encoding(parser)
        common.add_json(parser)

    def main(self, args: Namespace) -> None:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        with common.workspace() as workspace, bar:
            reading = bar.add_task("Reading", total=None)
            report = workspace.add(
                *args.sources,
                mask=args.mask,
                encoding=args.encoding,
                progress=lambda done, total, _: bar.update(reading, completed=done, total=total),
            )
            bar.update(reading, visible=False)
            bar.add_task("Indexing", total=None)
            workspace.index.catch_up()
        _print_added(report, as_json=args.json)


class Sync:
    """Index what changed in the databases described under [databases.NAME]. Their rows are not stored."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("databases", nargs="*", metavar="NAME", help="left out: all of them")
        parser.add_argument(
            "--tenant", default="", metavar="NAME", help="index for this tenant of the service"
        )
        common.add_json(parser)

    def main(self, args: Namespace) -> None:
        with Workspace(tenant=args.tenant) as workspace:
            if not workspace.settings.values.get("databases"):
                raise NotFound("No database is set up. Describe one under [databases.NAME] in the settings.")
            report = workspace.sync(*args.databases)
        _print_added(report, as_json=args.json)


class Remove:
    """Delete sources, with every stored version of them, or all that a tenant holds."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("names", nargs="*", metavar="HANDLE|ID|PATH|URL")
        parser.add_argument(
            "--tenant", default="", metavar="NAME", help="delete from this tenant of the service"
        )
        parser.add_argument("--everything", action="store_true", help="its conversations and envelopes too")

    def main(self, args: Namespace) -> None:
        if bool(args.names) == args.everything:
            raise BadInput("Name what to remove, or pass --everything.")
        if args.tenant:
            with Workspace() as workspace:
                if args.tenant not in workspace.store.tenants():
                    raise NotFound(f"No tenant named {args.tenant} has stored anything.")
        with Workspace(tenant=args.tenant) as workspace:
            if args.everything:
                workspace.clear()
                print("Everything removed")
                return
            count = workspace.remove(*args.names)
            if not count:
                raise NotFound(f"Nothing is stored under {', '.join(args.names)}.")
            project = workspace.settings.project
        print(f"{count} removed")
        for path in map(Path, args.names):
            if os.path.exists(path) and path.resolve().is_relative_to(project):
                warn(
                    f"{path} is still in the project, whose files `search` reads. Delete, ignore or deny it."
                )


class Gc:
    """Delete captured output that is past its retention, and give back the space of all that was deleted.

    Captures last 30 days, up to 1,024 MB a workspace; [retention] `days` and `max_mb` change that.
    What was added never expires. With an [archive] table, what is long unused moves to the archive.
    """

    def configure(self, parser: ArgumentParser) -> None:
        pass

    def main(self, args: Namespace) -> None:
        from ctxmode.agents import history

        with common.workspace() as workspace:
            history.catch_up(workspace)
            reports = [workspace.gc()]
            for name in workspace.store.tenants():
                with Workspace(tenant=name) as tenant:
                    reports.append(tenant.gc())
        expired = sum(report.expired for report in reports)
        archived = sum(report.archived for report in reports)
        print(f"{expired} expired, {archived} archived")


class Export:
    """Back a workspace up to one file, while it is in use.

    The file holds the unmasked originals and the signing and masking keys: guard it like the workspace.
    """

    def configure(self, parser: ArgumentParser) -> None:
        _add_file_and_workspace(parser)

    def main(self, args: Namespace) -> None:
        with Workspace(args.workspace) as workspace:
            counts = workspace.export(args.file)
        print(f"{counts.sources} sources and {counts.records} records exported to {args.file}")


class Import:
    """Load an export into a workspace on any backend, with its handles intact."""

    def configure(self, parser: ArgumentParser) -> None:
        _add_file_and_workspace(parser)
        parser.add_argument(
            "--replace", action="store_true", help="overwrite keys, records and documents that differ"
        )

    def main(self, args: Namespace) -> None:
        with Workspace(args.workspace) as workspace:
            counts = workspace.import_(args.file, replace=args.replace)
        print(f"{counts.sources} sources and {counts.records} records imported")


def _add_file_and_workspace(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--workspace", metavar="FOLDER|URL", help="left out: this project's")


def _print_added(report: Added, *, as_json: bool) -> None:
    if as_json:
        common.print_json(report)
        return
    for name, reason in report.skipped.items():
        if reason != "binary":
            print(f"Skipped {name}: {reason}", file=sys.stderr)
    summary = f"{report.added} added, {report.unchanged} unchanged, {report.removed} removed"
    if report.skipped:
        summary += f", {len(report.skipped)} skipped"
    print(summary)
