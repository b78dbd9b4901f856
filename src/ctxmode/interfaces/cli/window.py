"""Apply the agent mode to requests on standard input, for a host's plug-in.

Each line is JSON: {"format": "anthropic", "session": ID, "request": BODY}. The format may also be "openai" or
"responses". "session" is optional, as is "recall", which says how the model reads a handle, such as
slice(source="HANDLE", lines="A-B").

Each is answered by a line with {"request": BODY, "left_out": TOKENS} to send. After {"error": TEXT}, send the
request as it was. Run it in the project's folder.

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
