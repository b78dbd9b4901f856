"""Apply the agent mode to requests on standard input, for a host's plug-in.

Each line is JSON: {"format": "anthropic", "session": ID, "request": BODY}. The format may also be "openai" or
"responses". Each is answered by a line with {"request": BODY} to send, or with {"error": TEXT}.

example:
  ctxmode window < requests.jsonl
"""

import sys
from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    """It has no arguments."""


def main(args: Namespace) -> None:
    from ctxmode.chat.proxy.pipe import Pipe

    pipe = Pipe()
    for line in sys.stdin.buffer:
        if line.strip():
            sys.stdout.buffer.write(pipe.answer(line) + b"\n")
            sys.stdout.buffer.flush()
