"""Print a completion script.

examples:
  ctxmode completion bash > ~/.local/share/bash-completion/completions/ctxmode
  ctxmode completion zsh > "${fpath[1]}/_ctxmode"
"""

from argparse import Action, ArgumentParser, Namespace

import shtab

from ctxmode.interfaces.cli.parsing import COMMANDS, build_parser

_PATHS = ("source", "sources", "file", "transcript")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def main(args: Namespace) -> None:
    parser = build_parser(list(COMMANDS))
    _complete_paths(parser._actions)
    print(shtab.complete(parser, args.shell))


def _complete_paths(actions: list[Action]) -> None:
    for action in actions:
        if action.dest in _PATHS:
            vars(action)["complete"] = shtab.FILE
        if isinstance(action.choices, dict):
            for parser in action.choices.values():
                _complete_paths(parser._actions)
