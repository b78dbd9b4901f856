"""Undo `install` exactly. What you changed since stays, and so does all that ctxmode has stored."""

from argparse import ArgumentParser, Namespace

from ctxmode.agents import hosts
from ctxmode.interfaces.cli import install


def configure(parser: ArgumentParser) -> None:
    install.configure(parser, hosts.NAMES)


def main(args: Namespace) -> None:
    installation = install.opened(args)
    note = installation.uninstall()
    install.finish(installation, args, "uninstalled")
    if note and not args.dry_run:
        print(note)
