"""Keep an app's conversations inside a budget. The app changes only its base URL.

It speaks OpenAI Chat, OpenAI Responses and Anthropic Messages, and passes all else through.

examples:
  ctxmode proxy --upstream https://api.openai.com/v1 --budget 8000
  ctxmode proxy --upstream https://api.anthropic.com --mode cache --workspace ./chats --keep-days 7
  ctxmode proxy --upstream https://api.anthropic.com --mode agent
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ctxmode.errors import BadInput

if TYPE_CHECKING:
    from ctxmode.chat import KnowledgeBase

_BUDGET = 16_000
_HIGHEST_PORT = 65535
_MEGABYTE = 1 << 20


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--upstream", required=True, metavar="URL", help="the provider, with or without /v1")
    add("--budget", type=int, metavar="N", help=f"tokens a request (default: {_BUDGET}; in agent mode, any)")
    add("--mode", default="hybrid", help="unless X-Ctxmode-Window names another (default: %(default)s)")
    add("--port", type=int, default=8788, metavar="N", help="0 takes a free one (default: %(default)s)")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--memory", type=int, default=256, metavar="MB", help="for histories (default: %(default)s)")
    add(
        "--knowledge",
        nargs="?",
        const="",
        action="append",
        metavar="LOCATION",
        help="answer from the documents added to this workspace, or to the project's (may be repeated)",
    )
    add("--workspace", metavar="LOCATION", help="store histories in this folder or postgresql:// URL")
    add("--across-sessions", action="store_true", help="recall the other conversations of X-Ctxmode-User")
    add("--pin", action="append", default=[], metavar="FACT", help="put this in every window; repeatable")
    add(
        "--keep-days",
        type=float,
        default=30,
        metavar="D",
        help="stored histories last (default: %(default)s)",
    )


def main(args: Namespace) -> None:
    import ipaddress
    import sys

    from ctxmode.chat.follower import Follower
    from ctxmode.chat.proxy import Proxy
    from ctxmode.chat.proxy.serving import listen, serve
    from ctxmode.workspace import Workspace

    budget = _BUDGET if args.budget is None else args.budget
    if not 0 <= args.port <= _HIGHEST_PORT or args.memory < 1 or budget < 1:
        raise BadInput(f"--port is from 0 to {_HIGHEST_PORT}, and --budget and --memory are above 0.")
    if args.across_sessions and not args.workspace:
        raise BadInput("--across-sessions recalls stored conversations. Give --workspace too.")
    if not all(map(str.strip, args.pin)):
        raise BadInput("--pin takes some text, such as 'The shop closes at 18:00'.")
    workspace = Workspace(args.workspace).acting_for(caller="proxy") if args.workspace else None
    follower = Follower(
        workspace,
        memory=args.memory * _MEGABYTE,
        max_context_len=budget,
        mode=args.mode,
        keep_days=args.keep_days,
        across_sessions=args.across_sessions,
    )
    with listen(args.host, args.port) as listener:
        host, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(host).is_loopback
        proxy = Proxy(
            args.upstream,
            follower,
            is_local=is_local,
            agent_budget=args.budget,
            knowledge=_knowledge(args.knowledge),
            pins=args.pin,
        )
        kept = f"stored for {args.keep_days:g} days" if workspace else f"in memory, up to {args.memory} MB"
        address = f"[{host}]" if ":" in host else host
        print(f"ctxmode proxy: http://{address}:{port} (histories are {kept})", file=sys.stderr, flush=True)
        serve(proxy, listener)


def _knowledge(locations: list[str] | None) -> "KnowledgeBase | None":
    """Documents only: a workspace also holds its owner's outputs and memories."""
    from ctxmode.chat import KnowledgeBase
    from ctxmode.connectors.access import Access
    from ctxmode.workspace import Workspace

    if not locations:
        return None
    workspaces = [Workspace(location or None).acting_for(Access()) for location in locations]
    for position, workspace in enumerate(workspaces, 1):
        if workspace.store.is_missing or not workspace.search("kind=docs", limit=1):
            # It is not named, as a database's URL can hold a password.
            which = f"--knowledge number {position}" if len(workspaces) > 1 else "--knowledge"
            raise BadInput(
                f"The workspace of {which} has no documents. Run `ctxmode add FOLDER` first. "
                "LOCATION is a workspace, not a folder of documents; leave it out for the project's."
            )
    return KnowledgeBase(*workspaces, where={"kind": "docs"})
