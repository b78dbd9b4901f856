"""Score your own questions against the workspace, list the misses, and suggest a threshold.

FILE is CSV, xlsx, JSON or JSON Lines, with `question` and `answer`. An answer is the right passage's id or
file, or words that it holds. Leave it empty for a question that should find nothing.
"""

from argparse import ArgumentParser, Namespace

from ctxmode.connectors import files
from ctxmode.evaluation import evaluate, read_cases
from ctxmode.interfaces.cli import common
from ctxmode.types import Capture


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    common.add_budget(parser)
    common.add_json(parser)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        # It is read without being stored, or the questions would find themselves.
        capture = files.fetch(args.file, workspace.context())
        assert isinstance(capture, Capture)
        cases = read_cases(workspace.library.ingest.shown(capture).text, args.file)
        report = evaluate(workspace, cases, args.budget)
    if args.json:
        common.print_json(report)
        return
    for miss in report.misses:
        wanted = f"; wanted {miss.answer}" if miss.answer else ""
        print(f"miss: {miss.question} ({miss.why}{wanted}; best: {miss.best or 'nothing'})")
    detail = f"{report.relevant} as relevant, {report.first} first"
    print(f"answered: {report.answered} of {report.answerable} ({detail})")
    if report.out_of_scope:
        print(f"out of scope: {report.claimed} of {report.out_of_scope} claimed as relevant")
    if report.suggested_threshold == report.threshold:
        print(f"The threshold, {report.threshold}, suits these questions.")
    else:
        print(f"Try `threshold = {report.suggested_threshold}` under [search]; it is now {report.threshold}.")
