"""List the modes, with their parameters. --json adds their schemas and rankings."""

from argparse import ArgumentParser, Namespace

from ctxmode.interfaces.cli import common
from ctxmode.modes.registry import describe, parameter_names


def configure(parser: ArgumentParser) -> None:
    common.add_json(parser)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        modes = [workspace.modes.get(name) for name in workspace.modes.names()]
    if args.json:
        return common.print_json([describe(mode) for mode in modes])
    for mode in modes:
        print(f"{mode.name:<14} {mode.version:<4} {describe(mode)['description']}")
        if names := parameter_names(mode):
            print(f"{'':<19} -p {', '.join(names)}")
