"""The small subcommands that set ctxmode up: in a coding agent, a project or a shell."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ctxmode.agents import hosts
from ctxmode.agents.install.installer import Installation
from ctxmode.agents.install.plan import OTHER_CLIENTS, snippet
from ctxmode.errors import BadInput, NotFound
from ctxmode.interfaces.cli import common, parsing
from ctxmode.settings import places, trust
from ctxmode.text.decoding import decode

_HOST_ALIASES = {"claude": "claude-code", "gemini": "gemini-cli", "vs-code": "vscode", "other": "mcp"}
_PATH_ARGUMENTS = ("source", "sources", "file", "transcript")


class Install:
    """Set up a coding agent: large results are sliced, and work survives compaction.

    It shows what it changes, keeps your other settings and comments, and can be run again. For any other MCP
    client it changes nothing, and prints what to paste.

    examples:
      ctxmode install claude-code
      ctxmode install claude-code --history
      ctxmode install codex --project --dry-run
      ctxmode install vscode
    """

    def configure(self, parser: ArgumentParser) -> None:
        _add_install_arguments(parser, (*hosts.NAMES, *OTHER_CLIENTS))
        parser.add_argument(
            "--history",
            action=BooleanOptionalAction,
            help="also retire old results from its requests, when that pays (default: as it is now)",
        )

    def main(self, args: Namespace) -> None:
        if args.host in OTHER_CLIENTS:
            if args.history:
                raise BadInput(f"--history needs hooks, which {args.host} lacks. Leave it out.")
            print(snippet(args.host))
            return
        installation = _installation(args, history=args.history)
        installation.install()
        _show_and_save(installation, outcome="installed", dry_run=args.dry_run)
        for line in installation.plan.limits + installation.plan.notes:
            print(line)


class Uninstall:
    """Undo `install` exactly. What you changed since stays, and so does all that ctxmode has stored."""

    def configure(self, parser: ArgumentParser) -> None:
        _add_install_arguments(parser, hosts.NAMES)

    def main(self, args: Namespace) -> None:
        installation = _installation(args)
        note = installation.uninstall()
        _show_and_save(installation, outcome="uninstalled", dry_run=args.dry_run)
        if note and not args.dry_run:
            print(note)


class Doctor:
    """Check the whole chain, from the settings and the store to each agent's hooks and MCP server.

    It changes no settings. Each fault comes with its mend, and makes the exit code 1.
    """

    def configure(self, parser: ArgumentParser) -> None:
        common.add_json(parser)

    def main(self, args: Namespace) -> int:
        from ctxmode.agents.doctor import examine

        findings = list(examine())
        if args.json:
            common.print_json([{"check": check, **finding._asdict()} for check, finding in findings])
        else:
            for check, finding in findings:
                print(f"{finding.state:<6}{check:<9}{finding.text}")
        has_fault = any(finding.state == "fault" for _, finding in findings)
        return 1 if has_fault else 0


class Trust:
    """Approve this project's ctxmode.toml as it now stands. Any later change needs approving again.

    Until then it can set budgets and rankings, but cannot start programs, load handlers, name endpoints
    or widen access.
    """

    def configure(self, parser: ArgumentParser) -> None:
        pass

    def main(self, args: Namespace) -> None:
        file = Path(places.project_root(), places.PROJECT_FILE)
        if not file.is_file():
            raise NotFound(f"There is no {file} to approve.")
        content = file.read_bytes()
        trust.approve(file, content)
        text, _ = decode(content)
        print(f"Approved {file}:\n\n{text}")


class Completion:
    """Print a completion script.

    examples:
      ctxmode completion bash > ~/.local/share/bash-completion/completions/ctxmode
      ctxmode completion zsh > "${fpath[1]}/_ctxmode"
    """

    def configure(self, parser: ArgumentParser) -> None:
        import shtab

        parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)

    def main(self, args: Namespace) -> None:
        import shtab

        parser = parsing.build_parser(parsing.all_commands())
        for subparser in parsing.with_subparsers(parser):
            for action in subparser._actions:
                if action.dest in _PATH_ARGUMENTS:
                    vars(action)["complete"] = shtab.FILE
        print(shtab.complete(parser, args.shell))


def _add_install_arguments(parser: ArgumentParser, names: tuple[str, ...]) -> None:
    parser.add_argument("host", metavar="HOST", type=_full_host_name, choices=names, help=", ".join(names))
    parser.add_argument("--project", action="store_true", help="for this project only, not for the user")
    parser.add_argument("--dry-run", action="store_true", help="show the changes, and make none")


def _full_host_name(name: str) -> str:
    return _HOST_ALIASES.get(name, name)


def _installation(args: Namespace, *, history: bool | None = None) -> Installation:
    project = Path(places.project_root()) if args.project else None
    return Installation(hosts.load(args.host).plan(project, history=history))


def _show_and_save(installation: Installation, *, outcome: str, dry_run: bool) -> None:
    changes = installation.diff()
    common.print_text(changes)
    if not dry_run:
        installation.save()
    host = installation.plan.host
    scope = installation.plan.project or "this user"
    if not changes:
        print(f"Nothing to change: {host} is already {outcome} for {scope}.")
    elif dry_run:
        print("Dry run: nothing was changed.")
    else:
        print(f"{host}: {outcome} for {scope}. Restart it.")
