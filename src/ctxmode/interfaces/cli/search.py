"""Search the project's files, added documents and captured output, in Chinese, English or code.

examples:
  ctxmode search 运费谁承担
  ctxmode search '"connection refused" kind=outputs'
  ctxmode search 'travel expenses state=rejected' --json
  ctxmode search 'how are refunds paid?' --retrieve
"""

from argparse import ArgumentParser, Namespace

from ctxmode.agents import ledger
from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query", nargs="+", metavar="QUERY", help='words, "quoted phrases" and FIELD=VALUE filters'
    )
    common.add_terms(parser)
    parser.add_argument("-n", "--limit", type=int, default=5, metavar="N", help="the most hits (default: 5)")
    parser.add_argument(
        "--where",
        action="append",
        type=common.pair,
        default=[],
        metavar="FIELD=VALUE",
        help="only passages with this value",
    )
    parser.add_argument("--retrieve", action="store_true", help="only what is relevant, packed for a prompt")
    parser.add_argument("--all", action="store_true", help="search the archive too")
    parser.add_argument("--wait", action="store_true", help="finish indexing a large project first")
    common.add_budget(parser)
    common.add_json(parser)


def main(args: Namespace) -> None:
    query = " ".join(args.query)
    where: dict[str, list[str]] = {}
    for field, value in args.where:
        where.setdefault(field, []).append(value)
    with common.workspace().with_project() as workspace:
        if args.wait:
            workspace.catch_up()
        if args.json and not args.retrieve:
            common.print_json(
                workspace.search(query, limit=args.limit, where=where, terms=args.terms, all=args.all)
            )
            return
        if args.retrieve:
            cut = workspace.retrieve(query, budget=args.budget, where=where, terms=args.terms, all=args.all)
        else:
            cut = workspace.list_hits(query, limit=args.limit, where=where, budget=args.budget, all=args.all)
        if args.json:
            common.print_json(cut)
        else:
            print(cut.text, flush=True)  # closing waits for the files that are being indexed
        ledger.read_back(workspace, query, cut.text)
