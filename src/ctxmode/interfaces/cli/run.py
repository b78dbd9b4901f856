"""Run a command, keep all that it prints, and show what matters.

Output that fits the budget passes byte for byte, unless a mode has personal data to hide in it. The exit
code, standard input and signals are the command's own.
Output is shown when the command ends or is interrupted. What a daemon prints later passes through.

examples:
  ctxmode run -- pytest -x
  ctxmode run -q "which pods restarted?" -- kubectl get pods -A
"""

from argparse import REMAINDER, ArgumentParser, Namespace

from ctxmode.agents.run import run
from ctxmode.errors import BadInput
from ctxmode.interfaces.cli import one_thread


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--question", help="rank for this question")
    parser.add_argument("--budget", type=int, metavar="N", help="the most tokens to print (default: 1000)")
    parser.add_argument("command", nargs=REMAINDER, metavar="-- COMMAND")


def main(args: Namespace) -> int:
    command = args.command
    if command[:1] == ["--"]:
        command = command[1:]
    if not command:
        raise BadInput("Name a command: ctxmode run -- pytest")
    return run(command, question=args.question, budget=args.budget, on_start=one_thread)
