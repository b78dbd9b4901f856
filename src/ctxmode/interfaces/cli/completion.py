"""Print a completion script.

examples:
  ctxmode completion bash > ~/.local/share/bash-completion/completions/ctxmode
  ctxmode completion zsh > "${fpath[1]}/_ctxmode"
"""

from argparse import ArgumentParser, Namespace

import shtab

from ctxmode.interfaces.cli.parsing import all_commands, build_parser, with_subcommands

_PATHS = ("source", "sources", "file", "transcript")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def main(args: Namespace) -> None:
    parser = build_parser(all_commands())
    for action in (action for one in with_subcommands(parser) for action in one._actions):
        if action.dest in _PATHS:
            vars(action)["complete"] = shtab.FILE
    print(shtab.complete(parser, args.shell))
