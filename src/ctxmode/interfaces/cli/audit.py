"""Show what a coding agent sends before you say a word, and turn off what you never use.

It starts your agent in a scratch copy of its set-up, against a recorder on this machine. That run has none of
your keys, and cannot reach a provider.

examples:
  ctxmode audit claude-code
  ctxmode audit claude-code --apply
  ctxmode audit codex --undo

JSON fields:
  host, version, model, sandboxed, transcripts, before, after, applied
  parts   kind, name, tokens, deferred, last_used, unused_in, action (off, gateway or null), note
"""

from argparse import ArgumentParser, Namespace

from ctxmode.agents import hosts
from ctxmode.agents.audit import HOSTS
from ctxmode.agents.install.installer import Installation
from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("host", metavar="HOST", type=_full_name, choices=HOSTS, help=", ".join(HOSTS))
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--apply", action="store_true", help="make the changes, and measure again")
    action.add_argument("--undo", action="store_true", help="take back every change that --apply made")
    parser.add_argument(
        "--start-servers",
        action="store_true",
        help="list MCP servers' tools outside the sandbox, with their keys and the network",
    )
    common.add_json(parser)


def main(args: Namespace) -> None:
    if args.undo:
        _undo(args)
        return
    from ctxmode.agents.audit.auditor import audit

    report = audit(args.host, apply=args.apply, start_servers=args.start_servers)
    if args.json:
        common.print_json(report.as_data())
    else:
        print(report.as_text())


def _undo(args: Namespace) -> None:
    installation = Installation(hosts.load(args.host).plan(None))
    installation.undo_audit()
    files = [str(document.file) for document in installation.changed()]
    diff = installation.diff()
    installation.save()
    if args.json:
        common.print_json({"host": args.host, "restored": files})
    elif files:
        print(f"{diff}\n{args.host}: the audit's changes are undone. Restart it.")
    else:
        print(f"Nothing to undo: no change of an audit's is left in {args.host}.")


def _full_name(name: str) -> str:
    return "claude-code" if name == "claude" else name
