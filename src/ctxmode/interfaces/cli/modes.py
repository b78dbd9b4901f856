"""List the modes, with their parameters. --json adds their schemas and rankings."""

from argparse import ArgumentParser, Namespace

from ctxmode.interfaces.cli import common


def configure(parser: ArgumentParser) -> None:
    common.add_json(parser)


def main(args: Namespace) -> None:
    with common.workspace() as workspace:
        modes = [workspace.modes.get(name) for name in workspace.modes.names()]
    if args.json:
        return common.print_json([mode.describe() for mode in modes])
    for mode in modes:
        print(f"{mode.name:<14} {mode.version:<4} {mode.describe()['description']}")
        if names := mode.parameter_names:
            print(f"{'':<19} -p {', '.join(names)}")
