"""What recording costs: the time that it adds to a slice and to a build, and the room that windows take."""

import json
import statistics
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from common import parser, report

from ctxmode import ContextManager, Workspace
from ctxmode.chat.log.journal import LOGS, SENT
from ctxmode.chat.sent import Recorder
from ctxmode.settings.files import Settings
from ctxmode.sources.sent import SentSlices

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SLICES = 50


def timed(owner, name):
    """Have a method note the CPU time and the wall time of each call, in milliseconds."""
    method = getattr(owner, name)
    times = []

    def timing(*arguments):
        cpu = time.thread_time()
        wall = time.perf_counter()
        result = method(*arguments)
        times.append((1000 * (time.thread_time() - cpu), 1000 * (time.perf_counter() - wall)))
        return result

    setattr(owner, name, timing)
    return times


def medians(name, times):
    cpu, wall = map(statistics.median, zip(*times, strict=True))
    return {f"{name}_cpu_ms": cpu, f"{name}_wall_ms": wall}


def stored_bytes(workspace, space):
    return sum(len(record.key) + len(record.value) for record in workspace.store.records.scan(space))


def measure(workspace, texts, args):
    slice_times = timed(SentSlices, "record")
    build_times = timed(Recorder, "add")
    source = workspace.open(EXAMPLES / "build.log")
    for _ in range(SLICES):
        workspace.slice(source, "why did the refund test fail?")

    chat = ContextManager(max_context_len=args.budget, mode=args.mode, workspace=workspace)
    said = islice(cycle(texts), 2 * args.turns)
    for question, answer in zip(said, said, strict=True):
        chat.add_message("user", question)
        chat.build("You are a helpful assistant. " * 40, format=args.format)
        chat.add_message("assistant", answer)
    return {
        **medians("slice", slice_times),
        **medians("build", build_times),
        "windows": len(chat.sent()),
        "record_bytes": stored_bytes(workspace, SENT),
        "stored_conversation_bytes": stored_bytes(workspace, LOGS),
        "messages_json_bytes": len(json.dumps(chat.messages, ensure_ascii=False).encode()),
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--transcript", type=Path, default=EXAMPLES / "chat" / "support.jsonl")
    options.add_argument("--turns", type=int, default=1000)
    options.add_argument("--budget", type=int, default=4000)
    options.add_argument("--mode", default="hybrid")
    options.add_argument("--format", default="openai")
    args = options.parse_args()
    texts = [json.loads(line)["content"] for line in args.transcript.read_bytes().splitlines()[1:]]
    with tempfile.TemporaryDirectory() as folder, Workspace(folder, settings=Settings()) as workspace:
        report(measure(workspace, texts, args))
